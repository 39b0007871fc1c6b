#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "index/file.h"
#include "storage/records.h"

namespace whyvec::index {

// A pack to fill, or null.
using NewPack = std::unique_ptr<storage::PackWriter>;

// Writes a segment's vectors, codes or pairs, which IndexFile::values() then holds. They go into the pack if there is
// one, and else into the index file. Nothing else may be added to that file until finish().
class ValueWriter {
 public:
  ValueWriter(IndexWriter& out, NewPack pack);

  // As PackWriter::add().
  std::uint64_t add(storage::SequenceNumber sequence, std::string_view value);

  // The result is valid until IndexWriter::finish().
  std::string_view finish();

 private:
  void flush();

  IndexWriter& out_;
  NewPack pack_;
  std::uint64_t start_;  // In the index file.
  std::uint64_t flushed_ = 0;
  std::vector<char> waiting_;
};

}  // namespace whyvec::index

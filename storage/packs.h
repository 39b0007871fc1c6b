// A pack holds the first segment's records of one kind, in one SST file of a column family that is never compacted. So
// the index can map that file and read the values in place, and needs no copy of them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "storage/coding.h"
#include "storage/database.h"

namespace rocksdb {
class SstFileWriter;
}

namespace whyvec::storage {

struct PackId {
  std::uint64_t file = 0;  // The segment's file number.
  char kind = 0;
};

// A new pack is not part of the store until a manifest lists its segment.
class PackWriter {
 public:
  // The view must be a writer's, and outlive this.
  PackWriter(const View& view, PackId id);
  PackWriter(const PackWriter&) = delete;
  PackWriter& operator=(const PackWriter&) = delete;
  ~PackWriter();

  // Sequence numbers must rise. Returns the value's offset in the file, which is as aligned as all values' sizes are,
  // up to a cache line.
  std::uint64_t add(std::uint64_t sequence, std::string_view value);

  // Returns the file, which is synced.
  Path finish();

 private:
  struct Chunk {
    std::uint64_t first_sequence = 0;
    std::uint64_t key_offset = 0;
  };

  std::uint64_t values_offset() const;
  void write_chunk();

  const Connection& connection_;
  PackId id_;
  Path temporary_;
  std::unique_ptr<rocksdb::SstFileWriter> file_;
  std::uint64_t block_offset_ = 0;  // Of the chunk that is being filled.
  std::uint64_t last_sequence_ = 0;
  std::string values_;
  Encoder directory_;
  std::vector<Chunk> chunks_;
};

// Throws kCorruption if the pack is missing.
void scan_pack(const View& view, PackId id, const std::function<void(std::uint64_t sequence, std::string_view)>& visit);

// Deletes the packs of all other segments. The view must be a writer's.
void discard_packs_except(const View& view, std::uint64_t file);

}  // namespace whyvec::storage

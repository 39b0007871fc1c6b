#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "ingest/input.h"
#include "storage/files.h"
#include "whyvec/encoder.h"

namespace whyvec::ingest {

// Identifies a photo's bytes, or a text.
using ContentHash = std::uint64_t;
ContentHash hash_of_content(std::string_view bytes);

// Finds the vectors of content that was embedded before, in ReadOptions::earlier and ReadOptions::journal.
class KnownVectors {
 public:
  KnownVectors(const ReadOptions& options, Encoder encoder) : options_(options), encoder_(std::move(encoder)) {}

  // Sets the item's digest, which says that its vector is the embedding of this content.
  static void sign(Item& item, ContentHash content);

  // Returns an empty vector if none is known.
  std::vector<float> find(const std::string& id, ContentHash content);

  // keep() writes what was added to the journal. If it cannot, an interruption only costs more time.
  void add(ContentHash content, const std::vector<float>& vector);
  void keep();

  // Tells options.notice how many of so many `things` were found.
  void finish(std::size_t total, std::string_view things) const;

 private:
  void open_journal();

  const ReadOptions& options_;
  Encoder encoder_;
  std::size_t found_ = 0;
  bool is_opened_ = false;
  std::optional<Input> old_;  // The journal as it was found.
  std::unordered_map<ContentHash, std::string_view> entries_;
  std::string header_;     // Empty if the journal must not be written.
  std::uint64_t end_ = 0;  // Of its sound part.
  std::string pending_;
};

// Removes the file if it is a journal.
void discard_journal(const std::filesystem::path& file);

}  // namespace whyvec::ingest

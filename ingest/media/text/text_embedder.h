#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "whyvec/encoder.h"

namespace whyvec::ingest {

// Embeds the texts of one input, and counts those that are truncated or blank.
class TextEmbedder {
 public:
  TextEmbedder(Encoder encoder, ReadOptions options) : encoder_(std::move(encoder)), options_(std::move(options)) {}

  std::vector<std::vector<float>> embed(std::span<const std::string> texts);

  // Tells options.notice how many were cut, or blank.
  void finish() const;

 private:
  Encoder encoder_;
  ReadOptions options_;
  std::size_t texts_ = 0;
  std::size_t cut_ = 0;
  std::size_t blank_ = 0;
  std::size_t most_tokens_ = 0;
};

}  // namespace whyvec::ingest

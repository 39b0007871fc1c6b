#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ingest/media/transformers/transformer.h"

namespace whyvec::ingest {

// BERT, RoBERTa, MPNet or the text tower of SigLIP. Safe to share between threads.
class TextTransformer {
 public:
  using Ids = std::span<const std::int64_t>;

  // The rounding is fitted to the text `sample`.
  TextTransformer(const std::filesystem::path& folder, Ids sample, const compute::Job& job);

  // For each text: its tokens' last hidden states, or for SigLIP one row, which is its embedding.
  std::vector<compute::Matrix> run(std::span<const Ids> texts, const compute::Job& job) const;

 private:
  compute::Matrix tokens_of(std::span<const Ids> texts) const;

  Weights weights_;  // The table of tokens is large, so its rows are read as needed.
  std::string table_;
  compute::Matrix positions_;
  std::optional<compute::LayerNorm> norm_;
  std::unique_ptr<Transformer> layers_;
  std::optional<Dense> head_;
};

}  // namespace whyvec::ingest

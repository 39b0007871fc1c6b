#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "ingest/media/transformers/transformer.h"

namespace whyvec::ingest {

// SigLIP's pooling head: a learned query attends to the patches, and a feed-forward network follows.
class AttentionPooling {
 public:
  AttentionPooling(const Weights& weights, const TransformerShape& shape);

  std::vector<float> operator()(compute::MatrixView patches) const;

  // The embedding that each patch would give if the query attended to it alone.
  compute::Matrix of_each(compute::MatrixView patches, const compute::Job& job) const;

 private:
  compute::Matrix finish(const compute::Matrix& values, const compute::Job& job) const;

  compute::Matrix probes_;  // For each head: the scaled query, times the keys' projection.
  Dense values_;
  Dense out_;
  compute::LayerNorm norm_;
  Dense up_;
  compute::Gelu gelu_;
  Dense down_;
};

// The image tower of SigLIP, ViT or DINOv2. Pixels are [3, height, width]. Safe to share between threads.
class ImageTransformer {
 public:
  // All photos have the size of `sample`, which the rounding is fitted to.
  ImageTransformer(const std::filesystem::path& folder, std::size_t height, std::size_t width,
                   std::span<const float> sample, const compute::Job& job);

  std::vector<float> embed(std::span<const float> pixels, const compute::Job& job) const;

  // A row of features for each patch, in the embedding's space.
  compute::Matrix patches(std::span<const float> pixels, const compute::Job& job) const;

 private:
  compute::Matrix tokens_of(std::span<const float> pixels, const compute::Job& job) const;
  compute::Matrix states_of(std::span<const float> pixels, const compute::Job& job) const;

  std::size_t height_;
  std::size_t width_;
  std::size_t patch_;
  Dense projection_;
  compute::Matrix positions_;  // If there is a class token, the first row includes it.
  std::unique_ptr<Transformer> layers_;
  std::optional<AttentionPooling> pooling_;
};

}  // namespace whyvec::ingest

// Runs the common transformer encoders straight from their safetensors files, with matrix products in integers.
#pragma once

#include <array>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compute/job.h"
#include "compute/neural/linear.h"
#include "compute/neural/operators.h"
#include "ingest/media/config.h"
#include "ingest/media/transformers/weights.h"

namespace whyvec::ingest {

// Whether the model that this config.json describes is one of those encoders. Any other needs an ONNX file.
bool is_known_transformer(const Config& config);

// Whether that holds for the model in a folder, and the folder has its weights.
bool has_transformer_weights(const std::filesystem::path& folder);

// The settings of one tower, with the defaults of the transformers library.
struct TransformerShape {
  // `tower` is config.json, or its text_config or vision_config.
  TransformerShape(std::string_view model_type, const Config& tower);

  std::string type;
  std::size_t width;
  std::size_t depth;
  std::size_t heads;
  float epsilon;
  compute::Gelu gelu;
  std::size_t precise_layers = 1;  // The first so many compute in 16 bits, and the rest in 8.
};

// A stack of layers, each with self-attention and a feed-forward network. Safe to share between threads.
class Transformer {
 public:
  // `prefix` precedes the tensors' names. `sample` is one typical sequence, which the rounding is fitted to. If there
  // is a `position_bias`, its row h has head h's bias for each key's position less the query's, with 0 in the middle.
  Transformer(const Weights& weights, const std::string& prefix, TransformerShape shape, compute::Matrix sample,
              const compute::Job& job, compute::Matrix position_bias = {});

  // Replaces the tokens' embeddings by their last hidden states. The rows hold sequences of these lengths, end to end.
  void run(compute::Matrix& states, std::span<const std::size_t> lengths, const compute::Job& job) const;

 private:
  enum Slot : std::uint8_t { kQueryKeyValue, kAttentionOut, kUp, kDown, kSlots };

  // Calls apply(layer, slot, inputs, take) for each linear layer in turn.
  template <class Apply>
  void forward(compute::Matrix& states, std::span<const std::size_t> lengths, const compute::Job& job,
               const Apply& apply) const;

  TransformerShape shape_;
  bool normalises_first_;
  std::size_t inner_width_;
  compute::Matrix position_bias_;
  std::vector<std::array<compute::LayerNorm, 2>> norms_;
  std::vector<compute::Linear> linears_;  // [layer, slot]
  std::optional<compute::LayerNorm> last_norm_;
};

}  // namespace whyvec::ingest

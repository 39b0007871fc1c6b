// A model's image and text encoders. Each runs the model's safetensors file if its architecture is a known one, and
// else its ONNX file. Both are safe to share between threads.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compute/job.h"
#include "ingest/media/network.h"
#include "ingest/media/preprocessing.h"
#include "ingest/media/text/text_settings.h"
#include "ingest/media/text/tokenizer.h"
#include "ingest/media/transformers/image_transformer.h"
#include "ingest/media/transformers/text_transformer.h"
#include "whyvec/encoder.h"

namespace whyvec::ingest {

// The first of these files that is in the folder or in its onnx/. Throws kNotFound, and says what to do.
std::filesystem::path find_network(const std::filesystem::path& folder, std::initializer_list<std::string_view> names);

class ImageTower {
 public:
  ImageTower(const std::filesystem::path& folder, int threads);

  std::size_t enough_side() const { return preprocessing_.enough_side(); }
  Photo read(const std::filesystem::path& file) const { return read_photo(file, enough_side()); }
  std::vector<float> embed(const Photo& photo, const compute::Job& job = compute::Job()) const;
  Regions regions(const Photo& photo, Locating how, const compute::Job& job) const;

 private:
  Tensor run(const Photo& view, std::span<const float> tensor, const std::string& output) const;
  std::vector<float> embed(const Photo& view, std::span<const float> tensor, const compute::Job& job) const;
  Regions by_patches(Photo view, const compute::Job& job) const;
  Regions by_occlusion(Photo view, const compute::Job& job) const;

  std::string type_;
  std::size_t patch_;  // Pixels along a token's side.
  Preprocessing preprocessing_;
  std::optional<ImageTransformer> transformer_;
  std::unique_ptr<Network> network_;       // Null if there is a transformer.
  std::unique_ptr<Network> clip_patches_;  // May be null.
};

class TextTower {
 public:
  TextTower(const std::filesystem::path& folder, int threads);

  // Call it before the tower is shared between threads.
  void use(TextSettings settings) { settings_ = std::move(settings); }

  enum class Role : std::uint8_t { kQuery, kItem };
  struct Embedded {
    std::vector<std::vector<float>> vectors;
    std::size_t cut = 0;  // Texts that have more tokens than the model reads.
  };

  // A text that starts with one of the prompts gets no second one.
  Embedded embed(std::span<const std::string> texts, Role role, const compute::Job& job) const;
  // Whether an item's text fits the model, and has no more than `tokens` tokens.
  bool reads_whole(std::string_view text, std::size_t tokens) const {
    const Tokenizer::Encoded encoded = tokenizer_.encode(settings_.item_prompt + std::string(text));
    return !encoded.cut && encoded.ids.size() <= tokens;
  }

  std::size_t most_tokens() const { return tokenizer_.most_tokens(); }

 private:
  enum class Pooling : std::uint8_t { kMean, kFirst, kMax };

  void read_modules(const std::filesystem::path& folder);
  std::vector<std::vector<float>> run(std::span<const TextTransformer::Ids> batch, const compute::Job& job) const;
  std::vector<float> pool(std::span<const float> states, std::size_t tokens) const;

  TextSettings settings_;
  Tokenizer tokenizer_;
  std::optional<TextTransformer> transformer_;
  std::unique_ptr<Network> network_;  // Null if there is a transformer.
  std::string output_ = "last_hidden_state";
  Pooling pooling_ = Pooling::kMean;
  bool normalises_ = false;
};

}  // namespace whyvec::ingest

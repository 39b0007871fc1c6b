// SAELens and sparsify checkpoints. Each architecture is folded into the one form of Dictionary.

#include <simdjson.h>

#include <algorithm>
#include <cmath>
#include <format>
#include <numeric>
#include <utility>

#include "compute/text.h"
#include "ingest/formats/arrays.h"
#include "whyvec/error.h"
#include "whyvec/ingest.h"
#include "whyvec/limits.h"

namespace whyvec {
namespace ingest {
namespace {

namespace fs = std::filesystem;

class Checkpoint {
 public:
  Checkpoint(const fs::path& config, const fs::path& weights)
      : config_name_(config), weights_name_(weights), arrays_(read_safetensors(Input::open(weights))) {
    const Input input = Input::open(config);
    if (parser_.parse(input.bytes.data(), input.bytes.size()).get(config_) != simdjson::SUCCESS ||
        !config_.is_object()) {
      reject(config_name_, "this is no JSON object");
    }
  }

  // `pointer` is a JSON pointer, without its first slash.
  template <class T>
  T setting(std::string_view pointer, T absent) const {
    simdjson::dom::element value;
    if (config_.at_pointer(std::format("/{}", pointer)).get(value) != simdjson::SUCCESS || value.is_null())
      return absent;
    if (value.get(absent) != simdjson::SUCCESS) refuse(pointer, simdjson::minify(value));
    return absent;
  }

  bool is_false(std::string_view key) const {
    bool value = true;
    return config_[key].get(value) == simdjson::SUCCESS && !value;
  }

  [[noreturn]] void refuse(std::string_view key, std::string_view value) const {
    throw Error(ErrorCode::kUnsupported,
                std::format("{}: whyvec does not know the setting {} = {:.60}", config_name_, key, value));
  }

  float input_scale() const {
    const fs::path file = fs::path(config_name_).replace_filename("activation_scaler.json");
    simdjson::dom::parser parser;
    double scale = 0;
    if (parser.load(file.string())["scaling_factor"].get(scale) == simdjson::SUCCESS && scale > 0)
      return static_cast<float>(scale);
    throw Error(ErrorCode::kUnsupported,
                std::format("{}: under normalize_activations = expected_average_only_in the inputs are scaled, and {} "
                            "does not say by how much: use the weights that SAELens saves at the end of training",
                            config_name_, file.string()));
  }

  bool has(std::string_view name) const { return std::ranges::count(arrays_, name, &Array::name) > 0; }

  // Removes a tensor from the checkpoint, and returns its values.
  std::vector<float> take(std::string_view name, const std::vector<std::size_t>& shape, bool transpose = false) {
    const auto found = std::ranges::find(arrays_, name, &Array::name);
    if (found == arrays_.end()) reject(weights_name_, std::format("the tensor {} is missing", name));
    Array array = std::move(*found);
    arrays_.erase(found);
    if (array.shape != shape) {
      reject(weights_name_, std::format("{} has the shape ({}), and cfg.json implies ({})", name,
                                        compute::join(array.shape, ", "), compute::join(shape, ", ")));
    }
    if (transpose) {
      std::ranges::reverse(array.shape);
      std::ranges::reverse(array.strides);
    }
    return array.floats();
  }

  void check_sizes(std::size_t m, std::size_t d) const {
    if (m > 0 && m <= kMaxConcepts && d > 0 && d <= kMaxDimensions) return;
    reject(config_name_, std::format("a dictionary has 1 to {} concepts and 1 to {} dimensions, not {} and {}",
                                     kMaxConcepts, kMaxDimensions, m, d));
  }

  // Rejects unknown tensors, because ignoring them would give wrong codes.
  void check_all_taken() const {
    if (!arrays_.empty())
      throw Error(ErrorCode::kUnsupported,
                  std::format("{}: whyvec does not know the tensor {}", weights_name_, arrays_[0].name));
  }

 private:
  std::string config_name_;
  std::string weights_name_;
  std::vector<Array> arrays_;
  simdjson::dom::parser parser_;
  simdjson::dom::element config_;
};

std::span<float> row_of(std::vector<float>& matrix, std::size_t k, std::size_t d) {
  return std::span(matrix).subspan(k * d, d);
}

float dot(std::span<const float> a, std::span<const float> b) {
  return static_cast<float>(std::inner_product(a.begin(), a.end(), b.begin(), 0.0));
}

std::size_t require_k(const Checkpoint& checkpoint, std::string_view pointer) {
  const auto k = checkpoint.setting<std::uint64_t>(pointer, 0);
  if (k == 0) checkpoint.refuse(pointer, "nothing");
  return k;
}

void read_activation(Checkpoint& checkpoint, Dictionary& sae, std::size_t m) {
  const auto architecture = checkpoint.setting<std::string_view>("architecture", "standard");
  if (architecture != "standard" && architecture != "topk" && architecture != "jumprelu" && architecture != "gated")
    checkpoint.refuse("architecture", architecture);
  const auto function = checkpoint.setting<std::string_view>(
      "activation_fn_str", checkpoint.setting<std::string_view>("activation_fn", "relu"));
  if (function != "relu" && (function != "topk" || architecture == "gated" || architecture == "jumprelu"))
    checkpoint.refuse("activation_fn_str", function);
  if (architecture == "topk" || function == "topk") {
    sae.active = require_k(checkpoint, checkpoint.setting<std::uint64_t>("k", 0) > 0 ? "k" : "activation_fn_kwargs/k");
  }
  if (architecture == "jumprelu") sae.threshold = checkpoint.take("threshold", {m});
  sae.encoder_bias = checkpoint.take(architecture == "gated" ? "b_gate" : "b_enc", {m});
  if (architecture != "gated") return;
  sae.gain = checkpoint.take("r_mag", {m});
  sae.shift = checkpoint.take("b_mag", {m});
  if (checkpoint.has("b_enc")) checkpoint.take("b_enc", {m});  // Saved by some versions, and unused.
  for (std::size_t k = 0; k < m; ++k) {
    sae.gain[k] = std::exp(sae.gain[k]);
    sae.shift[k] -= sae.gain[k] * sae.encoder_bias[k];
  }
}

Dictionary read_saelens(Checkpoint& checkpoint) {
  const auto d = checkpoint.setting<std::uint64_t>("d_in", 0);
  const auto m = checkpoint.setting<std::uint64_t>("d_sae", 0);
  checkpoint.check_sizes(m, d);
  Dictionary sae{.dimensions = d};
  read_activation(checkpoint, sae, m);
  const auto scaling = checkpoint.is_false("normalize_activations")
                           ? "none"
                           : checkpoint.setting<std::string_view>("normalize_activations", "none");
  // SAELens 6 folds an expected norm into the weights at the end of training, and then sets "none". Until then the
  // scale lies in a file of the trainer's. Earlier versions keep the setting after folding.
  if (scaling != "none" && scaling != "expected_average_only_in" && scaling != "constant_norm_rescale")
    checkpoint.refuse("normalize_activations", scaling);
  if (scaling == "constant_norm_rescale") sae.input_length = std::sqrt(static_cast<float>(d));
  if (const auto reshape = checkpoint.setting<std::string_view>("reshape_activations", "none"); reshape != "none")
    checkpoint.refuse("reshape_activations", reshape);
  sae.encoder = checkpoint.take("W_enc", {d, m}, true);
  sae.directions = checkpoint.take("W_dec", {m, d});
  sae.bias = checkpoint.take("b_dec", {d});

  if (scaling == "expected_average_only_in" &&
      !checkpoint.setting<std::string_view>("metadata/sae_lens_version", "").empty()) {
    const float scale = checkpoint.input_scale();
    for (float& weight : sae.encoder) weight *= scale;
    for (float& weight : sae.directions) weight /= scale;
    for (float& weight : sae.bias) weight /= scale;
  }

  const bool centres = checkpoint.setting("apply_b_dec_to_input", true);
  const bool rescales = sae.active > 0 && checkpoint.setting("rescale_acts_by_decoder_norm", false);
  for (std::size_t k = 0; k < m; ++k) {
    if (!centres) sae.encoder_bias[k] += dot(row_of(sae.encoder, k, d), sae.bias);
    const float length = rescales ? std::sqrt(dot(row_of(sae.directions, k, d), row_of(sae.directions, k, d))) : 1;
    sae.encoder_bias[k] *= length;
    for (float& weight : row_of(sae.encoder, k, d)) weight *= length;
    for (float& weight : row_of(sae.directions, k, d)) weight /= length > 0 ? length : 1;
  }
  return sae;
}

Dictionary read_sparsify(Checkpoint& checkpoint) {
  const auto d = checkpoint.setting<std::uint64_t>("d_in", 0);
  const auto latents = checkpoint.setting<std::uint64_t>("num_latents", 0);
  const std::size_t m = latents > 0 ? latents : d * checkpoint.setting<std::uint64_t>("expansion_factor", 32);
  checkpoint.check_sizes(m, d);
  for (const std::string_view key : {"transcode", "skip_connection", "signed"}) {
    if (checkpoint.setting(key, false)) checkpoint.refuse(key, "true");
  }
  const auto activation = checkpoint.setting<std::string_view>("activation", "topk");
  if (activation != "topk" && activation != "groupmax") checkpoint.refuse("activation", activation);
  return {.dimensions = d,
          .active = require_k(checkpoint, "k"),
          .grouped = activation == "groupmax",
          .encoder = checkpoint.take("encoder.weight", {m, d}),
          .encoder_bias = checkpoint.take("encoder.bias", {m}),
          .directions = checkpoint.take("W_dec", {m, d}),
          .bias = checkpoint.take("b_dec", {d})};
}

}  // namespace
}  // namespace ingest

Dictionary read_dictionary(const std::filesystem::path& path) {
  std::error_code ignored;
  const bool is_file = std::filesystem::is_regular_file(path, ignored);
  const std::filesystem::path folder = is_file ? path.parent_path() : path;
  std::filesystem::path weights = is_file && path.filename() != "cfg.json" ? path : folder / "sae_weights.safetensors";
  if (!std::filesystem::exists(weights, ignored)) weights = folder / "sae.safetensors";
  if (!std::filesystem::exists(weights, ignored) || weights.extension() != ".safetensors") {
    throw Error(
        ErrorCode::kNotFound,
        std::format(
            "{} is no checkpoint: that is a folder with cfg.json and sae_weights.safetensors or sae.safetensors",
            path.string()));
  }
  ingest::Checkpoint checkpoint(folder / "cfg.json", weights);
  Dictionary sae =
      checkpoint.has("encoder.weight") ? ingest::read_sparsify(checkpoint) : ingest::read_saelens(checkpoint);
  checkpoint.check_all_taken();
  sae.input_length = static_cast<float>(checkpoint.setting<double>("metadata/whyvec_input_length", sae.input_length));
  sae.first_number = static_cast<std::uint32_t>(checkpoint.setting<std::uint64_t>("metadata/whyvec_first_number", 0));
  return sae;
}

}  // namespace whyvec

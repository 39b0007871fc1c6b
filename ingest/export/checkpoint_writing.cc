
#include <cmath>
#include <format>
#include <string>
#include <vector>

#include "compute/text.h"
#include "ingest/output.h"
#include "whyvec/error.h"
#include "whyvec/ingest.h"

namespace whyvec::ingest {
namespace {

class Safetensors {
 public:
  void add(std::string_view name, const std::vector<std::size_t>& shape, const std::vector<float>& values) {
    const std::size_t first = data_.size();
    data_.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
    entries_.push_back(
        std::format(R"("{}":{{"dtype":"F32","shape":{},"data_offsets":[{},{}]}})", name, shape, first, data_.size()));
  }

  std::string bytes() const {
    std::string header = std::format("{{{}}}", compute::join(entries_, ","));
    header.append((8 - header.size() % 8) % 8, ' ');
    const std::uint64_t length = header.size();
    return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header + data_;
  }

 private:
  std::vector<std::string> entries_;
  std::string data_;
};

std::vector<float> transposed(const std::vector<float>& matrix, std::size_t rows, std::size_t columns) {
  std::vector<float> result(matrix.size());
  for (std::size_t i = 0; i < matrix.size(); ++i) result[i % columns * rows + i / columns] = matrix[i];
  return result;
}

// Returns the settings that name the architecture.
std::string add_saelens_encoder(const Dictionary& sae, Safetensors& tensors) {
  const std::size_t m = sae.concepts();
  tensors.add("W_enc", {sae.dimensions, m}, transposed(sae.encoder, m, sae.dimensions));
  if (sae.gain.empty() && sae.shift.empty()) {
    tensors.add("b_enc", {m}, sae.encoder_bias);
    if (sae.active > 0) return std::format(R"("architecture": "topk", "k": {})", sae.active);
    if (sae.threshold.empty()) return R"("architecture": "standard")";
    tensors.add("threshold", {m}, sae.threshold);
    return R"("architecture": "jumprelu")";
  }
  std::vector<float> r_mag(m);
  std::vector<float> b_mag(m);
  for (std::size_t k = 0; k < m; ++k) {
    const float gain = sae.gain.empty() ? 1 : sae.gain[k];
    r_mag[k] = std::log(gain);
    b_mag[k] = gain * sae.encoder_bias[k] + (sae.shift.empty() ? 0 : sae.shift[k]);
  }
  tensors.add("b_gate", {m}, sae.encoder_bias);
  tensors.add("r_mag", {m}, r_mag);
  tensors.add("b_mag", {m}, b_mag);
  return R"("architecture": "gated")";
}

}  // namespace

}  // namespace whyvec::ingest

void whyvec::write_dictionary(const Dictionary& dictionary, const std::filesystem::path& folder) {
  using namespace ingest;
  const Explainer checked(dictionary, Metric::kDot);
  if ((dictionary.active > 0 ? 1 : 0) + (dictionary.threshold.empty() ? 0 : 1) +
          (dictionary.gain.empty() && dictionary.shift.empty() ? 0 : 1) >
      1) {
    throw Error(ErrorCode::kUnsupported, "no checkpoint layout holds more than one of a top k, thresholds and gates");
  }
  const std::size_t m = dictionary.concepts();
  const std::size_t d = dictionary.dimensions;
  Safetensors tensors;
  tensors.add("W_dec", {m, d}, dictionary.directions);
  tensors.add("b_dec", {d}, dictionary.bias);
  std::string settings;
  if (dictionary.grouped) {
    tensors.add("encoder.weight", {m, d}, dictionary.encoder);
    tensors.add("encoder.bias", {m}, dictionary.encoder_bias);
    settings = std::format(R"("activation": "groupmax", "k": {}, "num_latents": {})", dictionary.active, m);
  } else {
    settings = std::format(
        R"({}, "d_sae": {}, "dtype": "float32", "device": "cpu", "apply_b_dec_to_input": true, "normalize_activations": "none")",
        add_saelens_encoder(dictionary, tensors), m);
  }
  make_folder(folder);
  write_file(folder / (dictionary.grouped ? "sae.safetensors" : "sae_weights.safetensors"), tensors.bytes());
  write_file(
      folder / "cfg.json",
      std::format(
          R"({{"d_in": {}, {}, "metadata": {{"sae_lens_version": "6.0.0", "whyvec_input_length": {}, "whyvec_first_number": {}}}}})"
          "\n",
          d, settings, dictionary.input_length, dictionary.first_number));
}

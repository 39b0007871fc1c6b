#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "compute/job.h"
#include "compute/matrix.h"
#include "compute/neural/operators.h"
#include "ingest/formats/arrays.h"

namespace whyvec::ingest {

inline constexpr std::string_view kWeightsFile = "model.safetensors";

// A linear layer in float32.
struct Dense {
  compute::Matrix operator()(compute::MatrixView inputs, const compute::Job& job) const;

  compute::Matrix weights;  // [outputs, inputs]
  std::vector<float> bias;
};

// The tensors in a model's safetensors file, which is mapped. A tensor counts as a matrix whose rows lie along its last
// axis, or for a convolution its last three. A tensor that is absent or has another shape throws kInvalidInput.
class Weights {
 public:
  // A model that was saved with a task's head has its own type before each name. That prefix is dropped.
  Weights(const std::filesystem::path& folder, std::string_view model_type);

  bool has(const std::string& name) const { return arrays_.contains(name); }
  std::size_t rows_of(const std::string& name, std::size_t columns) const;

  void append_row(const std::string& name, std::size_t row, std::size_t columns, std::vector<float>& out) const;
  void append(const std::string& name, std::size_t rows, std::size_t columns, std::vector<float>& out) const;
  std::vector<float> vector(const std::string& name, std::size_t size) const;

  // These read NAME.weight and NAME.bias.
  Dense dense(const std::string& name, std::size_t inputs) const;
  compute::LayerNorm layer_norm(const std::string& name, std::size_t width, float epsilon) const;

  [[noreturn]] void reject_shape(const std::string& name) const;

 private:
  const Array& at(const std::string& name) const;

  Input file_;
  std::map<std::string, Array> arrays_;
};

}  // namespace whyvec::ingest

#include "ingest/media/transformers/weights.h"

#include <algorithm>
#include <format>
#include <functional>

#include "compute/dense.h"
#include "compute/linear_algebra.h"

namespace whyvec::ingest {

compute::Matrix Dense::operator()(compute::MatrixView inputs, const compute::Job& job) const {
  compute::Matrix out = compute::product({inputs}, compute::transposed(weights.view()), job);
  for (std::size_t i = 0; i < out.rows(); ++i) compute::combine(1, out[i], 1, bias, out[i]);
  return out;
}

Weights::Weights(const std::filesystem::path& folder, std::string_view model_type)
    : file_(Input::open(folder / kWeightsFile)) {
  const std::string prefix = std::format("{}.", model_type == "xlm-roberta" ? "roberta" : model_type);
  for (Array& array : read_safetensors(file_)) {
    std::string name = array.name.substr(array.name.starts_with(prefix) ? prefix.size() : 0);
    // The first BERT checkpoints have TensorFlow's names.
    if (name.ends_with(".gamma")) name.replace(name.rfind('.'), std::string::npos, ".weight");
    if (name.ends_with(".beta")) name.replace(name.rfind('.'), std::string::npos, ".bias");
    arrays_.emplace(std::move(name), std::move(array));
  }
}

const Array& Weights::at(const std::string& name) const {
  if (!has(name)) reject(file_.name, std::format("the tensor {} is missing", name));
  return arrays_.at(name);
}

void Weights::reject_shape(const std::string& name) const {
  reject(file_.name, std::format("the tensor {} has not the shape that config.json implies", name));
}

std::size_t Weights::rows_of(const std::string& name, std::size_t columns) const {
  const std::size_t size = std::ranges::fold_left(at(name).shape, 1UZ, std::multiplies{});
  if (size == 0 || columns == 0 || size % columns != 0) reject_shape(name);
  return size / columns;
}

void Weights::append_row(const std::string& name, std::size_t row, std::size_t columns, std::vector<float>& out) const {
  if (row >= rows_of(name, columns)) reject(file_.name, std::format("the tensor {} has no row {}", name, row));
  const Array& array = at(name);
  array.element.append_floats(&array.data.bytes[row * columns * array.element.size], array.element.size, columns, out);
  file_.check_whole();
}

void Weights::append(const std::string& name, std::size_t rows, std::size_t columns, std::vector<float>& out) const {
  if (rows_of(name, columns) != rows) reject_shape(name);
  append_row(name, 0, rows * columns, out);
}

std::vector<float> Weights::vector(const std::string& name, std::size_t size) const {
  std::vector<float> values;
  append(name, 1, size, values);
  return values;
}

Dense Weights::dense(const std::string& name, std::size_t inputs) const {
  const std::size_t outputs = rows_of(name + ".weight", inputs);
  const std::vector<float> values = vector(name + ".weight", outputs * inputs);
  return {compute::Matrix({values.data(), outputs, inputs}), vector(name + ".bias", outputs)};
}

compute::LayerNorm Weights::layer_norm(const std::string& name, std::size_t width, float epsilon) const {
  return {vector(name + ".weight", width), vector(name + ".bias", width), epsilon};
}

}  // namespace whyvec::ingest

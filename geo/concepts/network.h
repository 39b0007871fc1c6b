// Runs the small networks of a geographic model, forwards and backwards. Rows are examples.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "compute/job.h"
#include "compute/matrix.h"
#include "whyvec/geo_model.h"

namespace whyvec::concepts::geo {

using compute::Matrix;
using compute::MatrixView;

inline MatrixView weights_of(const Layer& layer) { return {layer.weights.data(), layer.outputs(), layer.inputs()}; }
inline MatrixView rows_of(std::span<const float> values, std::size_t columns) {
  return {values.data(), values.size() / columns, columns};
}

Matrix apply(const Layer& layer, MatrixView inputs, const compute::Job& job = compute::Job());

// outer(inner(x)), as one layer.
Layer compose(const Layer& outer, const Layer& inner);

// The Fourier features of the locations, which are the input of a branch that has frequencies.
Matrix waves_at(const Branch& branch, std::span<const Location> locations);

// One pass through layers with ReLU between them. With no layers, the output is the input.
class Pass {
 public:
  // The arguments must outlive it.
  Pass(std::span<const Layer> layers, MatrixView input, const compute::Job& job);

  MatrixView output() const { return input_of(layers_.size()); }

  // Computes the layers' gradients from the loss's gradients at the output.
  void backward(MatrixView gradients, std::span<Layer> gradient) const;

 private:
  MatrixView input_of(std::size_t layer) const { return layer == 0 ? input_ : outputs_[layer - 1].view(); }

  std::span<const Layer> layers_;
  MatrixView input_;
  const compute::Job& job_;
  std::vector<Matrix> outputs_;
};

Matrix run(const Network& network, MatrixView inputs);
Matrix run(const Network& network, std::span<const Location> locations);

// Scales each row to unit length, and returns the factors. A row of zeros is unchanged.
std::vector<float> normalise(Matrix& rows);

// The mean and standard deviation of each column.
struct Moments {
  explicit Moments(MatrixView rows);

  std::vector<float> mean;
  std::vector<float> deviation;  // Above 0.
};

}  // namespace whyvec::concepts::geo

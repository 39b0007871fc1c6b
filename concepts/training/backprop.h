// The gradients of a TopK sparse autoencoder. Only the encoder's forward product is dense; all here is sparse.
//
// With x^ = bias + sum of u_k v_k over a row's code, and r^ the same sum over its auxiliary code (of dead concepts):
//
//   loss = 1/2 |x^ - x|^2 + kAuxiliaryWeight/2 |r^ - (x - x^)|^2     summed over rows, the second x^ held constant
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "compute/matrix.h"
#include "compute/sparse.h"

namespace whyvec::concepts {

inline constexpr float kAuxiliaryWeight = 1.0F / 32;

class Backprop {
 public:
  // `rows` is at most 32,768.
  Backprop(std::size_t rows, std::size_t dimensions, std::size_t concepts);

  // First, for each row and on any thread: fill its input and codes, and call decode().
  std::span<float> centred(std::size_t row) { return centred_[row]; }  // x - bias
  compute::MatrixView centred() const { return centred_.view(); }
  compute::SparseVector& code(std::size_t row) { return codes_[row]; }
  compute::SparseVector& auxiliary_code(std::size_t row) { return codes_[rows_ + row]; }
  void decode(std::size_t row, compute::MatrixView directions);

  // Then, once.
  void group_by_concept();

  // Then, on any thread. Writes the gradients of a concept's two rows and returns that of its encoder bias.
  float concept_gradients(std::size_t number, std::span<float> encoder, std::span<float> direction) const;

  // Whether a concept is in any row's main code.
  bool fired(std::size_t number) const;

  // The gradient of the bias is this, less the sum over concepts of encoder[k] times the gradient of encoder_bias[k].
  void sum_errors(std::span<float> out) const;

 private:
  std::size_t rows_;
  compute::Matrix centred_;

  // The main codes come first and the auxiliary ones after, in these three.
  std::vector<compute::SparseVector> codes_;
  compute::Matrix errors_;                     // The gradient with respect to the reconstruction.
  std::vector<std::vector<float>> gradients_;  // The gradient with respect to each activation.

  // The same entries by concept.
  std::vector<std::uint32_t> starts_;
  std::vector<std::uint16_t> entry_codes_;
  std::vector<std::uint16_t> entry_rows_;
  std::vector<float> entry_activations_;
  std::vector<float> entry_gradients_;
};

}  // namespace whyvec::concepts

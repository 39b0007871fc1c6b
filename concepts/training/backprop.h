// The gradients of a TopK sparse autoencoder. Only the encoder's forward product is dense; all here is sparse.
//
// Let x^ = bias + sum of u_k v_k over a row's code, t^ the same over only its kLeading largest activations, and r^ the
// sum over its auxiliary code (of dead concepts). Summed over the rows, with the last x^ held constant:
//
//   loss = 1/2 |x^ - x|^2 + kLeadingWeight/2 |t^ - x|^2 + kAuxiliaryWeight/2 |r^ - (x - x^)|^2
//
// The second term makes the first few concepts, which are those that people read, carry most of an item.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "compute/gpu/warp.h"
#include "compute/matrix.h"
#include "compute/sparse.h"

namespace whyvec::concepts {

inline constexpr std::uint32_t kLeading = 4;
inline constexpr float kLeadingWeight = 1;
inline constexpr float kAuxiliaryWeight = 1.0F / 32;

// Each row has three errors: for the main code's later entries, for the auxiliary code, and for the leading entries.
// Returns the one for an entry of a code, where the `rows` main codes are numbered before the auxiliary ones.
WHYVEC_ON_BOTH inline std::size_t error_row(std::size_t rows, std::size_t code, std::size_t entry) {
  return code < rows && entry < kLeading ? 2 * rows + code : code;
}

class Backprop {
 public:
  // `rows` is at most 21,845.
  Backprop(std::size_t rows, std::size_t dimensions, std::size_t concepts);

  // First, for each row and on any thread: fill its input and codes, largest activation first, and call decode().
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

  // The main codes come first and the auxiliary ones after, in these two.
  std::vector<compute::SparseVector> codes_;
  std::vector<std::vector<float>> gradients_;  // The gradient with respect to each activation.

  // The gradient with respect to a term u_k v_k, as in error_row().
  compute::Matrix errors_;

  // The same entries by concept.
  std::vector<std::uint32_t> starts_;
  std::vector<std::uint16_t> entry_errors_;
  std::vector<std::uint16_t> entry_rows_;
  std::vector<float> entry_activations_;
  std::vector<float> entry_gradients_;
};

}  // namespace whyvec::concepts

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "compute/dense.h"
#include "compute/floats.h"
#include "compute/gpu/gpu.h"
#include "compute/job.h"
#include "compute/matrix.h"
#include "compute/quantisation/byte_matrix.h"
#include "compute/sparse.h"
#include "whyvec/dictionary.h"

namespace whyvec::concepts {

// Encodes vectors with a Dictionary. Immutable, and safe to share between threads.
class Autoencoder {
 public:
  // Throws kInvalidInput unless the shapes agree and every weight is finite.
  explicit Autoencoder(Dictionary dictionary);

  const Dictionary& dictionary() const { return dictionary_; }
  std::size_t size() const { return dictionary_.concepts(); }
  compute::MatrixView directions() const { return {dictionary_.directions.data(), size(), dictionary_.dimensions}; }
  float squared_length(std::size_t number) const { return squared_lengths_[number]; }
  std::span<const float> squared_lengths() const { return squared_lengths_; }
  const compute::Resident& resident() const { return resident_; }

  // As in formulas.h.
  double output_scale(double embedding_squared_length) const;

  // An 8-bit matrix product finds candidate concepts, which are then evaluated in float32.
  void encode(compute::MatrixView embeddings, std::span<compute::SparseVector> codes) const;
  compute::SparseVector encode(std::span<const float> embedding) const;

  // The squared reconstruction error of `code`, in the dictionary's input space.
  float squared_error(std::span<const float> embedding, compute::SparseView code) const;

  // The mean squared error and the variance over the given rows, in the dictionary's input space.
  struct Fit {
    double error = 0;
    double variance = 0;
  };
  Fit fit(const compute::RowSource& embeddings, std::span<const std::uint32_t> rows) const;

 private:
  const compute::ByteMatrix& quantised_encoder() const;
  void centre(std::span<const float> embedding, std::span<float> out) const;
  void decide(std::span<const float> centred, std::span<const float> estimates, compute::SparseVector& code) const;
  void decide_among(std::size_t first, std::span<const float> estimates, float slack, std::span<const float> centred,
                    compute::SparseVector& code) const;

  Dictionary dictionary_;
  std::vector<float> squared_lengths_;
  mutable std::once_flag quantise_once_;  // Quantised on first use, since searches by id never encode.
  mutable std::unique_ptr<compute::ByteMatrix> quantised_;
  compute::Resident resident_;
};

// As in formulas.h.
float input_scale(std::span<const float> embedding, float input_length);

// Scales a vector to unit length, unless it is zero.
inline void normalise(std::span<float> x) { compute::scale(x, input_scale(x, 1)); }

}  // namespace whyvec::concepts

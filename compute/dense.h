// Float32 kernels, dispatched at run time to the widest SIMD that the processor has.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "compute/matrix.h"
#include "compute/sparse.h"

namespace whyvec::compute {

float dot(std::span<const float> a, std::span<const float> b);
float squared_distance(std::span<const float> a, std::span<const float> b);

// Returns a . b and b . b, as dot() rounds them.
std::array<float, 2> dot_and_square(std::span<const float> a, std::span<const float> b);

// out = a * x + b * y. `out` may be either input.
void combine(float a, std::span<const float> x, float b, std::span<const float> y, std::span<float> out);

inline void scale(std::span<float> x, float factor) { combine(factor, x, 0, x, x); }

// The float16 values are two bytes each, and need no alignment.
void to_float16(std::span<const float> x, char* out);
void from_float16(const char* values, std::span<float> out);

// x = exp(factor * x + shift)
void exponentiate(std::span<float> x, float factor, float shift);

// Sums the masses of the `points`, [3, n], that lie within the radius of the centre. `take` also sets those to 0.
float sum_within(MatrixView points, std::span<const float, 3> centre, float squared_radius, std::span<float> masses,
                 bool take);

// out[i] = matrix[rows[i]] . x
void dot_rows(MatrixView matrix, std::span<const ConceptNumber> rows, std::span<const float> x, float* out);

// The same against two vectors, reading each row once.
void dot_rows(MatrixView matrix, std::span<const ConceptNumber> rows, std::span<const float> x,
              std::span<const float> y, float* out_x, float* out_y);

// The same for a row-major matrix of bytes, whose rows are as long as x.
void dot_rows(const std::int8_t* matrix, std::span<const ConceptNumber> rows, std::span<const float> x,
              std::span<const float> y, float* out_x, float* out_y);

// out += the sum of weights[i] * matrix[rows[i]]
void add_rows(MatrixView matrix, std::span<const ConceptNumber> rows, const float* weights, std::span<float> out);

struct AdamStep {
  float rate = 0;  // With the bias corrections folded in.
  float beta1 = 0;
  float beta2 = 0;
  float epsilon = 0;
};

void adam_update(const AdamStep& step, std::span<const float> gradient, float* mean, float* variance, float* weights);

inline constexpr std::size_t kHadamardSize = 128;

// Multiplies by `signs`, then applies the unscaled Walsh-Hadamard transform to each run of kHadamardSize values.
void hadamard(std::span<const float> signs, std::span<float> values);

}  // namespace whyvec::compute

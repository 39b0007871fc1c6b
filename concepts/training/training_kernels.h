// One training step on a GPU, for the loss of backprop.h. After CentreKernel and the encoder's product, these run in
// order, with a sort of the entries by concept after the first. No sum depends on the order in which warps run.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "compute/dense.h"
#include "compute/gpu/warp.h"
#include "concepts/formulas.h"
#include "concepts/training/backprop.h"

namespace whyvec::concepts {

struct GpuParameter {
  float* weights;
  float* mean;
  float* variance;

  WHYVEC_ON_GPU void update(std::size_t i, float gradient, const compute::AdamStep& step) const {
    const float m = mean[i] = step.beta1 * (mean[i] - gradient) + gradient;
    const float v = variance[i] = step.beta2 * (variance[i] - gradient * gradient) + gradient * gradient;
    weights[i] -= step.rate * m / (std::sqrt(v) + step.epsilon);
  }
};

// The rows' main codes come first and their auxiliary ones after. Entry e is slot e % active of code e / active.
struct TrainingState {
  static constexpr std::uint32_t kSlice = 32;  // Columns that a warp sums.
  static constexpr std::uint32_t kPart = 64;   // Rows or concepts that a warp sums for the bias.

  std::uint32_t rows;
  std::uint32_t dimensions;
  std::uint32_t concepts;
  std::uint32_t active;
  std::uint32_t patience;
  compute::AdamStep step;
  compute::AdamStep bias_step;

  GpuParameter encoder;
  GpuParameter directions;
  GpuParameter encoder_bias;
  GpuParameter bias;
  std::uint32_t* idle_rows;  // For each concept.

  float* centred;   // [rows, dimensions]
  float* products;  // [rows, concepts]: the encoder's product.
  float* errors;    // [3 rows, dimensions], as in error_row().

  std::uint32_t* numbers;  // For each entry: its concept, or `concepts` for an unused slot.
  float* activations;
  float* gradients;  // With respect to the activation.

  std::uint32_t* sorted_numbers;
  std::uint32_t* sorted_entries;
  std::uint32_t* starts;  // Each concept's offset in those two, and then the end.

  float* encoder_gradient;       // [concepts, dimensions]
  float* direction_gradient;     // [concepts, dimensions]
  float* encoder_bias_gradient;  // [concepts]
  float* bias_parts;             // [parts, dimensions]

  WHYVEC_ON_BOTH std::uint32_t entries() const { return 2 * rows * active; }
  WHYVEC_ON_BOTH std::uint32_t slices() const { return (dimensions + kSlice - 1) / kSlice; }
  WHYVEC_ON_BOTH std::uint32_t parts() const { return (rows + concepts + kPart - 1) / kPart; }

  template <class Visit>
  WHYVEC_ON_GPU void for_each_column(const compute::Warp& warp, std::size_t slice, const Visit& visit) const {
    warp.for_each(kSlice, [&](std::uint32_t i) {
      if (slice * kSlice + i < dimensions) visit(slice * kSlice + i);
    });
  }
};

// One warp per row. Selects the row's two codes, and computes their errors and gradients.
struct DecodeKernel : TrainingState {
  static constexpr std::string_view kName = "decode";

  WHYVEC_ON_GPU void operator()(const compute::Warp& warp, std::size_t row) const {
    pass(warp, row, false, centred + row * dimensions, -1);
    pass(warp, row, true, errors + row * dimensions, 1);
  }

  // The error is `sign` times `start`, plus what the code decodes to.
  WHYVEC_ON_GPU void pass(const compute::Warp& warp, std::size_t row, bool auxiliary, const float* start,
                          float sign) const {
    const std::size_t code = auxiliary ? rows + row : row;
    const std::size_t first = code * active;
    const auto pre = [&](std::uint32_t k) {
      return auxiliary && idle_rows[k] < patience ? 0 : products[row * concepts + k] + encoder_bias.weights[k];
    };
    compute::Descending best(warp, concepts, 0, pre);
    std::uint32_t count = 0;
    for (; count < active; ++count) {
      const std::uint32_t k = best.next();
      if (k == best.kEnd) break;
      if (!warp.is_first()) continue;
      numbers[first + count] = k;
      activations[first + count] = pre(k);
    }
    warp.for_each(active - count, [&](std::uint32_t j) { numbers[first + count + j] = concepts; });
    if (auxiliary && count == 0) return;

    warp.sync();
    const auto direction = [&](std::uint32_t j) {
      return directions.weights + std::size_t{numbers[first + j]} * dimensions;
    };
    const auto error = [&](std::uint32_t j) { return errors + error_row(rows, code, j) * dimensions; };
    warp.for_each(dimensions, [&](std::uint32_t i) {
      float sum = sign * start[i];
      float leading = sum;
      for (std::uint32_t j = 0; j < count; ++j) {
        sum += activations[first + j] * direction(j)[i];
        if (j < kLeading) leading = sum;
      }
      error(kLeading)[i] = auxiliary ? kAuxiliaryWeight * sum : sum;
      if (!auxiliary) error(0)[i] = kLeadingWeight * leading + sum;
    });
    for (std::uint32_t j = 0; j < count; ++j) {
      const float derivative = warp.dot(direction(j), error(j), dimensions);
      if (warp.is_first()) gradients[first + j] = derivative;
    }
  }
};

// One warp per kSlice values of `starts`.
struct StartsKernel : TrainingState {
  static constexpr std::string_view kName = "starts";

  WHYVEC_ON_GPU void operator()(const compute::Warp& warp, std::size_t item) const {
    warp.for_each(kSlice, [&](std::uint32_t i) {
      const auto k = static_cast<std::uint32_t>(item * kSlice + i);
      if (k <= concepts) starts[k] = compute::count_below(sorted_numbers, entries(), k);
    });
  }
};

// One warp per slice of a concept, so that a common concept does not hold up the step.
struct GradientKernel : TrainingState {
  static constexpr std::string_view kName = "gradient";

  WHYVEC_ON_GPU void operator()(const compute::Warp& warp, std::size_t item) const {
    const std::size_t k = item / slices();
    const std::uint32_t first = starts[k];
    const std::uint32_t end = starts[k + 1];
    for_each_column(warp, item % slices(), [&](std::size_t i) {
      float of_encoder = 0;
      float of_direction = 0;
      float of_bias = 0;
      for (std::uint32_t place = first; place < end; ++place) {
        const std::uint32_t entry = sorted_entries[place];
        const std::size_t code = entry / active;
        of_encoder += gradients[entry] * centred[(code < rows ? code : code - rows) * dimensions + i];
        of_direction += activations[entry] * errors[error_row(rows, code, entry % active) * dimensions + i];
        of_bias += gradients[entry];
      }
      encoder_gradient[k * dimensions + i] = of_encoder;
      direction_gradient[k * dimensions + i] = of_direction;
      if (i == 0) encoder_bias_gradient[k] = of_bias;
    });
  }
};

// One warp per slice of a part. The bias's gradient is the rows' errors, minus what flows back through the encoder.
struct BiasSumKernel : TrainingState {
  static constexpr std::string_view kName = "bias sum";

  WHYVEC_ON_GPU void operator()(const compute::Warp& warp, std::size_t item) const {
    const std::size_t part = item / slices();
    for_each_column(warp, item % slices(), [&](std::size_t i) {
      float sum = 0;
      for (std::size_t j = part * kPart; j < (part + 1) * kPart && j < rows + concepts; ++j) {
        sum += j < rows ? errors[error_row(rows, j, 0) * dimensions + i]
                        : -encoder_bias_gradient[j - rows] * encoder.weights[(j - rows) * dimensions + i];
      }
      bias_parts[part * dimensions + i] = sum;
    });
  }
};

// One warp per concept.
struct UpdateKernel : TrainingState {
  static constexpr std::string_view kName = "update";

  WHYVEC_ON_GPU void operator()(const compute::Warp& warp, std::size_t k) const {
    const std::size_t first = k * dimensions;
    float* direction = directions.weights + first;
    const float along = warp.dot(direction_gradient + first, direction, dimensions);
    warp.for_each(dimensions, [&](std::uint32_t i) {
      encoder.update(first + i, encoder_gradient[first + i], step);
      directions.update(first + i, direction_gradient[first + i] - along * direction[i], step);
    });
    const float scale = input_scale(warp.dot(direction, direction, dimensions), 1);
    warp.for_each(dimensions, [&](std::uint32_t i) { direction[i] *= scale; });
    if (!warp.is_first()) return;
    encoder_bias.update(k, encoder_bias_gradient[k], bias_step);
    const bool fired = starts[k] < starts[k + 1] && sorted_entries[starts[k]] / active < rows;
    idle_rows[k] = fired ? 0 : idle_rows[k] + (idle_rows[k] < patience ? rows : 0);
  }
};

// One warp per slice.
struct BiasUpdateKernel : TrainingState {
  static constexpr std::string_view kName = "bias update";

  WHYVEC_ON_GPU void operator()(const compute::Warp& warp, std::size_t slice) const {
    for_each_column(warp, slice, [&](std::size_t i) {
      float sum = 0;
      for (std::size_t part = 0; part < parts(); ++part) sum += bias_parts[part * dimensions + i];
      bias.update(i, sum, bias_step);
    });
  }
};

}  // namespace whyvec::concepts

// Encoding on a GPU: centre the rows, multiply them with the encoder, and pick each row's concepts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>

#include "compute/gpu/warp.h"
#include "concepts/formulas.h"

namespace whyvec::concepts {

// One warp per row. Writes (the embedding in the input space - mean) * factor - bias to `centred`.
struct CentreKernel {
  static constexpr std::string_view kName = "centre";

  const float* embeddings;
  const std::uint32_t* rows;  // Indices into `embeddings`. Null: all rows in order.
  std::uint32_t dimensions;
  float input_length;
  const float* mean;
  float factor = 1;
  const float* bias = nullptr;  // May be null.
  float* centred;

  WHYVEC_ON_GPU void operator()(const compute::Warp& warp, std::size_t item) const {
    const float* x = embeddings + (rows != nullptr ? rows[item] : item) * dimensions;
    const float scale = input_scale(warp.dot(x, x, dimensions), input_length);
    warp.for_each(dimensions, [&](std::uint32_t i) {
      centred[item * dimensions + i] = (scale * x[i] - mean[i]) * factor - (bias != nullptr ? bias[i] : 0);
    });
  }
};

// One warp per row of `products`. Writes the row's concepts in no order. Those beyond `room` are only counted.
struct CodeKernel {
  static constexpr std::string_view kName = "code";

  struct Entry {
    std::uint32_t number;
    float activation;
  };

  const float* products;  // [items, concepts]
  const float* encoder_bias;
  Gates gates;
  std::uint32_t concepts;
  std::uint32_t run;     // Concepts that compete with each other.
  std::uint32_t active;  // How many of a run may fire. 0: all.
  std::uint32_t room;
  Entry* entries;         // [items, room]
  std::uint32_t* counts;  // [items]

  WHYVEC_ON_GPU void operator()(const compute::Warp& warp, std::size_t item) const {
    const auto pre = [&](std::uint32_t k) { return products[item * concepts + k] + encoder_bias[k]; };
    std::uint32_t count = 0;
    const auto offer = [&](bool mine, std::uint32_t k) {
      const float activation = mine ? gates.activation(k, pre(k)) : 0;
      const std::uint32_t place = warp.append(activation > 0, count);
      if (activation > 0 && place < room) entries[item * room + place] = {k, activation};
    };
    for (std::uint32_t first = 0; active == 0 && first < concepts; first += warp.lanes())
      offer(first + warp.lane() < concepts, first + warp.lane());
    for (std::uint32_t first = 0; active > 0 && first < concepts; first += run) {
      compute::Descending best(warp, run, std::numeric_limits<float>::lowest(),
                               [&](std::uint32_t i) { return pre(first + i); });
      for (std::uint32_t taken = 0; taken < active; ++taken) {
        const std::uint32_t i = best.next();
        if (i == best.kEnd) break;
        offer(warp.is_first(), first + i);
      }
    }
    if (warp.is_first()) counts[item] = count;
  }
};

}  // namespace whyvec::concepts

#include "compute/dense.h"

#include <algorithm>
#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/dense.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// These must follow the two lines above.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace whyvec::compute::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<float, 16>;
using Vec = hn::Vec<Tag>;
constexpr Tag kTag;
constexpr std::size_t kLanes = hn::MaxLanes(kTag);

constexpr hn::Rebind<std::int8_t, Tag> kByteTag;

HWY_INLINE Vec widen(hn::Vec<decltype(kByteTag)> bytes) {
  return hn::ConvertTo(kTag, hn::PromoteTo(hn::RebindToSigned<Tag>(), bytes));
}

struct Whole {
  static HWY_INLINE Vec load(const float* p) { return hn::LoadU(kTag, p); }
  static HWY_INLINE Vec load(const std::int8_t* p) { return widen(hn::LoadU(kByteTag, p)); }
  static HWY_INLINE void store(Vec v, float* p) { hn::StoreU(v, kTag, p); }
};

struct Partial {
  std::size_t count;
  HWY_INLINE Vec load(const float* p) const { return hn::LoadN(kTag, p, count); }
  HWY_INLINE Vec load(const std::int8_t* p) const { return widen(hn::LoadN(kByteTag, p, count)); }
  HWY_INLINE void store(Vec v, float* p) const { hn::StoreN(v, kTag, p, count); }
};

// Calls body(i, lanes) for each vector of [first, end). Lanes past the end load as 0 and are not stored.
template <class Body>
HWY_INLINE void for_vectors(std::size_t first, std::size_t end, const Body& body) {
  for (; first + kLanes <= end; first += kLanes) body(first, Whole{});
  if (first < end) body(first, Partial{end - first});
}

// Sums term(a, b, sum) over two arrays, with four independent accumulators.
template <class Term>
HWY_INLINE float sum_terms(std::span<const float> a, std::span<const float> b, const Term& term) {
  Vec sums[4] = {hn::Zero(kTag), hn::Zero(kTag), hn::Zero(kTag), hn::Zero(kTag)};
  std::size_t i = 0;
  while (i + 4 * kLanes <= a.size()) {
    for (Vec& sum : sums) {
      sum = term(Whole::load(&a[i]), Whole::load(&b[i]), sum);
      i += kLanes;
    }
  }
  for_vectors(i, a.size(), [&](std::size_t j, auto lanes) HWY_ATTR {
    sums[0] = term(lanes.load(&a[j]), lanes.load(&b[j]), sums[0]);
  });
  return hn::ReduceSum(kTag, hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3])));
}

float dot_kernel(std::span<const float> a, std::span<const float> b) {
  return sum_terms(a, b, [](Vec x, Vec y, Vec sum) HWY_ATTR { return hn::MulAdd(x, y, sum); });
}

std::array<float, 2> dot_and_square_kernel(std::span<const float> a, std::span<const float> b) {
  Vec sums[2][4];
  for (auto& four : sums) four[0] = four[1] = four[2] = four[3] = hn::Zero(kTag);
  const auto add = [&](std::size_t sum, Vec x, Vec y) HWY_ATTR {
    sums[0][sum] = hn::MulAdd(x, y, sums[0][sum]);
    sums[1][sum] = hn::MulAdd(y, y, sums[1][sum]);
  };
  std::size_t i = 0;
  while (i + 4 * kLanes <= a.size()) {
    HWY_UNROLL(4)
    for (std::size_t sum = 0; sum < 4; ++sum, i += kLanes) add(sum, Whole::load(&a[i]), Whole::load(&b[i]));
  }
  for_vectors(i, a.size(), [&](std::size_t j, auto lanes) HWY_ATTR { add(0, lanes.load(&a[j]), lanes.load(&b[j])); });
  const auto total = [](const Vec(&four)[4]) HWY_ATTR {
    return hn::ReduceSum(kTag, hn::Add(hn::Add(four[0], four[1]), hn::Add(four[2], four[3])));
  };
  return {total(sums[0]), total(sums[1])};
}

float squared_distance_kernel(std::span<const float> a, std::span<const float> b) {
  return sum_terms(a, b, [](Vec x, Vec y, Vec sum) HWY_ATTR { return hn::MulAdd(hn::Sub(x, y), hn::Sub(x, y), sum); });
}

void combine_kernel(float a, std::span<const float> x, float b, std::span<const float> y, std::span<float> out) {
  for_vectors(0, x.size(), [&](std::size_t i, auto lanes) HWY_ATTR {
    const Vec first = hn::Mul(hn::Set(kTag, a), lanes.load(&x[i]));
    lanes.store(hn::MulAdd(hn::Set(kTag, b), lanes.load(&y[i]), first), &out[i]);
  });
}

void exponentiate_kernel(std::span<float> x, float factor, float shift) {
  for_vectors(0, x.size(), [&](std::size_t i, auto lanes) HWY_ATTR {
    const Vec power = hn::MulAdd(hn::Set(kTag, factor), lanes.load(&x[i]), hn::Set(kTag, shift));
    lanes.store(hn::Exp(kTag, hn::Clamp(power, hn::Set(kTag, -60), hn::Set(kTag, 60))), &x[i]);  // No denormals.
  });
}

float sum_within_kernel(MatrixView points, const float* centre, float squared_radius, std::span<float> masses,
                        bool take) {
  Vec sum = hn::Zero(kTag);
  for_vectors(0, masses.size(), [&](std::size_t i, auto lanes) HWY_ATTR {
    Vec distance = hn::Zero(kTag);
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const Vec gap = hn::Sub(lanes.load(&points[axis][i]), hn::Set(kTag, centre[axis]));
      distance = hn::MulAdd(gap, gap, distance);
    }
    const auto within = hn::Le(distance, hn::Set(kTag, squared_radius));
    const Vec mass = lanes.load(&masses[i]);
    sum = hn::Add(sum, hn::IfThenElseZero(within, mass));
    if (take) lanes.store(hn::IfThenZeroElse(within, mass), &masses[i]);
  });
  return hn::ReduceSum(kTag, sum);
}

template <std::size_t kInputs, class T>
HWY_INLINE void dot_rows_of(const T* matrix, std::size_t columns, std::span<const ConceptNumber> rows,
                            std::array<const float*, kInputs> inputs, std::array<float*, kInputs> outputs) {
  constexpr std::size_t kRows = 4;
  for (std::size_t first = 0; first < rows.size(); first += kRows) {
    const T* row[kRows];
    Vec sums[kRows][kInputs];
    for (std::size_t r = 0; r < kRows; ++r) {
      row[r] = matrix + columns * rows[std::min(first + r, rows.size() - 1)];
      for (Vec& sum : sums[r]) sum = hn::Zero(kTag);
    }
    for_vectors(0, columns, [&](std::size_t i, auto lanes) HWY_ATTR {
      for (std::size_t r = 0; r < kRows; ++r) {
        const Vec values = lanes.load(row[r] + i);
        for (std::size_t n = 0; n < kInputs; ++n)
          sums[r][n] = hn::MulAdd(values, lanes.load(inputs[n] + i), sums[r][n]);
      }
    });
    for (std::size_t r = 0; r < kRows; ++r) {
      if (first + r == rows.size()) break;
      for (std::size_t n = 0; n < kInputs; ++n) outputs[n][first + r] = hn::ReduceSum(kTag, sums[r][n]);
    }
  }
}

void dot_rows_kernel(MatrixView matrix, std::span<const ConceptNumber> rows, const float* x, float* out) {
  dot_rows_of<1>(matrix.data, matrix.columns, rows, {x}, {out});
}

void dot_rows_twice_kernel(MatrixView matrix, std::span<const ConceptNumber> rows, const float* x, const float* y,
                           float* out_x, float* out_y) {
  dot_rows_of<2>(matrix.data, matrix.columns, rows, {x, y}, {out_x, out_y});
}

void dot_byte_rows_kernel(const std::int8_t* matrix, std::span<const ConceptNumber> rows, std::span<const float> x,
                          const float* y, float* out_x, float* out_y) {
  dot_rows_of<2>(matrix, x.size(), rows, {x.data(), y}, {out_x, out_y});
}

// Adds the rows to kVectors vectors of `out`, which stay in registers meanwhile.
template <std::size_t kVectors, class Lanes>
HWY_INLINE void add_columns(MatrixView matrix, std::span<const ConceptNumber> rows, const float* weights,
                            std::size_t column, Lanes lanes, float* out) {
  Vec sums[kVectors];
  for (std::size_t v = 0; v < kVectors; ++v) sums[v] = lanes.load(out + column + v * kLanes);
  for (std::size_t r = 0; r < rows.size(); ++r) {
    const float* row = matrix[rows[r]].data() + column;
    const Vec weight = hn::Set(kTag, weights[r]);
    for (std::size_t v = 0; v < kVectors; ++v) sums[v] = hn::MulAdd(weight, lanes.load(row + v * kLanes), sums[v]);
  }
  for (std::size_t v = 0; v < kVectors; ++v) lanes.store(sums[v], out + column + v * kLanes);
}

void add_rows_kernel(MatrixView matrix, std::span<const ConceptNumber> rows, const float* weights, float* out) {
  constexpr std::size_t kVectors = 8;
  std::size_t column = 0;
  for (; column + kVectors * kLanes <= matrix.columns; column += kVectors * kLanes) {
    add_columns<kVectors>(matrix, rows, weights, column, Whole{}, out);
  }
  for_vectors(column, matrix.columns,
              [&](std::size_t i, auto lanes) HWY_ATTR { add_columns<1>(matrix, rows, weights, i, lanes, out); });
}

void adam_kernel(AdamStep step, std::span<const float> gradient, float* mean, float* variance, float* weights) {
  // Moments of an idle weight would decay into denormals, which are slow.
  const Vec tiny = hn::Set(kTag, 1e-30F);
  for_vectors(0, gradient.size(), [&](std::size_t i, auto lanes) HWY_ATTR {
    const Vec g = lanes.load(&gradient[i]);
    const Vec m = hn::MulAdd(hn::Set(kTag, step.beta1), hn::Sub(lanes.load(mean + i), g), hn::Add(g, tiny));
    const Vec squared = hn::MulAdd(g, g, tiny);
    const Vec v = hn::MulAdd(hn::Set(kTag, step.beta2), hn::Sub(lanes.load(variance + i), squared), squared);
    const Vec move = hn::Div(m, hn::Add(hn::Sqrt(v), hn::Set(kTag, step.epsilon)));
    lanes.store(m, mean + i);
    lanes.store(v, variance + i);
    lanes.store(hn::NegMulAdd(hn::Set(kTag, step.rate), move, lanes.load(weights + i)), weights + i);
  });
}

// The butterflies between lanes that are kStride or more apart within one vector.
template <std::size_t kStride>
HWY_INLINE Vec butterflies(Vec v) {
  if constexpr (kStride >= kLanes) {
    return v;
  } else {
    const hn::RebindToSigned<Tag> ints;
    const auto lane = hn::Iota(ints, 0);
    const auto stride = hn::Set(ints, kStride);
    const Vec partner = hn::TableLookupLanes(v, hn::IndicesFromVec(kTag, hn::Xor(lane, stride)));
    const auto upper = hn::RebindMask(kTag, hn::TestBit(lane, stride));
    return butterflies<2 * kStride>(hn::IfThenElse(upper, hn::Sub(partner, v), hn::Add(partner, v)));
  }
}

void hadamard_kernel(std::span<const float> signs, std::span<float> values) {
  constexpr std::size_t kVectors = kHadamardSize / kLanes;
  for (std::size_t first = 0; first < values.size(); first += kHadamardSize) {
    Vec v[kVectors];
    for (std::size_t i = 0; i < kVectors; ++i) {
      const std::size_t at = first + i * kLanes;
      v[i] = butterflies<1>(hn::Mul(Whole::load(&values[at]), Whole::load(&signs[at])));
    }
    for (std::size_t stride = 1; stride < kVectors; stride *= 2) {
      for (std::size_t i = 0; i < kVectors; ++i) {
        if ((i & stride) != 0) continue;
        const Vec sum = hn::Add(v[i], v[i | stride]);
        v[i | stride] = hn::Sub(v[i], v[i | stride]);
        v[i] = sum;
      }
    }
    for (std::size_t i = 0; i < kVectors; ++i) Whole::store(v[i], &values[first + i * kLanes]);
  }
}

constexpr hn::Rebind<hwy::float16_t, Tag> kHalfTag;
constexpr hn::Repartition<std::uint8_t, decltype(kHalfTag)> kHalfBytes;

void to_float16_kernel(std::span<const float> x, std::uint8_t* out) {
  for (std::size_t i = 0; i < x.size(); i += kLanes) {
    const auto halves = hn::DemoteTo(kHalfTag, hn::LoadN(kTag, &x[i], x.size() - i));
    hn::StoreN(hn::BitCast(kHalfBytes, halves), kHalfBytes, out + 2 * i, 2 * (x.size() - i));
  }
}

void from_float16_kernel(const std::uint8_t* values, std::span<float> out) {
  const auto widened = [](auto bytes) HWY_ATTR { return hn::PromoteTo(kTag, hn::BitCast(kHalfTag, bytes)); };
  std::size_t i = 0;
  for (; i + kLanes <= out.size(); i += kLanes) Whole::store(widened(hn::LoadU(kHalfBytes, values + 2 * i)), &out[i]);
  Partial{out.size() - i}.store(widened(hn::LoadN(kHalfBytes, values + 2 * i, 2 * (out.size() - i))), out.data() + i);
}

}  // namespace
}  // namespace whyvec::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace whyvec::compute {

HWY_EXPORT(dot_kernel);
HWY_EXPORT(dot_and_square_kernel);
HWY_EXPORT(squared_distance_kernel);
HWY_EXPORT(combine_kernel);
HWY_EXPORT(exponentiate_kernel);
HWY_EXPORT(sum_within_kernel);
HWY_EXPORT(dot_rows_kernel);
HWY_EXPORT(dot_rows_twice_kernel);
HWY_EXPORT(dot_byte_rows_kernel);
HWY_EXPORT(add_rows_kernel);
HWY_EXPORT(adam_kernel);
HWY_EXPORT(hadamard_kernel);
HWY_EXPORT(to_float16_kernel);
HWY_EXPORT(from_float16_kernel);

float dot(std::span<const float> a, std::span<const float> b) { return HWY_DYNAMIC_DISPATCH(dot_kernel)(a, b); }

std::array<float, 2> dot_and_square(std::span<const float> a, std::span<const float> b) {
  return HWY_DYNAMIC_DISPATCH(dot_and_square_kernel)(a, b);
}

float squared_distance(std::span<const float> a, std::span<const float> b) {
  return HWY_DYNAMIC_DISPATCH(squared_distance_kernel)(a, b);
}

void combine(float a, std::span<const float> x, float b, std::span<const float> y, std::span<float> out) {
  HWY_DYNAMIC_DISPATCH(combine_kernel)(a, x, b, y, out);
}

void to_float16(std::span<const float> x, char* out) {
  HWY_DYNAMIC_DISPATCH(to_float16_kernel)(x, reinterpret_cast<std::uint8_t*>(out));
}

void from_float16(const char* values, std::span<float> out) {
  HWY_DYNAMIC_DISPATCH(from_float16_kernel)(reinterpret_cast<const std::uint8_t*>(values), out);
}

void exponentiate(std::span<float> x, float factor, float shift) {
  HWY_DYNAMIC_DISPATCH(exponentiate_kernel)(x, factor, shift);
}

float sum_within(MatrixView points, std::span<const float, 3> centre, float squared_radius, std::span<float> masses,
                 bool take) {
  return HWY_DYNAMIC_DISPATCH(sum_within_kernel)(points, centre.data(), squared_radius, masses, take);
}

void dot_rows(MatrixView matrix, std::span<const ConceptNumber> rows, std::span<const float> x, float* out) {
  HWY_DYNAMIC_DISPATCH(dot_rows_kernel)(matrix, rows, x.data(), out);
}

void dot_rows(MatrixView matrix, std::span<const ConceptNumber> rows, std::span<const float> x,
              std::span<const float> y, float* out_x, float* out_y) {
  HWY_DYNAMIC_DISPATCH(dot_rows_twice_kernel)(matrix, rows, x.data(), y.data(), out_x, out_y);
}

void dot_rows(const std::int8_t* matrix, std::span<const ConceptNumber> rows, std::span<const float> x,
              std::span<const float> y, float* out_x, float* out_y) {
  HWY_DYNAMIC_DISPATCH(dot_byte_rows_kernel)(matrix, rows, x, y.data(), out_x, out_y);
}

void add_rows(MatrixView matrix, std::span<const ConceptNumber> rows, const float* weights, std::span<float> out) {
  HWY_DYNAMIC_DISPATCH(add_rows_kernel)(matrix, rows, weights, out.data());
}

void adam_update(const AdamStep& step, std::span<const float> gradient, float* mean, float* variance, float* weights) {
  HWY_DYNAMIC_DISPATCH(adam_kernel)(step, gradient, mean, variance, weights);
}

void hadamard(std::span<const float> signs, std::span<float> values) {
  HWY_DYNAMIC_DISPATCH(hadamard_kernel)(signs, values);
}

}  // namespace whyvec::compute
#endif

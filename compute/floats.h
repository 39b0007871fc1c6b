// Vectors that are stored in float16 wherever that loses nothing, and are read in float32.
#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "compute/matrix.h"

namespace whyvec::compute {

// Returns the bytes to store: those of `vector`, or those of `scratch` if its size is even and each value is a float16.
std::string_view narrow(std::span<const float> vector, std::string& scratch);

// The inverse. The number of bytes tells their type, and they need no alignment.
void widen(std::string_view bytes, std::span<float> out);

// A view of a float32 vector, or a widened copy of a float16 one. A span of it is valid only while it or a copy lives.
class Floats {
 public:
  Floats() = default;

  template <class Values>
    requires(!std::same_as<Values, Floats> && std::convertible_to<const Values&, std::span<const float>>)
  Floats(const Values& values) : values_(values) {}  // NOLINT(google-explicit-constructor)

  Floats(std::string_view bytes, std::size_t size);

  const float* data() const { return values_.data(); }
  std::size_t size() const { return values_.size(); }
  bool empty() const { return values_.empty(); }
  const float* begin() const { return data(); }
  const float* end() const { return data() + size(); }
  float operator[](std::size_t i) const { return values_[i]; }

 private:
  std::span<const float> values_;
  std::shared_ptr<float[]> copy_;
};

// A matrix whose rows need not be adjacent. Threads may read it at once.
struct RowSource {
  RowSource(std::size_t row_count, std::size_t column_count, std::function<Floats(std::size_t)> row_at)
      : rows(row_count), columns(column_count), at(std::move(row_at)) {}
  RowSource(MatrixView view)  // NOLINT(google-explicit-constructor)
      : RowSource(view.rows, view.columns, [view](std::size_t row) { return view[row]; }) {}

  Floats operator[](std::size_t row) const { return at(row); }
  Matrix copy(std::size_t first, std::size_t end) const;

  std::size_t rows;
  std::size_t columns;
  std::function<Floats(std::size_t)> at;
};

}  // namespace whyvec::compute

#pragma once

#include <algorithm>
#include <cstddef>
#include <new>
#include <span>
#include <vector>

namespace whyvec::compute {

inline constexpr std::size_t kCacheLine = 64;

constexpr std::size_t ceil_div(std::size_t value, std::size_t unit) { return (value + unit - 1) / unit; }
constexpr std::size_t round_up(std::size_t value, std::size_t unit) { return ceil_div(value, unit) * unit; }

template <class T>
struct CacheLineAllocator {
  using value_type = T;

  CacheLineAllocator() = default;
  template <class U>
  explicit CacheLineAllocator(const CacheLineAllocator<U>& /*other*/) {}

  T* allocate(std::size_t n) { return static_cast<T*>(::operator new(n * sizeof(T), std::align_val_t{kCacheLine})); }
  void deallocate(T* p, std::size_t /*n*/) { ::operator delete(p, std::align_val_t{kCacheLine}); }
  bool operator==(const CacheLineAllocator&) const = default;
};

template <class T>
using AlignedVector = std::vector<T, CacheLineAllocator<T>>;

// A non-owning view of a row-major matrix.
struct MatrixView {
  const float* data = nullptr;
  std::size_t rows = 0;
  std::size_t columns = 0;

  std::span<const float> operator[](std::size_t row) const { return {data + row * columns, columns}; }
  std::span<const float> values() const { return {data, rows * columns}; }
  MatrixView slice(std::size_t first, std::size_t end) const { return {data + first * columns, end - first, columns}; }
};

// A row-major matrix, initialised to zero.
class Matrix {
 public:
  Matrix() = default;
  Matrix(std::size_t rows, std::size_t columns) : values_(rows * columns), rows_(rows), columns_(columns) {}
  explicit Matrix(MatrixView view)
      : values_(view.values().begin(), view.values().end()), rows_(view.rows), columns_(view.columns) {}

  std::size_t rows() const { return rows_; }
  std::size_t columns() const { return columns_; }
  std::span<float> values() { return values_; }
  std::span<float> operator[](std::size_t row) { return {values_.data() + row * columns_, columns_}; }
  std::span<const float> operator[](std::size_t row) const { return view()[row]; }
  MatrixView view() const { return {values_.data(), rows_, columns_}; }

 private:
  AlignedVector<float> values_;
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
};

template <class RowAt>
Matrix gather(std::size_t rows, const RowAt& row_at) {
  Matrix matrix(rows, rows == 0 ? 0 : row_at(std::size_t{0}).size());
  for (std::size_t i = 0; i < rows; ++i) std::ranges::copy(row_at(i), matrix[i].begin());
  return matrix;
}

template <class T>
void prefetch(std::span<const T> values) {
  const auto* bytes = reinterpret_cast<const char*>(values.data());
  for (std::size_t i = 0; i < values.size_bytes(); i += kCacheLine) __builtin_prefetch(bytes + i);
  if (!values.empty()) __builtin_prefetch(&values.back());
}

}  // namespace whyvec::compute

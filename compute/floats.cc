#include "compute/floats.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "compute/dense.h"

namespace whyvec::compute {

std::string_view narrow(std::span<const float> vector, std::string& scratch) {
  const std::string_view whole(reinterpret_cast<const char*>(vector.data()), vector.size_bytes());
  if (vector.size() % 2 != 0) return whole;  // It would misalign the vector after it.
  scratch.resize(whole.size() / 2);
  to_float16(vector, scratch.data());
  thread_local std::vector<float> restored;
  restored.resize(vector.size());
  from_float16(scratch.data(), restored);
  // Without hardware for float16, larger values come back whole, but other processors would read them as infinite.
  const bool is_exact = std::memcmp(restored.data(), whole.data(), whole.size()) == 0 &&
                        std::ranges::all_of(vector, [](float value) { return std::abs(value) <= 65504; });
  return is_exact ? std::string_view(scratch) : whole;
}

void widen(std::string_view bytes, std::span<float> out) {
  if (2 * bytes.size() == out.size_bytes()) return from_float16(std::to_address(bytes.begin()), out);
  bytes.copy(reinterpret_cast<char*>(out.data()), out.size_bytes());
}

Floats::Floats(std::string_view bytes, std::size_t size) : copy_(std::make_shared_for_overwrite<float[]>(size)) {
  widen(bytes, {copy_.get(), size});
  values_ = {copy_.get(), size};
}

Matrix RowSource::copy(std::size_t first, std::size_t end) const {
  Matrix matrix(end - first, columns);
  for (std::size_t row = first; row < end; ++row) std::ranges::copy(at(row), matrix[row - first].begin());
  return matrix;
}

}  // namespace whyvec::compute

#include "concepts/training/backprop.h"

#include <algorithm>
#include <numeric>

#include "compute/dense.h"

namespace whyvec::concepts {

Backprop::Backprop(std::size_t rows, std::size_t dimensions, std::size_t concepts)
    : rows_(rows),
      centred_(rows, dimensions),
      codes_(2 * rows),
      errors_(2 * rows, dimensions),
      gradients_(2 * rows),
      starts_(concepts + 1) {}

void Backprop::decode(std::size_t row, compute::MatrixView directions) {
  const auto pass = [&](std::size_t i, float weight) {
    compute::add_rows(directions, codes_[i].numbers, codes_[i].values.data(), errors_[i]);
    if (weight != 1) compute::scale(errors_[i], weight);
    gradients_[i].resize(codes_[i].size());
    compute::dot_rows(directions, codes_[i].numbers, errors_[i], gradients_[i].data());
  };
  compute::combine(-1, centred_[row], 0, centred_[row], errors_[row]);
  pass(row, 1);
  if (auxiliary_code(row).size() == 0) return;
  std::ranges::copy(errors_[row], errors_[rows_ + row].begin());
  pass(rows_ + row, kAuxiliaryWeight);
}

void Backprop::group_by_concept() {
  std::ranges::fill(starts_, 0);
  for (const auto& code : codes_) {
    for (const auto number : code.numbers) ++starts_[number + 1];
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  entry_codes_.resize(starts_.back());
  entry_rows_.resize(starts_.back());
  entry_activations_.resize(starts_.back());
  entry_gradients_.resize(starts_.back());
  std::vector<std::uint32_t> next = starts_;
  for (std::size_t i = 0; i < codes_.size(); ++i) {
    for (std::size_t j = 0; j < codes_[i].size(); ++j) {
      const std::uint32_t entry = next[codes_[i].numbers[j]]++;
      entry_codes_[entry] = static_cast<std::uint16_t>(i);
      entry_rows_[entry] = static_cast<std::uint16_t>(i < rows_ ? i : i - rows_);
      entry_activations_[entry] = codes_[i].values[j];
      entry_gradients_[entry] = gradients_[i][j];
    }
  }
}

float Backprop::concept_gradients(std::size_t number, std::span<float> encoder, std::span<float> direction) const {
  const std::size_t first = starts_[number];
  const std::size_t count = starts_[number + 1] - first;
  const auto gradients = std::span(entry_gradients_).subspan(first, count);
  std::ranges::fill(encoder, 0.0F);
  std::ranges::fill(direction, 0.0F);
  compute::add_rows(centred_.view(), std::span(entry_rows_).subspan(first, count), gradients.data(), encoder);
  compute::add_rows(errors_.view(), std::span(entry_codes_).subspan(first, count), entry_activations_.data() + first,
                    direction);
  return std::accumulate(gradients.begin(), gradients.end(), 0.0F);
}

bool Backprop::fired(std::size_t number) const {
  return starts_[number] < starts_[number + 1] && entry_codes_[starts_[number]] < rows_;
}

void Backprop::sum_errors(std::span<float> out) const {
  std::ranges::fill(out, 0.0F);
  for (std::size_t row = 0; row < rows_; ++row) compute::combine(1, errors_[row], 1, out, out);
}

}  // namespace whyvec::concepts

#include "concepts/training/backprop.h"

#include <algorithm>
#include <numeric>

#include "compute/dense.h"

namespace whyvec::concepts {

Backprop::Backprop(std::size_t rows, std::size_t dimensions, std::size_t concepts)
    : rows_(rows),
      centred_(rows, dimensions),
      codes_(2 * rows),
      gradients_(2 * rows),
      errors_(3 * rows, dimensions),
      starts_(concepts + 1) {}

void Backprop::decode(std::size_t row, compute::MatrixView directions) {
  const auto [numbers, values] = codes_[row].view();
  const std::size_t lead = std::min<std::size_t>(kLeading, numbers.size());
  const auto leading = errors_[2 * rows_ + row];
  const auto whole = errors_[row];
  compute::combine(-1, centred_[row], 0, centred_[row], leading);
  compute::add_rows(directions, numbers.first(lead), values.data(), leading);
  std::ranges::copy(leading, whole.begin());
  compute::add_rows(directions, numbers.subspan(lead), values.data() + lead, whole);
  compute::combine(kLeadingWeight, leading, 1, whole, leading);
  gradients_[row].resize(numbers.size());
  compute::dot_rows(directions, numbers.first(lead), leading, gradients_[row].data());
  compute::dot_rows(directions, numbers.subspan(lead), whole, gradients_[row].data() + lead);

  const compute::SparseVector& dead = auxiliary_code(row);
  if (dead.size() == 0) return;
  const auto auxiliary = errors_[rows_ + row];
  std::ranges::copy(whole, auxiliary.begin());
  compute::add_rows(directions, dead.numbers, dead.values.data(), auxiliary);
  compute::scale(auxiliary, kAuxiliaryWeight);
  gradients_[rows_ + row].resize(dead.size());
  compute::dot_rows(directions, dead.numbers, auxiliary, gradients_[rows_ + row].data());
}

void Backprop::group_by_concept() {
  std::ranges::fill(starts_, 0);
  for (const auto& code : codes_) {
    for (const auto number : code.numbers) ++starts_[number + 1];
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  entry_errors_.resize(starts_.back());
  entry_rows_.resize(starts_.back());
  entry_activations_.resize(starts_.back());
  entry_gradients_.resize(starts_.back());
  std::vector<std::uint32_t> next = starts_;
  for (std::size_t i = 0; i < codes_.size(); ++i) {
    for (std::size_t j = 0; j < codes_[i].size(); ++j) {
      const std::uint32_t entry = next[codes_[i].numbers[j]]++;
      entry_errors_[entry] = static_cast<std::uint16_t>(error_row(rows_, i, j));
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
  compute::add_rows(errors_.view(), std::span(entry_errors_).subspan(first, count), entry_activations_.data() + first,
                    direction);
  return std::accumulate(gradients.begin(), gradients.end(), 0.0F);
}

bool Backprop::fired(std::size_t number) const {
  return starts_[number] < starts_[number + 1] && entry_errors_[starts_[number]] / rows_ != 1;
}

void Backprop::sum_errors(std::span<float> out) const {
  std::ranges::fill(out, 0.0F);
  for (std::size_t row = 0; row < rows_; ++row) compute::combine(1, errors_[2 * rows_ + row], 1, out, out);
}

}  // namespace whyvec::concepts

#pragma once

#include <algorithm>
#include <vector>

namespace whyvec::compute {

// Adds `more` to `values`, sorts them and removes duplicates.
template <class T, class Range>
void insert_sorted(std::vector<T>& values, const Range& more) {
  values.append_range(more);
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
}

}  // namespace whyvec::compute

// Searches that score every match in float32.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "compute/matrix.h"
#include "query/filter/selection.h"
#include "query/search/ranking.h"
#include "whyvec/results.h"

namespace whyvec::query {

// Adds its counts to `plan`.
std::vector<Scored> nearest_exactly(const Selection& selection, std::span<const float> query, std::size_t k,
                                    Plan& plan);

// The same hits for each of several queries, through matrix products that read each row once. `plan` is each query's.
std::vector<std::vector<Scored>> nearest_exactly(const Selection& selection, compute::MatrixView queries, std::size_t k,
                                                 Plan& plan);

}  // namespace whyvec::query

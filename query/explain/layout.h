#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "index/snapshot.h"
#include "whyvec/results.h"

namespace whyvec::query {

std::vector<Point> lay_out(const index::Snapshot& snapshot, std::string_view group, std::string_view other,
                           std::size_t k);

}  // namespace whyvec::query

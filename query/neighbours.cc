#include "query/neighbours.h"

#include <algorithm>

#include "query/planner.h"
#include "query/sameness.h"

namespace whyvec::query {

std::vector<index::Row> neighbours(const index::Snapshot& snapshot, index::Row row) {
  constexpr std::size_t kMostCandidates = 1000;
  const std::size_t wanted = snapshot.settings.pairs_per_item;
  const Selection everything(snapshot, Filter{});
  const Sameness sameness(snapshot, snapshot.settings.distinct);
  std::vector<index::Row> chosen;
  for (std::size_t k = wanted + 3; k <= kMostCandidates && chosen.size() < wanted; k *= 5) {
    Plan plan;
    const auto found = nearest(everything, snapshot.vector(row), {.k = k, .recall = 0.8, .most_rows = 8000}, plan);
    chosen.clear();
    for (const Scored& near : found) {
      const auto same = [&](index::Row other) { return sameness.same(near.row, other); };
      if (chosen.size() < wanted && !same(row) && std::ranges::none_of(chosen, same)) chosen.push_back(near.row);
    }
    if (found.size() < k) break;
  }
  return chosen;
}

}  // namespace whyvec::query

#include "query/search/paging.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <ranges>
#include <set>
#include <string>
#include <utility>

#include "compute/misuse.h"
#include "compute/sorted_vector.h"
#include "query/names.h"
#include "whyvec/limits.h"

namespace whyvec::query {

using index::Row;

void check_k(std::size_t k) {
  if (k > kMaxK) misuse(std::format("k is at most {}, not {}", kMaxK, k));
}

Paging::Paging(const index::Snapshot& snapshot, const index::VectorIndex& index, const SearchOptions& options)
    : options_(options),
      sameness_(snapshot, index,
                options.distinct.empty() ? "" : find_field(snapshot, options.distinct, ErrorCode::kInvalidArgument)) {
  check_k(options.k);
  if (options.offset > kMaxK - options.k) misuse(std::format("`offset` plus k is at most {}", kMaxK));
  if (std::isnan(options.min_score.value_or(0))) misuse("`min_score` is not a number");
  if (std::isnan(options.diverse) || options.diverse < 0 || options.diverse > 1)
    misuse(std::format("`diverse` is from 0 to 1, not {}", options.diverse));
  if (options.diverse > 0 && options.offset + options.k > kMaxDiverseHits)
    misuse(std::format("with `diverse`, `offset` plus k is at most {}", kMaxDiverseHits));
}

bool Paging::keep(std::vector<Scored>& rows, std::size_t ranked, std::size_t count, std::span<const Row> taken) const {
  if (const auto& least = options_.min_score)
    std::erase_if(rows, [&](const Scored& hit) { return hit.score < static_cast<float>(*least); });
  const bool exhausted = rows.size() < ranked;
  std::set<std::string> seen;
  const auto is_repeat = [&](Row row) {
    auto value = sameness_.value(row);
    return value && !seen.insert(*std::move(value)).second;
  };
  std::ranges::for_each(taken, is_repeat);
  std::erase_if(rows,
                [&](const Scored& hit) { return std::ranges::binary_search(taken, hit.row) || is_repeat(hit.row); });
  rows.resize(std::min(count, rows.size()));
  return rows.size() == count || exhausted;
}

std::vector<Scored> Paging::next(const Rank& rank, std::size_t count, std::span<const Row> taken) const {
  for (std::size_t ranked = rows_for(count) + taken.size();; ranked *= 4) {
    std::vector<Scored> rows = rank(ranked);
    if (keep(rows, ranked, count, taken)) return rows;
  }
}

// Maximal marginal relevance. Both terms run from 0 to 1, so that the weight means the same under every score.
void Paging::append_diverse(std::vector<Scored> pool, std::size_t end, std::vector<Scored>& hits) const {
  if (pool.empty()) return;
  const double lowest = pool.back().score;
  const double range = std::max(1e-30, (hits.empty() ? pool[0] : hits[0]).score - lowest);
  std::vector<float> likeness(pool.size());  // To the most similar hit.
  for (std::size_t compared = 0; hits.size() < end && !pool.empty();) {
    for (; compared < hits.size(); ++compared) {
      for (auto&& [one, most] : std::views::zip(pool, likeness))
        most = std::max(most, 1 - sameness_.relative_distance(one.row, hits[compared].row));
    }
    const auto merit = [&](std::size_t i) {
      return (1 - options_.diverse) * (pool[i].score - lowest) / range - options_.diverse * likeness[i];
    };
    const auto best =
        static_cast<std::ptrdiff_t>(std::ranges::max(std::views::iota(std::size_t{0}, pool.size()), {}, merit));
    hits.push_back(pool.begin()[best]);
    pool.erase(pool.begin() + best);
    likeness.erase(likeness.begin() + best);
  }
}

// A deeper approximate search may find rows that a shallower one missed, which would shift later pages. So the hits
// come in tiers of k, 4k, 16k and so on, and each tier only adds to those before it.
std::vector<Scored> Paging::page(const Rank& rank, std::vector<Row> excluded) const {
  constexpr std::size_t kPoolFactor = 5;
  constexpr std::size_t kLeastPool = 50;
  if (options_.k == 0) return {};
  std::ranges::sort(excluded);
  if (is_first_page()) return next(rank, options_.k, excluded);
  const std::size_t last = options_.offset + options_.k;
  std::vector<Scored> hits;
  for (std::size_t tier = options_.k;; tier *= 4) {
    const std::size_t earlier = hits.size();
    if (options_.diverse > 0) {
      append_diverse(next(rank, std::max(kLeastPool, kPoolFactor * (tier - earlier)), excluded), std::min(tier, last),
                     hits);
    } else {
      hits.append_range(next(rank, tier - earlier, excluded));
    }
    if (tier >= last || hits.size() < tier) break;
    compute::insert_sorted(excluded, hits | std::views::drop(earlier) | std::views::transform(&Scored::row));
  }
  return {std::from_range, hits | std::views::take(last) | std::views::drop(options_.offset)};
}

}  // namespace whyvec::query

#include "query/search.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "query/exact.h"
#include "query/names.h"
#include "query/planner.h"
#include "storage/coding.h"
#include "whyvec/limits.h"

namespace whyvec::query {
namespace {

using index::Row;
constexpr ErrorCode kInvalid = ErrorCode::kInvalidArgument;

}  // namespace

void check_k(std::size_t k) {
  if (k > kMaxK) throw Error(kInvalid, fmt::format("k is at most {}, not {}", kMaxK, k));
}

Search::Search(const index::Snapshot& snapshot, const SearchOptions& options)
    : snapshot_(snapshot),
      options_(options),
      selection_(snapshot, options.where),
      sameness_(snapshot, options.distinct.empty() ? "" : find_field(snapshot, options.distinct, kInvalid)) {
  check_k(options.k);
  if (std::isnan(options.recall) || options.recall <= 0 || options.recall > 1) {
    throw Error(kInvalid, fmt::format("the recall target is above 0 and at most 1, not {}", options.recall));
  }
  if (options.reasons > 0) snapshot.sae();

  for (const Boost& boost : options.boost) {
    if (!std::isfinite(boost.weight)) throw Error(kInvalid, fmt::format("the boost of '{}' is not finite", boost.name));
    for (const auto& member : find_concepts(snapshot, boost.name, kInvalid).members) {
      boosts_.push_back(member.k, boost.weight * mean_activation(snapshot, 0, member.k));
    }
  }
  for (const std::string& name : options.without) {
    for (const auto& member : find_concepts(snapshot, name, kInvalid).members) removals_.push_back(member.k);
  }
}

std::vector<float> Search::steer(std::span<const float> query) const {
  const concepts::Autoencoder& autoencoder = snapshot_.sae().autoencoder();
  compute::SparseVector moves = boosts_;
  if (!removals_.empty()) {
    const compute::SparseVector code = autoencoder.encode(query);
    for (std::size_t i = 0; i < code.size(); ++i) {
      if (std::ranges::find(removals_, code.numbers[i]) != removals_.end())
        moves.push_back(code.numbers[i], -code.values[i]);
    }
  }
  compute::scale(moves.values, static_cast<float>(autoencoder.output_scale(compute::dot(query, query))));
  std::vector<float> steered(query.begin(), query.end());
  compute::add_rows(autoencoder.directions(), moves.numbers, moves.values.data(), steered);
  const double length = std::sqrt(compute::dot(steered, steered));
  if (std::isnan(length) || length > kMaxVectorLength)
    throw Error(kInvalid, "the boosts make the query too long: lower them");
  if (snapshot_.settings.metric == Metric::kCosine && length < kMinVectorLength) {
    throw Error(kInvalid, "steering leaves nothing of the query: remove fewer concepts");
  }
  return steered;
}

std::vector<Scored> Search::find(std::span<const float> query, std::optional<Row> self, Plan& plan) const {
  const std::size_t k = options_.k;
  for (std::size_t wanted = (options_.distinct.empty() ? k : 3 * k) + (self ? 1 : 0);; wanted *= 4) {
    std::vector<Scored> rows = nearest(selection_, query, request(wanted), plan);
    const bool exhausted = rows.size() < wanted;
    std::set<Value> seen;
    const auto is_repeat = [&](Row row) {
      auto value = sameness_.value(row);
      return value && !seen.insert(*std::move(value)).second;
    };
    if (self) is_repeat(*self);
    std::erase_if(rows, [&](const Scored& hit) { return hit.row == self || is_repeat(hit.row); });
    if (rows.size() < k && !exhausted) continue;
    rows.resize(std::min(k, rows.size()));
    return rows;
  }
}

std::vector<Hit> Search::hits_of(std::span<const Scored> rows, std::span<const float> query,
                                 std::optional<Row> same) const {
  // Taking the records in two passes lets their cache misses overlap.
  std::vector<std::string_view> records(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) __builtin_prefetch((records[i] = snapshot_.record(rows[i].row)).data());
  std::vector<Hit> hits;
  hits.reserve(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    hits.push_back({std::string(storage::decode_id(records[i])), rows[i].score, storage::decode_metadata(records[i])});
  }
  if (options_.reasons == 0 || rows.empty()) return hits;

  const concepts::Space& space = snapshot_.sae();
  const compute::SparseVector code = same ? compute::SparseVector() : space.autoencoder().encode(query);
  const concepts::Encoded asked = same ? snapshot_.encoded(*same) : concepts::Encoded{query, code.view()};
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const auto breakdown =
        concepts::break_down(space.autoencoder(), snapshot_.settings.metric, asked, snapshot_.encoded(rows[i].row));
    hits[i].reasons = space.explanation(breakdown, options_.reasons).reasons;
  }
  return hits;
}

SearchResult Search::run(std::span<const float> query, std::optional<Row> self) const {
  const std::vector<float> steered = steers() ? steer(query) : std::vector<float>();
  if (steers()) query = steered;
  SearchResult result;
  result.hits = hits_of(find(query, self, result.plan), query, steers() ? std::nullopt : self);
  return result;
}

std::vector<SearchResult> Search::run(compute::MatrixView queries, const compute::Job& job) const {
  std::vector<SearchResult> results(queries.rows);
  const std::size_t share = compute::ceil_div(queries.rows, static_cast<std::size_t>(job.threads()));
  const bool together =
      is_exact(snapshot_, request(options_.k)) && options_.k > 0 && options_.distinct.empty() && !steers();
  job.parallel_for(queries.rows, together ? std::clamp<std::size_t>(share, 1, 256) : 1,
                   [&](std::size_t first, std::size_t end) {
                     if (end - first == 1) {
                       results[first] = run(queries[first]);
                       return;
                     }
                     Plan plan;
                     const auto found = nearest_exactly(selection_, queries.slice(first, end), options_.k, plan);
                     for (std::size_t i = first; i < end; ++i)
                       results[i] = {hits_of(found[i - first], queries[i], std::nullopt), plan};
                   });
  return results;
}

Listing list(const index::Snapshot& snapshot, const ListOptions& options) {
  Listing listing;
  // Within a segment, the ranks of the ids are in the ids' order.
  const Selection selection(snapshot, options.where);
  std::vector<std::vector<std::uint64_t>> ranked(snapshot.segments.size());
  selection.for_each([&](const index::Segment& segment, Row row) {
    const std::uint64_t rank = segment.rows->ids().ranks()[row];
    ranked[static_cast<std::size_t>(&segment - snapshot.segments.data())].push_back(rank << 32U |
                                                                                    (segment.first_row + row));
    ++listing.matches;
  });
  const std::size_t first = std::min(options.offset, listing.matches);
  const std::size_t end = first + std::min(options.limit, listing.matches - first);
  std::vector<Row> rows;
  for (auto& keys : ranked) {
    compute::sort(keys);
    const auto earlier = std::ssize(rows);
    for (const std::uint64_t key : std::span(keys).first(std::min(end, keys.size())))
      rows.push_back(static_cast<Row>(key));
    std::ranges::inplace_merge(rows, rows.begin() + earlier, {}, [&](Row row) { return snapshot.id(row); });
  }
  for (std::size_t i = first; i < end; ++i)
    listing.items.push_back({std::string(snapshot.id(rows[i])), snapshot.meta(rows[i])});
  return listing;
}

}  // namespace whyvec::query

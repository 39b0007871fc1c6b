#include "indexing/calibration_queries.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <string>
#include <utility>

#include "compute/dense.h"
#include "compute/random.h"
#include "query/names.h"
#include "query/sameness.h"
#include "query/search/planner.h"

namespace whyvec::indexing {
namespace {

using compute::ConceptNumber;
using index::Row;
using index::Snapshot;

query::Filter has(const Snapshot& snapshot, ConceptNumber k, double above = 0) {
  return {.kind = query::Filter::Kind::kAbove,
          .of_concept = true,
          .name = std::to_string(snapshot.sae().describe(k).number),
          .values = {above}};
}

query::Filter has_value(const std::string& name, const Value& value) {
  return std::visit(
      [&]<class T>(const T& held) -> query::Filter {
        if constexpr (std::is_same_v<T, List>) {
          return held.empty()
                     ? query::Filter{}
                     : query::Filter{.kind = query::Filter::Kind::kContains, .name = name, .values = {held[0]}};
        } else {
          return {.kind = query::Filter::Kind::kIn, .name = name, .values = {held}};
        }
      },
      value);
}

query::Filter same_value(const Metadata& meta, compute::Random& random) {
  if (meta.empty()) return {};
  const auto& [name, value] = *std::next(meta.begin(), static_cast<std::ptrdiff_t>(random.below(meta.size())));
  return has_value(name, value);
}

// Rules out the item's commonest value, among those of its first few fields that at most a third of the items have.
query::Filter without_value(const Snapshot& snapshot, Row row) {
  const Metadata meta = snapshot.meta(row);
  query::Filter commonest{.kind = query::Filter::Kind::kAny};
  std::size_t most = 0;
  for (const auto& [name, value] : meta | std::views::take(8)) {
    query::Filter filter = has_value(name, value);
    const std::size_t count = query::Selection(snapshot, filter).most();
    if (count <= most || 3 * count > snapshot.rows()) continue;
    most = count;
    filter.negated = true;
    commonest = std::move(filter);
  }
  return commonest;
}

query::Filter filter_for(const Snapshot& snapshot, Workload workload, compute::SparseView own_code, Row other,
                         compute::Random& random) {
  if (workload == Workload::kOtherValue) return same_value(snapshot.meta(other), random);
  if (workload == Workload::kWithoutValue) return without_value(snapshot, other);
  if (workload == Workload::kOtherArea) {
    const auto location = location_of(snapshot.meta(other));
    if (!location) return {.kind = query::Filter::Kind::kAny};
    return {.kind = query::Filter::Kind::kInArea, .area = {*location, std::exp2(random.below(13))}};
  }
  if (workload == Workload::kAnyId) return {.kind = query::Filter::Kind::kIsNull, .negated = true, .of_id = true};
  if (workload == Workload::kLaterIds)
    return {.kind = query::Filter::Kind::kAtLeast, .of_id = true, .values = {std::string(snapshot.id(other))}};
  const bool own = workload == Workload::kOwnConcept || workload == Workload::kWithoutStrongest ||
                   workload == Workload::kWithoutCommon;
  const compute::SparseView code = own ? own_code : snapshot.code(other);
  if (workload < Workload::kOwnConcept || code.size() == 0) return {};
  const auto any = [&] { return has(snapshot, code.numbers[random.below(code.size())]); };
  std::vector<std::uint32_t> strongest;
  compute::select_largest(code.values, 3, 0, 0, strongest);
  query::Filter all;
  const auto items_of = [&](ConceptNumber k) { return snapshot.segments[0].codes->count(k); };
  if (workload == Workload::kCommonConcept) return has(snapshot, std::ranges::max(code.numbers, {}, items_of));
  if (workload == Workload::kWithoutCommon) {
    query::Filter lacks =
        has(snapshot,
            code.numbers[std::ranges::max(strongest, {}, [&](std::uint32_t i) { return items_of(code.numbers[i]); })]);
    lacks.negated = true;
    return lacks;
  }
  if (workload == Workload::kStrongConcept)
    return has(snapshot, code.numbers[strongest[0]], code.values[strongest[0]] / 2);
  if (workload == Workload::kWithoutStrongest) {
    for (const std::uint32_t i : strongest) all.children.emplace_back(has(snapshot, code.numbers[i])).negated = true;
    return all;
  }
  all.children.push_back(any());
  if (workload == Workload::kTwoConcepts) all.children.push_back(any());
  return all;
}

std::vector<Row> relatives(const Snapshot& snapshot, Row row) {
  constexpr float kMuchNearer = 0.6F;  // In squared distance, than the last of the nearest.
  const query::Request request{.k = std::min<std::size_t>(40, 1 + snapshot.rows() / 50), .most_rows = 2000};
  Plan plan;
  const auto nearest = query::nearest(query::Selection(snapshot, query::Filter{}), snapshot.vector(row), request, plan);
  const query::Sameness sameness(snapshot, "");
  const float limit = nearest.empty() ? 0 : kMuchNearer * sameness.relative_distance(row, nearest.back().row);
  std::vector<Row> rows = {row};
  for (const query::Scored& near : nearest) {
    if (sameness.relative_distance(row, near.row) <= limit) rows.push_back(near.row);
  }
  const storage::SequenceNumber sequence = snapshot.sequence(row);
  const std::size_t reach = std::min<std::size_t>(256, snapshot.rows() / 200);
  for (storage::SequenceNumber near = sequence - std::min(sequence, reach); near <= sequence + reach; ++near) {
    if (const auto found = snapshot.find(near)) rows.push_back(*found);
  }
  return rows;
}

void steer(const Snapshot& snapshot, Row row, Row other, compute::Random& random, std::span<float> query) {
  const bool boosts = random.below(2) == 0;
  const compute::SparseView code = snapshot.code(boosts ? other : row);
  std::vector<std::uint32_t> strongest;
  compute::select_largest(code.values, boosts ? 1 : 1 + random.below(3), 0, 0, strongest);
  const concepts::Autoencoder& autoencoder = snapshot.sae().autoencoder();
  const auto weight = static_cast<float>(autoencoder.output_scale(compute::dot(query, query))) *
                      (boosts ? 1 + 2 * random.symmetric() : -1);
  for (const std::uint32_t i : strongest)
    compute::combine(1, query, weight * code.values[i], autoencoder.directions()[code.numbers[i]], query);
}

// Moves the query by about this many times the spread of the items.
void displace(const Snapshot& snapshot, float times, compute::Random& random, std::span<float> query) {
  const index::Cells& cells = *snapshot.cells;
  const float spread =
      std::sqrt(cells.variance() / static_cast<float>(query.size())) / cells.geometry().query_factor(query);
  const float size = spread * times * std::exp2(random.symmetric());
  for (float& value : query) value += size * random.bell();
}

void move_inward(const Snapshot& snapshot, compute::Random& random, std::span<float> query) {
  const index::Geometry& geometry = snapshot.cells->geometry();
  const float kept = 0.2F * random.symmetric();  // The share of its offset from the mean that it keeps.
  compute::combine(kept * geometry.query_factor(query), query, 1 - kept, geometry.centre(), query);
}

}  // namespace

bool is_out_of_distribution(Workload workload) {
  return workload == Workload::kForeign || workload == Workload::kInward || workload >= Workload::kFilteredForeign;
}

bool moves_query(Workload workload) {
  return (workload >= Workload::kSteered && workload <= Workload::kInward) || workload >= Workload::kFilteredDisplaced;
}

std::vector<SourceItem> source_items(const Snapshot& snapshot, std::size_t count, std::uint64_t seed,
                                     const compute::Job& job) {
  compute::Random random(seed);
  std::vector<SourceItem> items(count);
  for (SourceItem& item : items) item.row = static_cast<Row>(random.below(snapshot.rows()));
  job.parallel_for(count, 1,
                   [&](std::size_t i, std::size_t /*end*/) { items[i].relatives = relatives(snapshot, items[i].row); });
  return items;
}

CalibrationQuery make_calibration_query(const Snapshot& snapshot, const SourceItem& item, Workload workload,
                                        std::uint64_t seed) {
  compute::Random random(seed);
  const Row row = item.row;
  const auto other = static_cast<Row>(random.below(snapshot.rows()));
  const bool foreign = workload == Workload::kForeign || workload == Workload::kFilteredForeign;
  const bool inward = workload == Workload::kInward || workload == Workload::kFilteredInward;
  const bool displaced = workload == Workload::kDisplaced || workload == Workload::kFilteredDisplaced;
  if (workload >= Workload::kFilteredDisplaced) {
    constexpr std::array kFilters = {Workload::kOtherConcept, Workload::kCommonConcept, Workload::kOtherValue,
                                     Workload::kLaterIds, Workload::kAnyId};
    workload = kFilters[random.below(kFilters.size())];
  }
  CalibrationQuery asked{
      {std::from_range, snapshot.vector(row)},
      query::Selection(snapshot, filter_for(snapshot, workload, snapshot.code(row),
                                            workload == Workload::kWithoutValue ? row : other, random))};
  if (workload == Workload::kBlend) compute::combine(0.7F, asked.query, 0.3F, snapshot.vector(other), asked.query);
  if (workload == Workload::kSteered) steer(snapshot, row, other, random, asked.query);
  if (foreign || displaced) displace(snapshot, foreign ? 8 : 1.5F, random, asked.query);
  if (inward) move_inward(snapshot, random, asked.query);
  const bool held_out = workload != Workload::kItem && workload != Workload::kBlend && workload != Workload::kSteered;
  asked.selection.leave_out(held_out ? item.relatives : std::vector{row, other});
  return asked;
}

CalibrationQuery make_calibration_query(const Snapshot& snapshot, const index::VectorIndex& index, Workload workload,
                                        std::uint64_t seed, std::span<const float> query) {
  compute::Random random(seed);
  const auto other = static_cast<Row>(random.below(snapshot.rows()));
  const auto filtered_by = [&](compute::SparseView code) -> CalibrationQuery {
    return {{query.begin(), query.end()},
            query::Selection(snapshot, index, filter_for(snapshot, workload, code, other, random))};
  };
  if (&index == &snapshot) return filtered_by(snapshot.sae().autoencoder().encode(query).view());
  // A place has no code in the dictionary's space, so it takes that of an item near it.
  Plan plan;
  return filtered_by(index
                         .encoded(query::nearest(query::Selection(snapshot, index, query::Filter{}), query,
                                                 {.k = 1, .most_rows = 200}, plan)[0]
                                      .row)
                         .code);
}

}  // namespace whyvec::indexing

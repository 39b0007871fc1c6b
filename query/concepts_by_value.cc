#include "query/concepts_by_value.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <map>
#include <ranges>
#include <string>

#include "compute/misuse.h"
#include "compute/text.h"
#include "query/names.h"

namespace whyvec::query {
namespace {

using index::Row;

constexpr std::size_t kMostValues = 100;
constexpr std::size_t kLeastHolders = 5;

struct Moments {
  double items = 0;  // That have the concept.
  double sum = 0;
  double squares = 0;
};

std::vector<Moments> moments_of(const index::Snapshot& snapshot, std::span<const Row> rows) {
  std::vector<Moments> all(snapshot.sae().size());
  for (const Row row : rows) {
    const auto [numbers, values] = snapshot.code(row);
    for (const auto [k, u] : std::views::zip(numbers, values))
      all[k] = {all[k].items + 1, all[k].sum + u, all[k].squares + double{u} * u};
  }
  return all;
}

struct Holders {
  Value value;
  std::vector<Row> rows;
};

// Fills `all` with the rows that have the field.
std::vector<Holders> common_values(const index::Snapshot& snapshot, const std::string& field, std::vector<Row>& all) {
  std::map<std::string, Holders> by_key;
  for (Row row = 0; row < snapshot.rows(); ++row) {
    const Metadata meta = snapshot.is_live(row) ? snapshot.meta(row) : Metadata();
    const Value* value = compute::find_value(meta, field);
    if (value == nullptr) continue;
    all.push_back(row);
    compute::for_each_scalar(*value, [&](const auto& held) {
      std::vector<Row>& rows = by_key.try_emplace(index::equality_key_of(Value(held)), held).first->second.rows;
      if (rows.empty() || rows.back() != row) rows.push_back(row);
    });
  }
  std::vector values(std::from_range, by_key | std::views::values | std::views::as_rvalue);
  std::erase_if(values,
                [&](const Holders& one) { return one.rows.size() < kLeastHolders || one.rows.size() == all.size(); });
  std::ranges::stable_sort(values, std::greater{}, [](const Holders& one) { return one.rows.size(); });
  values.resize(std::min(values.size(), kMostValues));
  return values;
}

}  // namespace

std::vector<ValueConcepts> concepts_by_value(const index::Snapshot& snapshot, std::string_view field, std::size_t k) {
  const concepts::Space& space = snapshot.sae();
  std::vector<Row> rows;
  const auto values = common_values(snapshot, find_field(snapshot, field, ErrorCode::kInvalidArgument), rows);
  require(!values.empty(), std::format("no value of '{:.300}' sets {} or more items apart from others: choose a field "
                                       "whose values are categories",
                                       field, kLeastHolders));
  const std::vector<Moments> overall = moments_of(snapshot, rows);
  const auto n = static_cast<double>(rows.size());
  std::vector<ValueConcepts> result;
  for (const auto& [value, members] : values) {
    const auto m = static_cast<double>(members.size());
    std::vector<ValueConcepts::Concept> found;
    for (const auto& [i, within] : std::views::enumerate(moments_of(snapshot, members))) {
      const Moments& all = overall[static_cast<std::size_t>(i)];
      const double covariance = within.sum - m * all.sum / n;
      const double variance = all.squares - all.sum * all.sum / n;
      if (covariance <= 0 || variance <= 0) continue;
      const ConceptName& known = space.describe(static_cast<compute::ConceptNumber>(i));
      found.push_back({known.number,
                       known.name,
                       {},
                       covariance / std::sqrt(variance * m * (1 - m / n)),
                       within.items / m,
                       (all.items - within.items) / (n - m)});
    }
    std::ranges::stable_sort(found, std::greater{}, &ValueConcepts::Concept::correlation);
    found.resize(std::min(k, found.size()));
    for (auto& one : found)
      one.examples = snapshot.examples_of(space.position_of(one.number, ErrorCode::kInvalidArgument));
    result.push_back({value, members.size(), std::move(found)});
  }
  return result;
}

}  // namespace whyvec::query

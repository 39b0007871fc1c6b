#include "query/names.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "compute/text.h"
#include "index/history.h"

namespace whyvec::query {
namespace {

index::Memo::Key memo_key(std::size_t space, compute::ConceptNumber k, double figure) {
  return {static_cast<std::uint32_t>(space << 16U | k), figure};
}

}  // namespace

NamedConcepts find_concepts(const index::Snapshot& snapshot, std::string_view name, ErrorCode code) {
  for (std::size_t space = 0; space < snapshot.spaces.size(); ++space) {
    const std::string& title = snapshot.spaces[space]->title();
    if (name.starts_with(title) && name.substr(title.size()).starts_with(':')) {
      return {space, snapshot.spaces[space]->find(name.substr(title.size() + 1), code)};
    }
  }
  if (name.starts_with("geo:") && !snapshot.sae(code).has_name(name))
    return {index::Snapshot::kGeoSpace, snapshot.subspace(code).space().find(name.substr(4), code)};
  for (std::size_t i = 0; i < snapshot.given.size(); ++i) {
    const concepts::Space& given = snapshot.given[i]->space();
    if (name.starts_with(given.title() + ':') && !snapshot.sae(code).has_name(name))
      return {index::Snapshot::kFirstGiven + i, given.find(name.substr(given.title().size() + 1), code)};
  }
  const bool known = snapshot.sae(code).has_name(name) || (snapshot.own && snapshot.own->space().has_name(name));
  const bool is_number = name.find_first_not_of("0123456789") == std::string_view::npos;
  const auto suggest = [&](const concepts::Space& other) {
    if (!known && !is_number && other.has_name(name))
      throw Error(code, fmt::format("no concept is named '{0}': did you mean '{1}:{0}'?", name, other.title()));
  };
  if (snapshot.geo) suggest(snapshot.subspace().space());
  for (const auto& given : snapshot.given) suggest(given->space());
  const std::string_view prefix = name.substr(0, name.find(':') + 1);
  const auto shares_it = [&](const ConceptName& other) { return other.name.starts_with(prefix); };
  if (!known && !prefix.empty() && prefix != "own:" && std::ranges::none_of(snapshot.sae(code).names(), shares_it)) {
    throw Error(code, fmt::format("no concept is named '{:.300}', and the store has no space '{:.40}' yet", name,
                                  prefix.substr(0, prefix.size() - 1)));
  }
  if (!snapshot.own) return {0, snapshot.sae(code).find(name, code)};
  const concepts::Space& own = snapshot.own->space();
  for (const std::string_view plain : {name, name.substr(name.starts_with("own:") ? 4 : 0)}) {
    if (own.has_name(plain)) return {index::Snapshot::kOwnSpace, own.find(plain, code)};
  }
  return {0, snapshot.sae(code).find(name, code, own.names())};
}

NamedConcepts concepts_of(const index::Snapshot& snapshot, const Filter& filter) {
  NamedConcepts named;
  try {
    named = find_concepts(snapshot, filter.name, ErrorCode::kInvalidFilter);
  } catch (const Error&) {
    const std::string_view name = filter.name;
    if (!index::has_had_name(snapshot, name) && !index::has_had_name(snapshot, name.substr(name.find(':') + 1))) throw;
  }
  for (auto& [k, threshold] : named.members) {
    if (filter.kind == Filter::Kind::kConcept) break;
    const double bound = std::get<double>(filter.values[0]);
    if (named.space == index::Snapshot::kGeoSpace && !filter.percentile && bound != 0 && bound < 1)
      throw Error(ErrorCode::kInvalidFilter, "an item has a geographic concept only above 1: compare with 1 or more");
    threshold = filter.percentile
                    ? percentile_activation(snapshot, named.space, k, bound)
                    : static_cast<float>(std::clamp<double>(bound, -1, std::numeric_limits<float>::max()));
    if (filter.kind == Filter::Kind::kAtLeast) threshold = std::nextafter(threshold, -1.0F);
    if (filter.percentile) threshold = std::max(threshold, 0.0F);
  }
  return named;
}

bool takes_any_field(const index::Snapshot& snapshot) {
  const storage::Background& known = *snapshot.background;
  return snapshot.is_shard || (snapshot.rows() == 0 && known.declared_fields.empty() && known.history.empty());
}

std::string find_field(const index::Snapshot& snapshot, std::string_view name, ErrorCode code) {
  const auto has_it = [&](const index::Segment& segment) { return segment.rows->columns().contains(name); };
  if (!name.empty() && std::ranges::any_of(snapshot.segments, has_it)) return std::string(name);
  std::vector<std::string> fields = snapshot.fields();
  if (!name.empty() && !compute::equal_ignoring_case(name, "id") &&
      (takes_any_field(snapshot) || index::has_had_field(snapshot, name)))
    fields.emplace_back(name);
  return find_field(std::move(fields), name, code);
}

std::string find_field(std::vector<std::string> fields, std::string_view name, ErrorCode code) {
  if (name == "id" && std::ranges::count(fields, name) == 0) return {};
  const auto alike = [&](const std::string& field) { return compute::equal_ignoring_case(field, name); };
  if (const auto field = std::ranges::find_if(fields, alike); field != fields.end()) return *field;
  if (compute::equal_ignoring_case(name, "id")) return {};
  fields.insert(fields.begin(), "id");
  const std::string all = fmt::format("the fields are {:.400}", fmt::format("{}", fmt::join(fields, ", ")));
  throw Error(code, fmt::format("no item has a field '{:.300}': {}", name, compute::suggestion(name, fields, all)));
}

std::vector<Tally> tallies(const index::Snapshot& snapshot, std::size_t space) {
  std::vector<Tally> all(snapshot.space(space).size());
  for (const index::Segment& segment : snapshot.segments) {
    const index::Codes& codes = snapshot.codes(space, segment);
    for (std::size_t i = 0; i < all.size(); ++i) {
      const auto k = static_cast<compute::ConceptNumber>(i);
      all[k] = {all[k].items + codes.count(k), all[k].sum + codes.sum(k)};
    }
    if (!segment.dead_rows) continue;
    index::for_each_bit(segment.dead_rows->words(), [&](index::Row row) {
      const auto [numbers, values] = codes.code(row);
      for (std::size_t i = 0; i < numbers.size(); ++i)
        all[numbers[i]] = {all[numbers[i]].items - 1, all[numbers[i]].sum - values[i]};
    });
  }
  return all;
}

float mean_activation(const index::Snapshot& snapshot, std::size_t space, compute::ConceptNumber k) {
  return snapshot.memo.get(memo_key(space, k, -1),
                           [&] { return static_cast<float>(tallies(snapshot, space)[k].mean()); });
}

float percentile_activation(const index::Snapshot& snapshot, std::size_t space, compute::ConceptNumber k,
                            double percent) {
  if (snapshot.is_shard || snapshot.segments.empty())
    throw Error(ErrorCode::kInvalidFilter, "a percentile needs all items in one store: compare with an activation");
  return snapshot.memo.get(memo_key(space, k, percent), [&] {
    std::vector<float> values;
    snapshot.for_each_member(space, k, [&](index::Row /*row*/, float activation) { values.push_back(activation); });
    if (values.empty()) return 0.0F;
    const double position = percent / 100 * static_cast<double>(values.size() - 1);
    const auto below = values.begin() + static_cast<std::ptrdiff_t>(position);
    std::ranges::nth_element(values, below);
    const float above = below + 1 == values.end() ? *below : *std::min_element(below + 1, values.end());
    return static_cast<float>(std::lerp(double{*below}, double{above}, position - std::floor(position)));
  });
}

}  // namespace whyvec::query

#include "query/names.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <limits>

#include "compute/text.h"
#include "index/history.h"

namespace whyvec::query {

NamedConcepts concepts_of(const index::Snapshot& snapshot, const Filter& filter) {
  NamedConcepts named;
  try {
    named = snapshot.spaces.resolve(filter.name, ErrorCode::kInvalidFilter);
  } catch (const Error&) {
    const std::string_view name = filter.name;
    if (!index::has_had_name(snapshot, name) && !index::has_had_name(snapshot, name.substr(name.find(':') + 1))) throw;
  }
  for (auto& [k, threshold] : named.members) {
    if (filter.kind == Filter::Kind::kConcept) break;
    const double bound = std::get<double>(filter.values[0]);
    if (const float least = named.space->traits().least_activation;
        least > 0 && !filter.percentile && bound != 0 && bound < least)
      throw Error(ErrorCode::kInvalidFilter,
                  std::format("an item has a concept of the space {0} only above {1}: compare with {1} or more",
                              named.space->title(), least));
    threshold = filter.percentile
                    ? percentile_activation(snapshot, *named.space, k, bound)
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
  if (name == "id" && !std::ranges::contains(fields, name)) return {};
  const auto alike = [&](const std::string& field) { return compute::equal_ignoring_case(field, name); };
  if (const auto field = std::ranges::find_if(fields, alike); field != fields.end()) return *field;
  if (compute::equal_ignoring_case(name, "id")) return {};
  fields.insert(fields.begin(), "id");
  const std::string all = std::format("the fields are {:.400}", compute::join(fields, ", "));
  throw Error(code, std::format("no item has a field '{:.300}': {}", name, compute::suggestion(name, fields, all)));
}

std::vector<std::string> default_keyword_fields(const index::Snapshot& snapshot) {
  std::vector<std::string> fields = snapshot.background->keyword_fields();
  if (fields.empty() && index::has_had_field(snapshot, "text")) fields.emplace_back("text");
  return fields;
}

std::vector<std::string> keyword_fields(const index::Snapshot& snapshot, std::span<const std::string> chosen,
                                        ErrorCode code) {
  std::vector<std::string> fields = default_keyword_fields(snapshot);
  for (std::string& field : fields) field = field == "id" ? "" : field;
  if (!chosen.empty()) fields.clear();
  for (const std::string& name : chosen) {
    if (std::string field = find_field(snapshot, name, code); !std::ranges::contains(fields, field))
      fields.push_back(std::move(field));
  }
  if (fields.empty() && !takes_any_field(snapshot))
    throw Error(code, "the store has no embedded text to look for words in: name some fields with `keywords`");
  return fields;
}

std::vector<Tally> tallies(const index::Snapshot& snapshot, const ConceptSpace& space) {
  std::vector<Tally> all(space.concepts().size());
  for (const index::Segment& segment : snapshot.segments) {
    const index::Codes& codes = space.codes(segment);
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

float mean_activation(const index::Snapshot& snapshot, const ConceptSpace& space, compute::ConceptNumber k) {
  return snapshot.memo.get({space.identity(), k, -1},
                           [&] { return static_cast<float>(tallies(snapshot, space)[k].mean()); });
}

float percentile_activation(const index::Snapshot& snapshot, const ConceptSpace& space, compute::ConceptNumber k,
                            double percent) {
  if (snapshot.is_shard || snapshot.segments.empty())
    throw Error(ErrorCode::kInvalidFilter, "a percentile needs all items in one store: compare with an activation");
  return snapshot.memo.get({space.identity(), k, percent}, [&] {
    std::vector<float> values;
    space.for_each_member(snapshot, k, [&](index::Row /*row*/, float activation) { values.push_back(activation); });
    if (values.empty()) return 0.0F;
    const double position = percent / 100 * static_cast<double>(values.size() - 1);
    const auto below = values.begin() + static_cast<std::ptrdiff_t>(position);
    std::ranges::nth_element(values, below);
    const float above = below + 1 == values.end() ? *below : *std::min_element(below + 1, values.end());
    return static_cast<float>(std::lerp(double{*below}, double{above}, position - std::floor(position)));
  });
}

}  // namespace whyvec::query

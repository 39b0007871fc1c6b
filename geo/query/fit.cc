#include "geo/query/fit.h"

#include <algorithm>
#include <format>
#include <map>
#include <set>
#include <utility>

#include "compute/dense.h"
#include "compute/random.h"
#include "compute/text.h"
#include "concepts/naming.h"
#include "geo/concepts/spots.h"
#include "query/concept_listing.h"
#include "query/filter/selection.h"
#include "query/names.h"
#include "query/sameness.h"
#include "whyvec/limits.h"

namespace whyvec::query {
namespace {

using concepts::geo::Origins;
using index::Row;
using index::Snapshot;
using Vector = std::vector<float>;

constexpr std::size_t kCommonest = 240;  // The most concepts to take from a field's values, or from unnamed concepts.

float input_length_of(const Snapshot& snapshot) { return snapshot.manifest.metric == Metric::kCosine ? 1 : 0; }

// Sorts rows into write order, which does not depend on the index.
std::vector<Row> by_sequence(const Snapshot& snapshot, std::vector<Row> rows) {
  std::ranges::sort(rows, {}, [&](Row row) { return snapshot.sequence(row); });
  return rows;
}

// Normalises the words' embeddings. If they share a large common component, it is subtracted, as it has no meaning.
std::vector<Word> directions_of(std::vector<Word> words, std::size_t dimensions) {
  Vector mean(dimensions);
  const auto count = static_cast<float>(words.size());
  for (auto& [text, vector] : words) {
    if (vector.size() != dimensions || !std::isfinite(compute::dot(vector, vector))) {
      throw Error(ErrorCode::kInvalidArgument,
                  std::format("the concept '{:.100}' needs a finite vector of {} dimensions", text, dimensions));
    }
    concepts::normalise(vector);
    compute::combine(1, mean, 1 / count, vector, mean);
  }
  const bool share_a_part = count > 2 && (count * compute::dot(mean, mean) - 1) / (count - 1) > 0.15F;
  for (Word& word : words) compute::combine(1, word.vector, share_a_part ? -1 : 0, mean, word.vector);
  return words;
}

std::vector<std::string> texts_of(const Value& value) {
  std::vector<std::string> texts;
  compute::for_each_scalar(value, [&](const auto& held) { texts.push_back(std::format("{}", held)); });
  return texts;
}

// Adds a concept to `taken` for each common value. A value that is taken or no valid name is prefixed with the field.
void add_values(const Snapshot& snapshot, const std::string& asked, std::span<const Row> rows,
                std::vector<Word>& taken) {
  constexpr std::size_t kLeastItems = 10;
  const std::string field = find_field(snapshot, asked, ErrorCode::kInvalidArgument);
  const auto mean_of = [&](std::span<const Row> members) {
    Vector mean(snapshot.manifest.dimensions);
    for (const Row row : members) {
      const float factor = concepts::input_scale(snapshot.vector(row), input_length_of(snapshot));
      compute::combine(1, mean, factor / static_cast<float>(members.size()), snapshot.vector(row), mean);
    }
    return mean;
  };
  std::map<std::string, std::vector<Row>> members;
  for (const Row row : rows) {
    for (const std::string& text : texts_of(value_in(snapshot.meta(row), field).value_or(List{})))
      members[text].push_back(row);
  }
  std::vector<std::pair<std::string, std::vector<Row>>> common(members.begin(), members.end());
  std::erase_if(common, [&](const auto& value) {
    return value.second.size() < kLeastItems || value.second.size() == rows.size() || value.first.empty() ||
           value.first.size() + field.size() >= kMaxNameBytes;
  });
  std::ranges::stable_sort(common, std::greater{}, [](const auto& value) { return value.second.size(); });
  common.resize(std::min(common.size(), kCommonest));
  const Vector centre = mean_of(rows);
  for (const auto& [text, its_rows] : common) {
    const bool stands_alone = concepts::is_valid_name(text) && text != "true" && text != "false" &&
                              !std::ranges::contains(taken, text, &Word::text);
    Word& word = taken.emplace_back(stands_alone ? text : std::format("{} {}", field, text), mean_of(its_rows));
    compute::combine(1, word.vector, -1, centre, word.vector);
  }
}

std::vector<Word> stores_concepts(const Snapshot& snapshot) {
  std::vector<ConceptSummary> all = list_concepts(snapshot);
  std::erase_if(all, [&](const ConceptSummary& c) {
    return c.items == 0 || !snapshot.spaces.find(c.space)->traits().encodes_vectors;
  });
  std::ranges::stable_sort(all, std::greater{}, &ConceptSummary::items);
  // Automatic names may cover only a few concepts, which would be too few axes.
  for (ConceptSummary& one : all) {
    if (one.origin == NameOrigin::kAutomatic) one.name.clear();
  }
  const bool any_named = std::ranges::any_of(all, [](const ConceptSummary& c) { return !c.name.empty(); });
  std::vector<Word> words;
  for (const ConceptSummary& one : all) {
    if (any_named ? one.name.empty() : words.size() == kCommonest) continue;
    const std::string name = any_named ? one.name : std::format("sae {}", one.number);
    auto word = std::ranges::find(words, name, &Word::text);
    if (word == words.end() && words.size() == 2 * kCommonest) continue;
    if (word == words.end()) word = words.insert(word, {name, Vector(snapshot.manifest.dimensions)});
    const concepts::Space& space = snapshot.spaces.find(one.space)->concepts();
    compute::combine(1, word->vector, static_cast<float>(one.frequency * one.mean_activation),
                     space.autoencoder().directions()[one.number - space.describe(0).number], word->vector);
  }
  return words;
}

Origins origins_of(std::vector<Word> words) {
  std::set<std::string> seen;
  std::erase_if(words, [&](const Word& word) { return !seen.insert(word.text).second; });
  if (words.empty())
    throw Error(ErrorCode::kInvalidArgument, "there are no concepts to start from: a value needs ten items to be one");
  if (words.size() > kMaxGeoConcepts)
    throw Error(ErrorCode::kInvalidArgument,
                std::format("there are at most {} geographic concepts, not {}", kMaxGeoConcepts, words.size()));
  Origins origins{{}, compute::gather(words.size(), [&](std::size_t i) { return std::span(words[i].vector); })};
  const Vector factors = concepts::geo::normalise(origins.directions);
  for (const Word& word : words) {
    if (word.text.empty() || !concepts::is_valid_name(word.text) || !compute::is_utf8(word.text)) {
      throw Error(ErrorCode::kInvalidArgument,
                  std::format("'{:.100}' is no name: that is UTF-8 text of at most {} bytes, and not all digits",
                              word.text, kMaxNameBytes));
    }
    if (factors[origins.names.size()] == 0)
      throw Error(ErrorCode::kInvalidArgument, std::format("the concept '{:.100}' has no direction", word.text));
    origins.names.push_back(word.text);
  }
  return origins;
}

std::vector<std::uint32_t> groups_of(const Snapshot& snapshot, const std::string& field, std::span<const Row> rows) {
  const Sameness sameness(snapshot, field.empty() ? "" : find_field(snapshot, field, ErrorCode::kInvalidArgument));
  std::map<std::string, std::uint32_t> numbers;
  std::vector<std::uint32_t> groups;
  for (const Row row : rows) {
    const auto value = sameness.value(row);
    groups.push_back(value ? numbers.try_emplace(*value, numbers.size() + 1).first->second : 0);
  }
  return groups;
}

}  // namespace

concepts::geo::Fit fit_geo(const Snapshot& snapshot, const GeoOptions& options, const compute::Job& job) {
  constexpr std::size_t kSample = 4000;
  constexpr std::size_t kMostTagged = 200'000;
  snapshot.sae();
  if (snapshot.items() < 2)
    throw Error(ErrorCode::kInvalidArgument, "the store has no items to fit to: add some first");
  std::vector<Row> rows;
  snapshot.for_each_located([&](Row row, Location location) {
    if (concepts::geo::is_real(location)) rows.push_back(row);
  });
  rows = by_sequence(snapshot, std::move(rows));
  concepts::geo::Material material{.groups = groups_of(snapshot, options.split_by, rows),
                                   .input_length = input_length_of(snapshot)};
  for (const Row row : rows) {
    const index::Segment& segment = snapshot.segment_of(row);
    material.located.vectors.push_back(snapshot.vector(row));
    material.located.places.push_back(segment.rows->places().by_row()[row - segment.first_row]);
  }
  std::vector<Row> any = by_sequence(snapshot, Selection(snapshot, Filter{}).rows());
  compute::Random(options.seed).shuffle(any);
  any.resize(std::min(any.size(), kMostTagged));
  material.sample =
      compute::gather(std::min(any.size(), kSample), [&](std::size_t i) { return snapshot.vector(any[i]); });

  const std::vector<Word> given = options.vocabulary.empty() && options.values.empty()
                                      ? stores_concepts(snapshot)
                                      : directions_of(options.vocabulary, snapshot.manifest.dimensions);
  material.origins = [&](std::span<const std::uint32_t> withheld) {
    index::Bits hidden(snapshot.rows());
    for (const std::uint32_t i : withheld) hidden.set(rows[i]);
    std::vector<Row> seen = any;
    std::erase_if(seen, [&](Row row) { return hidden.test(row); });
    std::vector<Word> words = given;
    for (const std::string& field : options.values) add_values(snapshot, field, seen, words);
    return origins_of(std::move(words));
  };
  return concepts::geo::fit(material, options, job);
}

}  // namespace whyvec::query

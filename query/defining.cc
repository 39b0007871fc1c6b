#include "query/defining.h"

#include <algorithm>
#include <format>
#include <ranges>

#include "compute/dense.h"
#include "compute/misuse.h"
#include "compute/random.h"
#include "concepts/definition.h"
#include "query/filter/selection.h"

namespace whyvec::query {
namespace {

using index::Row;

std::vector<Row> sample_of(std::vector<Row> rows) {
  constexpr std::size_t kMost = 4000;
  compute::Random(0).shuffle(rows);
  rows.resize(std::min(rows.size(), kMost));
  return rows;
}

compute::Matrix vectors_of(const index::Snapshot& snapshot, std::span<const Row> rows) {
  compute::Matrix vectors(rows.size(), snapshot.manifest.dimensions);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const auto vector = snapshot.vector(rows[i]);
    const float scale = concepts::input_scale(vector, snapshot.manifest.metric == Metric::kCosine ? 1 : 0);
    compute::combine(scale, vector, 0, vector, vectors[i]);
  }
  return vectors;
}

std::vector<std::string> sorted_ids(const index::Snapshot& snapshot, std::span<const Row> rows) {
  std::vector ids(std::from_range,
                  rows | std::views::transform([&](Row row) { return std::string(snapshot.id(row)); }));
  std::ranges::sort(ids);
  return ids;
}

std::vector<Row> rows_left(const index::Snapshot& snapshot, std::span<const std::string> ids) {
  std::vector<Row> rows;
  for (const std::string& id : ids) {
    if (const auto row = snapshot.find(id)) rows.push_back(*row);
  }
  return rows;
}

// `like` gives the name, the odds and the share.
OwnConcept fit(const index::Snapshot& snapshot, const OwnConcept& like, std::span<const Row> examples,
               std::span<const Row> others, std::span<const float> direction) {
  OwnConcept own =
      concepts::define({.items = vectors_of(snapshot, sample_of(Selection(snapshot, Filter{}).rows())).view(),
                        .examples = vectors_of(snapshot, examples).view(),
                        .direction = direction,
                        .counter_examples = vectors_of(snapshot, others).view(),
                        .odds = like.odds,
                        .share = like.share > 0 ? std::optional(like.share) : std::nullopt});
  own.name = like.name;
  own.examples = sorted_ids(snapshot, examples);
  own.counter_examples = sorted_ids(snapshot, others);
  own.odds = like.odds;
  own.share = like.share;
  return own;
}

}  // namespace

OwnConcept define(const index::Snapshot& snapshot, const Definition& definition) {
  const auto& [name, ids, where, against, direction, share] = definition;
  snapshot.sae();
  require(!name.empty(), "a concept needs a name");
  require((ids.empty() && where.empty()) != direction.empty(), "define a concept by examples or by a direction");
  require(direction.empty() || against.empty(), "counter-examples go with examples");
  require(direction.empty() || direction.size() == snapshot.manifest.dimensions,
          std::format("the direction has {} dimensions, not {}", direction.size(), snapshot.manifest.dimensions));
  require(!share || (*share > 0 && *share < 1), "the share is above 0 and below 1");
  require(snapshot.items() >= 2, "a concept needs items to stand out from: add some first");

  std::vector<Row> examples = where.empty() ? std::vector<Row>() : Selection(snapshot, where).rows();
  require(where.empty() || !examples.empty(), std::format("no item passes `{:.200}`", where));
  for (const std::string& id : ids) examples.push_back(snapshot.require(id));
  std::ranges::sort(examples);
  examples.erase(std::ranges::unique(examples).begin(), examples.end());
  std::vector<Row> others = against.empty() ? std::vector<Row>() : Selection(snapshot, against).rows();
  std::erase_if(others, [&](Row row) { return std::ranges::binary_search(examples, row); });
  require(against.empty() || !others.empty(), std::format("no item but the examples passes `{:.200}`", against));

  const double odds = static_cast<double>(examples.size()) / static_cast<double>(others.size() + 1);
  return fit(snapshot, {.name = name, .odds = odds, .share = share.value_or(0)}, sample_of(examples), sample_of(others),
             direction);
}

std::optional<OwnConcept> redefine(const index::Snapshot& snapshot, const OwnConcept& own) {
  const std::vector<Row> examples = rows_left(snapshot, own.examples);
  if (examples.empty()) return std::nullopt;
  try {
    return fit(snapshot, own, examples, rows_left(snapshot, own.counter_examples), {});
  } catch (const Error& error) {  // The examples no longer differ from the remaining items.
    if (error.code() != ErrorCode::kInvalidArgument) throw;
    return std::nullopt;
  }
}

}  // namespace whyvec::query

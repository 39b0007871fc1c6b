#include "query/defining.h"

#include <fmt/format.h>

#include <algorithm>

#include "compute/dense.h"
#include "compute/misuse.h"
#include "compute/random.h"
#include "concepts/definition.h"
#include "query/selection.h"

namespace whyvec::query {
namespace {

using index::Row;

compute::Matrix sample_of(const index::Snapshot& snapshot, std::vector<Row> rows) {
  constexpr std::size_t kMost = 4000;
  compute::Random(0).shuffle(rows);
  compute::Matrix sample(std::min(rows.size(), kMost), snapshot.settings.dimensions);
  for (std::size_t i = 0; i < sample.rows(); ++i) {
    const auto vector = snapshot.vector(rows[i]);
    const float scale = concepts::input_scale(vector, snapshot.settings.metric == Metric::kCosine ? 1 : 0);
    compute::combine(scale, vector, 0, vector, sample[i]);
  }
  return sample;
}

}  // namespace

OwnConcept define(const index::Snapshot& snapshot, const Definition& definition) {
  const auto& [name, ids, where, against, direction, share] = definition;
  snapshot.sae();
  require(!name.empty(), "a concept needs a name");
  require((ids.empty() && where.empty()) != direction.empty(), "define a concept by examples or by a direction");
  require(direction.empty() || against.empty(), "counter-examples go with examples");
  require(direction.empty() || direction.size() == snapshot.settings.dimensions,
          fmt::format("the direction has {} dimensions, not {}", direction.size(), snapshot.settings.dimensions));
  require(!share || (*share > 0 && *share < 1), "the share is above 0 and below 1");
  require(snapshot.items() >= 2, "a concept needs items to stand out from: add some first");

  std::vector<Row> examples = where.empty() ? std::vector<Row>() : Selection(snapshot, where).rows();
  require(where.empty() || !examples.empty(), fmt::format("no item passes `{:.200}`", where));
  for (const std::string& id : ids) examples.push_back(snapshot.require(id));
  std::ranges::sort(examples);
  examples.erase(std::ranges::unique(examples).begin(), examples.end());
  std::vector<Row> others = against.empty() ? std::vector<Row>() : Selection(snapshot, against).rows();
  std::erase_if(others, [&](Row row) { return std::ranges::binary_search(examples, row); });
  require(against.empty() || !others.empty(), fmt::format("no item but the examples passes `{:.200}`", against));

  OwnConcept own =
      concepts::define({.items = sample_of(snapshot, Selection(snapshot, Filter{}).rows()).view(),
                        .examples = sample_of(snapshot, examples).view(),
                        .direction = direction,
                        .counter_examples = sample_of(snapshot, others).view(),
                        .odds = static_cast<double>(examples.size()) / static_cast<double>(others.size() + 1),
                        .share = share});
  own.name = name;
  return own;
}

}  // namespace whyvec::query

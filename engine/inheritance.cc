#include "engine/inheritance.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "compute/dense.h"
#include "engine/contents.h"
#include "query/names.h"

namespace whyvec::engine {
namespace {

using compute::ConceptNumber;
using index::Row;
using index::Snapshot;

constexpr float kSameDirection = 0.7F;  // The least cosine.

struct Match {
  ConceptName name;
  ConceptNumber old = 0;
  ConceptNumber heir = 0;
  float cosine = 0;
};

void find_nearest(const concepts::Autoencoder& old, const concepts::Autoencoder& heir, Match& match) {
  for (std::size_t k = 0; k < heir.size(); ++k) {
    const float lengths = std::sqrt(old.squared_length(match.old) * heir.squared_length(k));
    const float cosine = lengths > 0 ? compute::dot(old.directions()[match.old], heir.directions()[k]) / lengths : 0;
    if (cosine <= match.cosine) continue;
    match.heir = static_cast<ConceptNumber>(k);
    match.cosine = cosine;
  }
}

double share_above(const Snapshot& snapshot, ConceptNumber k, float threshold) {
  double count = 0;
  snapshot.for_each_member(0, k, [&](Row /*row*/, float activation) { count += activation > threshold ? 1 : 0; });
  return count / static_cast<double>(std::max<std::size_t>(1, snapshot.items()));
}

}  // namespace

void carry_items(const Snapshot& before, const Snapshot& after, const Snapshot& heir, Batch& batch) {
  if (after.settings.next_serial == before.settings.next_serial) return;
  for (Row row = 0; row < before.rows(); ++row) {
    if (!before.is_live(row) || after.find(before.serial(row))) continue;
    const std::string_view id = before.id(row);
    if (!after.find(id) && heir.find(id)) batch.remove(std::string(id));
  }
  for (Row row = 0; row < after.rows(); ++row) {
    if (after.is_live(row) && after.serial(row) >= before.settings.next_serial) batch.put(item_at(after, row));
  }
}

void carry_pairs(const Snapshot& old, const Snapshot& heir, Batch& batch) {
  for (const auto& [a, b] : pairs_of(old, true)) {
    if (heir.find(a) && heir.find(b)) batch.pair(a, b);
  }
}

std::vector<ConceptName> carry_names(const Snapshot& old, const Snapshot& heir, const compute::Job& job) {
  if (old.spaces.empty() || heir.spaces.empty() || old.settings.dimensions != heir.settings.dimensions) return {};
  if (old.settings.dictionary == heir.settings.dictionary) return old.sae().names();
  std::vector<Match> matches;
  for (const ConceptName& name : old.sae().names()) {
    matches.push_back({name, static_cast<ConceptNumber>(name.number - old.sae().describe(0).number)});
  }
  job.parallel_for(matches.size(), 1, [&](std::size_t i, std::size_t /*end*/) {
    Match& match = matches[i];
    find_nearest(old.sae().autoencoder(), heir.sae().autoencoder(), match);
    match.name.number = heir.sae().describe(match.heir).number;
    if (match.cosine < kSameDirection || match.name.threshold == 0) return;
    const double wanted = share_above(old, match.old, match.name.threshold);
    const double all = share_above(heir, match.heir, 0);
    match.name.threshold =
        wanted < all ? query::percentile_activation(heir, 0, match.heir, 100 * (1 - wanted / all)) : 0;
  });
  std::erase_if(matches, [](const Match& match) { return match.cosine < kSameDirection; });
  // Where two names come to one concept, the later stays: the user's, or else the nearer.
  std::ranges::stable_sort(matches, {},
                           [](const Match& m) { return std::pair(m.name.origin == NameOrigin::kUser, m.cosine); });
  std::vector<ConceptName> names(matches.size());
  std::ranges::transform(matches, names.begin(), &Match::name);
  return names;
}

}  // namespace whyvec::engine

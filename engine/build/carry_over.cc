#include "engine/build/carry_over.h"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <map>
#include <ranges>

#include "compute/dense.h"
#include "compute/sorted_vector.h"
#include "compute/text.h"
#include "engine/changes.h"
#include "engine/contents.h"
#include "index/documents.h"
#include "query/names.h"
#include "whyvec/location.h"

namespace whyvec::engine {
namespace {

using compute::ConceptNumber;
using index::Row;
using index::Snapshot;

constexpr float kSameDirection = 0.7F;  // The minimum cosine at which a name carries over.

struct Match {
  ConceptName name;
  ConceptNumber old = 0;
  ConceptNumber successor = 0;
  float cosine = 0;
};

float cosine_of(const concepts::Autoencoder& old, std::size_t j, const concepts::Autoencoder& successor,
                std::size_t k) {
  const float lengths = std::sqrt(old.squared_length(j) * successor.squared_length(k));
  return lengths > 0 ? compute::dot(old.directions()[j], successor.directions()[k]) / lengths : 0;
}

void find_nearest(const concepts::Autoencoder& old, const concepts::Autoencoder& successor, Match& match) {
  for (std::size_t k = 0; k < successor.size(); ++k) {
    const float cosine = cosine_of(old, match.old, successor, k);
    if (cosine <= match.cosine) continue;
    match.successor = static_cast<ConceptNumber>(k);
    match.cosine = cosine;
  }
}

bool have_comparable_concepts(const Snapshot& old, const Snapshot& successor) {
  return !old.spaces.empty() && !successor.spaces.empty() && old.manifest.dimensions == successor.manifest.dimensions;
}

double share_above(const Snapshot& snapshot, ConceptNumber k, float threshold) {
  double count = 0;
  snapshot.spaces.sae().for_each_member(
      snapshot, k, [&](Row /*row*/, float activation) { count += activation > threshold ? 1 : 0; });
  return count / static_cast<double>(std::max<std::size_t>(1, snapshot.items()));
}

// Merges the changes to each document into one.
std::map<std::string, storage::ItemChange> by_id(std::span<const storage::ItemChange> changes,
                                                 const index::Documents& documents) {
  std::map<std::string, storage::ItemChange> merged;
  for (const storage::ItemChange& change : changes) {
    storage::ItemChange& all = merged[std::string(documents.parse(change.id).document)];
    all.whole |= change.whole || (documents.has_passages() && change.vector);
    all.vector |= change.vector;
    all.codes |= change.codes;
    compute::insert_sorted(all.fields, change.fields);
  }
  return merged;
}

// `embedded` is the text field that the store's vectors were computed from.
Batch::Update update_for(const storage::ItemChange& change, Item item, std::string_view embedded) {
  Batch::Update update{.id = item.id, .unset = change.fields};
  // If either coordinate changed, carry both, so that two locations are never mixed.
  const bool moved = std::ranges::any_of(change.fields, is_coordinate);
  for (const auto& [field, value] : item.meta) {
    const auto covers = [&](const std::string& changed) { return compute::is_part_of(field, changed); };
    if (std::ranges::any_of(change.fields, covers) || (moved && is_coordinate(field))) update.set.emplace(field, value);
  }
  if (change.codes) update.codes = std::move(item.codes);
  if (change.vector || compute::find_value(update.set, embedded) != nullptr) update.vector = std::move(item.vector);
  return update;
}

}  // namespace

std::vector<storage::ItemChange> changes_between(const Snapshot& before, const Snapshot& after) {
  assert(before.generation.id == after.generation.id);
  std::vector<storage::ItemChange> changes;
  if (after.manifest.next_sequence == before.manifest.next_sequence) return changes;
  for (Row row = 0; row < before.rows(); ++row) {
    if (before.is_live(row) && !after.find(before.sequence(row)))
      changes.push_back({std::string(before.id(row)), true});
  }
  for (Row row = 0; row < after.rows(); ++row) {
    if (after.is_live(row) && after.sequence(row) >= before.manifest.next_sequence)
      changes.push_back({std::string(after.id(row)), true});
  }
  return changes;
}

void carry_items(std::span<const storage::ItemChange> changes, const Snapshot& latest, const Snapshot& successor,
                 Batch& batch) {
  const index::Documents documents(latest);
  for (const auto& [id, change] : by_id(changes, documents)) {
    const std::optional<Row> row = latest.find(id);
    if (!row) {
      batch.remove(id);
    } else if (change.whole || !successor.find(id)) {
      for (const Row passage : documents.passages(*row)) batch.put(item_at(latest, passage));
    } else {
      batch.changes().emplace_back(update_for(change, item_at(latest, *row), successor.background->model.text_field));
    }
  }
}

void carry_pairs(const Snapshot& old, const Snapshot& successor, Batch& batch) {
  for (const auto& [a, b] : pairs_of(old, true)) {
    if (successor.find(a) && successor.find(b)) batch.pair(a, b);
  }
}

std::vector<ConceptName> carry_names(const Snapshot& old, const Snapshot& successor, const compute::Job& job) {
  if (!have_comparable_concepts(old, successor)) return {};
  if (old.manifest.dictionary == successor.manifest.dictionary) return old.sae().names();
  std::vector<Match> matches;
  for (const ConceptName& name : old.sae().names()) {
    if (name.origin == NameOrigin::kAutomatic) continue;
    matches.push_back({name, static_cast<ConceptNumber>(name.number - old.sae().describe(0).number)});
  }
  job.parallel_for(matches.size(), 1, [&](std::size_t i, std::size_t /*end*/) {
    Match& match = matches[i];
    find_nearest(old.sae().autoencoder(), successor.sae().autoencoder(), match);
    match.name.number = successor.sae().describe(match.successor).number;
    if (match.cosine < kSameDirection || match.name.threshold == 0) return;
    const double wanted = share_above(old, match.old, match.name.threshold);
    const double all = share_above(successor, match.successor, 0);
    match.name.threshold = wanted < all ? query::percentile_activation(successor, successor.spaces.sae(),
                                                                       match.successor, 100 * (1 - wanted / all))
                                        : 0;
  });
  std::erase_if(matches, [](const Match& match) { return match.cosine < kSameDirection; });
  // If two names match one concept, the user's name comes first, then the one with the higher cosine.
  std::ranges::stable_sort(matches, std::greater{},
                           [](const Match& m) { return std::pair(m.name.origin == NameOrigin::kUser, m.cosine); });
  return matches | std::views::transform(&Match::name) | std::ranges::to<std::vector>();
}

std::vector<ConceptNumber> carry_ignored(const Snapshot& old, const Snapshot& successor) {
  if (!have_comparable_concepts(old, successor)) return {};
  if (old.manifest.dictionary == successor.manifest.dictionary) return old.spaces.ignored;
  std::vector<ConceptNumber> ignored;
  for (const ConceptNumber j : old.spaces.ignored) {
    Match match{.old = j};
    find_nearest(old.sae().autoencoder(), successor.sae().autoencoder(), match);
    const float least = std::clamp(match.cosine, 0.5F, kSameDirection);
    for (std::size_t k = 0; k < successor.sae().size(); ++k) {
      if (cosine_of(old.sae().autoencoder(), j, successor.sae().autoencoder(), k) >= least)
        compute::insert_sorted(ignored, std::array{static_cast<ConceptNumber>(k)});
    }
  }
  return ignored;
}

}  // namespace whyvec::engine

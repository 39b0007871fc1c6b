#include "engine/build/carry_over.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "compute/dense.h"
#include "compute/sorted_vector.h"
#include "compute/text.h"
#include "engine/changes.h"
#include "engine/contents.h"
#include "query/names.h"
#include "whyvec/location.h"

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
  snapshot.spaces.sae().for_each_member(
      snapshot, k, [&](Row /*row*/, float activation) { count += activation > threshold ? 1 : 0; });
  return count / static_cast<double>(std::max<std::size_t>(1, snapshot.items()));
}

// One for each id.
std::map<std::string, storage::ItemChange> by_id(std::span<const storage::ItemChange> changes) {
  std::map<std::string, storage::ItemChange> merged;
  for (const storage::ItemChange& change : changes) {
    storage::ItemChange& all = merged[change.id];
    all.whole |= change.whole;
    all.vector |= change.vector;
    all.codes |= change.codes;
    compute::insert_sorted(all.fields, change.fields);
  }
  return merged;
}

// `embedded` is the field that vectors are made of.
Batch::Update update_for(const storage::ItemChange& change, Item item, std::string_view embedded) {
  Batch::Update update{.id = item.id, .unset = change.fields};
  // Half of one location and half of another would be neither.
  const bool moved = std::ranges::any_of(change.fields, is_coordinate);
  for (const auto& [field, value] : item.meta) {
    const auto covers = [&](const std::string& changed) { return is_part_of(field, changed); };
    if (std::ranges::any_of(change.fields, covers) || (moved && is_coordinate(field))) update.set.emplace(field, value);
  }
  if (change.codes) update.codes = std::move(item.codes);
  if (change.vector || compute::find_value(update.set, embedded) != nullptr) update.vector = std::move(item.vector);
  return update;
}

}  // namespace

std::vector<storage::ItemChange> changes_between(const Snapshot& before, const Snapshot& after) {
  std::vector<storage::ItemChange> changes;
  if (after.settings.next_serial == before.settings.next_serial) return changes;
  for (Row row = 0; row < before.rows(); ++row) {
    if (before.is_live(row) && !after.find(before.serial(row))) changes.push_back({std::string(before.id(row)), true});
  }
  for (Row row = 0; row < after.rows(); ++row) {
    if (after.is_live(row) && after.serial(row) >= before.settings.next_serial)
      changes.push_back({std::string(after.id(row)), true});
  }
  return changes;
}

void carry_items(std::span<const storage::ItemChange> changes, const Snapshot& latest, const Snapshot& heir,
                 Batch& batch) {
  for (const auto& [id, change] : by_id(changes)) {
    const std::optional<Row> row = latest.find(id);
    if (!row) {
      if (heir.find(id)) batch.remove(id);
    } else if (change.whole || !heir.find(id)) {
      batch.put(item_at(latest, *row));
    } else {
      batch.changes().emplace_back(update_for(change, item_at(latest, *row), heir.background->model.text_field));
    }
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
        wanted < all ? query::percentile_activation(heir, heir.spaces.sae(), match.heir, 100 * (1 - wanted / all)) : 0;
  });
  std::erase_if(matches, [](const Match& match) { return match.cosine < kSameDirection; });
  // Where two names come to one concept, the first is the user's, or else the nearer.
  std::ranges::stable_sort(matches, std::greater{},
                           [](const Match& m) { return std::pair(m.name.origin == NameOrigin::kUser, m.cosine); });
  std::vector<ConceptName> names(matches.size());
  std::ranges::transform(matches, names.begin(), &Match::name);
  return names;
}

}  // namespace whyvec::engine

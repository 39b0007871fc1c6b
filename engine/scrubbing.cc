#include "engine/scrubbing.h"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <format>
#include <ranges>
#include <set>
#include <unordered_map>

#include "compute/dense.h"
#include "compute/sorted_vector.h"
#include "compute/text.h"
#include "concepts/naming.h"
#include "engine/loading.h"
#include "engine/naming.h"
#include "index/history.h"
#include "index/spaces/own_space.h"
#include "query/defining.h"

namespace whyvec::engine {
namespace {

using index::Row;
using index::Snapshot;
using Names = std::set<std::string, std::less<>>;

bool is_learned(const ConceptName& name) {
  return name.origin == NameOrigin::kValues || name.origin == NameOrigin::kWords;
}

// Calls visit(term, is_whole_value) for each value and word of a row that a name could have been learned from.
template <class Visit>
void for_each_term(const Snapshot& snapshot, Row row, const Visit& visit) {
  Metadata meta = snapshot.meta(row);
  meta.emplace("", std::string(snapshot.id(row)));
  for (const auto& [field, value] : meta) {
    compute::for_each_scalar(value, [&](const auto& held) {
      const std::string text = std::format("{}", held);
      visit(text, true);
      if (text.size() < 256) visit(std::format("{} {}", field, text), true);
    });
    concepts::for_each_word(value, [&](const std::string& word) { visit(word, false); });
  }
}

// Geographic names do not record their origin, so only a whole value counts as their source.
bool is_a_name(const Snapshot& snapshot, const std::string& term, bool whole) {
  return std::ranges::any_of(snapshot.spaces.all(), [&](const auto& space) {
    const bool may_hold_it = space.get() == &snapshot.spaces.sae() || (whole && !space->traits().encodes_vectors);
    return may_hold_it && space->concepts().has_chosen_name(term);
  });
}

// Concepts of format 1 list no examples. One that was defined from a single item is recognised by its direction.
bool points_at(const Snapshot& snapshot, const OwnConcept& own, Row row) {
  const auto vector = snapshot.vector(row);
  std::vector<float> way(vector.size());
  compute::combine(concepts::input_scale(vector, snapshot.manifest.metric == Metric::kCosine ? 1 : 0), vector, -1,
                   snapshot.cells->geometry().centre(), way);
  return compute::dot(way, own.direction) > 0.99F * std::sqrt(compute::dot(way, way));
}

bool is_made_of(const Snapshot& snapshot, const OwnConcept& own, Row row) {
  if (own.examples.empty()) return own.encoder != own.direction && points_at(snapshot, own, row);
  return std::ranges::binary_search(own.examples, snapshot.id(row)) ||
         std::ranges::binary_search(own.counter_examples, snapshot.id(row));
}

Names unused_names(const Snapshot& snapshot, std::span<const std::string> candidates) {
  Names names(candidates.begin(), candidates.end());
  for (Row row = 0; row < snapshot.rows() && !names.empty(); ++row) {
    if (snapshot.is_live(row)) for_each_term(snapshot, row, [&](const std::string& term, bool) { names.erase(term); });
  }
  return names;
}

// Phrases are too many to mark as items are removed, so all are reviewed. Returns the phrases and automatic names that
// came from the items, and that no item spells that way any more.
Names unused_phrases(const Snapshot& snapshot) {
  const index::Lexicon* lexicon = snapshot.spaces.lexicon.get();
  std::unordered_map<concepts::PhraseKey, Names> unseen;
  for (const ConceptName& name : snapshot.sae().names()) {
    if (name.origin == NameOrigin::kAutomatic) unseen[concepts::key_of(name.name)].insert(name.name);
  }
  for (std::size_t p = 0; lexicon != nullptr && p < lexicon->size(); ++p) {
    const storage::Phrases::Phrase& phrase = lexicon->record().phrases[p];
    Names& spellings = unseen[concepts::key_of(phrase.text)];
    spellings.insert(phrase.text);
    if (phrase.built_in) spellings.erase(phrase.text);
  }
  for (Row row = 0; row < snapshot.rows() && !unseen.empty(); ++row) {
    if (!snapshot.is_live(row)) continue;
    const std::string text =
        concepts::text_of(snapshot.id(row), snapshot.meta(row), snapshot.background->model.text_field);
    concepts::for_each_phrase(text, [&](concepts::PhraseKey key, std::string_view spelling) {
      const auto found = unseen.find(key);
      if (found == unseen.end()) return;
      found->second.erase(compute::lower_case(spelling));
      if (found->second.empty()) unseen.erase(found);
    });
  }
  return {std::from_range, unseen | std::views::values | std::views::join};
}

// These four add the names that they drop to `dropped`.

void scrub_default_space(Snapshot& snapshot, const Names& gone, storage::Sink& sink, Names& dropped) {
  std::vector<ConceptName> names = snapshot.sae().names();
  for (ConceptName& name : names) {
    if (is_learned(name) && gone.contains(name.name)) dropped.insert(std::exchange(name.name, {}));
  }
  snapshot.spaces.set_sae(snapshot.sae().with_names(names));
  storage::put_names(sink, 0, snapshot.sae().names());
}

void scrub_phrases(Snapshot& snapshot, storage::Sink& sink, const compute::Job& job, Names& dropped) {
  const Names gone = unused_phrases(snapshot);
  std::vector<ConceptName> names = snapshot.sae().names();
  for (ConceptName& name : names) {
    if (name.origin == NameOrigin::kAutomatic && gone.contains(name.name)) dropped.insert(std::exchange(name.name, {}));
  }
  snapshot.spaces.set_sae(snapshot.sae().with_names(names));
  storage::put_names(sink, 0, snapshot.sae().names());
  if (!snapshot.spaces.lexicon) return;
  // The directions that were inferred from the items are computed again too.
  const auto keep = [&](const storage::Phrases::Phrase& phrase) { return !gone.contains(phrase.text); };
  name_concepts(snapshot, {snapshot.spaces.lexicon.get(), keep}, {}, sink, job);
}

// External spaces need a name for every concept, so they get placeholders. The prototype "dress 2" comes from "dress".
void scrub_given_spaces(Snapshot& snapshot, const Names& gone, storage::Sink& sink, Names& dropped) {
  std::vector<GivenSpace> spaces = snapshot.given_spaces();
  for (GivenSpace& space : spaces) {
    for (ConceptName& name : space.names) {
      const bool numbered = space.title == "prototype";
      if (is_learned(name) && gone.contains(numbered ? name.name.substr(0, name.name.rfind(' ')) : name.name))
        dropped.insert(std::exchange(name.name, std::format("removed {}", name.number)));
    }
  }
  storage::put_given_spaces(sink, spaces);
  snapshot.set_given_spaces(std::move(spaces));
}

// The snapshot loads the new model when it is next reindexed.
void scrub_places(const Snapshot& snapshot, const Names& gone, storage::Sink& sink, Names& dropped) {
  GeoModel model = geo_model_from(snapshot.geo()->record());
  for (std::string& name : model.names) {
    if (gone.contains(name)) dropped.insert(std::exchange(name, {}));
  }
  storage::put_geo_model(sink, to_bytes(model));
}

void scrub_own_concepts(Snapshot& snapshot, storage::Sink& sink, CompactionResult& result) {
  std::vector<OwnConcept> kept;
  for (const OwnConcept& own : snapshot.own_concepts()) {
    const bool marked = std::ranges::binary_search(snapshot.background->concepts_to_review, own.name);
    const std::optional<OwnConcept> now = marked ? query::redefine(snapshot, own) : own;
    if (now) kept.push_back(*now);
    if (marked) (now ? result.concepts_redefined : result.concepts_dropped).push_back(own.name);
  }
  storage::put_own_concepts(sink, kept);
  snapshot.set_own_concepts(std::move(kept));
}

}  // namespace

void mark_for_review(const Snapshot& before, std::span<const storage::SequenceNumber> removed, Snapshot& after,
                     storage::Sink& sink) {
  if (before.spaces.empty()) return;
  Names names;
  Names own_names;
  const bool has_names =
      std::ranges::any_of(before.spaces.all(), [](const auto& space) { return space->concepts().has_chosen_names(); });
  const auto own_space = before.spaces.get<index::OwnSpace>();
  for (const storage::SequenceNumber sequence : removed) {
    assert(before.find(sequence));
    const Row row = before.find(sequence).value_or(0);
    if (has_names) {
      for_each_term(before, row, [&](const std::string& term, bool whole) {
        if (is_a_name(before, term, whole)) names.insert(term);
      });
    }
    if (!own_space) continue;
    const auto now = after.find(before.id(row));
    if (now && std::ranges::equal(after.vector(*now), before.vector(row))) continue;
    for (const OwnConcept& own : own_space->list()) {
      if (is_made_of(before, own, row)) own_names.insert(own.name);
    }
  }
  if (std::ranges::includes(after.background->names_to_review, names) &&
      std::ranges::includes(after.background->concepts_to_review, own_names))
    return;
  storage::Background background = *after.background;
  compute::insert_sorted(background.names_to_review, names);
  compute::insert_sorted(background.concepts_to_review, own_names);
  set_background(after, std::move(background), sink);
}

CompactionResult scrub(Snapshot& snapshot, storage::Sink& sink, const compute::Job& job) {
  CompactionResult result;
  if (snapshot.spaces.empty()) return result;
  Names dropped;
  scrub_phrases(snapshot, sink, job, dropped);
  storage::Background background = *snapshot.background;
  if (const Names gone = unused_names(snapshot, background.names_to_review); !gone.empty()) {
    scrub_default_space(snapshot, gone, sink, dropped);
    if (!snapshot.given_spaces().empty()) scrub_given_spaces(snapshot, gone, sink, dropped);
    if (snapshot.geo()) scrub_places(snapshot, gone, sink, dropped);
  }
  result.names_dropped = dropped.size();
  if (!background.concepts_to_review.empty()) scrub_own_concepts(snapshot, sink, result);
  dropped.insert_range(result.concepts_dropped);

  for (const std::string& name : dropped)
    compute::insert_sorted(background.history, std::array{index::name_digest(name)});
  background.names_to_review.clear();
  background.concepts_to_review.clear();
  set_background(snapshot, std::move(background), sink);
  return result;
}

}  // namespace whyvec::engine

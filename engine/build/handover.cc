#include "engine/build/handover.h"

#include <algorithm>
#include <format>
#include <utility>

#include "compute/sorted_vector.h"
#include "engine/build/carry_over.h"
#include "engine/contents.h"
#include "engine/naming.h"
#include "engine/writer.h"

namespace whyvec::engine {
namespace {

using index::Snapshot;

// The number of acknowledged writes, or nullopt if that cannot be read either.
std::optional<std::uint64_t> acknowledged_by(const storage::StoreFolder& folder) {
  try {
    return folder.current().acknowledged();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCorruption) throw;
    return std::nullopt;
  }
}

bool is_like_itself(const Recipe& recipe) { return recipe.like && recipe.like == recipe.replaced; }

// Appends the inherited entries whose key is not in `own`.
template <class T>
std::vector<T> joined(std::vector<T> own, std::vector<T> inherited, std::string T::* key) {
  for (T& one : inherited) {
    if (!std::ranges::contains(own, one.*key, key)) own.push_back(std::move(one));
  }
  return own;
}

// Carries over everything except the items. `like` may be null.
void carry_concepts(const Recipe& recipe, const Snapshot* like, const Published& successor, Writer& writer) {
  const BuildOptions& options = recipe.options;
  std::vector<ConceptName> names = options.names;
  std::vector<OwnConcept> own = options.own_concepts;
  std::vector<GivenSpace> given = options.given_spaces;
  if (like != nullptr) {
    if (like->geo() && (!recipe.like->geo() || recipe.like->geo()->fingerprint() != like->geo()->fingerprint()))
      writer.set_geo_model(like->geo()->record(), options.progress);
    writer.remember(like->background->model);
    if (recipe.own_items) writer.continue_numbering(like->manifest);
    Batch pairs;
    carry_pairs(*like, *successor.get(), pairs);
    writer.write(pairs, options.progress);
    if (names.empty()) names = carry_names(*like, *successor.get(), compute::Job(options.threads));
    own = joined(std::move(own), like->own_concepts(), &OwnConcept::name);
    given = joined(std::move(given), like->given_spaces(), &GivenSpace::title);
  }
  if (!own.empty()) writer.redefine([&](const Snapshot& /*snapshot*/) { return own; });
  if (!given.empty()) writer.give({given, {}}, options.progress);
  if (!names.empty()) writer.rename([&](const Snapshot& /*snapshot*/) { return names; });
}

void carry_phrases(const Recipe& recipe, const Snapshot* like, Snapshot& next, storage::Sink& sink) {
  const TrainingOptions& training = recipe.options.training;
  const index::Lexicon* earlier = like != nullptr ? like->spaces.lexicon.get() : nullptr;
  if (training.skip_naming) {
    if (like == nullptr || like->manifest.dictionary != next.manifest.dictionary) return;
    if (earlier != nullptr) set_phrases(next, earlier->record(), sink);
    if (recipe.own_items) next.manifest.puts_until_naming = like->manifest.puts_until_naming;
    return;
  }
  // Words from the items of another store stay only as the names that were carried over.
  const auto keep = [&](const storage::Phrases::Phrase& phrase) {
    return recipe.own_items || is_like_itself(recipe) || phrase.built_in || next.sae().has_name(phrase.text);
  };
  name_concepts(next, {earlier, keep}, training.phrase_encoder, sink, recipe.job);
}

void set_ignored(const Recipe& recipe, const Snapshot* like, Snapshot& next, storage::Sink& sink) {
  std::vector<compute::ConceptNumber>& ignored = next.spaces.ignored;
  if (like != nullptr) ignored = carry_ignored(*like, next);
  for (const std::uint32_t number : recipe.options.ignored)
    compute::insert_sorted(ignored, std::array{next.sae().position_of(number, ErrorCode::kInvalidArgument)});
  if (!ignored.empty()) storage::put_ignored(sink, ignored);
}

void carry_history(const storage::Background& old, Writer& writer) {
  writer.change_background([&](storage::Background& background) {
    compute::insert_sorted(background.history, old.history);
    background.names_to_review = old.names_to_review;
    background.concepts_to_review = old.concepts_to_review;
  });
}

// Retraining gives the items new sequence numbers, so an interrupted rebuild loses its journal. The start 0 marks a
// lost journal, because no journal starts there.
void carry_pending_rebuild(const Snapshot& old, const Snapshot& successor) {
  if (const auto first = old.generation.pending_rebuild())
    successor.generation.set_pending_rebuild(*first == old.manifest.next_sequence ? successor.manifest.next_sequence
                                                                                  : 0);
}

}  // namespace

Handover::Handover(const storage::StoreFolder& target, const Recipe& recipe) : target_(target), recipe_(recipe) {
  if (!recipe.replaced && !recipe.own_items && target.is_store()) acknowledged_ = acknowledged_by(target);
  if (!is_like_itself(recipe) || recipe.own_items) return;
  const storage::FileLock hold = target.hold_generation();
  const Reading now = read_store(target, compute::Job(), recipe.replaced.get(), IndexFrom::kNowhere);
  // After an interrupted attempt, the input may be as old as that attempt, even if its files have been saved again.
  journal_start_ = now.snapshot->generation.pending_rebuild().value_or(now.snapshot->manifest.next_sequence);
  now.snapshot->generation.set_pending_rebuild(journal_start_);
  changes_up_to(now);
}

void Handover::refuse(std::string_view reason) const {
  if (journal_start_) recipe_.replaced->generation.set_pending_rebuild(std::nullopt);
  throw Error(ErrorCode::kConflict,
              std::format("the store was written to {}, so it was not replaced. Building again while nothing writes "
                          "replaces it, and those writes with it",
                          reason));
}

std::vector<storage::ItemChange> Handover::changes_up_to(const Reading& latest) const {
  const Snapshot& before = *recipe_.replaced;
  const storage::Manifest& now = latest.snapshot->manifest;
  if (latest.snapshot->generation.id != before.generation.id) refuse("during the build, and even replaced");
  if (recipe_.own_items) return changes_between(before, *latest.snapshot);
  if (!journal_start_) {
    if (now.next_sequence != before.manifest.next_sequence || now.names_version != before.manifest.names_version)
      refuse("during the build, and the build is not `like` it");
    return {};
  }
  auto changes = storage::read_journal(*latest.view, {*journal_start_, now.next_sequence});
  if (!changes) refuse("after an earlier attempt at this build, and has since been compacted or retrained");
  if (now.next_sequence != *journal_start_ && before.manifest.numbered && before.manifest.next_number > 0)
    refuse("since the build began, and its ids are row numbers, which may mean other items now");
  return *std::move(changes);
}

Info Handover::finish(const storage::StoreFolder& staged) const {
  if (acknowledged_ && acknowledged_by(target_) != acknowledged_)
    refuse("during the build, and its records are damaged");
  const Progress& progress = recipe_.options.progress;
  Published successor;
  Writer writer(staged, successor, recipe_.job);
  SharedSnapshot latest;
  if (recipe_.replaced) {
    const Reading reading = read_store(target_, compute::Job(recipe_.options.threads), recipe_.replaced.get(),
                                       IndexFrom::kCheckedFilesOrRecords);
    latest = reading.snapshot;
    Batch items;
    carry_items(changes_up_to(reading), *latest, *successor.get(), items);
    writer.write(items, progress);
  }
  const SharedSnapshot like = is_like_itself(recipe_) ? latest : recipe_.like;
  carry_concepts(recipe_, like.get(), successor, writer);
  if (!successor.get()->spaces.empty()) {
    writer.change_concepts([&](Snapshot& next, storage::Sink& sink) {
      carry_phrases(recipe_, like.get(), next, sink);
      set_ignored(recipe_, like.get(), next, sink);
    });
  }
  if (is_like_itself(recipe_) || recipe_.own_items) carry_history(*like->background, writer);
  // If the old store was compacted during the build, the new store's files still hold the purged data.
  if (latest && latest->manifest.compactions != recipe_.replaced->manifest.compactions) writer.compact(progress);
  writer.settle();
  if (recipe_.own_items) carry_pending_rebuild(*like, *successor.get());
  return info_of(*successor.get());
}

}  // namespace whyvec::engine

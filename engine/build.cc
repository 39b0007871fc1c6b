#include "engine/build.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "compute/misuse.h"
#include "engine/contents.h"
#include "engine/inheritance.h"
#include "engine/stages.h"
#include "engine/writer.h"
#include "whyvec/limits.h"

namespace whyvec::engine {
namespace {

using index::Snapshot;

void check_options(const BuildOptions& options) {
  const TrainingOptions& training = options.training;
  require(training.concepts <= kMaxConcepts, fmt::format("a dictionary has at most {} concepts", kMaxConcepts));
  require(training.active <= (training.concepts > 0 ? training.concepts : kMaxConcepts),
          "more concepts cannot be active than there are");
  require(options.pairs.value_or(0) <= kMaxPairsPerItem,
          fmt::format("an item is paired with at most {} neighbours", kMaxPairsPerItem));
  require((!training.dictionary && options.like.empty()) || training.concepts + training.active + training.rows == 0,
          "a ready dictionary has its sizes already: drop --concepts, --active and --training-rows");
  require(!training.dictionary || options.like.empty(),
          "a build takes its dictionary from --sae or from --like, not both");
  constexpr std::size_t kLeastQueries = 50;
  require(options.queries.empty() || options.queries.size() >= kLeastQueries,
          fmt::format("calibration needs {} queries or more, not {}: a few hundred serve best", kLeastQueries,
                      options.queries.size()));
  require(options.names.empty() || training.dictionary, "names need the dictionary whose concepts they name");
}

[[noreturn]] void refuse_swap(std::string_view reason) {
  throw Error(
      ErrorCode::kConflict,
      fmt::format(
          "the store was written to during the build, and {}, so it was not replaced: build again while nothing writes",
          reason));
}

// Brings the new store up to date with the one that it is like, and with `latest`: the one that it replaces, now.
Info inherit(const storage::StoreFolder& folder, const Recipe& recipe, const SharedSnapshot& latest) {
  const BuildOptions& options = recipe.options;
  Published heir;
  Writer writer(folder, heir, recipe.job);
  const bool like_latest = latest && recipe.like && recipe.like->generation.folder == latest->generation.folder;
  if (latest) {
    const Snapshot& before = *recipe.replaced;
    if (latest->generation.id != before.generation.id) refuse_swap("even replaced");
    const bool written = latest->settings.next_serial != before.settings.next_serial;
    const bool renamed = latest->settings.names_version != before.settings.names_version;
    if ((written || renamed) && !like_latest) refuse_swap("the build is not --like it");
    if (written && !recipe.own_items && (before.settings.numbered && before.settings.next_number > 0)) {
      refuse_swap("its ids are row numbers, which may mean other items now");
    }
    Batch items;
    carry_items(before, *latest, *heir.get(), items);
    writer.write(items, options.progress);
  }
  if (like_latest && latest->geo &&
      (!recipe.like->geo || recipe.like->geo->fingerprint() != latest->geo->fingerprint()))
    writer.set_geo_model(latest->geo->record(), options.progress);
  std::vector<ConceptName> names = options.names;
  if (const SharedSnapshot like = like_latest ? latest : recipe.like) {
    writer.remember(like->background->model);
    if (recipe.own_items) writer.continue_numbering(like->settings);
    Batch pairs;
    carry_pairs(*like, *heir.get(), pairs);
    writer.write(pairs, options.progress);
    if (names.empty()) names = carry_names(*like, *heir.get(), compute::Job(options.threads));
  }
  std::vector<OwnConcept> own = options.own_concepts;
  if (const SharedSnapshot like = like_latest ? latest : recipe.like; like && own.empty()) own = like->own_concepts();
  if (!own.empty()) writer.redefine([&](const Snapshot& /*snapshot*/) { return own; });
  std::vector<GivenSpace> given = options.given_spaces;
  if (const SharedSnapshot like = like_latest ? latest : recipe.like; like && given.empty())
    given = like->given_spaces();
  if (!given.empty()) writer.give({given, {}}, options.progress);
  if (!names.empty()) writer.rename([&](const Snapshot& /*snapshot*/) { return names; });
  writer.settle();
  return info_of(*heir.get());
}

}  // namespace

Info build(const storage::StoreFolder& target, const Recipe& recipe) {
  check_options(recipe.options);
  const auto has_directions = [](const auto& given) { return given->space().has_directions(); };
  if (recipe.like && (recipe.like->own || std::ranges::any_of(recipe.like->given, has_directions)) &&
      (recipe.options.metric.value_or(recipe.like->settings.metric) == Metric::kCosine) !=
          (recipe.like->settings.metric == Metric::kCosine))
    throw Error(ErrorCode::kInvalidArgument,
                "own concepts and words do not carry over to or from cosine: keep the metric, or remove them first");
  const storage::Staging staging(target, recipe.options.overwrite);
  try {
    run_stages(staging.folder(), recipe);
    // From here to the swap, the old store's writer waits.
    const auto hold = staging.replaces() ? std::optional(target.hold_generation()) : std::nullopt;
    const compute::Job job(recipe.options.threads);
    Info info = inherit(staging.folder(), recipe,
                        recipe.replaced ? read_store(target, job, recipe.replaced.get()).snapshot : nullptr);
    staging.publish();
    return info;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCancelled || recipe.items.fingerprint().empty()) staging.abandon();
    throw;
  } catch (...) {
    staging.abandon();
    throw;
  }
}

Info build(const storage::StoreFolder& target, ItemSource& items, const BuildOptions& options, std::size_t dimensions) {
  const compute::Job job(options.threads);
  Recipe recipe{items, options, dimensions};
  if (options.overwrite && target.is_store()) {
    try {
      recipe.replaced = read_store(target, job).snapshot;
    } catch (const Error& error) {  // A damaged store may be replaced.
      if (error.code() != ErrorCode::kCorruption) throw;
    }
  }
  if (!options.like.empty()) {
    const storage::StoreFolder like(options.like);
    std::error_code ignored;
    const bool is_target = recipe.replaced && std::filesystem::equivalent(like.path(), target.path(), ignored);
    recipe.like = is_target ? recipe.replaced : read_store(like, job).snapshot;
  }
  return build(target, recipe);
}

}  // namespace whyvec::engine

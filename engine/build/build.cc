#include "engine/build/build.h"

#include <algorithm>
#include <format>
#include <optional>

#include "compute/analyzer.h"
#include "compute/misuse.h"
#include "engine/build/handover.h"
#include "engine/build/stages.h"
#include "whyvec/limits.h"

namespace whyvec::engine {
namespace {

void check_options(const BuildOptions& options) {
  const TrainingOptions& training = options.training;
  require(training.concepts <= kMaxConcepts, std::format("a dictionary has at most {} concepts", kMaxConcepts));
  require(training.active <= (training.concepts > 0 ? training.concepts : kMaxConcepts),
          "more concepts cannot be active than there are");
  require(options.pairs.value_or(0) <= kMaxPairsPerItem,
          std::format("an item is paired with at most {} neighbours", kMaxPairsPerItem));
  require((!training.dictionary && options.like.empty()) || training.concepts + training.active + training.rows == 0,
          "a ready dictionary has its sizes already: drop `concepts`, `active` and `rows`");
  require(training.dictionary || !options.like.empty() || !training.accept_poor_fit,
          "`accept_poor_fit` goes with a ready dictionary: a checkpoint, or that of `like`");
  require((!training.dictionary && options.like.empty()) || training.seed == 0,
          "a ready dictionary is not trained: drop `seed`");
  require(!training.dictionary || options.like.empty(),
          "a build takes its dictionary from a checkpoint or from `like`, not both");
  compute::Analyzer(options.language).signature();
  constexpr std::size_t kLeastQueries = 50;
  require(options.queries.empty() || options.queries.size() >= kLeastQueries,
          std::format("calibration needs {} queries or more, not {}: a few hundred serve best", kLeastQueries,
                      options.queries.size()));
  require((options.names.empty() && options.ignored.empty()) || training.dictionary,
          "names need the dictionary whose concepts they name");
}

}  // namespace

Info build(const storage::StoreFolder& target, const Recipe& recipe) {
  check_options(recipe.options);
  const auto has_directions = [](const auto& space) { return space->concepts().has_directions(); };
  if (recipe.like && std::ranges::count_if(recipe.like->spaces.all(), has_directions) > 1 &&
      (recipe.options.metric.value_or(recipe.like->manifest.metric) == Metric::kCosine) !=
          (recipe.like->manifest.metric == Metric::kCosine))
    throw Error(ErrorCode::kInvalidArgument,
                "own concepts and words do not carry over to or from cosine: keep the metric, or remove them first");
  const storage::Staging staging(target, recipe.options.overwrite);
  try {
    const Handover handover(target, recipe);
    run_stages(staging.folder(), recipe);
    // This lock blocks the old store's writer until the swap.
    const auto hold = staging.replaces() ? std::optional(target.hold_generation()) : std::nullopt;
    Info info = handover.finish(staging.folder());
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
  const auto read = [&](const storage::StoreFolder& folder) {
    return read_store(folder, job, nullptr, IndexFrom::kCheckedFilesOrRecords).snapshot;
  };
  if (options.overwrite && target.is_store()) {
    try {
      recipe.replaced = read(target);
    } catch (const Error& error) {  // A store whose records are damaged may be replaced.
      if (error.code() != ErrorCode::kCorruption) throw;
    }
  }
  if (!options.like.empty()) {
    const storage::StoreFolder like(options.like);
    std::error_code ignored;
    const bool is_target = recipe.replaced && std::filesystem::equivalent(like.path(), target.path(), ignored);
    recipe.like = is_target ? recipe.replaced : read(like);
  }
  return build(target, recipe);
}

}  // namespace whyvec::engine

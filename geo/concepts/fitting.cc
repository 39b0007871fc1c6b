#include "geo/concepts/fitting.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <numeric>
#include <utility>

#include "compute/dense.h"
#include "compute/misuse.h"
#include "geo/concepts/holdout.h"

namespace whyvec::concepts::geo {
namespace {

constexpr std::size_t kLeastLocated = 50;
constexpr std::size_t kLeastTested = 10;

// Returns why the starting model's projection cannot be reused. Empty if it can.
std::string misfit(const GeoModel& start, MatrixView sample, std::size_t concepts) {
  if (start.projection.empty()) return "none is given";
  require(!start.projection[0].layers.empty() && !start.coverage.empty() && start.scale > 0 && start.reach > 0,
          "a projection to start from needs its layers, scale, coverage and reach");
  const std::size_t inputs = start.projection[0].layers[0].inputs();
  check(start.projection, inputs, start.encoder.dimensions());
  if (inputs != sample.columns)
    return std::format("the model's projection takes vectors of {} dimensions, not {}", inputs, sample.columns);
  const float squares = compute::dot(sample.values(), sample.values()) / static_cast<float>(sample.rows);
  if (start.input_length == 0 && std::abs(squares - 1) < 0.01F)
    return "the model's projection takes vectors as CLIP gives them, and these are scaled to unit length";
  require(concepts <= start.encoder.dimensions(),
          std::format("this model has room for {} concepts, not {}", start.encoder.dimensions(), concepts));
  return {};
}

// The candidate recipes: keep the given projection, fine-tune it, or train a new one.
std::vector<Recipe> recipes_for(const Material& material, const GeoOptions& options, std::size_t concepts) {
  const std::size_t count = material.located.places.size();
  if (!options.start.encoder.empty() || !options.start.projection.empty()) check(options.start.encoder);
  const std::string reason = misfit(options.start, material.sample.view(), concepts);
  const std::size_t steps = options.steps.value_or(std::clamp<std::size_t>(count / 16, 200, 6000));
  const auto recipe = [&](bool keeps_projection, std::size_t its_steps) {
    return Recipe{material.sample.view(), material.input_length, options.start,
                  keeps_projection,       options.concepts,      its_steps,
                  options.seed,           "training on a part"};
  };
  const bool trains = steps > 0 && count >= kLeastLocated;
  if (reason.empty() && !trains) return {recipe(true, 0)};
  if (reason.empty()) return {recipe(true, 0), recipe(true, steps), recipe(false, steps)};
  require(steps > 0, "0 steps only take a model as it was published, and " + reason);
  require(trains, std::format("training needs {} items with a location, and the store has {}{}", kLeastLocated, count,
                              options.start.projection.empty() ? ": give them the fields lat and lon" : "; " + reason));
  return {recipe(false, steps)};
}

}  // namespace

Fit fit(const Material& material, const GeoOptions& options, const compute::Job& job) {
  require(options.held_out > 0 && options.held_out <= 0.5, "the share to hold out is above 0 and at most 0.5");
  const Located& located = material.located;
  const Origins origins = material.origins({});
  const std::vector<Recipe> recipes = recipes_for(material, options, origins.names.size());
  const Split parts =
      located.places.size() < kLeastLocated ? Split() : split(located, material.groups, options.held_out, options.seed);
  const bool tests = parts.test.places.size() >= kLeastTested;
  require(tests || recipes[0].steps == 0,
          std::format("only {} items can be held out at other places than the rest, and it takes {}: add items from "
                      "more places, or hold out more",
                      parts.test.places.size(), kLeastTested));

  GeoReport report{.items = located.places.size()};
  const Recipe* chosen = recipes.data();
  Verdict best{{.scale = options.start.scale}};
  const auto merit = [](const Verdict& verdict) {
    return std::reduce(verdict.accuracy.begin(), verdict.accuracy.end());
  };
  if (tests) {
    const Origins training_origins = material.origins(parts.withheld);
    for (const Recipe& recipe : recipes) {
      const Subspace candidate(train(parts.training, training_origins, recipe, job).model);
      const Verdict verdict = judge(candidate, parts, recipes.back().steps > 0, job);
      if (&recipe != chosen && merit(verdict) <= merit(best)) continue;
      chosen = &recipe;
      best = verdict;
    }
    report.held_out = parts.test.places.size();
    report.nearest_neighbour = nearest_neighbour_accuracy(parts, job);
    report.commonest_place = commonest_place_accuracy(parts);
  }

  Recipe last = *chosen;
  last.stage = "training on all";
  auto [model, concepts] = train(located, origins, last, job);
  model.scale = best.calibration.scale;
  model.trust = best.calibration.trust;
  report.within = model.within = best.calibration.within;
  report.axes = model.names.size();
  report.projection = last.keeps_projection ? (last.steps > 0 ? "fine-tuned" : "as published") : "trained";
  report.model = best.accuracy;
  report.claimed = best.claimed;
  report.found = best.found;
  report.concepts = std::move(concepts);
  return {std::move(model), std::move(report)};
}

}  // namespace whyvec::concepts::geo

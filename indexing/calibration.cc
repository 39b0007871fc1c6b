#include "indexing/calibration.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <ranges>
#include <vector>

#include "compute/linear_algebra.h"
#include "geo/index/geo_index.h"
#include "index/segments.h"
#include "indexing/calibration_queries.h"
#include "indexing/recall_check.h"
#include "query/search/planner.h"
#include "query/search/scan.h"

namespace whyvec::indexing {
namespace {

using index::Snapshot;
using index::StopRule;

constexpr std::array kUnfiltered = {Workload::kItem,      Workload::kHeldOut, Workload::kBlend, Workload::kSteered,
                                    Workload::kDisplaced, Workload::kForeign, Workload::kInward};
constexpr std::array kFiltered = {Workload::kOwnConcept,      Workload::kOtherConcept,   Workload::kCommonConcept,
                                  Workload::kStrongConcept,   Workload::kTwoConcepts,    Workload::kWithoutStrongest,
                                  Workload::kOtherValue,      Workload::kOtherArea,      Workload::kLaterIds,
                                  Workload::kAnyId,           Workload::kWithoutCommon,  Workload::kFilteredDisplaced,
                                  Workload::kFilteredForeign, Workload::kFilteredInward, Workload::kWithoutValue};
constexpr std::array<std::size_t, 6> kQueriesAtDepth = {0,  768, 128,
                                                        48, 32,  24};  // For each depth. The first reuses the second's.

// This many rows are scanned in microseconds, so they need no stop rule.
constexpr std::size_t kFewRows = 2 * query::kFewMatches;

// A point at which a search could have stopped.
struct Checkpoint {
  StopRule::Features features;
  std::size_t visited = 0;
  float missed = 0;       // The share of the hits that were found later.
  float missed_best = 0;  // 1 if the best hit was.
  float predicted = 0;    // By the fitted regression.
};

using Trace = std::vector<Checkpoint>;

Trace trace_of(const CalibrationQuery& asked, std::size_t k, bool follows_pairs) {
  Trace trace;
  if (asked.selection.most() <= query::kFewMatches) return trace;
  query::Scan scan(asked.selection, asked.query,
                   {.k = k, .margin = query::margin_for(0.95), .follows_pairs = follows_pairs});
  while (scan.visit_nearest()) {
    if (!scan.has_k()) continue;
    trace.push_back({scan.features(), scan.plan().cells_visited});
    if (scan.plan().cells_visited > 16 * (scan.latest_find() + 8)) break;  // Later finds are too rare to count.
  }
  const std::vector<query::Scored> hits = scan.finish();
  for (Checkpoint& point : trace) {
    const auto later =
        std::ranges::count_if(hits, [&](const query::Scored& hit) { return hit.visit >= point.visited; });
    point.missed = static_cast<float>(later) / static_cast<float>(k);
    point.missed_best = hits[0].visit >= point.visited ? 1 : 0;
  }
  return trace;
}

// The traces of one workload at one depth.
using Group = std::vector<Trace>;
using Share = float Checkpoint::*;

// The mean share of hits missed under a test, plus two standard errors.
double missed_under(const StopRule::Test& test, std::span<const Trace* const> traces, Share share) {
  double sum = 0;
  double squares = 0;
  for (const Trace* trace : traces) {
    const auto stop = std::ranges::find_if(*trace, [limit = test.limits[test.case_of(trace->front().features)]](
                                                       const Checkpoint& point) { return point.predicted <= limit; });
    const double missed = stop == trace->end() ? 0 : (*stop).*share;
    sum += missed;
    squares += missed * missed;
  }
  const auto count = static_cast<double>(traces.size());
  return (sum + 2 * std::sqrt(std::max(0.0, squares - sum * sum / count))) / count;
}

// Returns the highest limits under which every group reaches the target. A group constrains the near or the far limit
// only if a third of its queries are of that case. The far limit is set first, and the near one then compensates.
StopRule::Model::Limits limits_for(double target, StopRule::Test test, std::span<const Group* const> groups,
                                   Share share) {
  constexpr std::size_t kLeastTraces = 12;
  const double allowed = 0.9 * (1 - target);  // The rest is for hits that quantisation loses.
  StopRule::Model::Limits limits{};
  for (const std::size_t which : {1U, 0U}) {
    for (const Group* group : groups) {
      std::vector<const Trace*> traces(std::from_range,
                                       *group | std::views::transform([](const Trace& trace) { return &trace; }));
      const auto is_other = [&](const Trace* trace) { return test.case_of(trace->front().features) != which; };
      const std::size_t count = traces.size() - static_cast<std::size_t>(std::ranges::count_if(traces, is_other));
      if (count < kLeastTraces || 3 * count < traces.size()) continue;
      if (which == 1) std::erase_if(traces, is_other);
      float safe = -30;
      auto bold = static_cast<float>(std::log(2.5 * allowed));
      for (int step = 0; step < 12; ++step) {
        const float middle = test.limits[which] = (safe + bold) / 2;
        (missed_under(test, traces, share) <= allowed ? safe : bold) = middle;
      }
      limits[which] = std::min(limits[which], safe);
    }
    test.limits[which] = limits[which] == 0 ? compute::kNoScore : limits[which];
  }
  return limits;
}

// Returns false if there is too little to learn from.
bool fit_weights(StopRule::Model& model, std::size_t which, std::span<const Group> groups) {
  std::vector<float> features;
  std::vector<float> missed;
  const StopRule::Test test{.far = model.far};
  for (const Checkpoint& point : groups | std::views::join | std::views::join) {
    if (test.case_of(point.features) != which) continue;
    features.append_range(point.features);
    missed.push_back(point.missed);
  }
  if (missed.size() < 1000) return false;
  std::ranges::copy(compute::fit_rates({features.data(), missed.size(), StopRule::kFeatures}, missed),
                    model.weights[which].begin());
  return true;
}

constexpr std::size_t kDepths = StopRule::kDepths.size();

// The index to calibrate, and its sample queries. The geographic index is calibrated on the sample alone.
struct Subject {
  const Snapshot& snapshot;
  const index::VectorIndex& index;
  std::span<const std::vector<float>> sample;
  std::span<const SourceItem> items;
  bool follows_pairs = false;
  // For a rule that only a GPU and the search for neighbours use. A quarter of the usual queries make its limits more
  // cautious, and it has none for k above 100.
  bool is_rough = false;
};

// Returns a group for each workload and depth. With sample queries, most workloads are repeated for those.
std::vector<Group> trace_workloads(const Subject& subject, std::span<const Workload> workloads,
                                   const compute::Job& job) {
  const auto& [snapshot, index, sample, items, follows_pairs, is_rough] = subject;
  const std::size_t made_up = workloads.size() * kDepths;
  std::vector<Group> groups(sample.empty() ? made_up : 2 * made_up);
  for (std::size_t group = &index == &snapshot ? 0 : made_up; group < groups.size(); ++group) {
    const Workload workload = workloads[group % made_up / kDepths];
    if (group >= made_up && moves_query(workload)) continue;
    if (workload == Workload::kOtherArea && snapshot.segments[0].rows->places().count() == 0) continue;
    if ((workload == Workload::kOtherValue || workload == Workload::kWithoutValue) && snapshot.fields().empty())
      continue;
    if (is_rough && StopRule::kDepths[group % kDepths] > 100) continue;
    Group& traces = groups[group];
    // Out-of-distribution queries are slow, so use fewer. That also widens the margin, which suits synthetic queries.
    const std::size_t most = kQueriesAtDepth[group % kDepths];
    const std::size_t usual = std::max(std::min<std::size_t>(most, 24), is_rough ? most / 4 : most);
    const std::size_t count = is_out_of_distribution(workload) ? std::min(usual, 24 + usual / 4) : usual;
    traces.resize(std::min(count, group < made_up ? kAll : sample.size()));  // Use each sample query only once.
    job.parallel_for(traces.size(), 1, [&](std::size_t i, std::size_t /*end*/) {
      const std::size_t seed = group * 1000 + i;
      traces[i] = trace_of(
          group < made_up
              ? make_calibration_query(snapshot, items[(group * 31 + i) % items.size()], workload, seed)
              : make_calibration_query(snapshot, index, workload, seed, sample[(group * 31 + i) % sample.size()]),
          StopRule::kDepths[group % kDepths], follows_pairs);
    });
    std::erase_if(traces, [](const Trace& trace) { return trace.empty(); });
    job.report(workloads[0] == Workload::kItem ? "calibrating" : "calibrating filters", group + 1, groups.size());
  }
  return groups;
}

// A percentile of the queries' remoteness.
float remoteness_at(std::size_t percent, std::span<const Group> groups) {
  std::vector<float> values;
  for (const Trace& trace : groups | std::views::join) values.push_back(trace[0].features[StopRule::kRemoteness]);
  std::ranges::sort(values);
  return values.empty() ? 0 : values[values.size() * percent / 100];
}

// A query is far if it lies further from its nearest centroid than nearly all stored items do.
float far_from(std::span<const Group> unfiltered) {
  const auto items = std::ranges::find_if_not(unfiltered, &Group::empty);
  return items == unfiltered.end() ? 0 : remoteness_at(95, {items, 1});
}

StopRule::Model fit_model(std::span<Group> groups, float far, const compute::Job& job) {
  constexpr float kReach = 0.3F;  // The rule is trusted to about a third beyond the distances that it has seen.
  StopRule::Model model{.far = far, .farthest = remoteness_at(99, groups) + kReach};
  if (!fit_weights(model, 0, groups) || !fit_weights(model, 1, groups)) {
    model.far = std::numeric_limits<float>::infinity();  // One regression then serves all.
    if (!fit_weights(model, 0, groups)) return {};
  }
  const StopRule::Test test{model.weights, {}, model.far, model.farthest};
  for (Checkpoint& point : groups | std::views::join | std::views::join) point.predicted = test.predict(point.features);
  job.parallel_for(kDepths * StopRule::kTargets.size(), 1, [&](std::size_t i, std::size_t /*end*/) {
    const std::size_t depth = i % kDepths;
    std::vector<const Group*> at_depth;
    for (std::size_t group = std::max<std::size_t>(depth, 1); group < groups.size(); group += kDepths)
      at_depth.push_back(&groups[group]);
    model.limits[depth][i / kDepths] = limits_for(StopRule::kTargets[i / kDepths], test, at_depth,
                                                  depth == 0 ? &Checkpoint::missed_best : &Checkpoint::missed);
  });
  return model;
}

StopRule::Models models_for(const Subject& subject, const compute::Job& job) {
  if (subject.index.rows() <= kFewRows) return {};
  std::vector<Group> unfiltered = trace_workloads(subject, kUnfiltered, job);
  const float far = far_from(unfiltered);
  std::vector<Group> filtered = trace_workloads(subject, kFiltered, job);
  return {fit_model(unfiltered, far, job), fit_model(filtered, far, job)};
}

StopRule rule_for_places(const Snapshot& snapshot, const compute::Job& job) {
  const compute::Matrix points = index::likely_queries(snapshot, kQueriesAtDepth[1], 1);
  std::vector<std::vector<float>> places(points.rows());
  for (std::size_t i = 0; i < points.rows(); ++i) places[i].assign_range(points[i]);
  return {models_for({snapshot, index::assemble_geo_index(snapshot), places}, job)};
}

void lower_limits(StopRule::Model& model, float by) {
  for (float& limit : model.limits | std::views::join | std::views::join) limit -= limit == 0 ? 0 : by;
}

// Checks against exact searches, since calibration trusts long scans and quantisation margins, which some data defeats.
Recall tighten_until_true(Snapshot& snapshot, StopRule::Models& models, const RecallCheck& check) {
  const double target = query::Request().recall;
  for (const float step : {0.2F, 0.3F, 0.5F, 1.0F, 2.0F, 100.0F}) {
    const Recall recall = check.measure();
    if (recall.unfiltered >= target && recall.filtered >= target) return recall;
    if (recall.unfiltered < target) lower_limits(models.unfiltered, step);
    if (recall.filtered < target) lower_limits(models.filtered, step);
  }
  // If even a scan of all cells stays below 0.99, higher targets are out of reach, so fall back to exact search.
  const Recall recall = check.measure();
  if (std::min(recall.unfiltered, recall.filtered) >= 0.99) return recall;
  snapshot.stop_rule.exact = 1;
  return check.measure();
}

// In a smaller store, a search visits too few cells for the pairs to save any time.
bool should_follow_pairs(const Snapshot& snapshot) {
  constexpr std::size_t kLeastRows = 10'000;
  return !snapshot.spaces.empty() && snapshot.manifest.pairs_per_item > 0 && snapshot.rows() >= kLeastRows;
}

void save_rules(Snapshot& snapshot, const compute::Job& job) {
  index::save_stop_rules(snapshot, StopRule(snapshot.stop_rule),
                         snapshot.geo() ? rule_for_places(snapshot, job) : StopRule());
}

}  // namespace

Recall calibrate(Snapshot& snapshot, const compute::Job& job, const std::function<void()>& add_pairs) {
  StopRule& rule = snapshot.stop_rule = {.exact = snapshot.spaces.empty() ? 1U : 0U};
  const bool follows_pairs = should_follow_pairs(snapshot);
  const auto& sample = snapshot.background->queries;
  std::vector<SourceItem> items;
  if (rule.exact == 0 && snapshot.rows() > kFewRows) {
    items = source_items(snapshot, kQueriesAtDepth[1], 0, job);
    rule.of_cells = models_for({snapshot, snapshot, sample, items, false, follows_pairs}, job);
  }
  const RecallCheck check(snapshot, job);
  Recall recall = tighten_until_true(snapshot, rule.of_cells, check);
  if (add_pairs) add_pairs();
  if (follows_pairs && rule.exact == 0) {
    rule.with_pairs = models_for({snapshot, snapshot, sample, items, true}, job);
    rule.follows_pairs = 1;
    recall = tighten_until_true(snapshot, rule.with_pairs, check);
  }
  save_rules(snapshot, job);
  return recall;
}

void keep_calibration(Snapshot& snapshot, const StopRule& earlier, const compute::Job& job) {
  if (earlier.exact != 0 || (earlier.follows_pairs != 0) != should_follow_pairs(snapshot) ||
      !earlier.of_cells.unfiltered.test(1, StopRule::kTargets[0]).may_stop()) {
    calibrate(snapshot, job);
    return;
  }
  StopRule& rule = snapshot.stop_rule = earlier;
  tighten_until_true(snapshot, rule.follows_pairs != 0 ? rule.with_pairs : rule.of_cells, RecallCheck(snapshot, job));
  save_rules(snapshot, job);
}

}  // namespace whyvec::indexing

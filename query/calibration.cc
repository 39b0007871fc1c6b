#include "query/calibration.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "compute/linear_algebra.h"
#include "index/segments.h"
#include "index/twins.h"
#include "query/planner.h"
#include "query/probes.h"
#include "query/scan.h"

namespace whyvec::query {
namespace {

using index::Snapshot;
using index::StopRule;

constexpr std::array kUnfiltered = {Workload::kItem, Workload::kStranger, Workload::kBlend};
constexpr std::array kFiltered = {Workload::kOwnConcept,    Workload::kOtherConcept, Workload::kCommonConcept,
                                  Workload::kStrongConcept, Workload::kTwoConcepts,  Workload::kWithoutStrongest,
                                  Workload::kOtherValue,    Workload::kOtherArea,    Workload::kLaterIds,
                                  Workload::kAnyId};
constexpr std::array<std::size_t, 6> kProbes = {0,  768, 128,
                                                48, 32,  24};  // For each depth. The first shares the second's.

// A point at which a search could have stopped.
struct Checkpoint {
  StopRule::Features features;
  std::size_t visited = 0;
  float missed = 0;       // The share of the true hits that lay in later cells.
  float missed_best = 0;  // 1 if the best one did.
};

using Trace = std::vector<Checkpoint>;

Trace trace_of(const Probe& probe, std::size_t k) {
  Trace trace;
  if (probe.selection.most() <= kFewMatches) return trace;
  Scan scan(probe.selection, probe.query, {.k = k, .margin = margin_for(0.95)});
  while (scan.visit_nearest()) {
    if (!scan.has_k()) continue;
    trace.push_back({scan.features(), scan.plan().cells_visited});
    if (scan.plan().cells_visited > 16 * (scan.latest_find() + 8)) break;  // Later finds are too rare to count.
  }
  const std::vector<Scored> hits = scan.finish();
  for (Checkpoint& point : trace) {
    const auto later = std::ranges::count_if(hits, [&](const Scored& hit) { return hit.visit >= point.visited; });
    point.missed = static_cast<float>(later) / static_cast<float>(k);
    point.missed_best = hits[0].visit >= point.visited ? 1 : 0;
  }
  return trace;
}

// The mean share missed under a limit, with headroom for having measured it on a sample.
double missed_under(float limit, const StopRule::Model& model, std::span<const Trace> traces,
                    float Checkpoint::* share) {
  double sum = 0;
  double squares = 0;
  for (const Trace& trace : traces) {
    const auto stop =
        std::ranges::find_if(trace, [&](const Checkpoint& c) { return model.predict(c.features) <= limit; });
    const double missed = stop == trace.end() ? 0 : (*stop).*share;
    sum += missed;
    squares += missed * missed;
  }
  const auto count = static_cast<double>(traces.size());
  return (sum + 2 * std::sqrt(std::max(0.0, squares - sum * sum / count))) / count;
}

float limit_for(double target, const StopRule::Model& model, std::span<const Trace> traces, float Checkpoint::* share) {
  const double allowed = 0.9 * (1 - target);  // The rest is for hits that quantisation loses.
  float safe = -30;
  auto bold = static_cast<float>(std::log(1.5 * allowed));
  for (int step = 0; step < 12; ++step) {
    const float middle = (safe + bold) / 2;
    (missed_under(middle, model, traces, share) <= allowed ? safe : bold) = middle;
  }
  return safe;
}

// Returns false if there is too little to learn from.
bool fit_weights(StopRule::Model& model, std::span<const std::vector<Trace>> groups) {
  std::vector<float> features;
  std::vector<float> missed;
  for (const auto& traces : groups) {
    for (const Trace& trace : traces) {
      for (const Checkpoint& point : trace) {
        features.insert(features.end(), point.features.begin(), point.features.end());
        missed.push_back(point.missed);
      }
    }
  }
  if (missed.size() < 1000) return false;
  std::ranges::copy(compute::fit_rates({features.data(), missed.size(), StopRule::kFeatures}, missed),
                    model.weights.begin());
  return true;
}

StopRule::Model calibrate_model(const Snapshot& snapshot, std::span<const Workload> workloads,
                                const compute::Job& job) {
  constexpr std::size_t kDepths = StopRule::kDepths.size();
  // With a sample of queries, each workload comes a second time, for those. None counts twice at a depth.
  const auto& sample = snapshot.background->queries;
  const std::size_t made_up = workloads.size() * kDepths;
  std::vector<std::vector<Trace>> groups(sample.empty() ? made_up : 2 * made_up);
  for (std::size_t group = snapshot.is_of_twins() ? made_up : 0; group < groups.size(); ++group) {
    const Workload workload = workloads[group % made_up / kDepths];
    if (workload == Workload::kOtherArea && snapshot.segments[0].rows->places().count() == 0) continue;
    auto& traces = groups[group];
    traces.resize(std::min(kProbes[group % kDepths], group < made_up ? kAll : sample.size()));
    job.parallel_for(traces.size(), 1, [&](std::size_t i, std::size_t /*end*/) {
      const auto given = group < made_up ? std::span<const float>() : sample[(group * 31 + i) % sample.size()];
      traces[i] = trace_of(make_probe(snapshot, workload, group * 1000 + i, given), StopRule::kDepths[group % kDepths]);
    });
    std::erase_if(traces, [](const Trace& trace) { return trace.empty(); });
    job.report(workloads[0] == Workload::kItem ? "calibrating" : "calibrating filters", group + 1, groups.size());
  }

  StopRule::Model model;
  if (!fit_weights(model, groups)) return model;
  job.parallel_for(kDepths * StopRule::kTargets.size(), 1, [&](std::size_t i, std::size_t /*end*/) {
    const std::size_t depth = i % kDepths;
    float& limit = model.limits[depth][i / kDepths];
    for (std::size_t group = std::max<std::size_t>(depth, 1); group < groups.size(); group += kDepths) {
      if (groups[group].size() < 12) continue;
      const auto share = depth == 0 ? &Checkpoint::missed_best : &Checkpoint::missed;
      limit = std::min(limit, limit_for(StopRule::kTargets[i / kDepths], model, groups[group], share));
    }
  });
  return model;
}

StopRule rule_for(const Snapshot& snapshot, const compute::Job& job) {
  // A few thousand rows are scanned in microseconds.
  if (snapshot.spaces.empty() || snapshot.rows() <= 2 * kFewMatches) return {};
  return {calibrate_model(snapshot, kUnfiltered, job), calibrate_model(snapshot, kFiltered, job)};
}

StopRule rule_for_places(const Snapshot& snapshot, const compute::Job& job) {
  const compute::Matrix points = index::likely_queries(snapshot, kProbes[1], 1);
  const auto background = std::make_shared<storage::Background>();
  for (std::size_t i = 0; i < points.rows(); ++i) background->queries.emplace_back(points[i].begin(), points[i].end());
  Snapshot twins = index::gather_twins(snapshot);
  twins.background = background;
  return rule_for(twins, job);
}

double recall_of(const Snapshot& snapshot, Workload workload, const compute::Job& job) {
  std::vector<double> recalls(100, 1);
  const auto measure = [&](std::size_t i, std::size_t /*end*/) {
    const Probe probe = make_probe(snapshot, workload, ~i);
    Plan plan;
    const std::vector<Scored> found = nearest(probe.selection, probe.query, {}, plan);
    const std::vector<Scored> truth = nearest(probe.selection, probe.query, {.recall = 1}, plan);
    if (truth.empty()) return;
    const auto good = std::ranges::count_if(found, [&](const Scored& hit) { return hit.score >= truth.back().score; });
    recalls[i] = static_cast<double>(good) / static_cast<double>(truth.size());
  };
  job.parallel_for(recalls.size(), 1, measure,
                   workload == Workload::kItem ? "measuring recall" : "measuring filtered recall");
  return std::accumulate(recalls.begin(), recalls.end(), 0.0) / static_cast<double>(recalls.size());
}

}  // namespace

void calibrate(Snapshot& snapshot, const compute::Job& job) {
  index::save_stop_rules(snapshot, rule_for(snapshot, job), snapshot.geo ? rule_for_places(snapshot, job) : StopRule());
}

Recall measure_recall(const Snapshot& snapshot, const compute::Job& job) {
  if (snapshot.spaces.empty() || snapshot.rows() == 0) return {};
  return {recall_of(snapshot, Workload::kItem, job), recall_of(snapshot, Workload::kOtherConcept, job)};
}

}  // namespace whyvec::query

#include "query/search/planner.h"

#include <utility>

#include "compute/gpu/gpu_index.h"
#include "query/gpu/gpu_search.h"
#include "query/search/exact.h"
#include "query/search/few_rows.h"
#include "query/search/scan.h"

namespace whyvec::query {

bool is_exact(const index::VectorIndex& index, const Request& request) {
  return request.recall >= 1 || (index.stop_rule.exact != 0 && request.most_rows == kAll);
}

float margin_for(double recall) {
  if (recall <= 0.95) return 2.2F;
  return recall <= 0.99 ? 3 : 5;
}

Route route_for(const Selection& selection, const Request& request, Device device) {
  const index::VectorIndex& index = selection.index();
  if (is_exact(index, request)) return {};
  const bool follows_pairs = device == Device::kCpu && index.stop_rule.follows_pairs != 0;
  const auto& models = follows_pairs ? index.stop_rule.with_pairs : index.stop_rule.of_cells;
  const auto& model = selection.filtered() ? models.filtered : models.unfiltered;
  index::StopRule::Test stop = model.test(request.k, request.recall);
  // Calibration has not seen the rows that were written or removed since, and queries near those miss more hits.
  const index::Segment& first = index.segments[0];
  const auto changed = static_cast<float>(index.rows() - first.rows->size() + first.dead);
  for (float& limit : stop.limits) limit -= std::min(1.0F, 5 * changed / static_cast<float>(index.rows() + 1));
  const bool few = selection.most() <= kFewMatches;
  const bool all = few || (!stop.may_stop() && request.most_rows == kAll);
  // With few rows, a wide margin costs little.
  return {all ? Plan::Strategy::kAllMatches : Plan::Strategy::kNearestCells,
          margin_for(few ? std::max(request.recall, 0.99) : request.recall), stop, follows_pairs};
}

void follow_with(Plan& plan, const Plan& next) {
  const Plan earlier = std::exchange(plan, next);
  plan.rows_scanned += earlier.rows_scanned;
  plan.rows_rescored += earlier.rows_rescored;
}

std::vector<Scored> nearest(const Selection& selection, std::span<const float> query, const Request& request,
                            Plan& plan) {
  if (request.k == 0) return {};
  const Route route = route_for(selection, request);
  if (route.strategy == Plan::Strategy::kExact) return nearest_exactly(selection, query, request.k, plan);
  constexpr std::size_t kMostListed = 1500;
  // If most rows pass, a scan is faster, since its binary codes rule out most of each block.
  const bool is_dense = 2 * selection.most() > selection.index().rows();
  if (const auto rows = is_dense ? std::nullopt : selection.rows_if_at_most(kMostListed)) {
    follow_with(plan, {.strategy = Plan::Strategy::kAllMatches, .most_matches = rows->size()});
    return nearest_among(selection.index(), *rows, query, request.k, margin_for(std::max(request.recall, 0.99)), plan);
  }
  Scan scan(selection, query, {request.k, route.margin, request.most_rows, request.cells, route.follows_pairs});
  if (route.strategy == Plan::Strategy::kAllMatches) {
    scan.visit_all();
  } else {
    while (scan.visit_nearest()) {
      if (!scan.has_k() || !route.stop.stops(scan.features())) continue;
      scan.visit_new_rows_if_due();
      break;
    }
  }
  std::vector<Scored> rows = scan.finish();
  follow_with(plan, scan.plan());
  return rows;
}

void nearest_on_gpu(std::span<GpuQuery* const> queries, const Request& request, const compute::Job& job) {
  if (queries.empty() || request.k == 0) return;
  // A flat index reads every row, and takes four times the room of the SQ4 codes.
  constexpr std::size_t kMostFlatRows = 2'000'000;
  const index::VectorIndex& index = queries[0]->selection->index();
  const bool flat = !is_exact(index, request) && request.most_rows == kAll &&
                    request.k <= compute::GpuIndex::kMostK / 2 && index.rows() <= kMostFlatRows;
  std::vector<GpuQuery*> for_faiss;
  std::vector<GpuQuery*> for_scan;
  for (GpuQuery* query : queries) (flat && !query->selection->filtered() ? for_faiss : for_scan).push_back(query);
  for_scan.append_range(search_with_faiss(for_faiss, request.k, job));
  scan_on_gpu(for_scan, request, job);
}

}  // namespace whyvec::query

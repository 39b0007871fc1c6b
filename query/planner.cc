#include "query/planner.h"

#include <utility>

#include "query/exact.h"
#include "query/scan.h"

namespace whyvec::query {

bool is_exact(const index::Snapshot& snapshot, const Request& request) {
  return request.recall >= 1 || snapshot.spaces.empty();
}

float margin_for(double recall) {
  if (recall <= 0.95) return 2.2F;
  return recall <= 0.99 ? 3 : 5;
}

std::vector<Scored> nearest(const Selection& selection, std::span<const float> query, const Request& request,
                            Plan& plan) {
  const index::Snapshot& snapshot = selection.snapshot();
  if (request.k == 0) return {};
  if (is_exact(snapshot, request)) return nearest_exactly(selection, query, request.k, plan);

  const auto& model = selection.filtered() ? snapshot.stop_rule.filtered : snapshot.stop_rule.unfiltered;
  const float limit = model.limit(request.k, request.recall);
  const bool few = selection.most() <= kFewMatches;
  // With few rows, a wide margin costs little.
  Scan scan(selection, query,
            {request.k, margin_for(few ? std::max(request.recall, 0.99) : request.recall), request.most_rows});
  if (few || (limit == compute::kNoScore && request.most_rows == kAll)) {
    scan.visit_all();
  } else {
    while (scan.visit_nearest()) {
      if (scan.has_k() && model.predict(scan.features()) <= limit) break;
    }
  }
  std::vector<Scored> rows = scan.finish();
  const Plan earlier = std::exchange(plan, scan.plan());
  plan.rows_scanned += earlier.rows_scanned;
  plan.rows_rescored += earlier.rows_rescored;
  return rows;
}

}  // namespace whyvec::query

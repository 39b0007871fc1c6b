#include "indexing/recall_check.h"

#include <algorithm>
#include <functional>
#include <ranges>

#include "query/search/exact.h"
#include "query/search/planner.h"

namespace whyvec::indexing {

RecallCheck::RecallCheck(const index::Snapshot& snapshot, const compute::Job& job) : job_(job) {
  if (snapshot.spaces.empty() || snapshot.rows() == 0) return;
  constexpr std::size_t kUnfilteredCases = 256;
  constexpr std::size_t kFilteredCases = 128;
  const std::size_t k = query::Request().k;
  const std::vector<SourceItem> items = source_items(snapshot, kUnfilteredCases, ~0UL, job);
  for (std::size_t i = 0; i < kUnfilteredCases; ++i)
    unfiltered_.push_back({make_calibration_query(snapshot, items[i], Workload::kItem, ~i - 1)});
  for (std::size_t i = 0; i < kFilteredCases; ++i)
    filtered_.push_back({make_calibration_query(snapshot, items[i], Workload::kOtherConcept, ~i - 1)});

  // A batch reads each row once. Each query then leaves out its own two rows.
  const query::Selection all(snapshot, query::Filter{});
  const compute::Matrix queries = compute::gather(
      kUnfilteredCases, [&](std::size_t i) { return std::span<const float>(unfiltered_[i].asked.query); });
  const auto search_batch = [&](std::size_t first, std::size_t end) {
    Plan plan;
    for (std::vector<query::Scored>& rows :
         query::nearest_exactly(all, queries.view().slice(first, end), k + 2, plan)) {
      Case& one = unfiltered_[first++];
      std::erase_if(rows, [&](const query::Scored& hit) { return !one.asked.selection.contains(hit.row); });
      one.truth.assign_range(rows | std::views::take(k));
    }
  };
  job.parallel_for(kUnfilteredCases, 64, search_batch, "measuring recall");
  const auto search = [&](std::size_t i, std::size_t /*end*/) {
    Plan plan;
    filtered_[i].truth = query::nearest_exactly(filtered_[i].asked.selection, filtered_[i].asked.query, k, plan);
  };
  job.parallel_for(kFilteredCases, 1, search, "measuring filtered recall");
}

double RecallCheck::mean_recall(const std::vector<Case>& cases) const {
  std::vector<double> recalls(cases.size(), 1);
  job_.parallel_for(cases.size(), 1, [&](std::size_t i, std::size_t /*end*/) {
    const auto& [asked, truth] = cases[i];
    if (truth.empty()) return;
    Plan plan;
    const auto is_true = [&](const query::Scored& hit) { return hit.score >= truth.back().score; };
    recalls[i] =
        static_cast<double>(std::ranges::count_if(query::nearest(asked.selection, asked.query, {}, plan), is_true)) /
        static_cast<double>(truth.size());
  });
  return cases.empty() ? 1 : std::ranges::fold_left(recalls, 0.0, std::plus{}) / static_cast<double>(cases.size());
}

Recall RecallCheck::measure() const { return {mean_recall(unfiltered_), mean_recall(filtered_)}; }

}  // namespace whyvec::indexing

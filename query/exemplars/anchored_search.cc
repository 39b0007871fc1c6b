#include "query/exemplars/anchored_search.h"

#include <algorithm>
#include <set>
#include <unordered_set>
#include <vector>

#include "query/explain/explain.h"
#include "query/search/planner.h"

namespace whyvec::query {
namespace {

using index::Row;

// Up to this many selected items, every one is compared.
constexpr std::size_t kFewItems = 5000;

class AnchoredSearch {
 public:
  AnchoredSearch(const Selection& selection, Row anchor, const concepts::Breakdown& asked, const compute::Job& job,
                 Shortlist& shortlist)
      : selection_(selection),
        snapshot_(selection.snapshot()),
        anchor_(anchor),
        asked_(asked),
        job_(job),
        shortlist_(shortlist) {}

  void compare(const std::vector<Row>& rows) {
    std::vector<float> agreements(rows.size());
    job_.parallel_for(rows.size(), 1024, [&](std::size_t first, std::size_t end) {
      for (std::size_t i = first; i < end; ++i)
        agreements[i] = static_cast<float>(concepts::agreement(asked_, break_down(snapshot_, anchor_, rows[i])));
    });
    for (std::size_t i = 0; i < rows.size(); ++i) shortlist_.offer({agreements[i], {anchor_, rows[i]}});
    shortlist_.choose();
  }

  // Hill climbing: agreement changes smoothly with the item. Starts near B, near A, and between B and the direction of
  // the reasons, and then searches around each of the best items until nothing improves.
  void climb(Row other) {
    const auto b = snapshot_.vector(other);
    compare_near(b, 1000);
    compare_near(snapshot_.vector(anchor_), 300);
    const std::vector<float> along = along_reasons(std::sqrt(compute::dot(b, b)));
    compare_near(along, 1000);
    std::vector<float> between(b.size());
    compute::combine(0.5F, b, 0.5F, along, between);
    compare_near(between, 1000);

    std::set<Row> explored;
    for (std::size_t i = 0; i < shortlist_.chosen().size();) {
      const Row best = shortlist_.chosen()[i++].ends[1];
      if (!explored.insert(best).second) continue;
      compare_near(snapshot_.vector(best), 100);
      i = 0;
    }
  }

 private:
  // An embedding made of the concepts that join the query pair.
  std::vector<float> along_reasons(float length) const {
    const concepts::Autoencoder& autoencoder = snapshot_.sae().autoencoder();
    compute::SparseVector reasons = concepts::explanation_vector(asked_);
    std::vector<float> sum(snapshot_.manifest.dimensions);
    compute::add_rows(autoencoder.directions(), reasons.numbers, reasons.values.data(), sum);
    compute::scale(sum, concepts::input_scale(sum, length));
    return sum;
  }

  void compare_near(std::span<const float> point, std::size_t count) {
    if (compute::dot(point, point) == 0) return;
    Plan plan;
    std::vector<Row> fresh;
    for (const Scored& near : nearest(selection_, point, {.k = count, .recall = 0.9}, plan)) {
      if (compared_.insert(near.row).second) fresh.push_back(near.row);
    }
    compare(fresh);
  }

  const Selection& selection_;
  const index::Snapshot& snapshot_;
  Row anchor_;
  const concepts::Breakdown& asked_;
  const compute::Job& job_;
  Shortlist& shortlist_;
  std::unordered_set<Row> compared_;
};

}  // namespace

void search_anchored(const Selection& selection, index::Pairs::Ends query, const concepts::Breakdown& asked, bool exact,
                     const compute::Job& job, Shortlist& shortlist) {
  AnchoredSearch search(selection, query[0], asked, job, shortlist);
  if (!exact && selection.most() > kFewItems) {
    search.climb(query[1]);
    if (shortlist.full()) return;
    shortlist.clear();
  }
  search.compare(selection.rows());
}

}  // namespace whyvec::query

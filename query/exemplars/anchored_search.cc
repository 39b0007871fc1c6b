#include "query/exemplars/anchored_search.h"

#include <algorithm>
#include <unordered_set>
#include <utility>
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
      for (std::size_t i = first; i < end; ++i) {
        if (i + 1 < end) snapshot_.encoded(rows[i + 1]).prefetch();
        agreements[i] = static_cast<float>(concepts::agreement(asked_, break_down(snapshot_, anchor_, rows[i])));
      }
    });
    for (std::size_t i = 0; i < rows.size(); ++i) {
      shortlist_.offer({agreements[i], {anchor_, rows[i]}});
      unexplored_.push_back({agreements[i], rows[i]});
    }
    shortlist_.choose();
  }

  // Hill climbing: agreement changes smoothly with the item. Starts near B, near A, and between B and the direction of
  // the reasons, and then compares the neighbours of the best items until nothing improves.
  void climb(Row other, std::size_t k) {
    constexpr float kReach = 0.03F;  // Items this far below the threshold have their pairs followed too.
    const std::size_t seeds = 120 + 3 * k;
    const auto b = snapshot_.vector(other);
    const std::vector<float> along = along_reasons(std::sqrt(compute::dot(b, b)));
    std::vector<float> between(b.size());
    compute::combine(0.5F, b, 0.5F, along, between);
    std::vector<Row> rows;
    list_near(b, seeds, rows);
    list_near(between, seeds, rows);
    list_near(along, 2 * seeds, rows);
    list_near(snapshot_.vector(anchor_), seeds / 3, rows);
    while (!rows.empty()) {
      std::erase_if(rows, [&](Row row) { return !compared_.insert(row).second || !selection_.contains(row); });
      compare(std::exchange(rows, {}));
      for (const Scored& best : std::exchange(unexplored_, {})) {
        if (!shortlist_.full() || best.score < shortlist_.threshold() - kReach) continue;
        if (best.score >= shortlist_.threshold()) list_near(snapshot_.vector(best.row), 60, rows);
        for (const index::Segment& segment : snapshot_.segments) segment.pairs->list_neighbours(best.row, 32, rows);
      }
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

  void list_near(std::span<const float> point, std::size_t count, std::vector<Row>& rows) const {
    if (compute::dot(point, point) == 0) return;
    Plan plan;
    for (const Scored& near : nearest(selection_, point, {.k = count, .recall = 0.9}, plan)) rows.push_back(near.row);
  }

  const Selection& selection_;
  const index::Snapshot& snapshot_;
  Row anchor_;
  const concepts::Breakdown& asked_;
  const compute::Job& job_;
  Shortlist& shortlist_;
  std::unordered_set<Row> compared_;
  std::vector<Scored> unexplored_;
};

}  // namespace

void search_anchored(const Selection& selection, index::Pairs::Ends query, const concepts::Breakdown& asked, bool exact,
                     const compute::Job& job, Shortlist& shortlist) {
  AnchoredSearch search(selection, query[0], asked, job, shortlist);
  if (!exact && selection.most() > kFewItems) {
    for (const std::size_t k : {shortlist.k(), 300 + 4 * shortlist.k()}) {  // Duplicates may use up the first items.
      search.climb(query[1], k);
      if (shortlist.full()) return;
    }
    shortlist.clear();
  }
  search.compare(selection.rows());
}

}  // namespace whyvec::query

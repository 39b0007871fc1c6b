#include "query/duplicates.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <string>
#include <utility>

#include "compute/misuse.h"
#include "index/documents.h"
#include "query/filter/selection.h"
#include "query/search/field_choice.h"
#include "query/search/planner.h"

namespace whyvec::query {
namespace {

using index::Row;

class CopyFinder {
 public:
  CopyFinder(const Selection& selection, const DuplicateOptions& options)
      : selection_(selection), snapshot_(selection.snapshot()), exact_(options.exact) {
    constexpr double kDistance = 0.25;  // Over that between two random items.
    const double squared = 2 * kDistance * kDistance * snapshot_.cells->variance();
    const bool cosine = metric_ == Metric::kCosine;
    const double least = options.min_score.value_or(cosine ? 1 - squared / 2 : -std::sqrt(squared));
    if (std::isnan(least) || least > (cosine ? 1 : 0))
      misuse(cosine ? "`min_score` is a cosine, and so at most 1"
                    : "`min_score` is minus a distance, and so at most 0");
    least_ = static_cast<float>(cosine ? least - 1e-6 : least);  // Rounding must not part identical vectors.
  }

  // The row's copies in other documents, best first. Unless `all` is set, it may stop after the first.
  std::vector<Scored> copies_of(Row row, bool all) const {
    constexpr std::size_t kRowsPerHit = 250;  // A copy lies in one of the nearest cells.
    const compute::Floats vector = snapshot_.vector(row);
    const ExactScore score(metric_, vector);
    const float length = std::sqrt(compute::dot(vector, vector));
    const bool by_dot = snapshot_.metric() == Metric::kDot;
    const float lowest = by_dot ? length * (length * (1 - 1e-5F) + least_) : least_;  // That a search gives a copy.
    const index::Documents documents(snapshot_);
    for (std::size_t k = all ? 8 : 2;; k *= 4) {
      Plan plan;
      const std::vector<Scored> near =
          nearest(selection_, vector, {k, exact_ ? 1 : 0.95, exact_ || by_dot ? kAll : kRowsPerHit * k}, plan);
      std::vector<Scored> copies;
      for (const Scored& other : near) {
        const Scored copy{by_dot ? score(snapshot_.vector(other.row)) : other.score, other.row};
        if (copy.score >= least_ && documents.first(other.row) != documents.first(row)) copies.push_back(copy);
      }
      if (near.size() == k && near.back().score >= lowest && (all || copies.empty())) continue;
      std::ranges::sort(copies, BetterRow{&snapshot_});
      return copies;
    }
  }

  float own_score() const { return metric_ == Metric::kCosine ? 1 : 0; }

 private:
  const Selection& selection_;
  const index::Snapshot& snapshot_;
  Metric metric_ = snapshot_.metric() == Metric::kCosine ? Metric::kCosine : Metric::kL2;
  bool exact_;
  float least_ = 0;
};

}  // namespace

std::vector<DuplicateGroup> find_duplicates(const index::Snapshot& snapshot, const DuplicateOptions& options,
                                            const compute::Job& job) {
  const FieldChoice field_choice(snapshot, options.fields);
  Selection selection(snapshot, options.where);
  std::vector<Row> rows = selection.rows();
  selection.prepare_for(rows.size());
  const CopyFinder finder(selection, options);
  const auto drop_single = [&](std::size_t first, std::size_t end) {
    for (Row& row : std::span(rows).subspan(first, end - first))
      row = finder.copies_of(row, false).empty() ? index::kNoRow : row;
  };
  job.parallel_for(rows.size(), 256, drop_single, "finding copies");
  std::erase(rows, index::kNoRow);
  std::ranges::sort(rows, {}, [&](Row row) { return snapshot.id(row); });

  std::vector<std::vector<Scored>> groups;
  index::Bits taken(snapshot.rows());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (i % 256 == 0) job.report("grouping copies", i, rows.size());
    if (taken.test(rows[i])) continue;
    std::vector<Scored> group = finder.copies_of(rows[i], true);
    std::erase_if(group, [&](const Scored& copy) { return taken.test(copy.row); });
    if (group.empty()) continue;
    group.insert(group.begin(), {finder.own_score(), rows[i]});
    for (const Scored& member : group) taken.set(member.row);
    groups.push_back(std::move(group));
  }
  std::ranges::stable_sort(groups, std::greater{}, [](const auto& group) { return group.size(); });
  groups.resize(std::min(options.limit, groups.size()));

  const index::Documents documents(snapshot);
  std::vector<DuplicateGroup> result(groups.size());
  for (auto&& [group, members] : std::views::zip(result, groups)) {
    for (const auto [score, row, visit] : members) {
      Hit& hit = group.items.emplace_back(std::string(documents.id(row).document), score, snapshot.meta(row));
      hit.passage = documents.has_passages() ? documents.id(row).number : 0;
      field_choice.apply(hit.meta);
    }
  }
  return result;
}

}  // namespace whyvec::query

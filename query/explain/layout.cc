#include "query/explain/layout.h"

#include <algorithm>
#include <cmath>

#include "compute/dense.h"
#include "compute/linear_algebra.h"
#include "compute/random.h"
#include "query/filter/selection.h"
#include "query/search/search.h"

namespace whyvec::query {
namespace {

using index::Row;

std::vector<Row> some_of(std::vector<Row> rows, std::size_t count) {
  compute::Random random(0);
  count = std::min(count, rows.size());
  for (std::size_t i = 0; i < count; ++i) std::swap(rows[i], rows[i + random.below(rows.size() - i)]);
  rows.resize(count);
  return rows;
}

}  // namespace

std::vector<Point> lay_out(const index::Snapshot& snapshot, std::string_view group, std::string_view other,
                           std::size_t k) {
  check_k(k);
  const Selection members(snapshot, group);
  std::vector<Row> rows;
  if (!other.empty()) {
    rows = Selection(snapshot, other).rows();
    std::erase_if(rows, [&](Row row) { return members.contains(row); });
    rows = some_of(std::move(rows), k / 2);
  }
  const std::size_t others = rows.size();
  rows.append_range(some_of(members.rows(), k - others));
  if (rows.empty()) return {};

  compute::Matrix vectors = compute::gather(rows.size(), [&](std::size_t i) { return snapshot.vector(rows[i]); });
  for (std::size_t i = 0; snapshot.manifest.metric == Metric::kCosine && i < rows.size(); ++i)
    concepts::normalise(vectors[i]);
  const compute::Matrix axes = compute::principal_components(std::move(vectors), 2);
  float furthest = 1e-30F;
  for (const float value : axes.view().values()) furthest = std::max(furthest, std::abs(value));
  std::vector<Point> points;
  points.reserve(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i)
    points.push_back({std::string(snapshot.id(rows[i])), axes[0][i] / furthest, axes[1][i] / furthest, i < others});
  compute::Random(0).shuffle(points);
  return points;
}

}  // namespace whyvec::query

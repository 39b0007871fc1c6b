#include "index/spaces/concept_space.h"

#include <mutex>
#include <vector>

namespace whyvec::index {

compute::SparseVector ConceptSpace::code_of(const Segment& segment, Row row) const {
  const auto [numbers, values] = codes(segment).code(row);
  return {{numbers.begin(), numbers.end()}, {values.begin(), values.end()}};
}

const Codes& DerivedSpace::codes(const Segment& segment) const {
  const std::scoped_lock lock(mutex_);
  if (const auto known = codes_.find(segment.rows); known != codes_.end()) return *known->second;
  std::erase_if(codes_, [](const auto& entry) { return entry.first.expired(); });
  const Rows& items = segment.embeddings();
  std::vector<compute::SparseVector> by_row(items.size());
  encode(items, 0, by_row);
  const auto scan = [&](const Codes::Visit& visit) {
    for (const Row row : items.by_sequence().all()) visit(items.sequence(row), by_row[row].view());
  };
  auto made = std::make_unique<Codes>(Codes::build(scan, concepts_.size(), *segment.rows, {}, "codes"));
  return *(codes_[segment.rows] = std::move(made));
}

compute::SparseVector DerivedSpace::code_of(const Segment& segment, Row row) const {
  assert(!segment.originals);
  compute::SparseVector code;
  encode(*segment.rows, row, {&code, 1});
  return code;
}

}  // namespace whyvec::index

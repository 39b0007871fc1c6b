#include "index/codes_in_memory.h"

#include <utility>
#include <vector>

namespace whyvec::index {

const Codes& CodesInMemory::get(const std::shared_ptr<const Rows>& rows, const Rows& originals, std::size_t concepts,
                                const Encode& encode) const {
  const std::scoped_lock lock(mutex_);
  if (const auto known = codes_.find(rows); known != codes_.end()) return *known->second;
  std::erase_if(codes_, [](const auto& entry) { return entry.first.expired(); });
  std::vector<compute::SparseVector> by_row(rows->size());
  encode(originals, by_row);
  const auto scan = [&](const Codes::Visit& visit) {
    for (const Row row : originals.by_serial().all()) visit(originals.serial(row), by_row[row].view());
  };
  auto made = std::make_unique<Codes>(Codes::build(scan, concepts, *rows, {}, "codes"));
  return *(codes_[rows] = std::move(made));
}

}  // namespace whyvec::index

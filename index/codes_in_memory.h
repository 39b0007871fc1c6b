#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "compute/fork.h"
#include "index/codes.h"
#include "index/rows.h"

namespace whyvec::index {

// One space's codes, indexed for a segment when a query first needs them. Safe to share between threads.
class CodesInMemory {
 public:
  using Encode = std::function<void(const Rows& originals, std::span<compute::SparseVector> by_row)>;

  // Valid while both this and the rows live. `originals` has the same items with their embeddings, in any order.
  const Codes& get(const std::shared_ptr<const Rows>& rows, const Rows& originals, std::size_t concepts,
                   const Encode& encode) const;

 private:
  mutable compute::ForkSafeMutex mutex_;
  mutable std::map<std::weak_ptr<const Rows>, std::unique_ptr<Codes>, std::owner_less<>> codes_;
};

}  // namespace whyvec::index

#pragma once

#include <memory>

#include "concepts/space.h"
#include "index/codes_in_memory.h"
#include "whyvec/given_space.h"

namespace whyvec::index {

// A given space, whose codes lie in the items' records. Safe to share between threads.
class GivenIndex {
 public:
  // Throws for a bad name or direction.
  GivenIndex(GivenSpace record, Metric metric);

  const GivenSpace& record() const { return record_; }
  const concepts::Space& space() const { return space_; }

  // As CodesInMemory::get().
  const Codes& codes(const std::shared_ptr<const Rows>& rows, const Rows& originals) const;

  compute::SparseVector code_in(std::string_view item_record) const;

 private:
  GivenSpace record_;
  concepts::Space space_;
  CodesInMemory codes_;
};

}  // namespace whyvec::index

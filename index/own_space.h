#pragma once

#include <memory>
#include <vector>

#include "concepts/space.h"
#include "index/codes_in_memory.h"
#include "whyvec/dictionary.h"

namespace whyvec::index {

// The concepts that the user has defined. Their codes are kept in memory only, and made for a segment when a query
// first needs them, so that defining one rewrites nothing. Safe to share between threads.
class OwnSpace {
 public:
  // There must be one. Throws for a bad name or weight.
  OwnSpace(std::vector<OwnConcept> own, Metric metric);

  const std::vector<OwnConcept>& list() const { return list_; }
  const concepts::Space& space() const { return space_; }

  // As CodesInMemory::get().
  const Codes& codes(const std::shared_ptr<const Rows>& rows, const Rows& originals) const;

 private:
  std::vector<OwnConcept> list_;
  concepts::Space space_;
  CodesInMemory codes_;
};

}  // namespace whyvec::index

#pragma once

#include "index/spaces/concept_space.h"
#include "whyvec/given_space.h"

namespace whyvec::index {

// A space whose codes the caller supplies, such as words or prototypes. They are stored in the items' records.
class ExternalSpace final : public DerivedSpace {
 public:
  // Throws for a bad name or direction.
  ExternalSpace(GivenSpace record, Metric metric);

  const GivenSpace& record() const { return record_; }

 private:
  void encode(const Rows& rows, Row first, std::span<compute::SparseVector> codes) const override;

  GivenSpace record_;
};

}  // namespace whyvec::index

#pragma once

#include <string_view>
#include <vector>

#include "index/spaces/concept_space.h"
#include "whyvec/dictionary.h"

namespace whyvec::index {

// The concepts that the user has defined. Their codes are not stored, so defining a concept rewrites no item.
class OwnSpace final : public DerivedSpace {
 public:
  // `own` must not be empty. Throws for a bad name or weight.
  OwnSpace(std::vector<OwnConcept> own, Metric metric, std::string_view title = "own");

  const std::vector<OwnConcept>& list() const { return list_; }

 private:
  void encode(const Rows& rows, Row first, std::span<compute::SparseVector> codes) const override;

  std::vector<OwnConcept> list_;
};

}  // namespace whyvec::index

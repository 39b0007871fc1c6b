#pragma once

#include <memory>

#include "concepts/space.h"
#include "whyvec/explainer.h"

namespace whyvec {

struct Explainer::State {
  std::shared_ptr<const concepts::Space> space;
  Metric metric = Metric::kCosine;
};

}  // namespace whyvec

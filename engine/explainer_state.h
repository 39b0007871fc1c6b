#pragma once

#include "index/snapshot.h"
#include "query/search/steering.h"
#include "whyvec/explainer.h"

namespace whyvec {

struct Explainer::State {
  index::Snapshot concepts;  // It has no segments.
  query::MeanOf mean_of;
};

}  // namespace whyvec

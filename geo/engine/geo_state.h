#pragma once

#include "compute/job.h"
#include "engine/loading.h"
#include "whyvec/geo.h"

namespace whyvec {

struct Geo::State {
  engine::SharedSnapshot snapshot;  // It has a geographic model.
  compute::Job job;
};

}  // namespace whyvec

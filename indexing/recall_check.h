#pragma once

#include <vector>

#include "compute/job.h"
#include "index/snapshot.h"
#include "indexing/calibration_queries.h"
#include "query/search/ranking.h"

namespace whyvec::indexing {

struct Recall {
  double unfiltered = 1;
  double filtered = 1;
};

// Measures default searches against exact ones, on queries that calibration did not use. The snapshot must outlive it.
class RecallCheck {
 public:
  RecallCheck(const index::Snapshot& snapshot, const compute::Job& job);

  // Measures recall under the snapshot's current stop rule.
  Recall measure() const;

 private:
  struct Case {
    CalibrationQuery asked;
    std::vector<query::Scored> truth;
  };

  double mean_recall(const std::vector<Case>& cases) const;

  const compute::Job& job_;
  std::vector<Case> unfiltered_;
  std::vector<Case> filtered_;
};

}  // namespace whyvec::indexing

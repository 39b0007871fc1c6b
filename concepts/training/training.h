#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "compute/floats.h"
#include "compute/job.h"
#include "compute/matrix.h"
#include "whyvec/dictionary.h"
#include "whyvec/options.h"

namespace whyvec::concepts {

// Trains a TopK sparse autoencoder on the given rows. The result depends on the device, but not on the thread count.
// Under cosine, embeddings are scaled to length 1. The first concepts are initialised from the rows of `start`.
Dictionary train(const compute::RowSource& embeddings, std::span<const std::uint32_t> rows, Metric metric,
                 const TrainingOptions& asked, const compute::Job& job, compute::MatrixView start = {});

}  // namespace whyvec::concepts

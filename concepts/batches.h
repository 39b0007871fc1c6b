// Encodes and explains in batches, on the job's threads or its GPU. Callbacks may run on any of the job's threads.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "compute/job.h"
#include "compute/sparse.h"
#include "concepts/autoencoder.h"
#include "concepts/importance.h"

namespace whyvec::concepts {

using EmbeddingAt = std::function<compute::Floats(std::size_t i)>;
void encode_each(const Autoencoder& autoencoder, const EmbeddingAt& embedding_at,
                 std::span<compute::SparseVector> codes, const compute::Job& job);

using PairAt = std::function<std::array<Encoded, 2>(std::size_t i)>;
using TakeBreakdown = std::function<void(std::size_t i, const Breakdown& breakdown)>;
void break_down_each(const Autoencoder& autoencoder, Metric metric, std::size_t count, const PairAt& pair_at,
                     const TakeBreakdown& take, const compute::Job& job);

// The GPU implementations of those two. They stream their input, so its size is not limited by GPU memory.
void encode_on_gpu(const Autoencoder& autoencoder, const EmbeddingAt& embedding_at,
                   std::span<compute::SparseVector> codes, const compute::Job& job);
void break_down_on_gpu(const Autoencoder& autoencoder, Metric metric, std::size_t count, const PairAt& pair_at,
                       const TakeBreakdown& take, const compute::Job& job);

}  // namespace whyvec::concepts

#include "concepts/batches.h"

#include <algorithm>

namespace whyvec::concepts {

void encode_each(const Autoencoder& autoencoder, const EmbeddingAt& embedding_at,
                 std::span<compute::SparseVector> codes, const compute::Job& job) {
  if (job.gpu() != nullptr) return encode_on_gpu(autoencoder, embedding_at, codes, job);
  job.parallel_for(codes.size(), compute::ByteMatrix::kTile, [&](std::size_t first, std::size_t end) {
    compute::Matrix tile(end - first, autoencoder.dictionary().dimensions);
    for (std::size_t i = first; i < end; ++i) std::ranges::copy(embedding_at(i), tile[i - first].begin());
    autoencoder.encode(tile.view(), codes.subspan(first));
  });
}

void break_down_each(const Autoencoder& autoencoder, Metric metric, std::size_t count, const PairAt& pair_at,
                     const TakeBreakdown& take, const compute::Job& job) {
  if (job.gpu() != nullptr) return break_down_on_gpu(autoencoder, metric, count, pair_at, take, job);
  constexpr std::size_t kGrain = 64;
  job.parallel_for(count, kGrain, [&](std::size_t first, std::size_t end) {
    std::array<std::array<Encoded, 2>, kGrain> pairs;  // Fetched in a separate pass, so that cache misses overlap.
    for (std::size_t i = first; i < end; ++i) pairs[i - first] = pair_at(i);
    for (std::size_t i = 0; i < end - first; ++i) {
      if (first + i + 1 < end) std::ranges::for_each(pairs[i + 1], &Encoded::prefetch);
      take(first + i, break_down(autoencoder, metric, pairs[i][0], pairs[i][1]));
    }
  });
}

}  // namespace whyvec::concepts

#include "query/exemplars/pair_projections.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "compute/dense.h"
#include "compute/gpu/gpu_index.h"
#include "compute/random.h"
#include "concepts/autoencoder.h"

namespace whyvec::query {
namespace {

using compute::GpuIndex;

constexpr std::size_t kWidth = 128;

// A random projection: each concept has a fixed row of random signs.
class Projection {
 public:
  explicit Projection(std::size_t concepts) : signs_(concepts, kWidth) {
    compute::Random random(kWidth);
    for (float& sign : signs_.values()) sign = random.symmetric() < 0 ? -1 : 1;
  }

  // At unit length, so that products are cosines.
  void apply(const auto& explanation, std::span<float> point) const {
    std::ranges::fill(point, 0.0F);
    for (const auto [k, weight] : explanation) compute::combine(weight, signs_[k], 1, point, point);
    concepts::normalise(point);
  }

 private:
  compute::Matrix signs_;
};

}  // namespace

bool ProposedPairs::cover(float threshold) const {
  const float noise = (1 - threshold * threshold) / std::sqrt(float{kWidth});  // Of a projected cosine.
  return threshold > 0 && rest + 2 * noise < threshold;
}

std::vector<ProposedPairs> propose_pairs(const index::Snapshot& snapshot,
                                         std::span<const compute::SparseVector> explanations, std::size_t k,
                                         const compute::Job& job) {
  // Ask for many, since most near pairs share an item with the query or with each other, and are skipped.
  const std::size_t candidates = 500 + 30 * k;
  std::vector<ProposedPairs> proposed(explanations.size());
  if (candidates > GpuIndex::kMostK) return proposed;

  static const char kKey = 0;
  const concepts::Autoencoder& autoencoder = snapshot.sae().autoencoder();
  const auto& projection =
      autoencoder.resident().get<Projection>(*job.gpu(), &kKey, [&] { return Projection(autoencoder.size()); });
  compute::Matrix asked(explanations.size(), kWidth);
  for (std::size_t i = 0; i < asked.rows(); ++i)
    projection.apply(std::views::zip(explanations[i].numbers, explanations[i].values), asked[i]);

  for (const index::Segment& segment : snapshot.segments) {
    const index::Pairs& pairs = *segment.pairs;
    const auto& index = pairs.resident().get<GpuIndex>(*job.gpu(), &kKey, [&] {
      const auto write = [&](std::size_t i, std::span<float> point) {
        projection.apply(snapshot.explanation(pairs, static_cast<index::PairNumber>(i)).components(), point);
      };
      return GpuIndex({.width = kWidth, .by_product = true, .half_precision = true}, pairs.size(), write, job);
    });
    const auto found = index.search(asked.view(), candidates);
    for (std::size_t i = 0; i < found.size(); ++i) {
      if (found[i].size() < pairs.size())
        proposed[i].rest = std::max(proposed[i].rest, found[i].at(candidates - 1).score);
      proposed[i].by_segment.emplace_back(std::from_range, found[i] | std::views::transform(&GpuIndex::Near::row));
    }
  }
  return proposed;
}

}  // namespace whyvec::query

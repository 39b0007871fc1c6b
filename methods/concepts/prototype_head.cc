#include "methods/concepts/prototype_head.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <ranges>
#include <utility>

#include "compute/dense.h"
#include "compute/linear_algebra.h"
#include "compute/random.h"
#include "compute/select.h"
#include "concepts/training/adam.h"

namespace whyvec::concepts {
namespace {

using compute::combine;
using compute::Matrix;
using compute::MatrixView;

constexpr std::size_t kBatch = 64;

std::vector<float> offsets_of(MatrixView kernels, std::span<const float> mean) {
  std::vector<float> offsets(kernels.rows);
  for (std::size_t k = 0; k < kernels.rows; ++k) offsets[k] = compute::dot(kernels[k], mean);
  return offsets;
}

// If `random` is not null, a random half of the positions is dropped.
std::vector<Pooled> pool(MatrixView kernels, std::span<const float> offsets, MatrixView features,
                         compute::Random* random) {
  std::vector<std::uint32_t> seen(features.rows);
  std::iota(seen.begin(), seen.end(), 0U);
  Matrix some;
  if (random != nullptr) {
    random->shuffle(seen);
    some = compute::gather(compute::ceil_div(seen.size(), 2), [&](std::size_t i) { return features[seen[i]]; });
    features = some.view();
  }
  Matrix responses(kernels.rows, features.rows);
  compute::multiply_transposed(kernels, features, responses.values().data());
  std::vector<Pooled> pooled(kernels.rows);
  for (std::size_t k = 0; k < kernels.rows; ++k) {
    const auto [least, most] = std::ranges::minmax_element(responses[k]);
    const auto position = [&](auto at) {
      return static_cast<int>(seen[static_cast<std::size_t>(at - responses[k].begin())]);
    };
    pooled[k] = {std::max(0.0F, *most - offsets[k]) + std::min(0.0F, *least - offsets[k]),
                 *most > offsets[k] ? position(most) : -1, *least < offsets[k] ? position(least) : -1};
  }
  return pooled;
}

std::vector<float> probabilities(MatrixView weights, std::span<const Pooled> pooled) {
  const auto z = pooled | std::views::transform(&Pooled::z) | std::ranges::to<std::vector>();
  std::vector<float> p(weights.rows);
  for (std::size_t c = 0; c < p.size(); ++c) p[c] = 1 / (1 + std::exp(-compute::dot(weights[c], z)));
  return p;
}

// A loss replaces the probabilities in place with its gradients with respect to their logits.
using Loss = void (*)(std::span<float> p, std::size_t label);

void asymmetric(std::span<float> p, std::size_t label) {
  for (std::size_t c = 0; c < p.size(); ++c) p[c] = asymmetric_derivative(p[c], c == label);
}

// Cross-entropy on two labels only: it pushes the true label above 0.5, and its strongest rival below.
void true_against_rival(std::span<float> p, std::size_t label) {
  const float own = std::exchange(p[label], -1);
  const auto rival = std::ranges::max_element(p);
  const float its = *rival;
  std::ranges::fill(p, 0.0F);
  *rival = its;
  p[label] = own - 1;
}

class Trainer {
 public:
  Trainer(std::span<const Labelled> photos, const HeadSizes& sizes, std::uint64_t seed, const compute::Job& job)
      : photos_(photos),
        job_(job),
        random_(seed),
        mean_(photos[0].features.columns),
        kernels_(sizes.prototypes, mean_.size()),
        weights_(sizes.labels, sizes.prototypes) {
    measure_features();
    for (float& weight : kernels_.values()) weight = 0.1F * unit_ * random_.bell();
    // Each prototype starts with a larger weight for one label.
    for (std::size_t j = 0; j < weights_.values().size(); ++j)
      weights_.values()[j] = j % sizes.prototypes % sizes.labels == j / sizes.prototypes ? 0.1F : 0.002F;
  }

  void run(std::string_view stage, std::size_t epochs, float rate, Loss loss) {
    const std::size_t steps = epochs * std::max<std::size_t>(20, photos_.size() / kBatch);
    for (std::size_t i = 0; i < steps; ++i) {
      job_.report(stage, i, steps);
      step(rate * std::min(1.0F, 2 * static_cast<float>(steps - i) / static_cast<float>(steps)), loss);
    }
  }

  // Each label keeps its largest weights, scaled up to their old sum.
  void prune(std::size_t per_label) {
    std::vector<std::uint32_t> kept;
    for (std::size_t c = 0; c < weights_.view().rows; ++c) {
      compute::select_largest(weights_[c], per_label, 0, 0, kept);
      kept.resize(std::min(per_label, kept.size()));
      std::vector<float> row(weights_[c].size());
      for (const std::uint32_t k : kept) row[k] = weights_[c][k];
      const float gain =
          std::reduce(weights_[c].begin(), weights_[c].end()) / std::max(1e-9F, std::reduce(row.begin(), row.end()));
      combine(gain, row, 0, row, weights_[c]);
    }
    const PrototypeHead left = head();
    kernels_ = Parameter(left.kernels.rows(), left.kernels.columns());
    weights_ = Parameter(left.weights.rows(), left.weights.columns());
    std::ranges::copy(left.kernels.view().values(), kernels_.values().begin());
    std::ranges::copy(left.weights.view().values(), weights_.values().begin());
    pruned_ = true;
    steps_ = 0;
  }

  PrototypeHead head() const {
    const MatrixView w = weights_.view();
    std::vector<std::size_t> used;
    for (std::size_t j = 0; j < w.values().size(); ++j) {
      if (w.data[j] > 0 && !std::ranges::contains(used, j % w.columns)) used.push_back(j % w.columns);
    }
    if (used.empty()) used.push_back(0);
    PrototypeHead head{mean_, compute::gather(used.size(), [&](std::size_t k) { return kernels_[used[k]]; }),
                       Matrix(w.rows, used.size())};
    for (std::size_t j = 0; j < w.rows * used.size(); ++j)
      head.weights.values()[j] = w[j / used.size()][used[j % used.size()]];
    return head;
  }

 private:
  void measure_features() {
    const auto some = photos_.first(std::min<std::size_t>(500, photos_.size()));
    const auto count = static_cast<float>(some.size() * some[0].features.rows);
    double squares = 1e-12;
    for (const Labelled& photo : some) {
      for (std::size_t p = 0; p < photo.features.rows; ++p) combine(1, mean_, 1 / count, photo.features[p], mean_);
    }
    for (const Labelled& photo : some) {
      for (std::size_t p = 0; p < photo.features.rows; ++p)
        squares += compute::squared_distance(photo.features[p], mean_) / count;
    }
    unit_ = static_cast<float>(1 / std::sqrt(squares));
  }

  void step(float rate, Loss loss) {
    std::vector<const Labelled*> batch(kBatch);
    for (const Labelled*& photo : batch) photo = &photos_[random_.below(photos_.size())];
    const std::size_t seed = random_.below(~std::size_t{0});
    const std::vector<float> offsets = offsets_of(kernels_.view(), mean_);
    std::vector<std::vector<Pooled>> pooled(kBatch);
    Matrix z(kBatch, offsets.size());
    Matrix gradients(kBatch, weights_.view().rows);
    job_.parallel_for(kBatch, 1, [&](std::size_t i, std::size_t /*end*/) {
      compute::Random random(seed + i);
      pooled[i] = pool(kernels_.view(), offsets, batch[i]->features, &random);
      std::ranges::transform(pooled[i], z[i].begin(), &Pooled::z);
      std::ranges::copy(probabilities(weights_.view(), pooled[i]), gradients[i].begin());
      loss(gradients[i], batch[i]->label);
    });
    ++steps_;
    const Matrix by_z = compute::product({gradients.view()}, {weights_.view()}, job_);
    job_.parallel_for(offsets.size(), 8, [&](std::size_t first, std::size_t end) {
      for (std::size_t k = first; k < end; ++k) update_kernel(k, batch, pooled, by_z.view(), rate);
    });
    update_weights(compute::product(compute::transposed(gradients.view()), {z.view()}, job_), rate);
  }

  // Gradients flow only through the two positions that the prototype pooled.
  void update_kernel(std::size_t k, std::span<const Labelled* const> batch, std::span<const std::vector<Pooled>> pooled,
                     MatrixView by_z, float rate) {
    constexpr float kDecay = 0.5F;
    std::vector<float> gradient(mean_.size());
    float total = 0;
    for (std::size_t i = 0; i < kBatch; ++i) {
      for (const int p : {pooled[i][k].highest, pooled[i][k].lowest}) {
        if (p < 0 || by_z[i][k] == 0) continue;
        combine(1, gradient, by_z[i][k], batch[i]->features[static_cast<std::size_t>(p)], gradient);
        total += by_z[i][k];
      }
    }
    combine(1, gradient, -total, mean_, gradient);
    compute::scale(kernels_[k], 1 - kDecay * rate);
    kernels_.update(k, gradient, adam_step(steps_, rate * unit_));
  }

  void update_weights(const Matrix& gradient, float rate) {
    for (std::size_t c = 0; c < gradient.rows(); ++c) {
      const std::vector<float> before(weights_[c].begin(), weights_[c].end());
      weights_.update(c, gradient[c], adam_step(steps_, 0.1F * rate));
      for (std::size_t k = 0; k < before.size(); ++k)
        weights_[c][k] = pruned_ && before[k] == 0 ? 0 : std::max(0.0F, weights_[c][k]);
    }
  }

  std::span<const Labelled> photos_;
  const compute::Job& job_;
  compute::Random random_;
  std::vector<float> mean_;
  float unit_ = 1;  // 1 / the RMS distance of a position's features from the mean.
  Parameter kernels_;
  Parameter weights_;
  bool pruned_ = false;
  std::size_t steps_ = 0;
};

}  // namespace

float asymmetric_derivative(float p, bool is_true) {
  if (is_true) return p - 1;
  const float q = std::max(p - 0.05F, 0.0F);
  return q * q * q * (q / (1 - q) - 4 * std::log(1 - q)) * p * (1 - p);
}

std::vector<Pooled> PrototypeHead::pool(MatrixView features) const {
  return concepts::pool(kernels.view(), offsets_of(kernels.view(), mean), features, nullptr);
}

std::vector<float> PrototypeHead::probabilities(std::span<const Pooled> pooled) const {
  return concepts::probabilities(weights.view(), pooled);
}

PrototypeHead train_head(std::span<const Labelled> photos, const HeadSizes& sizes, std::uint64_t seed,
                         const compute::Job& job) {
  Trainer trainer(photos, sizes, seed, job);
  trainer.run("training", 10, 0.02F, asymmetric);
  trainer.prune(sizes.per_label);
  trainer.run("fine-tuning", 10, 0.02F, asymmetric);
  trainer.run("calibrating", 5, 0.01F, true_against_rival);
  return trainer.head();
}

}  // namespace whyvec::concepts

#include <algorithm>
#include <vector>

#include "compute/quantisation/byte_matrix.h"
#include "compute/select.h"
#include "concepts/training/backprop.h"
#include "concepts/training/training_steps.h"

namespace whyvec::concepts {
namespace {

using compute::ByteMatrix;
using compute::ConceptNumber;

class CpuSteps final : public TrainingSteps {
 public:
  CpuSteps(Trainee& trainee, const compute::Job& job)
      : t_(trainee),
        job_(job),
        quantised_(t_.concepts, t_.embeddings.columns),
        backprop_(t_.batch_rows, t_.embeddings.columns, t_.concepts),
        idle_rows_(t_.concepts) {
    for (std::size_t k = 0; k < t_.concepts; ++k) quantised_.set(k, t_.encoder[k], 0);
  }

  void take(std::span<const std::uint32_t> batch, const compute::AdamStep& step,
            const compute::AdamStep& bias_step) override {
    dead_.clear();
    for (std::size_t k = 0; k < t_.concepts; ++k) {
      if (idle_rows_[k] >= t_.patience) dead_.push_back(static_cast<ConceptNumber>(k));
    }
    job_.parallel_for(batch.size(), ByteMatrix::kTile,
                      [&](std::size_t first, std::size_t end) { forward(batch, first, end); });
    backprop_.group_by_concept();
    update(step, bias_step);
  }

 private:
  void forward(std::span<const std::uint32_t> batch, std::size_t first, std::size_t end) {
    thread_local compute::AlignedVector<float> estimates;
    estimates.resize(ByteMatrix::kTile * quantised_.stride());
    for (std::size_t i = first; i < end; ++i) {
      if (i + 1 < end) compute::prefetch<float>(t_.embeddings[batch[i + 1]]);
      t_.load(batch[i], backprop_.centred(i));
    }
    quantised_.multiply(backprop_.centred().slice(first, end), estimates.data());
    std::vector<std::uint32_t> chosen;
    std::vector<float> among_dead(dead_.size());
    for (std::size_t i = first; i < end; ++i) {
      const auto pre = std::span(estimates).subspan((i - first) * quantised_.stride(), quantised_.stride());
      compute::select_largest(pre, t_.active, 0, 0, chosen);
      backprop_.code(i).clear();
      for (const std::uint32_t k : chosen) backprop_.code(i).push_back(static_cast<ConceptNumber>(k), pre[k]);

      std::ranges::transform(dead_, among_dead.begin(), [&](ConceptNumber k) { return pre[k]; });
      compute::select_largest(among_dead, t_.active, 0, 0, chosen);
      backprop_.auxiliary_code(i).clear();
      for (const std::uint32_t j : chosen) backprop_.auxiliary_code(i).push_back(dead_[j], among_dead[j]);
      backprop_.decode(i, t_.directions.view());
    }
  }

  void update(const compute::AdamStep& step, const compute::AdamStep& bias_step) {
    const std::size_t d = t_.embeddings.columns;
    std::vector<float> encoder_bias_gradient(t_.concepts);
    compute::Matrix through_encoder(compute::ceil_div(t_.concepts, ByteMatrix::kPanel), d);
    job_.parallel_for(t_.concepts, ByteMatrix::kPanel, [&](std::size_t first, std::size_t end) {
      compute::Matrix gradient(2, d);
      const auto share = through_encoder[first / ByteMatrix::kPanel];
      for (std::size_t k = first; k < end; ++k) {
        const auto direction = t_.directions[k];
        encoder_bias_gradient[k] = backprop_.concept_gradients(k, gradient[0], gradient[1]);
        compute::combine(encoder_bias_gradient[k], t_.encoder[k], 1, share, share);
        t_.encoder.update(k, gradient[0], step);
        // Directions have unit length, so remove the gradient's radial part, which would only mislead Adam.
        compute::combine(-compute::dot(gradient[1], direction), direction, 1, gradient[1], gradient[1]);
        t_.directions.update(k, gradient[1], step);
        normalise(direction);
        quantised_.set(k, t_.encoder[k], t_.encoder_bias[0][k]);
        idle_rows_[k] = backprop_.fired(k) ? 0 : idle_rows_[k] + t_.batch_rows;
      }
    });
    std::vector<float> bias_gradient(d);
    backprop_.sum_errors(bias_gradient);
    for (std::size_t i = 0; i < through_encoder.rows(); ++i)
      compute::combine(-1, through_encoder[i], 1, bias_gradient, bias_gradient);
    t_.bias.update(0, bias_gradient, bias_step);
    t_.encoder_bias.update(0, encoder_bias_gradient, bias_step);
  }

  Trainee& t_;
  const compute::Job& job_;
  ByteMatrix quantised_;  // The encoder in 8 bits, for the forward pass.
  Backprop backprop_;
  std::vector<std::size_t> idle_rows_;  // Rows seen since each concept last fired.
  std::vector<ConceptNumber> dead_;
};

}  // namespace

std::unique_ptr<TrainingSteps> steps_on_cpu(Trainee& trainee, const compute::Job& job) {
  return std::make_unique<CpuSteps>(trainee, job);
}

}  // namespace whyvec::concepts

#include <algorithm>
#include <ranges>
#include <vector>

#include "compute/gpu/gpu.h"
#include "concepts/encoding_kernels.h"
#include "concepts/training/training_kernels.h"
#include "concepts/training/training_steps.h"

namespace whyvec::concepts {
namespace {

using compute::GpuArray;

class GpuSteps final : public TrainingSteps {
 public:
  GpuSteps(Trainee& trainee, const compute::Job& job) : trainee_(trainee), job_(job), gpu_(*job.gpu()) {
    const std::size_t rows = trainee.batch_rows;
    const std::size_t d = trainee.embeddings.columns;
    const std::size_t m = trainee.concepts;
    const std::size_t entries = 2 * rows * trainee.active;
    s_ = {.rows = static_cast<std::uint32_t>(rows),
          .dimensions = static_cast<std::uint32_t>(d),
          .concepts = static_cast<std::uint32_t>(m),
          .active = static_cast<std::uint32_t>(trainee.active),
          .patience = static_cast<std::uint32_t>(trainee.patience),
          .encoder = upload(trainee.encoder),
          .directions = upload(trainee.directions),
          .encoder_bias = upload(trainee.encoder_bias),
          .bias = upload(trainee.bias),
          .idle_rows = numbers(m),
          .centred = floats(rows * d),
          .products = floats(rows * m),
          .errors = floats(3 * rows * d),
          .numbers = numbers(entries),
          .activations = floats(entries),
          .gradients = floats(entries),
          .sorted_numbers = numbers(entries),
          .sorted_entries = numbers(entries),
          .starts = numbers(m + 1),
          .encoder_gradient = floats(m * d),
          .direction_gradient = floats(m * d),
          .encoder_bias_gradient = floats(m)};
    s_.bias_parts = floats(s_.parts() * d);
    const std::vector in_order(std::from_range, std::views::iota(0U, s_.entries()));
    entries_ = {gpu_, in_order};
    mean_ = {gpu_, trainee.mean};

    if (trainee.embeddings.rows * d * sizeof(float) <= gpu_.free_bytes() / 2) {
      embeddings_ = compute::upload_rows(gpu_, trainee.embeddings);
      batch_ = {gpu_, rows};
    } else {
      embeddings_ = {gpu_, rows * d};
      gathered_ = {rows, d};
    }
  }

  void take(std::span<const std::uint32_t> batch, const compute::AdamStep& step,
            const compute::AdamStep& bias_step) override {
    send(batch);
    s_.step = step;
    s_.bias_step = bias_step;
    gpu_.launch(CentreKernel{embeddings_.data(), batch_.data(), s_.dimensions, trainee_.input_length, mean_.data(),
                             1 / trainee_.spread, s_.bias.weights, s_.centred},
                s_.rows);
    gpu_.multiply({s_.centred, s_.rows, s_.dimensions}, {s_.encoder.weights, s_.concepts, s_.dimensions}, s_.products,
                  s_.concepts, compute::Gpu::Precision::kTensorCores);
    gpu_.launch(DecodeKernel{s_}, s_.rows);
    gpu_.sort({s_.numbers, entries_.data(), s_.sorted_numbers, s_.sorted_entries, s_.entries(), s_.concepts + 1});
    gpu_.launch(StartsKernel{s_}, s_.concepts / TrainingState::kSlice + 1);
    gpu_.launch(GradientKernel{s_}, std::size_t{s_.concepts} * s_.slices());
    gpu_.launch(BiasSumKernel{s_}, std::size_t{s_.parts()} * s_.slices());
    gpu_.launch(UpdateKernel{s_}, s_.concepts);
    gpu_.launch(BiasUpdateKernel{s_}, s_.slices());
  }

  void finish() override {
    download(s_.encoder, trainee_.encoder);
    download(s_.directions, trainee_.directions);
    download(s_.encoder_bias, trainee_.encoder_bias);
    download(s_.bias, trainee_.bias);
  }

 private:
  float* floats(std::size_t count) { return floats_.emplace_back(GpuArray<float>::zeros(gpu_, count)).data(); }
  std::uint32_t* numbers(std::size_t count) {
    return numbers_.emplace_back(GpuArray<std::uint32_t>::zeros(gpu_, count)).data();
  }

  GpuParameter upload(Parameter& parameter) {
    const auto values = parameter.values();
    return {floats_.emplace_back(gpu_, values).data(), floats(values.size()), floats(values.size())};
  }

  void download(const GpuParameter& from, Parameter& to) {
    gpu_.download(to.values().data(), from.weights, to.values().size_bytes());
  }

  // Uploads row numbers if the GPU holds all the embeddings, and otherwise the rows themselves.
  void send(std::span<const std::uint32_t> batch) {
    if (batch_.size() > 0) return batch_.upload(batch);
    job_.parallel_for(batch.size(), 64, [&](std::size_t first, std::size_t end) {
      for (std::size_t i = first; i < end; ++i) std::ranges::copy(trainee_.embeddings[batch[i]], gathered_[i].begin());
    });
    embeddings_.upload(gathered_.values());
  }

  Trainee& trainee_;
  const compute::Job& job_;
  compute::Gpu& gpu_;
  std::vector<GpuArray<float>> floats_;  // These two own what s_ points to.
  std::vector<GpuArray<std::uint32_t>> numbers_;
  TrainingState s_{};
  GpuArray<std::uint32_t> entries_;  // 0, 1, 2, ...
  GpuArray<float> mean_;
  GpuArray<float> embeddings_;
  GpuArray<std::uint32_t> batch_;
  compute::Matrix gathered_;
};

}  // namespace

std::unique_ptr<TrainingSteps> steps_on_gpu(Trainee& trainee, const compute::Job& job) {
  return std::make_unique<GpuSteps>(trainee, job);
}

}  // namespace whyvec::concepts

// The per-batch work of training, for either device. training.cc has the rest.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "compute/dense.h"
#include "compute/job.h"
#include "concepts/autoencoder.h"
#include "concepts/training/adam.h"

namespace whyvec::concepts {

// The model in training. Its inputs are centred and scaled to a mean squared length of 1, whatever the data's units.
struct Trainee {
  compute::RowSource embeddings;
  float input_length = 0;
  std::vector<float> mean;
  float spread = 1;

  std::size_t concepts = 0;
  std::size_t active = 0;
  std::size_t batch_rows = 0;
  std::size_t patience = 0;  // A concept is dead once it has missed this many rows.

  Parameter encoder{concepts, embeddings.columns};
  Parameter directions{concepts, embeddings.columns};
  Parameter encoder_bias{1, concepts};
  Parameter bias{1, embeddings.columns};

  // Writes the row's normalised input, minus the bias.
  void load(std::uint32_t row, std::span<float> out) const {
    const compute::Floats embedding = embeddings[row];
    compute::combine(input_scale(embedding, input_length), embedding, -1, mean, out);
    compute::combine(1 / spread, out, -1, bias[0], out);
  }
};

class TrainingSteps {
 public:
  virtual ~TrainingSteps() = default;

  // Updates the two matrices by `step`, and the two biases by `bias_step`.
  virtual void take(std::span<const std::uint32_t> batch, const compute::AdamStep& step,
                    const compute::AdamStep& bias_step) = 0;

  // Brings the trainee's weights up to date.
  virtual void finish() {}
};

// Both arguments must outlive the result.
std::unique_ptr<TrainingSteps> steps_on_cpu(Trainee& trainee, const compute::Job& job);
std::unique_ptr<TrainingSteps> steps_on_gpu(Trainee& trainee, const compute::Job& job);

}  // namespace whyvec::concepts

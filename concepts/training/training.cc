#include "concepts/training/training.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "compute/dense.h"
#include "compute/quantisation/byte_matrix.h"
#include "compute/random.h"
#include "concepts/training/training_steps.h"

namespace whyvec::concepts {
namespace {

TrainingOptions with_defaults(TrainingOptions options, std::size_t rows, std::size_t dimensions) {
  if (options.concepts == 0) {
    // About 6 sqrt(rows): 128 for 500 rows, 4,096 for a million and 16,384 for ten million.
    const auto by_rows = static_cast<std::size_t>(6 * std::sqrt(static_cast<double>(rows)));
    const std::size_t fitting = std::clamp<std::size_t>(std::min({by_rows, rows / 2, 64 * dimensions}), 2, 16'384);
    options.concepts = std::max(std::bit_floor(fitting), options.active);
  }
  if (options.active == 0) {
    options.active = std::clamp<std::size_t>(std::min(options.concepts / 16, dimensions / 4), 1, 32);
  }
  if (options.rows == 0) {
    options.rows = std::min(std::max<std::size_t>(1'000 * options.concepts, 100'000), 200 * rows);
  }
  return options;
}

// Each step updates every weight, so batches are as large as a thousand steps allow.
std::size_t batch_rows(std::size_t training_rows) {
  constexpr std::size_t kTile = compute::ByteMatrix::kTile;
  return std::clamp<std::size_t>(training_rows / 1000 / kTile, 2, 84) * kTile;
}

// The learning rate warms up, holds, and falls to zero.
float rate_at(std::size_t step, std::size_t steps) {
  const float done = static_cast<float>(step) / static_cast<float>(steps + 1);
  return std::min({1.0F, done / 0.02F, (1 - done) / 0.4F});
}

void measure_data(Trainee& trainee, std::span<const std::uint32_t> sample) {
  const auto count = static_cast<double>(sample.size());
  std::vector<float> x(trainee.embeddings.columns);
  std::vector<double> sum(x.size());
  trainee.mean.assign(x.size(), 0);
  for (const std::uint32_t row : sample) {
    trainee.load(row, x);
    for (std::size_t i = 0; i < x.size(); ++i) sum[i] += x[i];
  }
  for (std::size_t i = 0; i < x.size(); ++i) trainee.mean[i] = static_cast<float>(sum[i] / count);
  double squares = 0;
  for (const std::uint32_t row : sample) {
    trainee.load(row, x);
    squares += compute::dot(x, x);
  }
  if (squares > 0) trainee.spread = static_cast<float>(std::sqrt(squares / count));
}

// Initialises each direction from `start`, or from a data row plus noise. Its encoder row starts as a short copy of it,
// since the active concepts overlap.
void start_concepts(Trainee& trainee, std::span<const std::uint32_t> order, compute::MatrixView start,
                    compute::Random& random) {
  const float noise = std::sqrt(3 / static_cast<float>(trainee.embeddings.columns));
  for (std::size_t k = 0; k < trainee.concepts; ++k) {
    const auto direction = trainee.directions[k];
    trainee.load(order[k % order.size()], direction);
    for (float& value : direction) value += noise * random.symmetric();
    if (k < start.rows) std::ranges::copy(start[k], direction.begin());
    normalise(direction);
    compute::combine(0.2F, direction, 0, direction, trainee.encoder[k]);
  }
}

// Takes the weights back to the data's own units.
Dictionary dictionary_of(Trainee& trainee) {
  const auto copy = [](Parameter& p) { return std::vector<float>(p.values().begin(), p.values().end()); };
  compute::scale(trainee.encoder_bias[0], trainee.spread);
  compute::combine(trainee.spread, trainee.bias[0], 1, trainee.mean, trainee.bias[0]);
  return {.dimensions = trainee.embeddings.columns,
          .active = trainee.active,
          .input_length = trainee.input_length,
          .encoder = copy(trainee.encoder),
          .encoder_bias = copy(trainee.encoder_bias),
          .directions = copy(trainee.directions),
          .bias = copy(trainee.bias)};
}

}  // namespace

Dictionary train(const compute::RowSource& embeddings, std::span<const std::uint32_t> rows, Metric metric,
                 const TrainingOptions& asked, const compute::Job& job, compute::MatrixView start) {
  const TrainingOptions options = with_defaults(asked, rows.size(), embeddings.columns);
  // A concept is dead once it has missed a hundred times its fair share of rows, or a whole pass over the data.
  Trainee trainee{.embeddings = embeddings,
                  .input_length = metric == Metric::kCosine ? 1.0F : 0,
                  .concepts = options.concepts,
                  .active = options.active,
                  .batch_rows = batch_rows(options.rows),
                  .patience = std::min(rows.size(), 100 * options.concepts / options.active)};
  compute::Random random(options.seed);
  std::vector<std::uint32_t> order(rows.begin(), rows.end());
  random.shuffle(order);
  measure_data(trainee, std::span(order).first(std::min<std::size_t>(order.size(), 20'000)));
  start_concepts(trainee, order, start, random);

  const auto steps = (job.gpu() != nullptr ? steps_on_gpu : steps_on_cpu)(trainee, job);
  const std::size_t count = compute::ceil_div(options.rows, trainee.batch_rows);
  const float peak = 0.05F / std::sqrt(static_cast<float>(embeddings.columns));
  std::vector<std::uint32_t> batch(trainee.batch_rows);
  std::size_t drawn = 0;
  for (std::size_t number = 1; number <= count; ++number) {
    for (std::uint32_t& row : batch) {
      if (drawn == order.size()) {
        random.shuffle(order);
        drawn = 0;
      }
      row = order[drawn++];
    }
    const compute::AdamStep step = adam_step(number, peak * rate_at(number, count));
    compute::AdamStep slow = step;
    slow.rate /= 10;
    steps->take(batch, step, slow);
    job.report("training concepts", number, count);
  }
  steps->finish();
  return dictionary_of(trainee);
}

}  // namespace whyvec::concepts

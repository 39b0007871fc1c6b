#include "concepts/training.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "compute/byte_matrix.h"
#include "compute/dense.h"
#include "compute/random.h"
#include "compute/select.h"
#include "concepts/adam.h"
#include "concepts/autoencoder.h"
#include "concepts/backprop.h"

namespace whyvec::concepts {
namespace {

using compute::ByteMatrix;
using compute::ConceptNumber;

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

// The learning rate warms up, holds, and falls to zero.
float rate_at(std::size_t step, std::size_t steps) {
  const float done = static_cast<float>(step) / static_cast<float>(steps + 1);
  return std::min({1.0F, done / 0.02F, (1 - done) / 0.4F});
}

// Works on inputs that are centred and scaled to a mean squared length of 1, whatever the data's own units.
class Trainer {
 public:
  Trainer(compute::MatrixView embeddings, std::span<const std::uint32_t> rows, Metric metric,
          const TrainingOptions& options, const compute::Job& job)
      : embeddings_(embeddings),
        order_(rows.begin(), rows.end()),
        input_length_(metric == Metric::kCosine ? 1 : 0),
        options_(options),
        job_(job),
        random_(options.seed),
        batch_(std::clamp<std::size_t>(options.rows / kLeastSteps / kTile, 2, kMostTiles) * kTile),
        encoder_(options.concepts, embeddings.columns),
        directions_(options.concepts, embeddings.columns),
        encoder_bias_(1, options.concepts),
        bias_(1, embeddings.columns),
        quantised_(options.concepts, embeddings.columns),
        backprop_(batch_.size(), embeddings.columns, options.concepts),
        idle_rows_(options.concepts) {
    random_.shuffle(order_);
    measure_data();
    start_concepts();
  }

  Dictionary run() {
    const std::size_t steps = compute::ceil_div(options_.rows, batch_.size());
    const float peak = 0.05F / std::sqrt(static_cast<float>(embeddings_.columns));
    for (std::size_t step = 1; step <= steps; ++step) {
      draw_batch();
      find_dead();
      job_.parallel_for(batch_.size(), kTile, [&](std::size_t first, std::size_t end) { forward(first, end); });
      backprop_.group_by_concept();
      update(adam_step(step, peak * rate_at(step, steps)));
      job_.report("training concepts", step, steps);
    }
    return finish();
  }

 private:
  static constexpr std::size_t kTile = ByteMatrix::kTile;
  // Each step updates every weight, so batches are as large as these two allow.
  static constexpr std::size_t kLeastSteps = 1000;
  static constexpr std::size_t kMostTiles = 84;

  void load(std::uint32_t row, std::span<float> out) const {
    compute::combine(input_scale(embeddings_[row], input_length_), embeddings_[row], -1, mean_, out);
    compute::combine(1 / spread_, out, -1, bias_[0], out);
  }

  void measure_data() {
    const auto sample = std::span(order_).first(std::min<std::size_t>(order_.size(), 20'000));
    const auto count = static_cast<double>(sample.size());
    std::vector<float> x(embeddings_.columns);
    std::vector<double> sum(x.size());
    mean_.assign(x.size(), 0);
    for (const std::uint32_t row : sample) {
      load(row, x);
      for (std::size_t i = 0; i < x.size(); ++i) sum[i] += x[i];
    }
    for (std::size_t i = 0; i < x.size(); ++i) mean_[i] = static_cast<float>(sum[i] / count);
    double squares = 0;
    for (const std::uint32_t row : sample) {
      load(row, x);
      squares += compute::dot(x, x);
    }
    if (squares > 0) spread_ = static_cast<float>(std::sqrt(squares / count));
  }

  // Each direction starts between a data row and noise, and the encoder along it: short, since the active concepts
  // overlap.
  void start_concepts() {
    const float noise = std::sqrt(3 / static_cast<float>(embeddings_.columns));
    for (std::size_t k = 0; k < options_.concepts; ++k) {
      load(order_[k % order_.size()], directions_[k]);
      for (float& value : directions_[k]) value += noise * random_.symmetric();
      normalise(directions_[k]);
      compute::combine(0.2F, directions_[k], 0, directions_[k], encoder_[k]);
      quantised_.set(k, encoder_[k], 0);
    }
  }

  static void normalise(std::span<float> direction) { compute::scale(direction, input_scale(direction, 1)); }

  void draw_batch() {
    for (std::uint32_t& row : batch_) {
      if (drawn_ == order_.size()) {
        random_.shuffle(order_);
        drawn_ = 0;
      }
      row = order_[drawn_++];
    }
  }

  // A concept is dead once it has missed a hundred times its fair share of rows, or a whole pass over the data.
  void find_dead() {
    const std::size_t patience = std::min(order_.size(), 100 * options_.concepts / options_.active);
    dead_.clear();
    for (std::size_t k = 0; k < options_.concepts; ++k) {
      if (idle_rows_[k] >= patience) dead_.push_back(static_cast<ConceptNumber>(k));
    }
  }

  void forward(std::size_t first, std::size_t end) {
    thread_local compute::AlignedVector<float> estimates;
    estimates.resize(kTile * quantised_.stride());
    for (std::size_t i = first; i < end; ++i) {
      if (i + 1 < end) compute::prefetch(embeddings_[batch_[i + 1]]);
      load(batch_[i], backprop_.centred(i));
    }
    quantised_.multiply(backprop_.centred().slice(first, end), estimates.data());
    std::vector<std::uint32_t> chosen;
    std::vector<float> among_dead(dead_.size());
    for (std::size_t i = first; i < end; ++i) {
      const auto pre = std::span(estimates).subspan((i - first) * quantised_.stride(), quantised_.stride());
      compute::select_largest(pre, options_.active, 0, 0, chosen);
      backprop_.code(i).clear();
      for (const std::uint32_t k : chosen) backprop_.code(i).push_back(static_cast<ConceptNumber>(k), pre[k]);

      std::ranges::transform(dead_, among_dead.begin(), [&](ConceptNumber k) { return pre[k]; });
      compute::select_largest(among_dead, options_.active, 0, 0, chosen);
      backprop_.auxiliary_code(i).clear();
      for (const std::uint32_t j : chosen) backprop_.auxiliary_code(i).push_back(dead_[j], among_dead[j]);
      backprop_.decode(i, directions_.view());
    }
  }

  void update(const compute::AdamStep& step) {
    const std::size_t d = embeddings_.columns;
    std::vector<float> encoder_bias_gradient(options_.concepts);
    compute::Matrix through_encoder(compute::ceil_div(options_.concepts, ByteMatrix::kPanel), d);
    job_.parallel_for(options_.concepts, ByteMatrix::kPanel, [&](std::size_t first, std::size_t end) {
      compute::Matrix gradient(2, d);
      const auto share = through_encoder[first / ByteMatrix::kPanel];
      for (std::size_t k = first; k < end; ++k) {
        encoder_bias_gradient[k] = backprop_.concept_gradients(k, gradient[0], gradient[1]);
        compute::combine(encoder_bias_gradient[k], encoder_[k], 1, share, share);
        encoder_.update(k, gradient[0], step);
        // A direction keeps length 1, so the gradient's part along it would only mislead Adam.
        compute::combine(-compute::dot(gradient[1], directions_[k]), directions_[k], 1, gradient[1], gradient[1]);
        directions_.update(k, gradient[1], step);
        normalise(directions_[k]);
        quantised_.set(k, encoder_[k], encoder_bias_[0][k]);
        idle_rows_[k] = backprop_.fired(k) ? 0 : idle_rows_[k] + batch_.size();
      }
    });
    std::vector<float> bias_gradient(d);
    backprop_.sum_errors(bias_gradient);
    for (std::size_t i = 0; i < through_encoder.rows(); ++i) {
      compute::combine(-1, through_encoder[i], 1, bias_gradient, bias_gradient);
    }
    compute::AdamStep slow = step;
    slow.rate /= 10;
    bias_.update(0, bias_gradient, slow);
    encoder_bias_.update(0, encoder_bias_gradient, slow);
  }

  // Takes the weights back to the data's own units.
  Dictionary finish() {
    const auto copy = [](Parameter& p) { return std::vector<float>(p.values().begin(), p.values().end()); };
    compute::scale(encoder_bias_[0], spread_);
    compute::combine(spread_, bias_[0], 1, mean_, bias_[0]);
    return {.dimensions = embeddings_.columns,
            .active = options_.active,
            .input_length = input_length_,
            .encoder = copy(encoder_),
            .encoder_bias = copy(encoder_bias_),
            .directions = copy(directions_),
            .bias = copy(bias_)};
  }

  compute::MatrixView embeddings_;
  std::vector<std::uint32_t> order_;
  std::size_t drawn_ = 0;
  float input_length_;
  TrainingOptions options_;
  const compute::Job& job_;
  compute::Random random_;
  std::vector<std::uint32_t> batch_;
  std::vector<float> mean_;
  float spread_ = 1;

  Parameter encoder_;
  Parameter directions_;
  Parameter encoder_bias_;
  Parameter bias_;
  ByteMatrix quantised_;  // The encoder, as the forward pass sees it.
  Backprop backprop_;
  std::vector<std::size_t> idle_rows_;  // Since each concept last fired.
  std::vector<ConceptNumber> dead_;
};

}  // namespace

Dictionary train(compute::MatrixView embeddings, std::span<const std::uint32_t> rows, Metric metric,
                 const TrainingOptions& options, const compute::Job& job) {
  return Trainer(embeddings, rows, metric, with_defaults(options, rows.size(), embeddings.columns), job).run();
}

}  // namespace whyvec::concepts

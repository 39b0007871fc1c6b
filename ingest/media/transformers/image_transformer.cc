#include "ingest/media/transformers/image_transformer.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "compute/dense.h"
#include "compute/linear_algebra.h"

namespace whyvec::ingest {
namespace {

using compute::Matrix;
using compute::MatrixView;

// Row i has the weights of the `from` positions for position i of `to`, as in PyTorch's bicubic interpolation.
Matrix bicubic_weights(std::size_t from, std::size_t to) {
  Matrix weights(to, from);
  for (std::size_t i = 0; i < to; ++i) {
    const double centre = (static_cast<double>(i) + 0.5) * static_cast<double>(from) / static_cast<double>(to) - 0.5;
    for (const double tap : {-1, 0, 1, 2}) {
      const double at = std::floor(centre) + tap;
      const double x = std::abs(at - centre);
      weights[i][static_cast<std::size_t>(std::clamp(at, 0.0, static_cast<double>(from - 1)))] +=
          static_cast<float>(x <= 1 ? (1.25 * x - 2.25) * x * x + 1 : ((3.75 - 0.75 * x) * x - 6) * x + 3);
    }
  }
  return weights;
}

// Adds the position embeddings of a square grid, resized to rows by columns, to the last rows of `out`.
void add_resized(MatrixView grid, std::size_t rows, std::size_t columns, Matrix& out) {
  const auto side = static_cast<std::size_t>(std::sqrt(grid.rows));
  const Matrix down = bicubic_weights(side, rows);
  const Matrix across = bicubic_weights(side, columns);
  for (std::size_t i = 0; i < rows * columns; ++i) {
    const std::span<float> sum = out[out.rows() - rows * columns + i];
    for (std::size_t j = 0; j < side * side; ++j) {
      if (const float weight = down[i / columns][j / side] * across[i % columns][j % side]; weight != 0)
        compute::combine(1, sum, weight, grid[j], sum);
    }
  }
}

}  // namespace

AttentionPooling::AttentionPooling(const Weights& weights, const TransformerShape& shape)
    : probes_(shape.heads, shape.width), gelu_(shape.gelu) {
  const std::string head = "vision_model.head.";
  const std::size_t d = shape.width;
  const std::vector<float> stacked = weights.vector(head + "attention.in_proj_weight", 3 * d * d);
  const std::vector<float> biases = weights.vector(head + "attention.in_proj_bias", 3 * d);
  const std::vector<float> probe = weights.vector(head + "probe", d);
  const MatrixView projections{stacked.data(), 3 * d, d};
  const std::size_t head_width = d / shape.heads;
  for (std::size_t j = 0; j < d; ++j) {
    const float query = (compute::dot(projections[j], probe) + biases[j]) / std::sqrt(static_cast<float>(head_width));
    compute::combine(1, probes_[j / head_width], query, projections[d + j], probes_[j / head_width]);
  }
  values_ = {Matrix(projections.slice(2 * d, 3 * d)), std::vector(std::from_range, std::span(biases).last(d))};
  out_ = weights.dense(head + "attention.out_proj", d);
  norm_ = weights.layer_norm(head + "layernorm", d, shape.epsilon);
  up_ = weights.dense(head + "mlp.fc1", d);
  down_ = weights.dense(head + "mlp.fc2", up_.bias.size());
  if (out_.bias.size() != d || down_.bias.size() != d) weights.reject_shape(head + "mlp.fc2");
}

Matrix AttentionPooling::finish(const Matrix& values, const compute::Job& job) const {
  Matrix result = out_(values.view(), job);
  Matrix normalised(result.rows(), result.columns());
  for (std::size_t i = 0; i < result.rows(); ++i) norm_(result[i], normalised[i]);
  Matrix inner = up_(normalised.view(), job);
  compute::gelu(gelu_, inner.values(), inner.values());
  compute::combine(1, result.values(), 1, down_(inner.view(), job).values(), result.values());
  return result;
}

std::vector<float> AttentionPooling::operator()(MatrixView patches) const {
  const std::size_t head_width = patches.columns / probes_.rows();
  Matrix values(1, patches.columns);
  std::vector<float> weights(patches.rows);
  for (std::size_t head = 0; head < probes_.rows(); ++head) {
    for (std::size_t i = 0; i < patches.rows; ++i) weights[i] = compute::dot(probes_[head], patches[i]);
    compute::exponentiate(weights, 1, -std::ranges::max(weights));
    const float sum = std::ranges::fold_left(weights, 0.0F, std::plus{});
    std::vector<float> mean(patches.columns);
    for (std::size_t i = 0; i < patches.rows; ++i) compute::combine(1, mean, weights[i] / sum, patches[i], mean);
    for (std::size_t j = head * head_width; j < (head + 1) * head_width; ++j)
      values[0][j] = compute::dot(values_.weights[j], mean) + values_.bias[j];
  }
  return {std::from_range, finish(values, compute::Job()).values()};
}

Matrix AttentionPooling::of_each(MatrixView patches, const compute::Job& job) const {
  return finish(values_(patches, job), job);
}

ImageTransformer::ImageTransformer(const std::filesystem::path& folder, std::size_t height, std::size_t width,
                                   std::span<const float> sample, const compute::Job& job)
    : height_(height), width_(width) {
  const Config config = Config::open(folder / "config.json");
  const std::string_view type = config["model_type"].text();
  const bool is_siglip = type == "siglip";
  const Config tower = is_siglip ? config["vision_config"] : config;
  const TransformerShape shape(type, tower);
  const Weights weights(folder, type);
  const std::size_t d = shape.width;
  patch_ = tower["patch_size"].count(type == "dinov2" ? 14 : 16);

  const std::string projection =
      is_siglip ? "vision_model.embeddings.patch_embedding" : "embeddings.patch_embeddings.projection";
  projection_ = weights.dense(projection, 3 * patch_ * patch_);
  if (projection_.bias.size() != d || patch_ > std::min(height, width)) weights.reject_shape(projection);

  const std::string positions =
      is_siglip ? "vision_model.embeddings.position_embedding.weight" : "embeddings.position_embeddings";
  const std::size_t count = weights.rows_of(positions, d);
  const std::vector<float> table = weights.vector(positions, count * d);
  const std::size_t class_tokens = is_siglip ? 0 : 1;
  if (count <= class_tokens) weights.reject_shape(positions);
  positions_ = Matrix(class_tokens + (height / patch_) * (width / patch_), d);
  add_resized(MatrixView{table.data(), count, d}.slice(class_tokens, count), height / patch_, width / patch_,
              positions_);
  if (is_siglip) {
    pooling_.emplace(weights, shape);
  } else {
    compute::combine(1, std::span(table).first(d), 1, weights.vector("embeddings.cls_token", d), positions_[0]);
  }
  layers_ =
      std::make_unique<Transformer>(weights, is_siglip ? "vision_model." : "", shape, tokens_of(sample, job), job);
}

Matrix ImageTransformer::tokens_of(std::span<const float> pixels, const compute::Job& job) const {
  const std::size_t columns = width_ / patch_;
  Matrix patches(height_ / patch_ * columns, 3 * patch_ * patch_);
  for (std::size_t i = 0; i < patches.rows(); ++i) {
    for (std::size_t line = 0; line < 3 * patch_; ++line) {
      const std::size_t y = line / patch_ * height_ + i / columns * patch_ + line % patch_;
      std::ranges::copy(pixels.subspan(y * width_ + i % columns * patch_, patch_), &patches[i][line * patch_]);
    }
  }
  Matrix tokens = positions_;
  const auto last = tokens.values().last(patches.rows() * tokens.columns());
  compute::combine(1, last, 1, projection_(patches.view(), job).values(), last);
  return tokens;
}

Matrix ImageTransformer::states_of(std::span<const float> pixels, const compute::Job& job) const {
  Matrix states = tokens_of(pixels, job);
  layers_->run(states, std::array{states.rows()}, job);
  return states;
}

std::vector<float> ImageTransformer::embed(std::span<const float> pixels, const compute::Job& job) const {
  const Matrix states = states_of(pixels, job);
  return pooling_ ? (*pooling_)(states.view()) : std::vector(std::from_range, states[0]);
}

Matrix ImageTransformer::patches(std::span<const float> pixels, const compute::Job& job) const {
  const Matrix states = states_of(pixels, job);
  return pooling_ ? pooling_->of_each(states.view(), job) : Matrix(states.view().slice(1, states.rows()));
}

}  // namespace whyvec::ingest

#include "ingest/media/transformers/text_transformer.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <ranges>

#include "compute/dense.h"
#include "whyvec/error.h"

namespace whyvec::ingest {
namespace {

// MPNet's bias for each head and distance. Half of the buckets are for each direction, and half of those are exact.
compute::Matrix relative_bias(const Weights& weights, std::size_t heads, std::size_t positions) {
  constexpr std::size_t kBuckets = 32;
  const std::vector<float> table = weights.vector("encoder.relative_attention_bias.weight", kBuckets * heads);
  compute::Matrix bias(heads, 2 * positions + 1);
  for (std::size_t i = 0; i < bias.columns(); ++i) {
    const std::size_t distance = std::max(i, positions) - std::min(i, positions);
    const std::size_t coarse = distance < 8 ? distance : static_cast<std::size_t>(std::log2(distance * distance)) + 2;
    const std::size_t bucket = std::min(coarse, kBuckets / 2 - 1) + (i > positions ? kBuckets / 2 : 0);
    for (std::size_t head = 0; head < heads; ++head) bias[head][i] = table[bucket * heads + head];
  }
  return bias;
}

}  // namespace

TextTransformer::TextTransformer(const std::filesystem::path& folder, Ids sample, const compute::Job& job)
    : weights_(folder, Config::open(folder / "config.json")["model_type"].text()) {
  const Config config = Config::open(folder / "config.json");
  const std::string_view type = config["model_type"].text();
  const bool is_siglip = type == "siglip";
  const TransformerShape shape(type, is_siglip ? config["text_config"] : config);
  const std::size_t d = shape.width;
  const std::string prefix = is_siglip ? "text_model." : "";
  table_ = prefix + (is_siglip ? "embeddings.token_embedding.weight" : "embeddings.word_embeddings.weight");

  const std::string positions =
      prefix + (is_siglip ? "embeddings.position_embedding.weight" : "embeddings.position_embeddings.weight");
  const std::size_t count = weights_.rows_of(positions, d);
  const std::vector<float> values = weights_.vector(positions, count * d);
  // RoBERTa and its relatives number the positions from after the id of their padding.
  const std::size_t first = is_siglip || type == "bert" ? 0 : std::min(config["pad_token_id"].count(1) + 1, count);
  positions_ = compute::Matrix(compute::MatrixView{values.data(), count, d}.slice(first, count));
  if (const std::string types = "embeddings.token_type_embeddings.weight"; weights_.has(types)) {
    std::vector<float> first_type;
    weights_.append_row(types, 0, d, first_type);
    for (std::size_t i = 0; i < positions_.rows(); ++i)
      compute::combine(1, positions_[i], 1, first_type, positions_[i]);
  }
  if (is_siglip) {
    head_ = weights_.dense("text_model.head", d);
  } else {
    norm_ = weights_.layer_norm("embeddings.LayerNorm", d, shape.epsilon);
  }
  layers_ =
      std::make_unique<Transformer>(weights_, prefix, shape, tokens_of(std::array{sample}), job,
                                    type == "mpnet" ? relative_bias(weights_, shape.heads, count) : compute::Matrix());
}

compute::Matrix TextTransformer::tokens_of(std::span<const Ids> texts) const {
  const std::size_t d = positions_.columns();
  std::vector<float> values;
  for (const Ids ids : texts) {
    if (ids.size() > positions_.rows())
      throw Error(ErrorCode::kInvalidInput,
                  std::format("the model has positions for only {} tokens, which is less than its settings say",
                              positions_.rows()));
    for (std::size_t i = 0; i < ids.size(); ++i) {
      weights_.append_row(table_, static_cast<std::size_t>(ids[i]), d, values);
      const auto token = std::span(values).last(d);
      compute::combine(1, token, 1, positions_[i], token);
      if (norm_) (*norm_)(token, token);
    }
  }
  return compute::Matrix({values.data(), values.size() / d, d});
}

std::vector<compute::Matrix> TextTransformer::run(std::span<const Ids> texts, const compute::Job& job) const {
  const std::vector lengths(std::from_range, texts | std::views::transform(&Ids::size));
  compute::Matrix states = tokens_of(texts);
  layers_->run(states, lengths, job);
  std::vector<compute::Matrix> results;
  std::size_t end = 0;
  for (const std::size_t length : lengths) {
    end += length;
    results.push_back(head_ ? (*head_)(states.view().slice(end - 1, end), job)
                            : compute::Matrix(states.view().slice(end - length, end)));
  }
  return results;
}

}  // namespace whyvec::ingest

#include <algorithm>
#include <atomic>
#include <cmath>
#include <map>
#include <ranges>

#include "compute/dense.h"
#include "ingest/media/towers.h"
#include "whyvec/error.h"

namespace whyvec::ingest {
namespace {

namespace fs = std::filesystem;

Tokenizer tokenizer_in(const fs::path& folder) {
  const Config config = Config::open(folder / "config.json");
  const Config pieces = Config::open(folder / "tokenizer.json");
  if (!pieces)
    throw Error(ErrorCode::kInvalidArgument,
                "the model in " + folder.string() + " embeds no text: it has no tokenizer.json");
  const Config sentences = Config::open(folder / "sentence_bert_config.json");
  const Config settings = Config::open(folder / "tokenizer_config.json");
  const Config tower = config["text_config"] ? config["text_config"] : config;
  // SigLIP was trained on lower-case text of one length, with no attention mask. Its files do not say so.
  if (config["model_type"].text("") == "siglip")
    return {pieces, tower["max_position_embeddings"].count(64), true, settings["pad_token"].text("<pad>")};
  const double positions = tower["max_position_embeddings"].number(512);
  const Config limit = settings["model_max_length"];
  const double most = limit.is_number() ? limit.number() : positions;
  return {pieces,
          static_cast<std::size_t>(std::max(3.0, sentences["max_seq_length"].number(std::min(most, positions)))),
          sentences["do_lower_case"].flag(false)};
}

// The text that the rounding is fitted to.
constexpr std::string_view kTypicalText =
    "An old photo of two children with a brown dog, on the beach in 1987. How does the pressure change with speed? "
    "Prices rose by 4%, and the new software is cheap: see the report";

}  // namespace

TextTower::TextTower(const fs::path& folder, int threads) : tokenizer_(tokenizer_in(folder)) {
  if (has_transformer_weights(folder)) {
    transformer_.emplace(folder, tokenizer_.encode(kTypicalText).ids, compute::Job(threads));
  } else {
    network_ = std::make_unique<Network>(find_network(folder, {"text_model.onnx", "model.onnx"}), threads);
    for (const char* output : {"text_embeds", "sentence_embedding"}) {
      if (network_->gives(output)) output_ = output;
    }
  }
  if (output_ == "last_hidden_state") read_modules(folder);
}

void TextTower::read_modules(const fs::path& folder) {
  for (const Config& module : Config::open(folder / "modules.json").list()) {
    const std::string_view type = module["type"].text();
    if (type.ends_with("Normalize")) {
      normalises_ = true;
    } else if (type.ends_with("Pooling")) {
      const Config config = Config::open(folder / module["path"].text() / "config.json");
      std::string modes(config["pooling_mode"].text(""));
      for (const auto& [key, value] : config.members()) {
        if (key.starts_with("pooling_mode_") && value.flag(false)) modes += key.substr(13);
      }
      const std::map<std::string, Pooling> known = {{"mean", Pooling::kMean}, {"mean_tokens", Pooling::kMean},
                                                    {"cls", Pooling::kFirst}, {"cls_token", Pooling::kFirst},
                                                    {"max", Pooling::kMax},   {"max_tokens", Pooling::kMax}};
      if (!known.contains(modes)) config.refuse("the pooling '" + modes + "'");
      pooling_ = known.at(modes);
    } else if (!type.ends_with("Transformer")) {
      module.refuse(type);
    }
  }
}

std::vector<float> TextTower::pool(std::span<const float> states, std::size_t tokens) const {
  const std::size_t d = states.size() / tokens;
  std::vector<float> pooled(states.begin(), states.begin() + static_cast<std::ptrdiff_t>(d));
  for (std::size_t token = 1; token < tokens && pooling_ != Pooling::kFirst; ++token) {
    std::ranges::transform(pooled, states.subspan(token * d, d), pooled.begin(),
                           [&](float a, float b) { return pooling_ == Pooling::kMax ? std::max(a, b) : a + b; });
  }
  if (pooling_ == Pooling::kMean) compute::scale(pooled, 1 / static_cast<float>(tokens));
  if (normalises_) compute::scale(pooled, 1 / std::max(1e-12F, std::sqrt(compute::dot(pooled, pooled))));
  pooled.resize(std::min(d, settings_.dimensions));
  return pooled;
}

std::vector<std::vector<float>> TextTower::run(std::span<const TextTransformer::Ids> batch,
                                               const compute::Job& job) const {
  std::vector<std::vector<float>> vectors;
  if (transformer_) {
    for (const compute::Matrix& states : transformer_->run(batch, job))
      vectors.push_back(pool(states.view().values(), states.rows()));
    return vectors;
  }
  const std::vector input(std::from_range, batch | std::views::join);
  const std::vector<std::int64_t> shape = {std::ssize(batch), std::ssize(batch[0])};
  const std::vector<std::int64_t> ones(input.size(), 1);
  const std::vector<std::int64_t> zeros(input.size());
  const Tensor result = network_->run(
      {{"input_ids", {shape, input}}, {"attention_mask", {shape, ones}}, {"token_type_ids", {shape, zeros}}}, output_);
  const std::size_t each = result.values.size() / batch.size();
  for (std::size_t j = 0; j < batch.size(); ++j)
    vectors.push_back(
        pool(std::span(result.values).subspan(j * each, each), result.shape.size() == 3 ? batch[0].size() : 1));
  return vectors;
}

TextTower::Embedded TextTower::embed(std::span<const std::string> texts, Role role, const compute::Job& job) const {
  const auto prompted = [&](const std::string& text) {
    for (const std::string_view prompt :
         {std::string_view(settings_.query_prompt), std::string_view(settings_.item_prompt)}) {
      if (!prompt.empty() && text.starts_with(prompt)) return text;
    }
    return (role == Role::kQuery ? settings_.query_prompt : settings_.item_prompt) + text;
  };
  std::atomic<std::size_t> cut = 0;
  std::vector<std::vector<std::int64_t>> ids(texts.size());
  job.parallel_for(texts.size(), 16, [&](std::size_t first, std::size_t end) {
    for (std::size_t i = first; i < end; ++i) {
      Tokenizer::Encoded encoded = tokenizer_.encode(prompted(texts[i]));
      ids[i] = std::move(encoded.ids);
      if (encoded.cut) ++cut;
    }
  });
  // No padding is needed: a transformer takes texts of any lengths end to end, and ONNX gets texts of one length.
  constexpr std::size_t kBatchTokens = 384;
  struct Texts {
    std::vector<std::size_t> places;
    std::vector<TextTransformer::Ids> ids;
    std::size_t tokens = 0;
  };
  std::vector<Texts> batches;
  std::map<std::size_t, std::size_t> filling;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    if (ids[i].empty()) throw Error(ErrorCode::kInvalidInput, "the model has no tokens for this text");
    const auto [entry, is_new] = filling.try_emplace(transformer_ ? 0 : ids[i].size(), batches.size());
    Texts& batch = is_new ? batches.emplace_back() : batches[entry->second];
    batch.places.push_back(i);
    batch.ids.emplace_back(ids[i]);
    batch.tokens += ids[i].size();
    if (batch.tokens >= kBatchTokens) filling.erase(entry);
  }

  std::vector<std::vector<float>> vectors(texts.size());
  job.parallel_for(batches.size(), 1, [&](std::size_t b, std::size_t /*end*/) {
    for (auto&& [place, vector] :
         std::views::zip(batches[b].places, run(batches[b].ids, batches.size() == 1 ? job : compute::Job())))
      vectors[place] = std::move(vector);
  });
  return {std::move(vectors), cut};
}

}  // namespace whyvec::ingest

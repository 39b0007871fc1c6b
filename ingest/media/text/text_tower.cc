#include <algorithm>
#include <atomic>
#include <cmath>
#include <map>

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
  const double positions =
      (config["text_config"] ? config["text_config"] : config)["max_position_embeddings"].number(512);
  const Config limit = Config::open(folder / "tokenizer_config.json")["model_max_length"];
  const double most = limit.is_number() ? limit.number() : positions;
  return {pieces,
          static_cast<std::size_t>(std::max(3.0, sentences["max_seq_length"].number(std::min(most, positions)))),
          sentences["do_lower_case"].flag(false)};
}

}  // namespace

TextTower::TextTower(const fs::path& folder, int threads)
    : tokenizer_(tokenizer_in(folder)), network_(find_network(folder, {"text_model.onnx", "model.onnx"}), threads) {
  for (const char* output : {"text_embeds", "sentence_embedding"}) {
    if (network_.gives(output)) output_ = output;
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
  // Batch texts of equal length, so that no padding is needed.
  constexpr std::size_t kBatchTokens = 512;
  std::vector<std::vector<std::size_t>> batches;
  std::map<std::size_t, std::size_t> filling;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    const auto [entry, is_new] = filling.try_emplace(ids[i].size(), batches.size());
    if (is_new) batches.emplace_back();
    batches[entry->second].push_back(i);
    if (batches[entry->second].size() * ids[i].size() >= kBatchTokens) filling.erase(entry);
  }

  std::vector<std::vector<float>> vectors(texts.size());
  job.parallel_for(batches.size(), 1, [&](std::size_t b, std::size_t /*end*/) {
    const std::vector<std::size_t>& batch = batches[b];
    std::vector<std::int64_t> input;
    for (const std::size_t i : batch) input.insert(input.end(), ids[i].begin(), ids[i].end());
    const std::vector<std::int64_t> shape = {std::ssize(batch), std::ssize(ids[batch[0]])};
    const std::vector<std::int64_t> ones(input.size(), 1);
    const std::vector<std::int64_t> zeros(input.size());
    const Tensor result = network_.run(
        {{"input_ids", {shape, input}}, {"attention_mask", {shape, ones}}, {"token_type_ids", {shape, zeros}}},
        output_);
    const std::size_t each = result.values.size() / batch.size();
    const std::size_t rows = result.shape.size() == 3 ? ids[batch[0]].size() : 1;
    for (std::size_t j = 0; j < batch.size(); ++j)
      vectors[batch[j]] = pool(std::span(result.values).subspan(j * each, each), rows);
  });
  return {std::move(vectors), cut};
}

}  // namespace whyvec::ingest

#include "ingest/media/text/text_embedder.h"

#include <algorithm>
#include <format>

#include "ingest/media/encoder_state.h"
#include "ingest/table.h"

namespace whyvec::ingest {

std::vector<std::vector<float>> TextEmbedder::embed(std::span<const std::string> texts) {
  if (texts.empty()) return {};
  Encoder::State& state = Encoder::State::of(encoder_);
  const auto& tower = state.tower<TextTower>(true);
  auto [vectors, cut] =
      tower.embed(texts, options_.are_queries ? TextTower::Role::kQuery : TextTower::Role::kItem, state.job);
  texts_ += texts.size();
  cut_ += cut;
  blank_ += static_cast<std::size_t>(std::ranges::count(texts, "", trim));
  most_tokens_ = tower.most_tokens();
  return std::move(vectors);
}

void TextEmbedder::finish() const {
  if (cut_ > 0)
    notify(options_,
           std::format("{} of {} texts are longer than the model's {} tokens, and were cut: build with `passages` to "
                       "search all of their words",
                       cut_, texts_, most_tokens_));
  if (blank_ > 0)
    notify(options_, std::format("{} of {} texts are empty, and all get the same vector", blank_, texts_));
}

}  // namespace whyvec::ingest

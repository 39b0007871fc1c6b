#include "query/search/phrases.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "compute/dense.h"
#include "compute/misuse.h"

namespace whyvec::query {
namespace {

float scale_of_item(const index::Snapshot& snapshot, std::span<const float> vector) {
  return concepts::input_scale(vector, snapshot.manifest.metric == Metric::kCosine ? 1 : 0);
}

// Throws unless the store's phrases come from a model, which could embed these words too.
const index::Lexicon& lexicon_for(const index::Snapshot& snapshot, std::string_view words) {
  require(words.find_first_not_of(" \t\r\n") != std::string_view::npos, "the words are empty");
  snapshot.sae();
  const index::Lexicon* lexicon = snapshot.spaces.lexicon.get();
  if (lexicon == nullptr || lexicon->record().model_mean.empty())
    misuse(
        std::format("the store has no phrase '{:.300}', and its phrases are not a model's: run `whyvec retrain` if it "
                    "has a model that takes text",
                    words));
  return *lexicon;
}

// The direction of words that the lexicon lacks.
std::vector<float> embed_words(const index::Snapshot& snapshot, std::string_view words, const SearchOptions& options) {
  const std::span<const float> mean = lexicon_for(snapshot, words).record().model_mean;
  if (!options.embed_text)
    misuse(std::format("the store has no phrase '{:.300}', and the search has no model to embed it", words));
  std::vector<float> direction = options.embed_text(words);
  require(direction.size() == mean.size() && std::isfinite(compute::dot(direction, direction)),
          "the model's vectors have not the store's dimensions");
  compute::combine(concepts::input_scale(direction, 1), direction, -1, mean, direction);
  concepts::normalise(direction);
  return direction;
}

std::optional<index::PhraseNumber> find_phrase(const index::Snapshot& snapshot, std::string_view words) {
  return snapshot.spaces.lexicon ? snapshot.spaces.lexicon->find(concepts::key_of(words)) : std::nullopt;
}

float threshold_of(const index::Snapshot& snapshot, std::span<const float> direction) {
  constexpr std::size_t kMostCompared = 3000;
  const storage::Phrases& record = snapshot.spaces.lexicon->record();
  const float offset = compute::dot(direction, record.item_mean);
  std::vector<float> similarities;
  for (std::size_t row = 0; row < snapshot.rows(); row += compute::ceil_div(snapshot.rows(), kMostCompared)) {
    const auto vector = snapshot.vector(static_cast<index::Row>(row));
    similarities.push_back((scale_of_item(snapshot, vector) * compute::dot(direction, vector) - offset) /
                           record.spread);
  }
  return similarities.empty() ? 0 : index::Fit(similarities, 0, record.for_photos).threshold;
}

}  // namespace

index::NamedConcepts resolve_steering(const index::Snapshot& snapshot, const std::string& name,
                                      const SearchOptions& options) {
  const std::string prefix = std::format("{}:", index::kPhraseSpace);
  const std::string words = name.starts_with(prefix) ? name.substr(prefix.size()) : "";
  try {
    if (words.empty() || find_phrase(snapshot, words))
      return snapshot.spaces.resolve(name, ErrorCode::kInvalidArgument);
  } catch (const Error& error) {
    const index::Lexicon* lexicon = snapshot.spaces.lexicon.get();
    if (name.contains(':') || lexicon == nullptr || lexicon->record().model_mean.empty()) throw;
    throw Error(error.code(), std::format("{} (for any words, write '{}{:.300}')", error.what(), prefix, name));
  }
  const auto learn = [&] {
    index::Lexicon::Learned learned{embed_words(snapshot, words, options)};
    learned.threshold = threshold_of(snapshot, learned.direction);
    return learned;
  };
  return {lexicon_for(snapshot, words).space_of(words, learn), {{}}};
}

Composition::Composition(const index::Snapshot& snapshot, const SearchOptions& options) : snapshot_(snapshot) {
  const auto known = find_phrase(snapshot, options.change);
  words_ = known ? snapshot.spaces.lexicon->direction(*known) : embed_words(snapshot, options.change, options);
  // The words must outweigh what they replace, and they score lower against an item than another item does.
  compute::scale(words_, snapshot.spaces.lexicon->record().for_photos ? 2.5F : 1.75F);
}

std::vector<float> Composition::operator()(std::span<const float> embedding) const {
  const std::span<const float> mean = snapshot_.spaces.lexicon->record().item_mean;
  std::vector<float> query(embedding.size());
  compute::combine(scale_of_item(snapshot_, embedding), embedding, -1, mean, query);
  const float length =
      std::max(std::sqrt(compute::dot(query, query)), 1e-3F * snapshot_.spaces.lexicon->record().spread);
  compute::combine(1 / length, query, 1, words_, query);
  compute::combine(concepts::input_scale(query, length), query, snapshot_.manifest.metric == Metric::kL2 ? 1 : 0, mean,
                   query);
  return query;
}

}  // namespace whyvec::query

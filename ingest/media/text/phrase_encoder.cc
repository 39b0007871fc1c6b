// Embeds the built-in vocabulary once for each model, and keeps the vectors in the user's cache.

#include <unistd.h>

#include <format>
#include <fstream>
#include <functional>
#include <ranges>
#include <sstream>
#include <string_view>

#include "compute/misuse.h"
#include "ingest/media/encoder_state.h"
#include "ingest/media/environment.h"
#include "storage/coding.h"
#include "whyvec/encoder.h"

namespace whyvec {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kTextWords =
#include "text_words.txt.inc"
    ;
constexpr std::string_view kPhotoWords =
#include "photo_words.txt.inc"
    ;
constexpr std::string_view kSignature = "whyvec vocabulary 1\n";

// Empty if the user has no cache folder.
fs::path cache_file(const ModelRecord& model, std::string_view vocabulary) {
  const fs::path cache = ingest::user_cache();
  if (!cache.is_absolute()) return {};
  storage::Encoder identity;
  identity(model.text_probe, vocabulary);
  return cache / "whyvec" / std::format("vocabulary-{:016x}", std::hash<std::string>()(identity.bytes()));
}

// Returns false if the file is absent or damaged.
bool read_vectors(const fs::path& file, std::vector<Word>& words) {
  const std::ifstream in(file, std::ios::binary);
  const std::string bytes = (std::ostringstream() << in.rdbuf()).str();
  try {
    storage::Decoder decoder(storage::unsealed(kSignature, bytes, "the cache"));
    for (Word& word : words) decoder(word.vector);
    return true;
  } catch (const Error&) {
    return false;
  }
}

// A cache that cannot be written only makes the next build slower.
void write_vectors(const fs::path& file, const std::vector<Word>& words) {
  storage::Encoder encoder;
  for (const Word& word : words) encoder(word.vector);
  const fs::path partial = std::format("{}.{}", file.string(), ::gettid());
  std::error_code ignored;
  fs::create_directories(file.parent_path(), ignored);
  std::ofstream(partial, std::ios::binary) << storage::sealed(kSignature, encoder.bytes());
  fs::rename(partial, file, ignored);
}

std::vector<Word> vocabulary_of(const Encoder& encoder, std::string_view vocabulary) {
  std::vector<std::string> texts;
  for (const auto line : std::views::split(vocabulary, '\n')) {
    if (!line.empty() && line[0] != '#') texts.emplace_back(std::string_view(line));
  }
  std::vector words(std::from_range, texts | std::views::transform([](const std::string& text) { return Word{text}; }));
  const fs::path file = cache_file(encoder.record(), vocabulary);
  if (!file.empty() && read_vectors(file, words)) return words;
  constexpr std::size_t kPieces = 32;
  const std::size_t piece = compute::ceil_div(texts.size(), kPieces);
  for (std::size_t first = 0; first < texts.size(); first += piece) {
    Encoder::State::of(encoder).report("embedding words", first, texts.size());
    const auto some = std::span(texts).subspan(first, std::min(piece, texts.size() - first));
    for (auto&& [word, vector] : std::views::zip(std::span(words).subspan(first), encoder.embed_queries(some)))
      word.vector = std::move(vector);
  }
  if (!file.empty()) write_vectors(file, words);
  return words;
}

}  // namespace

PhraseEncoder Encoder::phrases() const {
  if (!state_->is_at_hand() || !state_->has_file("tokenizer.json")) return {};
  const bool for_photos = state_->has_file("preprocessor_config.json") && !state_->has_text_items;
  return {[*this](std::span<const std::string> texts) { return embed_queries(texts); },
          [*this, for_photos] { return vocabulary_of(*this, for_photos ? kPhotoWords : kTextWords); }, for_photos};
}

PhraseEncoder Encoder::lent_phrases() const {
  const ModelRecord model = record();
  require(!model.photo_probe.empty() && !model.text_probe.empty(),
          std::format("`names_model` must embed both photos and text, as {} does", kDefaultPhotoModel));
  const auto embed = [*this](std::span<const Metadata> items) {
    std::vector<fs::path> files;
    for (const Metadata& meta : items) files.push_back(photo_file(meta));
    return embed_photos(files) | std::views::transform([](Outcome& one) { return std::move(one.vector); }) |
           std::ranges::to<std::vector>();
  };
  return {.vocabulary = [*this] { return vocabulary_of(*this, kPhotoWords); }, .embed_photos = embed};
}

}  // namespace whyvec

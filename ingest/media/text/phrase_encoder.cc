// Embeds the built-in vocabulary once for each model, and keeps the vectors in the user's cache.

#include <unistd.h>

#include <cstdlib>
#include <format>
#include <fstream>
#include <functional>
#include <ranges>
#include <sstream>
#include <string_view>

#include "ingest/media/encoder_state.h"
#include "storage/coding.h"
#include "whyvec/encoder.h"

namespace whyvec {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kVocabulary =
#include "text_words.txt.inc"
    ;
constexpr std::string_view kSignature = "whyvec vocabulary 1\n";

// Empty if the user has no cache folder.
fs::path cache_file(const ModelRecord& model) {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): whyvec never sets a variable.
    return fs::path(value != nullptr ? value : "");
  };
  const fs::path cache = variable("XDG_CACHE_HOME").empty() ? variable("HOME") / ".cache" : variable("XDG_CACHE_HOME");
  if (!cache.is_absolute()) return {};
  storage::Encoder identity;
  identity(model.text_probe, kVocabulary);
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

std::vector<Word> vocabulary_of(const Encoder& encoder) {
  std::vector<std::string> texts;
  for (const auto line : std::views::split(kVocabulary, '\n')) {
    if (!line.empty() && line[0] != '#') texts.emplace_back(std::string_view(line));
  }
  std::vector words(std::from_range, texts | std::views::transform([](const std::string& text) { return Word{text}; }));
  const fs::path file = cache_file(encoder.record());
  if (!file.empty() && read_vectors(file, words)) return words;
  for (auto&& [word, vector] : std::views::zip(words, encoder.embed_queries(texts))) word.vector = std::move(vector);
  if (!file.empty()) write_vectors(file, words);
  return words;
}

}  // namespace

PhraseEncoder Encoder::phrases() const {
  if (!state_->has_file("tokenizer.json") || state_->has_file("preprocessor_config.json")) return {};
  return {[*this](std::span<const std::string> texts) { return embed_queries(texts); },
          [*this] { return vocabulary_of(*this); }};
}

}  // namespace whyvec

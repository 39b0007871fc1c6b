// Reads a tokenizer.json, and gives the ids that Hugging Face's `tokenizers` does. A step that is not known is refused.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ingest/media/config.h"

namespace whyvec::ingest {

using TokenIds = std::vector<std::int64_t>;

// A normaliser returns exactly one piece, and a pre-tokeniser any number.
using TextStep = std::function<std::vector<std::string>(const std::string& piece)>;
std::vector<TextStep> normalisers_in(const Config& config);
std::vector<TextStep> splitters_in(const Config& config);
std::string to_lower_case(const std::string& text);

// Appends the ids of one word.
using Subwords = std::function<void(const std::string& word, TokenIds& ids)>;
Subwords subwords_in(const Config& model);

// The characters of valid UTF-8.
std::vector<std::string_view> characters_of(std::string_view text);

class Tokenizer {
 public:
  // If `padding` is set, that token fills each text up to `most_tokens`.
  Tokenizer(const Config& config, std::size_t most_tokens, bool lower_case, std::string_view padding = {});

  struct Encoded {
    TokenIds ids;
    bool cut = false;  // The text was truncated to most_tokens().
  };

  // Throws kInvalidInput unless the text is UTF-8 without NUL.
  Encoded encode(std::string_view text) const;
  std::size_t most_tokens() const { return most_tokens_; }

 private:
  struct Added {
    std::string text;
    std::int64_t id;
    bool normalised;
    bool strips_left;
    bool strips_right;
  };

  void read_frame(const Config& processor);
  std::string normalise(std::string text) const;

  // Appends the ids of the added tokens in the text, and calls `between` for the text between them.
  void split_added(std::string_view text, bool normalised, TokenIds& ids,
                   const std::function<void(std::string_view)>& between) const;

  std::size_t most_tokens_;
  bool lower_case_;
  std::vector<TextStep> normalisers_;
  std::vector<TextStep> splitters_;
  Subwords subwords_;
  std::vector<Added> added_;  // Longest first.
  TokenIds before_;
  TokenIds after_;
  std::optional<std::int64_t> padding_;
};

}  // namespace whyvec::ingest

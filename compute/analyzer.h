// Turns text into the terms of keyword search, with ICU's word breaking and Snowball's stemmers.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

struct sb_stemmer;

namespace whyvec::compute {

// Visits each word, until `visit` returns false. Words that are joined into a code, as in "XK-200" or "HF_HOME", are
// followed by that whole code, so that it also matches "XK200". `visit` must not call this function.
void for_each_word(std::string_view text, const std::function<bool(std::string_view word, bool is_code)>& visit);

// Unicode case folding.
std::string fold_case(std::string_view text);

// Only one thread at a time may use it.
class Analyzer {
 public:
  // `language` is one of Snowball's, or "none", or empty for English. Throws kInvalidArgument for any other.
  explicit Analyzer(std::string_view language);

  // Equal for words that differ only in letter case, Latin accents or inflection.
  std::string term_of(std::string_view word);

  // Whether a word is too common to rank by. One in capitals, such as "IT", is not.
  bool is_stop_word(std::string_view word) const;

  // Differs between languages, and between library versions that give different terms.
  std::string signature();

 private:
  std::string language_;
  std::unique_ptr<sb_stemmer, void (*)(sb_stemmer*)> stemmer_;
};

}  // namespace whyvec::compute

#include "compute/analyzer.h"

#include <libstemmer.h>
#include <unicode/brkiter.h>
#include <unicode/casemap.h>
#include <unicode/normalizer2.h>
#include <unicode/utext.h>

#include <algorithm>
#include <array>
#include <format>
#include <utility>
#include <vector>

#include "compute/misuse.h"
#include "compute/text.h"

namespace whyvec::compute {
namespace {

constexpr auto kStopWords = std::to_array<std::string_view>(
    {"a",     "an",    "and",   "any",   "are",  "as",   "at",  "be",  "been", "but",  "by",   "can",
     "do",    "does",  "for",   "from",  "has",  "have", "how", "i",   "if",   "in",   "into", "is",
     "it",    "me",    "my",    "no",    "not",  "of",   "on",  "or",  "our",  "such", "that", "the",
     "their", "then",  "there", "these", "they", "this", "to",  "was", "we",   "were", "what", "when",
     "where", "which", "who",   "why",   "will", "with", "you", "your"});
static_assert(std::ranges::is_sorted(kStopWords));

void check_icu(UErrorCode status) {
  if (U_FAILURE(status) != 0) throw Error(ErrorCode::kIo, std::format("ICU failed: {}", u_errorName(status)));
}

bool is_numeral(char c) { return c >= '0' && c <= '9'; }

// Whether the character joins the parts of a code. A point or a colon between digits is a part of a number instead.
bool is_joint(std::string_view text, std::size_t at) {
  if (text[at] != '.' && text[at] != ':') return text[at] == '-' || text[at] == '/' || text[at] == '_';
  return at == 0 || at + 1 == text.size() || !is_numeral(text[at - 1]) || !is_numeral(text[at + 1]);
}

// Hyphens and slashes also join ordinary words, so they alone make no code.
bool looks_like_code(std::string_view text) {
  return std::ranges::any_of(text, [](char c) { return is_numeral(c) || c == '_' || c == '.'; });
}

std::string normalised(std::string_view word, const icu::Normalizer2* (*form)(UErrorCode&)) {
  std::string result;
  icu::StringByteSink<std::string> sink(&result);
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* normaliser = form(status);
  check_icu(status);
  normaliser->normalizeUTF8(0, word, sink, nullptr, status);
  check_icu(status);
  return result;
}

std::string without_accents(const std::string& word) {
  if (is_ascii(word)) return word;
  const std::string apart = normalised(word, icu::Normalizer2::getNFDInstance);
  std::string plain;
  for (std::string_view rest = apart; !rest.empty();) {
    const std::string_view before = rest;
    const std::optional<char32_t> character = take_character(rest);
    if (!character) break;
    const bool follows_latin = !plain.empty() && static_cast<unsigned char>(plain.back()) < 0x80;
    if (follows_latin && *character >= 0x300 && *character < 0x370) continue;
    plain += *character == U'’' ? "'" : before.substr(0, before.size() - rest.size());
  }
  return plain;
}

}  // namespace

void for_each_word(std::string_view text, const std::function<bool(std::string_view word, bool is_code)>& visit) {
  UErrorCode status = U_ZERO_ERROR;
  thread_local std::unique_ptr<icu::BreakIterator> breaks;
  if (!breaks) breaks.reset(icu::BreakIterator::createWordInstance(icu::Locale::getRoot(), status));
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is given.
  const icu::LocalUTextPointer source(utext_openUTF8(nullptr, text.data(), std::ssize(text), &status));
  check_icu(status);
  breaks->setText(source.getAlias(), status);
  check_icu(status);

  std::size_t run_start = 0;  // Of the latest run of joined words.
  std::size_t run_end = 0;
  std::size_t run_words = 0;
  const auto end_run = [&] {
    const std::string_view run = text.substr(run_start, run_end - run_start);
    return run_words < 2 || !looks_like_code(run) || visit(run, true);
  };
  const auto take = [&](std::size_t start, std::size_t end) {
    if (run_words == 0 || start != run_end + 1 || !is_joint(text, run_end)) {
      if (!end_run()) return false;
      run_start = start;
      run_words = 0;
    }
    run_end = end;
    ++run_words;
    return visit(text.substr(start, end - start), false);
  };
  for (std::int32_t first = 0, last = 0; (last = breaks->next()) != icu::BreakIterator::DONE; first = last) {
    if (breaks->getRuleStatus() < UBRK_WORD_NONE_LIMIT) continue;
    // Unicode keeps "os.path" and "HF_HOME" whole.
    const auto end = static_cast<std::size_t>(last);
    for (auto start = static_cast<std::size_t>(first), at = start; at <= end; ++at) {
      if (at < end && !is_joint(text, at)) continue;
      if (at > start && !take(start, at)) return;
      start = at + 1;
    }
  }
  end_run();
}

std::string fold_case(std::string_view text) {
  if (is_ascii(text)) return lower_case(text);
  std::string folded;
  icu::StringByteSink<std::string> sink(&folded);
  UErrorCode status = U_ZERO_ERROR;
  icu::CaseMap::utf8Fold(0, text, sink, nullptr, status);
  check_icu(status);
  return folded;
}

Analyzer::Analyzer(std::string_view language)
    : language_(language.empty() ? "english" : lower_case(language)), stemmer_(nullptr, sb_stemmer_delete) {
  if (language_ == "none") return;
  if (language_ == "en") language_ = "english";
  stemmer_.reset(sb_stemmer_new(language_.c_str(), nullptr));
  if (stemmer_) return;
  std::vector<std::string> known;
  for (const char** name = sb_stemmer_list(); *name != nullptr; ++name) known.emplace_back(*name);
  misuse(std::format("there is no stemmer for '{:.40}': the languages are {} and none", language, join(known, ", ")));
}

std::string Analyzer::term_of(std::string_view word) {
  constexpr std::size_t kLongest = 200;
  std::string term = is_ascii(word) ? lower_case(word) : normalised(word, icu::Normalizer2::getNFKCCasefoldInstance);
  if (language_ == "english") term = without_accents(term);  // The other languages' stemmers need them.
  if (looks_like_code(term)) {
    const std::string whole = std::exchange(term, {});
    for (std::size_t i = 0; i < whole.size(); ++i) term.append(is_joint(whole, i) ? 0 : 1, whole[i]);
  } else if (stemmer_ && term.size() <= kLongest) {
    const sb_symbol* stem =
        sb_stemmer_stem(stemmer_.get(), reinterpret_cast<const sb_symbol*>(term.data()), static_cast<int>(term.size()));
    if (stem == nullptr) throw std::bad_alloc();
    term.assign(reinterpret_cast<const char*>(stem), static_cast<std::size_t>(sb_stemmer_length(stemmer_.get())));
  }
  return without_accents(term).substr(0, kLongest);
}

bool Analyzer::is_stop_word(std::string_view word) const {
  const bool in_capitals = word.size() > 1 && word[1] >= 'A' && word[1] <= 'Z';
  return language_ == "english" && !in_capitals && std::ranges::binary_search(kStopWords, lower_case(word));
}

std::string Analyzer::signature() {
  std::string text = language_;
  for (const char* word : {"added", "evening", "university", "maisons", "häusern"}) (text += ' ') += term_of(word);
  return text;
}

}  // namespace whyvec::compute

#include "concepts/words.h"

#include <algorithm>
#include <array>
#include <bit>
#include <ranges>
#include <vector>

#include "compute/text.h"

namespace whyvec::concepts {
namespace {

constexpr std::string_view kFunctionWords =
    "about above across after again against all almost along also although always am among an and another any are "
    "around as at be because been before being below between both but by called can containing consisting could did do "
    "does done down during each "
    "eg either especially etc even ever every for from further get given had has have having he hence her here him his "
    "how however ie if in including into involving is it its itself just known least less like made make many may me "
    "might more most much must "
    "my neither no nor not now of off often on once one only onto or other others our out over own per provides "
    "providing rather relating resembling same "
    "several shall she should since so some someone something such than that the their them then there thereby "
    "therefore these they this those though three through thus to too toward towards two typically under until up upon "
    "us use used uses using usually various very via was we were what when where whether which while who whom whose "
    "why will with within without would yet you your";

bool is_ascii_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }
bool is_ascii_digit(char c) { return c >= '0' && c <= '9'; }
char folded(char c) { return is_ascii_letter(c) ? static_cast<char>(c | 0x20) : c; }

// The length in bytes of the space or punctuation mark that the text starts with, or 0.
std::size_t separator_length(std::string_view text) {
  const auto byte = [&](std::size_t i) { return i < text.size() ? static_cast<unsigned char>(text[i]) : 0; };
  if (byte(0) < 0x80) return is_ascii_letter(text[0]) || is_ascii_digit(text[0]) ? 0 : 1;
  if (byte(0) == 0xC2 && byte(1) != 0xB5) return 2;                     // U+0080 to U+00BF, but for the micro sign
  if (byte(0) == 0xE2 && byte(1) >= 0x80 && byte(1) <= 0xAF) return 3;  // U+2000 to U+2BFF
  return (byte(0) == 0xE3 && byte(1) == 0x80) || (byte(0) == 0xEF && byte(1) == 0xBC && byte(2) < 0xA0) ? 3 : 0;
}

// FNV-1a of the word in lower case, and without a plural ending.
PhraseKey stem_key(std::string_view word) {
  const auto last = [&](std::size_t i) { return folded(word[word.size() - i]); };
  const bool plural = word.size() > 3 && last(1) == 's' && last(2) != 's' && last(2) != 'u' && last(2) != 'i';
  const bool ies = plural && word.size() > 4 && last(2) == 'e' && last(3) == 'i';
  const bool es = plural && word.size() > 4 && last(2) == 'e' &&
                  (last(3) == 'x' || (last(3) == 's' && last(4) == 's') || (last(3) == 'h' && last(4) != 't'));
  PhraseKey key = 0xCBF29CE484222325;
  const auto add = [&](char c) { key = (key ^ static_cast<unsigned char>(folded(c))) * 0x100000001B3; };
  std::ranges::for_each(word.substr(0, word.size() - (ies ? 3 : es ? 2 : plural ? 1 : 0)), add);
  if (ies) add('y');
  return key;
}

PhraseKey joined(PhraseKey first, PhraseKey second) { return std::rotl(first, 23) * 0x9E3779B97F4A7C15 + second; }

// A hash of a word in lower case. It is exact for up to 7 letters.
std::uint64_t packed(std::string_view word) {
  std::uint64_t bits = 0;
  for (const char c : word) bits = bits * 257 + static_cast<unsigned char>(folded(c));
  return bits;
}

// A word that is mostly digits is a number or a code, unless it is as short as "x11".
bool is_meaningful(std::string_view word) {
  constexpr std::size_t kLongest = 40;
  const auto digits = static_cast<std::size_t>(std::ranges::count_if(word, is_ascii_digit));
  return word.size() >= 2 && word.size() <= kLongest &&
         (2 * digits <= word.size() || (word.size() <= 3 && !is_ascii_digit(word[0]))) && !is_function_word(word);
}

bool is_link(std::string_view text) { return !text.contains(' ') && (text.contains("://") || text.starts_with('/')); }

}  // namespace

void for_each_token(std::string_view text, const std::function<void(std::string_view word, char joint)>& visit) {
  for (std::size_t at = 0, previous_end = 0; at < text.size();) {
    const std::size_t first = at;
    while (at < text.size() && separator_length(text.substr(at)) == 0) ++at;
    if (at == first) {
      at += separator_length(text.substr(at));
      continue;
    }
    // As in C++ and C#.
    for (const std::string_view suffix : {"++", "#"}) {
      const std::string_view rest = text.substr(at);
      if (rest.starts_with(suffix) && (rest == suffix || separator_length(rest.substr(suffix.size())) > 0))
        at += suffix.size();
    }
    const char before = previous_end > 0 && first == previous_end + 1 ? text[previous_end] : '\0';
    visit(text.substr(first, at - first), before == ' ' || before == '-' || before == '.' ? before : '\0');
    previous_end = at;
  }
}

bool is_function_word(std::string_view word) {
  constexpr std::size_t kSlots = 1024;
  const auto slot_of = [](const auto& table, std::uint64_t bits) {
    std::size_t slot = bits * 0x9E3779B97F4A7C15 >> 54U;
    while (table[slot] != 0 && table[slot] != bits) slot = (slot + 1) % kSlots;
    return slot;
  };
  static const auto kTable = [&] {
    std::array<std::uint64_t, kSlots> table{};
    for (const auto one : std::views::split(kFunctionWords, ' '))
      table[slot_of(table, packed(std::string_view(one)))] = packed(std::string_view(one));
    return table;
  }();
  return kTable[slot_of(kTable, packed(word))] != 0;
}

PhraseKey key_of(std::string_view phrase) {
  PhraseKey key = 0;
  for_each_token(phrase, [&](std::string_view word, char /*joint*/) { key = joined(key, stem_key(word)); });
  return key;
}

void for_each_phrase(std::string_view text, const std::function<void(PhraseKey key, std::string_view phrase)>& visit) {
  // The start of a phrase that the next word may complete. A single letter needs a hyphen, as in "t-shirt".
  struct {
    const char* first = nullptr;
    PhraseKey key = 0;
    bool needs_hyphen = false;
    bool has_of = false;
  } open;
  for_each_token(text, [&](std::string_view word, char joint) {
    const bool continues = open.first != nullptr && joint != '\0' && (joint == '-' || !open.needs_hyphen);
    const PhraseKey key = stem_key(word);
    if (is_meaningful(word)) {
      visit(key, word);
      // A participle after a noun starts a clause, as in "boat propelled by oars".
      const bool starts_clause = joint == ' ' && word.size() > 4 && word.ends_with("ed") && !word.ends_with("eed");
      if (continues && !starts_clause) visit(joined(open.key, key), {open.first, word.end()});
      open = {&word.front(), key};
    } else if (continues && word == "of" && !open.has_of) {
      open = {open.first, joined(open.key, key), false, true};
    } else {
      // A letter can end a phrase, as in "vitamin C".
      if (continues && !open.has_of && word.size() == 1 && word[0] > 'A' && word[0] <= 'Z' && word[0] != 'I')
        visit(joined(open.key, key), {open.first, word.end()});
      open = {word.size() == 1 && is_ascii_letter(word[0]) ? &word.front() : nullptr, key, true};
    }
  });
}

std::string text_of(std::string_view id, const Metadata& meta, std::string_view first) {
  std::string text;
  const auto add = [&]<class T>(const T& held) {
    if constexpr (std::is_convertible_v<T, std::string_view>) {
      const std::string_view all = held;
      if (text.size() >= kMostTextBytes || is_link(all)) return;
      const std::size_t room = kMostTextBytes - text.size();
      // Cuts only at a space, so that no part of a word or of a character is left.
      (text += all.size() <= room ? all : all.substr(0, all.rfind(' ', room) + 1)) += '\n';
    }
  };
  const Value* leading = first.empty() ? nullptr : compute::find_value(meta, first);
  if (leading != nullptr) compute::for_each_scalar(*leading, add);
  // A photo's id is its path, of which only the folders say anything.
  add(meta.contains(kPhotoField) ? id.substr(0, id.rfind('/') + 1) : id);
  for (const auto& [field, value] : meta) {
    if (&value != leading && field != kPhotoField && !field.starts_with('_')) compute::for_each_scalar(value, add);
  }
  return text;
}

}  // namespace whyvec::concepts

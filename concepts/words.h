// Splits text into the words and phrases that can name a concept.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "whyvec/item.h"

namespace whyvec::concepts {

// Visits each word: a run of letters and digits. `joint` is the character before the word if only that one space,
// hyphen or full stop lies between it and the previous word, and otherwise 0.
void for_each_token(std::string_view text, const std::function<void(std::string_view word, char joint)>& visit);

// Whether a word is an English function word, in any letter case.
bool is_function_word(std::string_view word);

// Equal for spellings of a phrase that differ only in ASCII letter case, English plurals, or a hyphen for a space.
using PhraseKey = std::uint64_t;
PhraseKey key_of(std::string_view phrase);

// Visits each word, each two adjacent words, and each "X of Y". Function words and numbers are left out.
void for_each_phrase(std::string_view text, const std::function<void(PhraseKey key, std::string_view phrase)>& visit);

// The text that phrases are taken from: the field `first`, the id, and the item's other text fields, on separate lines.
// It is cut to about kMostTextBytes.
inline constexpr std::size_t kMostTextBytes = 4000;
std::string text_of(std::string_view id, const Metadata& meta, std::string_view first);

}  // namespace whyvec::concepts

#pragma once

#include <string_view>
#include <vector>

#include "whyvec/encoder.h"

namespace whyvec::ingest {

// Splits a document whose `field` holds text into passages that the model reads whole, and whose texts join up to that
// text again. It cuts between sections if it can, and else between paragraphs, sentences or words.
std::vector<Item> passages_of(Item document, std::string_view field, const Encoder& encoder);

}  // namespace whyvec::ingest

// Reasons as bars, for notebooks. Users' text is escaped.
#pragma once

#include <string>

#include "whyvec/geo.h"
#include "whyvec/results.h"

namespace whyvec::render {

std::string to_html(const Explanation& explanation);
std::string to_html(const SearchResult& result);
std::string to_html(const Exemplar& exemplar);
std::string to_html(const Guesses& guesses);

}  // namespace whyvec::render

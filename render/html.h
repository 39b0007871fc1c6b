// Reasons as bars, for notebooks. Users' text is escaped.
#pragma once

#include <string>

#include "whyvec/geo.h"
#include "whyvec/results.h"

namespace whyvec::render {

// Escapes text for HTML and SVG, including dollar signs, which would start a formula in a notebook.
std::string escaped(std::string_view text);

std::string to_html(const Explanation& explanation);
std::string to_html(const GroupExplanation& explanation);
std::string to_html(const SearchResult& result);
std::string to_html(const Exemplar& exemplar);
std::string to_html(const Guesses& guesses);

}  // namespace whyvec::render

// Writes values into a filter as literals.
#include <algorithm>
#include <cmath>
#include <format>
#include <ranges>
#include <variant>

#include "compute/text.h"
#include "query/filter/filter.h"
#include "whyvec/limits.h"
#include "whyvec/options.h"

namespace whyvec {
namespace {

struct Literal {
  std::string operator()(bool value) const { return value ? "TRUE" : "FALSE"; }
  std::string operator()(std::integral auto value) const { return std::to_string(value); }

  std::string operator()(double value) const {
    if (!std::isfinite(value)) query::reject_filter(column, "the value is not finite");
    return std::format("{}", value);
  }

  std::string operator()(const std::string& value) const {
    std::string text = "'";
    for (const char c : value) text.append(c == '\'' ? 2 : 1, c);
    return text + '\'';
  }

  std::string operator()(const List& values) const {
    const auto spelt = [this](const Scalar& value) { return std::visit(*this, value); };
    return '(' + compute::join(values | std::views::transform(spelt), ", ") + ')';
  }

  std::size_t column = 0;
};

bool is_in_name(char c) {
  return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || (c >= '0' && c <= '9') || c == '_' ||
         static_cast<unsigned char>(c) >= 0x80;
}

}  // namespace

std::string bind_filter(std::string_view filter, const Metadata& params) {
  std::string bound;
  char quote = '\0';  // The open one. A doubled quote closes and opens again.
  for (std::size_t at = 0; at < filter.size() && bound.size() <= kMaxFilterBytes;) {
    const char c = filter[at++];
    if (c != ':' || quote != '\0') {
      if ((c == '\'' || c == '"') && (quote == '\0' || quote == c)) quote = quote == c ? '\0' : c;
      bound += c;
      continue;
    }
    const std::string_view name(filter.begin() + at, std::ranges::find_if_not(filter.substr(at), is_in_name));
    const auto value = params.find(name);
    if (value == params.end()) query::reject_filter(at, std::format("`params` has no value for ':{:.64}'", name));
    // The spaces keep a literal from running into its neighbours.
    if (!bound.empty() && bound.back() != ' ' && bound.back() != '(') bound += ' ';
    bound += std::visit(Literal{at}, value->second);
    at += name.size();
    if (at < filter.size() && filter[at] != ' ' && filter[at] != ')') bound += ' ';
  }
  if (bound.size() > kMaxFilterBytes)
    query::reject_filter(1, std::format("with its parameters, it is longer than {} bytes", kMaxFilterBytes));
  return bound;
}

}  // namespace whyvec

#include "app/fields.h"

#include <charconv>
#include <cmath>
#include <format>

#include "ingest/table.h"
#include "whyvec/json.h"

namespace whyvec::app {
namespace {

template <class Number>
bool read_number(std::string_view text, Number& out) {
  const auto [end, error] = std::from_chars(text.begin() + (text.starts_with('+') ? 1 : 0), text.end(), out);
  return error == std::errc{} && end == text.end();
}

[[noreturn]] void expected(std::string_view kind, std::string_view text) {
  misuse(std::format("expected {}, not '{:.40}'", kind, text));
}

}  // namespace

void parse(std::string_view text, bool& out) {
  out = compute::equal_ignoring_case(text, "true");
  if (!out && !compute::equal_ignoring_case(text, "false")) expected("true or false", text);
}

void parse(std::string_view text, std::size_t& out) {
  if (read_number(text, out)) return;
  double real = 0;  // Some JSON libraries write every number as one.
  if (!read_number(text, real) || real != std::floor(real) || real < 0 || real > 0x1p53)
    expected("a whole number, 0 or more", text);
  out = static_cast<std::size_t>(real);
}

void parse(std::string_view text, double& out) {
  if (!read_number(text, out)) expected("a number", text);
}

void parse(std::string_view text, Boost& out) {
  const std::size_t equals = text.rfind('=');
  if (equals == std::string_view::npos || !read_number(text.substr(equals + 1), out.weight))
    expected("CONCEPT=WEIGHT", text);
  out.name = text.substr(0, equals);
}

void parse(std::string_view text, NamedValues& out) {
  std::string object(ingest::trim(text));
  if (!object.starts_with('{')) {
    const std::size_t equals = text.find('=');
    if (equals == std::string_view::npos) expected("NAME=JSON", text);
    const std::string value(text.substr(equals + 1));
    const bool is_json = value == "null" || value.find_first_of("\"[{") == 0 || ingest::parse_json_value(value);
    object = std::format("{{{}:{}}}", to_json(Value(std::string(text.substr(0, equals)))),
                         is_json ? value : to_json(Value(value)));
  }
  if (!ingest::parse_json_value(object)) expected("JSON", text);
  const std::string rows = '[' + object + ']';
  const auto table = ingest::open_json_lines({"the values", rows});
  table->next();
  for (std::size_t i = 0; i < table->columns().size(); ++i) {
    const std::string& name = table->columns()[i].name;
    if (auto value = table->value(i)) {
      out.values[name] = *std::move(value);
    } else {
      out.nulls.push_back(name);
    }
  }
}

bool is_filter(std::string_view name) {
  return std::ranges::contains(std::array{"where", "with", "with_", "against", "group", "other", "filters"}, name);
}

}  // namespace whyvec::app

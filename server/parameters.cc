#include "server/parameters.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <simdjson.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ranges>

#include "whyvec/error.h"

namespace whyvec::server {
namespace {

using enum Parameter::Type;

constexpr auto kParameters = std::to_array<Parameter>({
    {"a", kText, "An item's id"},
    {"against", kText, "A filter: explain what the group shares and this one lacks"},
    {"anchor", kFlag, "Keep a, and find items like it in the way b is"},
    {"b", kText, "Another item's id"},
    {"boost", kTexts, "CONCEPT=WEIGHT"},
    {"box", kNumbers, "South, west, north and east"},
    {"columns", kCount, "Cells from west to east"},
    {"concept", kText, "A concept's name or number"},
    {"dictionary", kText, "Fail unless the dictionary has this fingerprint"},
    {"distinct", kText, "Items that share this field's value count as one"},
    {"draw", kFlag, "Also give each circuit as SVG"},
    {"exact", kFlag, "Compare with everything"},
    {"examples", kCount, "Stored patches for each prototype"},
    {"gain", kNumber, "0 suppresses, and above 1 amplifies"},
    {"group", kText, "A filter for the group's items"},
    {"id", kText, "An item's id"},
    {"ids", kTexts, "Items' ids"},
    {"k", kCount, "How many to return"},
    {"lat", kNumber, "A latitude"},
    {"lon", kNumber, "A longitude"},
    {"name", kText, "A circuit's name, or a concept's new one, which may be empty"},
    {"nodes", kNumbers, "Nodes, by number"},
    {"offset", kCount, "How many to pass over"},
    {"plan", kFlag, "Say how the search ran"},
    {"radius", kNumber, "Take the mean over all within this many km"},
    {"reasons", kCount, "Reasons for each result"},
    {"recall", kNumber, "The recall target"},
    {"sample", kCount, "Explain a group of more items from this many pairs"},
    {"size", kCount, "The short side, in pixels"},
    {"space", kText, "The space of the reasons: sae, or word"},
    {"text", kText, "Text, for the store's model to embed"},
    {"vector", kNumbers, "An embedding"},
    {"where", kText, "A filter"},
    {"with", kText, "A filter: explain the pairs across to this group"},
    {"within", kNumber, "A place stands for all within this many km"},
    {"without", kTexts, "A concept to remove from the query"},
});

bool is_numeric(Parameter::Type type) { return type == kCount || type == kNumber || type == kNumbers; }

}  // namespace

double number_in(std::string_view text, std::string_view name) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end()) misuse(fmt::format("{}: '{:.40}' is no number", name, text));
  return number;
}

const Parameter& parameter(std::string_view name) {
  return *std::ranges::find(kParameters, plain(name), &Parameter::name);
}

Parameters::Parameters(const Request& request, std::span<const std::string_view> names, bool body_is_json)
    : request_(request), names_(names) {
  for (const auto& [name, text] : request.query) add(known(name), text);
  if (body_is_json && !request.body.empty()) read_json();
  for (const std::string_view name : names) {
    const Parameter& one = parameter(name);
    if (name.ends_with('!') && !has(one.name)) misuse(fmt::format("'{}' is missing", one.name));
    const bool is_list = one.type == kTexts || one.type == kNumbers;
    if (!is_list && texts(one.name).size() + numbers(one.name).size() > 1)
      misuse(fmt::format("'{}' takes one value", one.name));
  }
}

const Parameter& Parameters::known(std::string_view name) const {
  if (std::ranges::count(names_, name, plain) > 0) return parameter(name);
  misuse(fmt::format("there is no parameter '{:.40}' here, only: {}", name,
                     fmt::join(names_ | std::views::transform(plain), ", ")));
}

void Parameters::add(const Parameter& parameter, std::string_view text) {
  if (!compute::is_utf8(text)) misuse(fmt::format("'{}' is not UTF-8 text", parameter.name));
  if (parameter.type == kFlag && !compute::equal_ignoring_case(text, "true") &&
      !compute::equal_ignoring_case(text, "false"))
    misuse(fmt::format("'{}' is true or false", parameter.name));
  if (!is_numeric(parameter.type)) return texts_[parameter.name].push_back(std::string(text));
  auto& numbers = numbers_[parameter.name];
  for (const auto part : std::views::split(text, ','))
    numbers.push_back(number_in({part.begin(), part.end()}, parameter.name));
  if (numbers.empty()) misuse(fmt::format("'{}' is empty", parameter.name));
}

void Parameters::read_json() {
  using simdjson::dom::element;
  simdjson::dom::parser parser;
  simdjson::dom::object object;
  if (const auto error = parser.parse(request_.body).get(object))
    misuse(fmt::format("the body is no JSON object: {}", simdjson::error_message(error)));
  for (const auto [name, value] : object) {
    const Parameter& one = known(name);
    const auto take = [&](element single) {
      if (single.is_number() && is_numeric(one.type)) return numbers_[one.name].push_back(single.get_double());
      if (single.is_array() || single.is_object()) misuse(fmt::format("'{}' takes nothing so nested", one.name));
      if (!single.is_null())
        add(one, single.is_string() ? std::string(single.get_string().value()) : simdjson::minify(single));
    };
    if (simdjson::dom::array values; value.get(values) == simdjson::SUCCESS) {
      for (const element single : values) take(single);
    } else {
      take(value);
    }
  }
}

std::vector<std::string> Parameters::texts(std::string_view name) const {
  const auto found = texts_.find(name);
  return found == texts_.end() ? std::vector<std::string>() : found->second;
}

std::vector<double> Parameters::numbers(std::string_view name) const {
  const auto found = numbers_.find(name);
  return found == numbers_.end() ? std::vector<double>() : found->second;
}

std::string Parameters::text(std::string_view name) const { return has(name) ? texts(name).at(0) : ""; }

std::optional<double> Parameters::number(std::string_view name) const {
  return has(name) ? std::optional(numbers(name).at(0)) : std::nullopt;
}

std::size_t Parameters::count(std::string_view name, std::size_t otherwise, std::size_t most) const {
  const auto value = number(name);
  if (!value) return otherwise;
  if (*value != std::floor(*value) || *value < 0 || *value > static_cast<double>(most))
    misuse(fmt::format("'{}' is a whole number from 0 to {}", name, most));
  return static_cast<std::size_t>(*value);
}

}  // namespace whyvec::server

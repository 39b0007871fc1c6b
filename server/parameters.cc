#include "server/parameters.h"

#include <simdjson.h>

#include <algorithm>
#include <cassert>
#include <format>
#include <ranges>

#include "compute/text.h"
#include "whyvec/error.h"

namespace whyvec::server {
namespace {

using enum Parameter::Type;

const std::vector<Parameter>& shared_parameters() {
  static const std::vector<Parameter> kParameters = {
      {"a", kText, "An item's id"},
      {"against", kText, "A filter for a second group"},
      {"b", kText, "Another item's id"},
      {"box", kNumbers, "South, west, north and east"},
      {"concept", kText, "A concept's name or number"},
      {"draw", kFlag, "Also give each circuit as SVG"},
      {"examples", kCount, "Stored patches for each prototype"},
      {"field", kText, "A field's name"},
      {"gain", kNumber, "0 suppresses, and above 1 amplifies"},
      {"group", kText, "A filter for the group's items"},
      {"id", kText, "An item's id"},
      {"ids", kTexts, "Items' ids"},
      {"k", kCount, "How many to return"},
      {"lat", kNumber, "A latitude"},
      {"lon", kNumber, "A longitude"},
      {"name", kText, "A circuit's name, or a concept's new one. An empty one takes the name away"},
      {"nodes", kNumbers, "Nodes, by number"},
      {"params", kObject, "The values of the filters' :names"},
      {"phrase", kText, "Words that describe the concept"},
      {"plan", kFlag, "Say how the search ran"},
      {"radius", kNumber, "Take the mean over all within this many km"},
      {"reasons", kCount, "The most reasons for each result"},
      {"remove", kFlag, "Remove the concept"},
      {"set", kObject, "The fields to set. A null unsets one"},
      {"size", kCount, "The short side, in pixels"},
      {"space", kText, "The space of the reasons: sae, or word"},
      {"text", kText, "Text, for the store's model to embed"},
      {"undo", kFlag, "Count the concept again"},
      {"vector", kNumbers, "An embedding"},
      {"where", kText, "A filter for the items to change"},
  };
  return kParameters;
}

}  // namespace

std::vector<Parameter> named(std::initializer_list<std::string_view> names) {
  std::vector<Parameter> all;
  for (const std::string_view name : names) {
    const auto found = std::ranges::find(shared_parameters(), name.substr(0, name.find('!')), &Parameter::name);
    assert(found != shared_parameters().end());
    all.emplace_back(*found).required = name.ends_with('!');
  }
  return all;
}

Parameters::Parameters(const Request& request, std::span<const Parameter> taken, bool body_is_json)
    : request_(request), taken_(taken) {
  for (const auto& [name, text] : request.query) add(known(name), text);
  if (body_is_json && !request.body.empty()) read_json();
  for (const Parameter& one : taken) {
    if (one.required && !has(one.name)) misuse(std::format("'{}' is missing", one.name));
    if (one.type == kCount) count(one.name, 0, one.most);
  }
  if (has("params")) bind_filters();
}

void Parameters::bind_filters() {
  const Metadata params = get<app::NamedValues>("params").values;
  bool has_filter = false;
  for (auto& [name, texts] : texts_) {
    if (!app::is_filter(name) || texts[0].empty()) continue;
    texts[0] = bind_filter(texts[0], params);
    has_filter = true;
  }
  require(has_filter || params.empty(), "'params' goes with a filter");
}

const Parameter& Parameters::known(std::string_view name) const {
  if (const auto found = std::ranges::find(taken_, name, &Parameter::name); found != taken_.end()) return *found;
  if (const auto found = std::ranges::find(taken_, name, &Parameter::synonym); found != taken_.end() && !name.empty())
    return *found;
  if (taken_.empty()) misuse(std::format("this path takes no parameters, and was given '{:.40}'", name));
  misuse(std::format("there is no parameter '{:.40}' here, only: {}", name,
                     compute::join(taken_ | std::views::transform(&Parameter::name), ", ")));
}

void Parameters::add(const Parameter& parameter, std::string_view text) {
  if (!compute::is_utf8(text)) misuse(std::format("'{}' is not UTF-8 text", parameter.name));
  if (parameter.commas) {
    for (const auto part : std::views::split(text, ',')) texts_[parameter.name].emplace_back(std::string_view(part));
    return;
  }
  if (parameter.type != kNumbers) {
    if (parameter.type != kTexts && has(parameter.name)) misuse(std::format("'{}' takes one value", parameter.name));
    return texts_[parameter.name].push_back(std::string(text));
  }
  if (text.empty()) misuse(std::format("'{}' is empty", parameter.name));
  for (const auto part : std::views::split(text, ',')) app::parse(std::string_view(part), numbers_[parameter.name]);
}

void Parameters::read_json() {
  using simdjson::dom::element;
  simdjson::dom::parser parser;
  simdjson::dom::object object;
  if (const auto error = parser.parse(request_.body).get(object))
    misuse(std::format("the body is no JSON object: {}", simdjson::error_message(error)));
  for (const auto [name, value] : object) {
    const Parameter& one = known(name);
    const auto take = [&](element single) {
      if (single.is_number() && one.type == kNumbers) return numbers_[one.name].push_back(single.get_double());
      if (single.is_array() || (single.is_object() && one.type != kObject))
        misuse(std::format("'{}' takes nothing so nested", one.name));
      if (!single.is_null())
        add(one, single.is_string() ? std::string(single.get_string().value()) : simdjson::minify(single));
    };
    if (simdjson::dom::array values; value.get(values) == simdjson::SUCCESS) {
      if (one.type == kTexts) texts_[one.name];  // An empty list is given too.
      for (const element single : values) take(single);
    } else {
      take(value);
    }
  }
}

std::vector<double> Parameters::numbers(std::string_view name) const {
  const auto found = numbers_.find(name);
  return found == numbers_.end() ? std::vector<double>() : found->second;
}

std::size_t Parameters::count(std::string_view name, std::size_t otherwise, std::size_t most) const {
  const std::size_t value = get(name, otherwise);
  if (has(name) && value > most) misuse(std::format("'{}' is a whole number from 0 to {}", name, most));
  return value;
}

}  // namespace whyvec::server

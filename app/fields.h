// How a request's options are described. The command line, Python and HTTP derive their flags, keywords and parameters
// from these descriptions, which requests.h lists.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <filesystem>
#include <format>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "compute/misuse.h"
#include "compute/text.h"
#include "whyvec/ingest.h"

namespace whyvec::app {

struct FieldInfo {
  std::string_view name;    // The member's name, which is also Python's keyword.
  std::string_view value;   // What stands for its value in --help. Empty for a bool.
  std::string_view help;    // describe() adds the default.
  std::size_t most = kAll;  // The HTTP limit of a count. The library enforces its own limits everywhere.
  std::string_view alias;   // Its name on the command line and over HTTP, where that differs.
  bool commas = false;      // A list's values may be given at once, with commas between them.

  std::string_view outer_name() const { return alias.empty() ? name : alias; }
};

// A member of an options struct. Its default is that of the struct.
template <class Options, class T>
struct Field {
  T Options::* member;
  FieldInfo info;
};

template <class Options, class T>
constexpr Field<Options, T> field(T Options::* member, FieldInfo info) {
  return {member, info};
}

// A tuple of fields. requests.h specialises it.
template <class Options>
inline constexpr auto kFields = nullptr;

// Calls visit(info, member pointer) for each field, in order.
template <class Options, class Visit>
void for_each_field(const Visit& visit) {
  std::apply([&](const auto&... fields) { (visit(fields.info, fields.member), ...); }, kFields<Options>);
}

// The names of an enum's values, indexed by value.
inline auto names_of(Metric /*value*/) { return kMetricNames; }
inline auto names_of(SearchMode /*value*/) { return std::array<std::string_view, 3>{"vector", "keyword", "hybrid"}; }
inline auto names_of(ReadOptions::Dates /*value*/) { return std::array<std::string_view, 3>{"unknown", "dmy", "mdy"}; }
inline auto names_of(ReadOptions::Decimal /*value*/) {
  return std::array<std::string_view, 3>{"unknown", "point", "comma"};
}

// Whether an option with this name holds a filter, in any of the three interfaces. Such options take `params`.
bool is_filter(std::string_view name);

// Values by name: a filter's parameters, or the fields that an update sets. They are written as a JSON object, or as
// NAME=JSON. A value that is no JSON, and does not start like it, is text.
struct NamedValues {
  Metadata values;
  std::vector<std::string> nulls;
};

template <class T>
concept IsList = requires(T list) { list.emplace_back(); } && !std::same_as<T, std::string>;

// Each of these sets `out` from its text, or appends to a list. They throw kInvalidArgument, and say what was expected.
void parse(std::string_view text, bool& out);
void parse(std::string_view text, std::size_t& out);
void parse(std::string_view text, double& out);
void parse(std::string_view text, Boost& out);
void parse(std::string_view text, NamedValues& out);
inline void parse(std::string_view text, std::string& out) { out = text; }
inline void parse(std::string_view text, std::filesystem::path& out) { out = text; }

template <class T>
  requires std::is_enum_v<T>
void parse(std::string_view text, T& out) {
  const auto names = names_of(out);
  const auto found = std::ranges::find(names, compute::lower_case(text));
  if (found == names.end()) misuse(std::format("expected one of {}, not '{:.40}'", compute::join(names, ", "), text));
  out = static_cast<T>(found - names.begin());
}

template <class T>
void parse(std::string_view text, std::optional<T>& out) {
  parse(text, out.emplace());
}

template <class T>
void parse(std::string_view text, std::vector<T>& out) {
  parse(text, out.emplace_back());
}

// The field's help, with `value` as its default where that is a number worth showing.
template <class T>
std::string describe(const FieldInfo& info, const T& value) {
  if constexpr (std::same_as<T, std::size_t> || std::same_as<T, double>) {
    if (value != 0 && value < static_cast<T>(kAll)) return std::format("{} (default: {})", info.help, value);
  }
  return std::string(info.help);
}

}  // namespace whyvec::app

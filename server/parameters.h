#pragma once

#include <cstddef>
#include <cstdint>
#include <format>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "app/requests.h"
#include "server/exchange.h"

namespace whyvec::server {

struct Parameter {
  enum class Type : std::uint8_t { kText, kCount, kNumber, kFlag, kTexts, kNumbers, kObject };

  std::string_view name;
  Type type;
  std::string meaning;
  bool required = false;
  std::size_t most = kAll;   // The limit of a count.
  bool commas = false;       // As in app::FieldInfo.
  std::string_view synonym;  // Python's name for it, which is accepted too.
};

// The parameters that belong to no options struct, by name. One that ends in '!' is required.
std::vector<Parameter> named(std::initializer_list<std::string_view> names);

// The named parameters, followed by the fields of an options struct with their defaults: all, or `only` these.
template <class Options>
std::vector<Parameter> named(std::initializer_list<std::string_view> names, const Options& defaults,
                             const std::vector<std::string_view>& only = {}) {
  using enum Parameter::Type;
  std::vector<Parameter> all = named(names);
  app::for_each_field<Options>([&]<class T>(const app::FieldInfo& info, T Options::* member) {
    if (!only.empty() && !std::ranges::contains(only, info.name)) return;
    using Held = decltype(std::optional(std::declval<T>()))::value_type;
    auto type = app::IsList<T> ? kTexts : kText;
    if (std::is_arithmetic_v<Held>) type = std::is_integral_v<Held> ? kCount : kNumber;
    if (std::is_same_v<Held, bool>) type = kFlag;
    all.push_back(
        {info.outer_name(), type, app::describe(info, defaults.*member), false, info.most, info.commas, info.name});
  });
  return all;
}

// The values of a request's parameters, from its query and its JSON object. A bad value throws kInvalidArgument.
class Parameters {
 public:
  Parameters(const Request& request, std::span<const Parameter> taken, bool body_is_json);

  bool has(std::string_view name) const { return texts_.contains(name) || numbers_.contains(name); }

  // The parameter's value, or `value` if it is absent. T is any type that app::parse() reads.
  template <class T>
  T get(std::string_view name, T value = {}) const {
    const auto found = texts_.find(name);
    if (found == texts_.end()) return value;
    try {
      for (const std::string& text : found->second) app::parse(text, value);
    } catch (const Error& error) {
      misuse(std::format("'{}': {}", name, error.what()));
    }
    return value;
  }

  // Returns `options`, overridden by the request's values.
  template <class Options>
  Options fill(Options options) const {
    app::for_each_field<Options>([&](const app::FieldInfo& info, auto member) {
      options.*member = get(info.outer_name(), std::move(options.*member));
    });
    return options;
  }

  std::string text(std::string_view name) const { return get<std::string>(name); }
  std::size_t count(std::string_view name, std::size_t otherwise, std::size_t most) const;
  std::vector<double> numbers(std::string_view name) const;
  const std::string& body() const { return request_.body; }

 private:
  void read_json();
  void bind_filters();
  const Parameter& known(std::string_view name) const;
  void add(const Parameter& parameter, std::string_view text);

  const Request& request_;
  std::span<const Parameter> taken_;
  std::map<std::string_view, std::vector<std::string>> texts_;
  std::map<std::string_view, std::vector<double>> numbers_;  // Of the type kNumbers, which may be long.
};

}  // namespace whyvec::server

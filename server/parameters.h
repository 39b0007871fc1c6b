#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compute/misuse.h"
#include "server/exchange.h"

namespace whyvec::server {

struct Parameter {
  enum class Type : std::uint8_t { kText, kCount, kNumber, kFlag, kTexts, kNumbers };

  std::string_view name;
  Type type;
  std::string_view meaning;
};

// Each has one meaning throughout the API.
const Parameter& parameter(std::string_view name);

// A request's, from its query and its JSON object. All throw kInvalidArgument for a value of the wrong kind.
class Parameters {
 public:
  // `names` are those that the route takes. One that ends in '!' is required.
  Parameters(const Request& request, std::span<const std::string_view> names, bool body_is_json);

  bool has(std::string_view name) const { return texts_.contains(name) || numbers_.contains(name); }
  std::string text(std::string_view name) const;
  std::vector<std::string> texts(std::string_view name) const;
  std::size_t count(std::string_view name, std::size_t otherwise, std::size_t most) const;
  std::optional<double> number(std::string_view name) const;
  std::vector<double> numbers(std::string_view name) const;
  bool flag(std::string_view name) const { return compute::equal_ignoring_case(text(name), "true"); }

  const std::string& body() const { return request_.body; }

 private:
  void read_json();
  const Parameter& known(std::string_view name) const;
  void add(const Parameter& parameter, std::string_view text);

  const Request& request_;
  std::span<const std::string_view> names_;
  std::map<std::string_view, std::vector<std::string>> texts_;
  std::map<std::string_view, std::vector<double>> numbers_;
};

inline std::string_view plain(std::string_view name) { return name.substr(0, name.find('!')); }

// Throws kInvalidArgument.
double number_in(std::string_view text, std::string_view name);

}  // namespace whyvec::server

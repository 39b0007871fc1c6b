// The API: one table, which also gives its OpenAPI document.
#pragma once

#include <cstdint>
#include <format>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compute/text.h"
#include "server/parameters.h"
#include "server/server.h"
#include "whyvec/encoder.h"
#include "whyvec/json.h"

namespace whyvec::server {

struct Context {
  Store& store;
  const Encoder& encoder;
  const Options& options;
  Progress in_time;  // It cancels a call that takes too long.
};

struct Route {
  std::string_view path;
  std::string_view summary;
  std::vector<Parameter> parameters;
  Response (*answer)(const Context&, const Parameters&);
  std::string_view example;  // An example of the JSON response, or else its media type.
  std::string_view body;     // The same for the request body, if that is not a JSON object of parameters.
  bool writes = false;

  bool takes_batches() const { return takes_get() && example.starts_with('{'); }
  bool takes_get() const { return body.empty() && !writes; }
};

std::vector<Route> store_routes();
std::vector<Route> write_routes();
std::vector<Route> method_routes();
std::span<const Route> routes();  // All of them.
std::string openapi();

// ---- Helpers for route handlers

using Asked = const Parameters&;
using Given = const Context&;

using app::kMostResults;

template <class Range>
std::string member_of(std::string_view key, const Range& values) {
  std::vector<std::string> parts;
  parts.reserve(values.size());
  for (const auto& value : values) parts.push_back(to_json(value));
  return std::format("\"{}\":[{}]", key, compute::join(parts, ","));
}

template <class Range>
Response list_of(std::string_view key, const Range& values) {
  return {'{' + member_of(key, values) + '}'};
}

}  // namespace whyvec::server

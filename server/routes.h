// The API: one table, which also gives its OpenAPI document.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "server/parameters.h"
#include "server/server.h"
#include "whyvec/encoder.h"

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
  std::vector<std::string_view> parameters;
  Response (*answer)(const Context&, const Parameters&);
  std::string_view example;  // Of the JSON that it answers, or else the media type.
  std::string_view body;     // The media type of a body that is no object of parameters.
  bool writes = false;

  bool takes_get() const { return body.empty() && !writes; }
};

std::span<const Route> routes();
std::string openapi();

}  // namespace whyvec::server

#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "whyvec/options.h"

namespace whyvec::server {

struct Options {
  std::filesystem::path store;
  std::filesystem::path model;  // If the store's has moved.
  std::string host = "127.0.0.1";
  std::size_t port = 8080;  // 0: any that is free.
  std::string token;
  std::vector<std::string> host_names;  // Allowed in the Host header, besides localhost and IP addresses.
  bool write = false;
  int threads = 0;  // Twice as many requests compute at once. 0: all cores.
  Device device = Device::kCpu;
};

// Serves until SIGINT or SIGTERM, and then finishes the requests in progress. Call it before starting any thread.
void serve(const Options& options, const std::function<void(const std::string& url)>& ready,
           const std::function<void(const std::string& message)>& warn);

}  // namespace whyvec::server

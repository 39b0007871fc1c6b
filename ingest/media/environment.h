#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

namespace whyvec::ingest {

// The value of an environment variable, or empty.
inline std::string variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): whyvec never sets a variable.
  return value != nullptr ? value : "";
}

// The path in an environment variable, in which a leading ~ is the user's home.
inline std::filesystem::path path_in(const char* name, const std::filesystem::path& otherwise) {
  const std::string value = variable(name);
  if (value.empty()) return otherwise;
  return value.starts_with("~/") ? variable("HOME") + value.substr(1) : value;
}

// It is not absolute if the user has no home.
inline std::filesystem::path user_cache() {
  return path_in("XDG_CACHE_HOME", std::filesystem::path(variable("HOME")) / ".cache");
}

}  // namespace whyvec::ingest

// The prompts and the truncation that a sentence-transformers folder specifies.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

#include "whyvec/options.h"

namespace whyvec::ingest {

struct TextSettings {
  static TextSettings in(const std::filesystem::path& folder);

  std::string query_prompt;
  std::string item_prompt;
  std::size_t dimensions = kAll;  // Vectors are truncated to this many.

  bool operator==(const TextSettings&) const = default;
};

// Throws for a sentence-transformers folder that has lost modules.json, which says how to pool.
void check_modules_listed(const std::filesystem::path& folder);

}  // namespace whyvec::ingest

#pragma once

#include <filesystem>
#include <string>

#include "whyvec/encoder.h"

namespace whyvec::ingest {

struct ModelFiles {
  std::filesystem::path folder;
  std::string name;  // As ModelRecord::folder.
};

// Whether this names a model on the Hub, and nothing on the disk.
bool is_on_hub(const std::filesystem::path& model);

bool is_in_cache(const std::string& name);

// Downloads the files that whyvec needs of a model on the Hub, unless they are in the cache.
ModelFiles fetch_model(const std::string& name, const FetchOptions& options);

}  // namespace whyvec::ingest

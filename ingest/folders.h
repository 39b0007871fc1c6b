#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "whyvec/ingest.h"

namespace whyvec::ingest {

// At any depth, and in numeric order: part-2 before part-10. Leaves out options.meta, and names that start with a dot.
std::vector<std::filesystem::path> files_under(const std::filesystem::path& folder, const ReadOptions& options);

// A folder's files of one kind: the first kind of those that can be read. So metadata may lie beside them.
// Names that start with _ are left out, as Spark and Arrow do.
std::vector<std::filesystem::path> shards_in(const std::filesystem::path& folder, const ReadOptions& options);

// By its name, whether a file is of a binary kind that shards of vectors come in.
bool is_binary_table(const std::filesystem::path& file);

// For ItemSource::fingerprint().
std::string fingerprint_of(std::vector<std::filesystem::path> files, const ReadOptions& options);

}  // namespace whyvec::ingest

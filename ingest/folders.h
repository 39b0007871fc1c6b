#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "whyvec/ingest.h"

namespace whyvec::ingest {

// At any depth, and in numeric order: part-2 before part-10. Follows links to folders, and enters each folder once.
// Leaves out options.meta, names that start with a dot, and the thumbnails and waste that other systems leave behind.
std::vector<std::filesystem::path> files_under(const std::filesystem::path& folder, const ReadOptions& options);

struct Shard {
  std::filesystem::path file;
  Metadata partition;  // From the folders above it that are named as Hive's are, such as year=2026.
};

// A file itself, or a folder's files of one kind: the first kind of those that can be read, so metadata may lie beside
// them. Without `vectors`, arrays are passed over. Names that start with _ are left out, as Spark and Arrow do.
std::vector<Shard> shards_of(const std::filesystem::path& input, const ReadOptions& options, bool vectors);

// By its name, whether a file is of a binary kind that shards of vectors come in.
bool is_binary_table(const std::filesystem::path& file);

// For ItemSource::fingerprint().
std::string fingerprint_of(std::vector<std::filesystem::path> files, const ReadOptions& options);

}  // namespace whyvec::ingest

#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "whyvec/ingest.h"

namespace whyvec::ingest {

// Lists files recursively, in numeric order: part-2 before part-10. Follows links to folders, and enters each folder
// once. Skips options.meta, names that start with a dot, and system folders such as thumbnails and recycle bins.
std::vector<std::filesystem::path> files_under(const std::filesystem::path& folder, const ReadOptions& options);

struct Shard {
  std::filesystem::path file;
  Metadata partition;  // From Hive-style parent folders, such as year=2026.
};

// Returns `input` if it is a file. For a folder, returns only the files of its most preferred format, so that metadata
// may lie beside them. Skips array files unless `vectors` is set, and names that start with _, as Spark and Arrow do.
std::vector<Shard> shards_of(const std::filesystem::path& input, const ReadOptions& options, bool vectors);

// Whether the file's extension is that of a binary format for vectors.
bool is_binary_table(const std::filesystem::path& file);

// For ItemSource::fingerprint().
std::string fingerprint_of(std::vector<std::filesystem::path> files, const ReadOptions& options);

}  // namespace whyvec::ingest

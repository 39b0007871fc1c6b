#pragma once

#include <filesystem>
#include <string_view>

namespace whyvec::ingest {

// Throws if the folder exists. If `original` is given, the new folder is no more accessible than that one.
void make_folder(const std::filesystem::path& folder, const std::filesystem::path& original = {});

void write_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace whyvec::ingest

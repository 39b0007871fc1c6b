#pragma once

#include <filesystem>
#include <string_view>

namespace whyvec::ingest {

// Throws if it exists.
void make_folder(const std::filesystem::path& folder);

void write_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace whyvec::ingest

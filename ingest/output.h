#pragma once

#include <filesystem>
#include <string_view>

namespace whyvec::ingest {

// Throws if it exists. Nobody can enter it who cannot enter `original`, if one is given.
void make_folder(const std::filesystem::path& folder, const std::filesystem::path& original = {});

void write_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace whyvec::ingest

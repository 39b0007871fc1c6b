#pragma once

#include <filesystem>
#include <string_view>

#include "whyvec/dictionary.h"

namespace whyvec::ingest {

// Writes a checkpoint that read_dictionary() reads back: in SAELens's layout, or sparsify's for a grouped dictionary.
void write_dictionary(const Dictionary& sae, const std::filesystem::path& folder);

void write_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace whyvec::ingest

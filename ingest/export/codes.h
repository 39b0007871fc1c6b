// Items' concept codes, as other databases load them.
#pragma once

#include <filesystem>

#include "whyvec/ingest.h"

namespace whyvec::ingest {

void write_codes(const Store& store, const std::filesystem::path& folder, Codes format, const Progress& progress);

}  // namespace whyvec::ingest

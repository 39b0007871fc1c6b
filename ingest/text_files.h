#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "whyvec/ingest.h"

namespace whyvec::ingest {

// Reads .txt, .md and .rst files, and folders of them, as items without vectors. Each file is one item, whose id is its
// path below the folder and whose `field` holds its text. Returns null if the inputs are anything else.
std::unique_ptr<ItemSource> open_text_files(const std::vector<std::filesystem::path>& inputs, const std::string& field,
                                            const ReadOptions& options);

}  // namespace whyvec::ingest

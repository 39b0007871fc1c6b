#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "whyvec/item.h"
#include "whyvec/options.h"

namespace whyvec::ingest {

struct ItemColumns {
  std::string id;      // Empty: no such column.
  std::string vector;  // Likewise.
  std::size_t dimensions = 0;
};

// Writes items with a column for each field. It reads them twice: first for the fields' types.
void write_parquet(const std::filesystem::path& path, const std::function<std::unique_ptr<ItemSource>()>& open,
                   const ItemColumns& columns, const Progress& progress = {});

}  // namespace whyvec::ingest

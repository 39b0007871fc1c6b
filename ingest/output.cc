#include "ingest/output.h"

#include <arrow/io/file.h>

#include <format>

#include "ingest/arrow_status.h"
#include "storage/files.h"

namespace whyvec::ingest {

void write_file(const std::filesystem::path& path, std::string_view bytes) {
  const ArrowCheck check{ErrorCode::kIo, "cannot write " + path.string()};
  const auto file = check(arrow::io::FileOutputStream::Open(path));
  check(file->Write(bytes));
  check(file->Close());
}

void make_folder(const std::filesystem::path& folder, const std::filesystem::path& original) {
  if (std::error_code ignored; std::filesystem::exists(folder, ignored))
    throw Error(ErrorCode::kAlreadyExists, std::format("{} exists: choose another path", folder.string()));
  original.empty() ? storage::make_folder(folder) : storage::make_folder_like(folder, original);
}

}  // namespace whyvec::ingest

#include "ingest/output.h"

#include <arrow/io/file.h>
#include <fmt/format.h>

#include "ingest/arrow_status.h"

namespace whyvec::ingest {

void write_file(const std::filesystem::path& path, std::string_view bytes) {
  const ArrowCheck check{ErrorCode::kIo, "cannot write " + path.string()};
  const auto file = check(arrow::io::FileOutputStream::Open(path));
  check(file->Write(bytes));
  check(file->Close());
}

void make_folder(const std::filesystem::path& folder) {
  std::error_code error;
  if (std::filesystem::create_directory(folder, error)) return;
  if (error) throw Error(ErrorCode::kIo, fmt::format("cannot create {}: {}", folder.string(), error.message()));
  throw Error(ErrorCode::kAlreadyExists, fmt::format("{} exists: choose another path", folder.string()));
}

}  // namespace whyvec::ingest

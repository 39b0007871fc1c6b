#include "ingest/folders.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "ingest/table.h"
#include "whyvec/error.h"

namespace whyvec::ingest {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 13> kKinds = {".npy",     ".npz",   ".fvecs",   ".bvecs", ".safetensors",
                                                     ".parquet", ".arrow", ".feather", ".jsonl", ".ndjson",
                                                     ".csv",     ".tsv",   ".json"};

std::size_t kind_of(const fs::path& file) {
  return static_cast<std::size_t>(std::ranges::find(kKinds, lower_case(file.extension().string())) - kKinds.begin());
}

}  // namespace

std::vector<fs::path> files_under(const fs::path& folder, const ReadOptions& options) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();

    std::error_code ignored;
    if (name.starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (!entry->is_directory(ignored) && !fs::equivalent(entry->path(), options.meta, ignored)) {
      files.push_back(entry->path());
    }
  }
  if (error) throw Error(ErrorCode::kIo, fmt::format("cannot list {}: {}", folder.string(), error.message()));
  std::ranges::sort(files, [](const fs::path& a, const fs::path& b) { return ::strverscmp(a.c_str(), b.c_str()) < 0; });
  return files;
}

std::vector<fs::path> shards_in(const fs::path& folder, const ReadOptions& options) {
  std::vector<fs::path> files = files_under(folder, options);
  std::erase_if(files, [&](const fs::path& file) {
    return kind_of(file) == kKinds.size() ||
           ('/' + file.lexically_relative(folder).string()).find("/_") != std::string::npos;
  });
  if (files.empty()) reject(folder.string(), "the folder holds no file of vectors, no table and no photo");
  const std::size_t kind = kind_of(std::ranges::min(files, {}, kind_of));
  const auto others = std::ranges::stable_partition(files, [&](const fs::path& file) { return kind_of(file) == kind; });
  if (!others.empty()) {
    notify(options, fmt::format("only the {} files of {} are read, and not {} others such as {}", kKinds[kind],
                                folder.string(), others.size(), others.front().string()));
  }
  files.erase(others.begin(), others.end());
  if (const std::string part = files[0].lexically_relative(folder).parent_path(); part.find('=') != std::string::npos)
    notify(options, fmt::format("folder names such as {} do not become fields: keep such columns in the files", part));
  return files;
}

bool is_binary_table(const fs::path& file) { return kind_of(file) < kind_of("a.jsonl"); }

std::string fingerprint_of(std::vector<fs::path> files, const ReadOptions& options) {
  if (files.empty() || options.meta_table != nullptr) return {};
  std::string text = fmt::format("{}\n{}\n{}\n{} {}", options.id_column, options.vector_column, options.text_column,
                                 static_cast<int>(options.dates), static_cast<int>(options.decimal));
  if (!options.meta.empty()) files.push_back(options.meta);
  for (const fs::path& file : files) {
    std::error_code error;
    if (file == "-" || !fs::is_regular_file(file, error)) return {};
    text += fmt::format("\n{} {} {}", fs::absolute(file, error).string(), fs::file_size(file, error),
                        fs::last_write_time(file, error).time_since_epoch().count());
  }
  return fmt::format("{} {}", text.size(), std::hash<std::string>()(text));
}

}  // namespace whyvec::ingest

#include "ingest/folders.h"

#include <arrow/util/uri.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <format>
#include <ranges>
#include <set>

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

bool is_passed_over(const fs::path& path, const ReadOptions& options) {
  constexpr std::array<std::string_view, 9> kNames = {
      "@eadir",       "#recycle",           "#snapshot",
      "@recycle",     "@recently-snapshot", "__macosx",
      "$recycle.bin", "lost+found",         "system volume information"};
  const std::string name = lower_case(path.filename().native());
  std::error_code ignored;
  return name.starts_with('.') || std::ranges::contains(kNames, name) ||
         (!options.meta.empty() && fs::equivalent(path, options.meta, ignored));
}

bool in_numeric_order(const fs::path& a, const fs::path& b) { return ::strverscmp(a.c_str(), b.c_str()) < 0; }

Metadata partition_of(const fs::path& folders) {
  Metadata partition;
  for (const fs::path& folder : folders) {
    const std::string_view name = folder.native();
    const std::size_t equals = name.find('=');
    if (equals == 0 || equals == std::string_view::npos || name.substr(equals + 1) == "__HIVE_DEFAULT_PARTITION__")
      continue;
    partition[arrow::util::UriUnescape(name.substr(0, equals))] = arrow::util::UriUnescape(name.substr(equals + 1));
  }
  return partition;
}

std::optional<std::int64_t> integer_in(const std::string& text) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc{} && *end == '\0' ? std::optional(number) : std::nullopt;
}

// As in Arrow, a partition field holds integers if all its values are integers, and text otherwise.
void give_types(std::span<Shard> shards, const ReadOptions& options) {
  std::set<std::string> texts(std::from_range, options.text_columns | std::views::transform(lower_case));
  for (const Shard& shard : shards) {
    for (const auto& [field, value] : shard.partition) {
      if (!integer_in(std::get<std::string>(value))) texts.insert(lower_case(field));
    }
  }
  for (Shard& shard : shards) {
    for (auto& [field, value] : shard.partition) {
      if (const auto number = integer_in(std::get<std::string>(value)); number && !texts.contains(lower_case(field)))
        value = *number;
    }
  }
}

}  // namespace

std::vector<fs::path> files_under(const fs::path& folder, const ReadOptions& options) {
  std::error_code ignored;
  std::set<fs::path> entered;  // Starts with the ancestors: a link to one would pull in unrelated files.
  for (fs::path above = fs::canonical(folder, ignored); above.has_relative_path();)
    entered.insert(above = above.parent_path());
  std::vector<fs::path> files;
  std::vector<std::string> unread;
  // Links are visited last, so that a file is listed under its real path if it has one.
  std::set<std::pair<int, fs::path>> waiting = {{0, folder}};
  while (!waiting.empty()) {
    const auto [links, path] = std::move(waiting.extract(waiting.begin()).value());
    if (!entered.insert(fs::weakly_canonical(path, ignored)).second) continue;
    std::error_code error;
    for (fs::directory_iterator entry(path, error), end; !error && entry != end; entry.increment(error)) {
      if (is_passed_over(entry->path(), options)) continue;
      if (entry->is_directory(ignored)) {
        waiting.emplace(links + (entry->is_symlink(ignored) ? 1 : 0), entry->path());
      } else {
        files.push_back(entry->path());
      }
    }
    if (error) unread.push_back(std::format("{}: {}", path.string(), error.message()));
    if (error && path == folder) throw Error(ErrorCode::kIo, "cannot list " + unread[0]);
  }
  if (!unread.empty())
    notify(options, std::format("{} of the folders below {} cannot be read and are left out, such as {}", unread.size(),
                                folder.string(), unread[0]));
  std::ranges::sort(files, in_numeric_order);
  return files;
}

std::vector<Shard> shards_of(const fs::path& input, const ReadOptions& options, bool vectors) {
  if (std::error_code ignored; !fs::is_directory(input, ignored)) return {{input}};
  std::vector<fs::path> files = files_under(input, options);
  std::erase_if(files, [&](const fs::path& file) {
    return kind_of(file) == kKinds.size() || (!vectors && kind_of(file) < kind_of("a.parquet")) ||
           ('/' + file.lexically_relative(input).string()).contains("/_");
  });
  if (files.empty())
    reject(input.string(),
           vectors ? "the folder holds no file of vectors, no table and no photo" : "the folder holds no table");
  const std::size_t kind = kind_of(std::ranges::min(files, {}, kind_of));
  const auto others = std::ranges::stable_partition(files, [&](const fs::path& file) { return kind_of(file) == kind; });
  if (!others.empty()) {
    notify(options, std::format("only the {} files of {} are read, and not {} others such as {}", kKinds[kind],
                                input.string(), others.size(), others.front().string()));
  }
  std::vector<Shard> shards;
  for (const fs::path& file : std::span(files.begin(), others.begin()))
    shards.push_back({file, partition_of(file.lexically_relative(input).parent_path())});
  give_types(shards, options);
  return shards;
}

bool is_binary_table(const fs::path& file) { return kind_of(file) < kind_of("a.jsonl"); }

std::string fingerprint_of(std::vector<fs::path> files, const ReadOptions& options) {
  if (files.empty() || options.meta_table != nullptr) return {};
  std::string text = std::format("{}\n{}\n{}\n{} {}", options.id_column, options.vector_column, options.text_column,
                                 static_cast<int>(options.dates), static_cast<int>(options.decimal));
  if (!options.meta.empty()) files.push_back(options.meta);
  for (const fs::path& file : files) {
    std::error_code error;
    if (file == "-" || !fs::is_regular_file(file, error)) return {};
    text += std::format("\n{} {} {}", fs::absolute(file, error).string(), fs::file_size(file, error),
                        fs::last_write_time(file, error).time_since_epoch().count());
  }
  return std::format("{} {}", text.size(), std::hash<std::string>()(text));
}

}  // namespace whyvec::ingest

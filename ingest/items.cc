#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "ingest/join.h"
#include "ingest/roles.h"
#include "whyvec/error.h"
#include "whyvec/ingest.h"

namespace whyvec {
namespace ingest {
namespace {

namespace fs = std::filesystem;

// A folder's shards are its files of one kind: the first of these that it has. So metadata may lie beside them.
std::vector<fs::path> shards_in(const fs::path& folder, const ReadOptions& options) {
  constexpr std::array<std::string_view, 13> kKinds = {".npy",     ".npz",   ".fvecs",   ".bvecs", ".safetensors",
                                                       ".parquet", ".arrow", ".feather", ".jsonl", ".ndjson",
                                                       ".csv",     ".tsv",   ".json"};
  const auto kind_of = [&](const fs::path& file) {
    return std::ranges::find(kKinds, lower_case(file.extension().string())) - kKinds.begin();
  };
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    std::error_code ignored;
    if (name.starts_with('.') || name.starts_with('_')) {
      entry.disable_recursion_pending();
    } else if (!entry->is_directory(ignored) && kind_of(entry->path()) < std::ssize(kKinds) &&
               !fs::equivalent(entry->path(), options.meta, ignored)) {
      files.push_back(entry->path());
    }
  }
  if (error) throw Error(ErrorCode::kIo, fmt::format("cannot list {}: {}", folder.string(), error.message()));
  if (files.empty()) reject(folder.string(), "the folder holds no file of vectors");
  // part-2 comes before part-10.
  std::ranges::sort(files, [](const fs::path& a, const fs::path& b) { return ::strverscmp(a.c_str(), b.c_str()) < 0; });
  const auto kind = kind_of(std::ranges::min(files, {}, kind_of));
  const auto others = std::ranges::stable_partition(files, [&](const fs::path& file) { return kind_of(file) == kind; });
  if (!others.empty()) {
    notify(options, fmt::format("only the {} files of {} are read, and not {} others such as {}",
                                kKinds[static_cast<std::size_t>(kind)], folder.string(), others.size(),
                                others.front().string()));
  }
  files.erase(others.begin(), others.end());
  return files;
}

class FileItems final : public ItemSource {
 public:
  FileItems(const std::vector<fs::path>& inputs, ReadOptions options) : options_(std::move(options)) {
    for (const fs::path& input : inputs) {
      std::error_code ignored;
      for (const fs::path& file : fs::is_directory(input, ignored) ? shards_in(input, options_) : std::vector{input})
        files_.push_back(file);
    }
    if (!files_.empty()) open_next();
    if (!options_.meta.empty()) join_.emplace(options_);
  }

  bool next(Item& item) override {
    while (table_ && !table_->next()) {
      if (opened_ < files_.size()) {
        open_next();
        continue;
      }
      table_.reset();
      if (join_) join_->finish();
    }
    if (!table_) return false;
    if (vector_.empty() || table_->columns().size() != known_columns_) find_roles();
    item.id = id_ ? require_text(*table_, *id_) : "";
    item.vector.clear();
    for (const std::size_t column : vector_) table_->append_floats(column, item.vector);
    item.meta = roles_.metadata(*table_);
    if (join_) join_->complete(item, *table_);
    return true;
  }

  std::string place() const override { return table_ ? table_->place() + (join_ ? join_->place() : "") : "the input"; }
  std::uint64_t size() const override { return files_.size() == 1 && table_ ? table_->size() : 0; }

  std::string fingerprint() const override {
    std::string text = fmt::format("{}\n{}\n{} {}", options_.id_column, options_.vector_column,
                                   static_cast<int>(options_.dates), static_cast<int>(options_.decimal));
    std::vector<fs::path> files = files_;
    if (join_) files.push_back(options_.meta);
    for (const fs::path& file : files) {
      std::error_code error;
      if (file == "-" || !fs::is_regular_file(file, error)) return {};
      text += fmt::format("\n{} {} {}", fs::absolute(file, error).string(), fs::file_size(file, error),
                          fs::last_write_time(file, error).time_since_epoch().count());
    }
    return text;
  }

 private:
  void open_next() {
    table_ = open_table(Input::open(files_[opened_++]), purpose_with_ids(options_, true));
    vector_.clear();
    roles_ = {};
  }

  void find_roles() {
    const bool first_row = vector_.empty();
    const auto id = find_id_column(*table_, options_);
    if (!first_row && id && !id_) reject(table_->place(), "this row has an id, and the earlier ones have none");
    known_columns_ = table_->columns().size();
    if (!first_row) return;
    // Under --meta, the ids may be there instead.
    id_ = options_.id_column.empty() || join_ ? id : table_->require(options_.id_column);
    vector_ = find_vector_columns(*table_, options_, id_);
    for (const std::size_t column : vector_) roles_.reserve(column);
    if (id_) roles_.reserve(*id_);
  }

  ReadOptions options_;
  std::vector<fs::path> files_;
  std::size_t opened_ = 0;
  std::unique_ptr<Table> table_;
  std::size_t known_columns_ = 0;
  std::optional<std::size_t> id_;
  std::vector<std::size_t> vector_;
  Roles roles_;
  std::optional<Join> join_;
};

}  // namespace
}  // namespace ingest

std::unique_ptr<ItemSource> read_items(const std::vector<std::filesystem::path>& inputs, const ReadOptions& options) {
  return std::make_unique<ingest::FileItems>(inputs, options);
}

}  // namespace whyvec

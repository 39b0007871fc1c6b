
#include <format>
#include <ranges>
#include <utility>

#include "ingest/folders.h"
#include "ingest/formats/arrays.h"
#include "ingest/join.h"
#include "ingest/roles.h"
#include "whyvec/error.h"
#include "whyvec/ingest.h"

namespace whyvec {
namespace ingest {
namespace {

namespace fs = std::filesystem;

class FileItems final : public ItemSource {
 public:
  FileItems(const std::vector<fs::path>& inputs, ReadOptions options) : options_(std::move(options)) {
    for (const fs::path& input : inputs) files_.append_range(shards_of(input, options_, true));
    if (!files_.empty()) open_next();
    if (Join::is_wanted(options_)) join_.emplace(options_);
  }

  // `ids` has one for each row, or none.
  FileItems(std::unique_ptr<Table> table, std::vector<std::string> ids, const ReadOptions& options)
      : FileItems({}, options) {
    table_ = std::move(table);
    ids_ = std::move(ids);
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
    if (known_columns_ == 0 || table_->columns().size() != known_columns_) find_roles();
    item.id = id_ ? require_text(*table_, *id_) : "";
    if (!ids_.empty()) item.id = std::move(ids_[ids_taken_++]);
    if (!ids_.empty() && item.id.empty()) reject(table_->place(), "the id is empty");
    item.vector.clear();
    for (const std::size_t column : vector_) table_->append_floats(column, item.vector);
    item.meta = roles_.metadata(*table_);
    if (opened_ > 0) item.meta.insert_range(files_[opened_ - 1].partition);
    if (join_) join_->complete(item, [&] { return table_->place(); });
    return true;
  }

  std::string place() const override { return table_ ? table_->place() + (join_ ? join_->place() : "") : "the input"; }
  std::uint64_t size() const override { return files_.size() <= 1 && table_ ? table_->size() : 0; }

  std::string fingerprint() const override {
    return fingerprint_of(files_ | std::views::transform(&Shard::file) | std::ranges::to<std::vector>(), options_);
  }

 private:
  void open_next() {
    table_ = open_table(Input::open(files_[opened_++].file), purpose_with_ids(options_, true));
    known_columns_ = 0;
    roles_ = {};
  }

  void find_roles() {
    const bool first_row = known_columns_ == 0;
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
  std::vector<Shard> files_;
  std::size_t opened_ = 0;
  std::unique_ptr<Table> table_;
  std::size_t known_columns_ = 0;
  std::optional<std::size_t> id_;
  std::vector<std::size_t> vector_;
  std::vector<std::string> ids_;
  std::size_t ids_taken_ = 0;
  Roles roles_;
  std::optional<Join> join_;
};

}  // namespace
}  // namespace ingest

ReadOptions reading_into(const Store& store, ReadOptions options) {
  const Info info = store.info();
  options.text_columns.append_range(info.text_fields);
  for (const std::string& field : info.fields) {
    if (!std::ranges::contains(info.text_fields, field) && !std::ranges::contains(info.declared_fields, field))
      options.number_columns.push_back(field);
  }
  options.fields = info.fields;
  options.dimensions = info.dimensions;
  options.passages = info.documents.has_value();
  options.embedded_field = store.model().text_field;
  return options;
}

std::unique_ptr<ItemSource> read_items(const std::vector<std::filesystem::path>& inputs, const ReadOptions& options) {
  return std::make_unique<ingest::FileItems>(inputs, options);
}

std::unique_ptr<ItemSource> read_items(ArrowArrayStream& table, const ReadOptions& options) {
  return std::make_unique<ingest::FileItems>(
      ingest::open_arrow(table, "the table", ingest::purpose_with_ids(options, true)), std::vector<std::string>(),
      options);
}

std::unique_ptr<ItemSource> read_items(const VectorArray& array, const ReadOptions& options) {
  if (!array.ids.empty() && array.ids.size() != array.rows)
    throw Error(ErrorCode::kInvalidInput, std::format("there are {} ids for {} vectors", array.ids.size(), array.rows));
  return std::make_unique<ingest::FileItems>(
      ingest::open_arrays("the array", {ingest::array_of(array)}, ingest::purpose_with_ids(options, true)), array.ids,
      options);
}

}  // namespace whyvec

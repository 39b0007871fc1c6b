#include "ingest/join.h"

#include <fmt/format.h>

#include <algorithm>

namespace whyvec::ingest {

Join::Join(const ReadOptions& options) : options_(options) {
  const Purpose purpose = purpose_with_ids(options, false);
  if (options.meta_table != nullptr) options_.meta = "the metadata";
  table_ = options.meta_table != nullptr ? open_arrow(*options.meta_table, options_.meta, purpose)
                                         : open_table(Input::open(options.meta), purpose);
}

bool Join::next_row() {
  if (!table_->next()) return false;
  if (id_) return true;
  id_ = find_id_column(*table_, options_);
  // Where the vectors have ids, --id-column may name theirs alone.
  if (!id_ && !options_.id_column.empty()) id_ = by_id_ ? table_->find("id") : table_->require(options_.id_column);
  if (id_) roles_.reserve(*id_);
  return true;
}

void Join::load_rows() {
  while (next_row()) {
    if (!id_) {
      reject(
          table_->place(),
          fmt::format(
              "the vectors have ids, so the metadata needs them too, but its columns are {}: name one with --id-column",
              table_->column_names()));
    }
    const auto [entry, is_new] = rows_.try_emplace(require_text(*table_, *id_));
    if (!is_new)
      reject(table_->place(), fmt::format("the id '{:.200}' has come before: ids must differ", entry->first));
    for (std::size_t i = 0; i < table_->columns().size(); ++i) {
      if (!roles_.is_metadata(i)) continue;
      if (auto value = table_->value(i)) entry->second.cells.emplace_back(i, *std::move(value));
    }
  }
}

void Join::merge(Item& item, const std::string& field, const Value& value, const Place& place) const {
  const auto [entry, is_new] = item.meta.try_emplace(field, value);
  if (!is_new && entry->second != value)
    reject(place(), fmt::format("{} has another value for '{}'", options_.meta.string(), field));
}

void Join::complete(Item& item, const Place& place) {
  if (items_++ == 0) {
    by_id_ = !item.id.empty();
    if (by_id_) load_rows();
  }
  if (by_id_ == item.id.empty())
    reject(place(), "some vectors have ids and some have none, so metadata cannot be joined");
  if (by_id_) {
    const auto row = rows_.find(item.id);
    if (row == rows_.end()) {
      if (unmatched_++ == 0) first_unmatched_ = item.id;
      return;
    }
    row->second.used = true;
    for (const auto& [column, value] : row->second.cells) merge(item, table_->columns()[column].name, value, place);
    row->second.cells = {};
    return;
  }
  if (!next_row()) {
    reject(place(), fmt::format("{} has only {} rows, and without ids it needs one for each vector",
                                options_.meta.string(), items_ - 1));
  }
  if (id_) item.id = require_text(*table_, *id_);
  for (const auto& [field, value] : roles_.metadata(*table_)) merge(item, field, value, place);
}

void Join::finish() {
  const std::string name = options_.meta.string();
  if (!by_id_) {
    std::size_t rows = items_;
    while (table_->next()) ++rows;
    if (rows > items_)
      reject(name, fmt::format("it has {} rows for {} vectors, and without ids the counts must agree", rows, items_));
    return;
  }
  std::erase_if(rows_, [](const auto& entry) { return entry.second.used; });
  const std::string unused =
      rows_.empty() ? "" : std::ranges::min_element(rows_, {}, [](const auto& entry) -> const std::string& {
                             return entry.first;
                           })->first;
  if (unmatched_ == items_) {
    reject(name, fmt::format("none of its ids, such as '{:.200}', is that of a vector, such as '{:.200}'", unused,
                             first_unmatched_));
  }
  if (unmatched_ > 0)
    notify(options_,
           fmt::format("{} has no row for {} of the vectors, such as '{:.200}'", name, unmatched_, first_unmatched_));
  if (!rows_.empty())
    notify(options_,
           fmt::format("{} of the rows of {} belong to no vector, such as '{:.200}'", rows_.size(), name, unused));
}

}  // namespace whyvec::ingest

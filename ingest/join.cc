#include "ingest/join.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <format>

namespace whyvec::ingest {
namespace {

// Normalises to NFC, because macOS writes é as two code points and spreadsheets write it as one.
std::string composed(const std::string& text) {
  const std::unique_ptr<void, void (*)(void*)> nfc(utf8proc_NFC(reinterpret_cast<const std::uint8_t*>(text.c_str())),
                                                   std::free);
  return nfc ? static_cast<const char*>(nfc.get()) : text;
}

}  // namespace

Join::Join(const ReadOptions& options) : options_(options) {
  const Purpose purpose = purpose_with_ids(options, false);
  if (options.meta_table != nullptr) {
    options_.meta = "the metadata";
    table_ = open_arrow(*options.meta_table, options_.meta, purpose);
  } else {
    shards_ = shards_of(options.meta, options, false);
    table_ = open_table(Input::open(shards_[opened_++].file), purpose);
  }
}

Metadata Join::row_metadata() const {
  Metadata meta = roles_.metadata(*table_);
  if (opened_ > 0) meta.insert_range(shards_[opened_ - 1].partition);
  return meta;
}

bool Join::next_row() {
  while (!table_->next()) {
    if (opened_ == shards_.size()) return false;
    table_ = open_table(Input::open(shards_[opened_++].file), purpose_with_ids(options_, false));
    id_.reset();
    roles_ = {};
  }
  if (id_) return true;
  id_ = find_id_column(*table_, options_);
  // If the vectors have ids, `id_column` may refer only to their file, so fall back to "id".
  if (!id_ && !options_.id_column.empty()) id_ = by_id_ ? table_->find("id") : table_->require(options_.id_column);
  if (id_) roles_.reserve(*id_);
  return true;
}

void Join::load_rows() {
  while (next_row()) {
    if (!id_) {
      reject(table_->place(), std::format("the vectors have ids, so the metadata needs them too, but its columns are "
                                          "{}: name one with `id_column`, or add a header line if the file has none",
                                          table_->column_names()));
    }
    const auto [entry, is_new] = rows_.try_emplace(require_text(*table_, *id_));
    if (!is_new)
      reject(table_->place(), std::format("the id '{:.200}' has come before: ids must differ", entry->first));
    for (auto& [field, value] : row_metadata())
      entry->second.cells.emplace_back(&*fields_.insert(field).first, std::move(value));
    if (!compute::is_ascii(entry->first)) composed_.try_emplace(composed(entry->first), &entry->second);
  }
}

Join::Row* Join::find_row(const std::string& id) {
  if (const auto row = rows_.find(id); row != rows_.end()) return &row->second;
  const auto row = composed_.find(composed(id));
  return row == composed_.end() ? nullptr : row->second;
}

void Join::merge(Item& item, const std::string& field, const Value& value, const Place& place) const {
  const auto [entry, is_new] = item.meta.try_emplace(field, value);
  if (!is_new && entry->second != value)
    reject(place(), std::format("{} has another value for '{}'", options_.meta.string(), field));
}

void Join::complete(Item& item, const Place& place) {
  if (items_++ == 0) {
    by_id_ = !item.id.empty();
    if (by_id_) load_rows();
  }
  if (by_id_ == item.id.empty())
    reject(place(), "some vectors have ids and some have none, so metadata cannot be joined");
  if (by_id_) {
    Row* row = find_row(item.id);
    if (row == nullptr) {
      if (unmatched_++ == 0) first_unmatched_ = item.id;
      return;
    }
    row->used = true;
    for (const auto& [field, value] : row->cells) merge(item, *field, value, place);
    if (compute::is_ascii(item.id)) row->cells = {};
    return;
  }
  if (!next_row()) {
    reject(place(), std::format("{} has only {} rows, and without ids it needs one for each vector. Its first line was "
                                "taken for a header ({}): add one if it has none",
                                options_.meta.string(), items_ - 1, table_->column_names()));
  }
  if (id_) item.id = require_text(*table_, *id_);
  for (const auto& [field, value] : row_metadata()) merge(item, field, value, place);
}

void Join::finish() {
  const std::string name = options_.meta.string();
  if (!by_id_) {
    std::size_t rows = items_;
    while (next_row()) ++rows;
    if (rows > items_)
      reject(name, std::format("it has {} rows for {} vectors, and without ids the counts must agree", rows, items_));
    return;
  }
  std::erase_if(rows_, [](const auto& entry) { return entry.second.used; });
  const std::string unused =
      rows_.empty() ? "" : std::ranges::min_element(rows_, {}, [](const auto& entry) -> const std::string& {
                             return entry.first;
                           })->first;
  if (unmatched_ == items_) {
    reject(name, std::format("none of its ids, such as '{:.200}', is that of a vector, such as '{:.200}'", unused,
                             first_unmatched_));
  }
  if (unmatched_ > 0)
    notify(options_,
           std::format("{} has no row for {} of the vectors, such as '{:.200}'", name, unmatched_, first_unmatched_));
  if (!rows_.empty())
    notify(options_,
           std::format("{} of the rows of {} belong to no vector, such as '{:.200}'", rows_.size(), name, unused));
}

}  // namespace whyvec::ingest

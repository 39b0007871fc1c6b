#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "ingest/roles.h"
#include "ingest/table.h"

namespace whyvec::ingest {

// Gives items the metadata of a table: by id if the first item has one, and else by position.
class Join {
 public:
  using Place = std::function<std::string()>;  // Of the item.

  static bool is_wanted(const ReadOptions& options) { return !options.meta.empty() || options.meta_table != nullptr; }

  explicit Join(const ReadOptions& options);

  void complete(Item& item, const Place& place);

  // Reports what did not join.
  void finish();

  // Names the row that the last item was joined with by position.
  std::string place() const { return by_id_ ? "" : " and " + table_->place(); }

 private:
  struct Row {
    std::vector<std::pair<std::size_t, Value>> cells;
    bool used = false;
  };

  bool next_row();
  void load_rows();
  void merge(Item& item, const std::string& field, const Value& value, const Place& place) const;

  ReadOptions options_;
  std::unique_ptr<Table> table_;
  std::optional<std::size_t> id_;
  Roles roles_;
  bool by_id_ = false;
  std::unordered_map<std::string, Row> rows_;
  std::size_t items_ = 0;
  std::size_t unmatched_ = 0;
  std::string first_unmatched_;
};

}  // namespace whyvec::ingest

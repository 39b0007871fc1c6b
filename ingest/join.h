#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "ingest/folders.h"
#include "ingest/roles.h"
#include "ingest/table.h"

namespace whyvec::ingest {

// Gives items the metadata of a table, or of a folder of them: by id if the first item has one, and else by position.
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
    std::vector<std::pair<const std::string*, Value>> cells;  // The names are in fields_.
    bool used = false;
  };

  bool next_row();
  Metadata row_metadata() const;
  void load_rows();
  Row* find_row(const std::string& id);
  void merge(Item& item, const std::string& field, const Value& value, const Place& place) const;

  ReadOptions options_;
  std::vector<Shard> shards_;
  std::size_t opened_ = 0;
  std::unique_ptr<Table> table_;
  std::optional<std::size_t> id_;
  Roles roles_;
  bool by_id_ = false;
  std::unordered_map<std::string, Row> rows_;
  std::unordered_map<std::string, Row*> composed_;  // Those whose ids are not ASCII, by the ids' NFC.
  std::set<std::string> fields_;
  std::size_t items_ = 0;
  std::size_t unmatched_ = 0;
  std::string first_unmatched_;
};

}  // namespace whyvec::ingest

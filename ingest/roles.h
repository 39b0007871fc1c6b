// Which of a table's columns are the id, the vector and the metadata.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "ingest/table.h"

namespace whyvec::ingest {

Purpose purpose_with_ids(const ReadOptions& options, bool vectors);

std::optional<std::size_t> find_id_column(const Table& table, const ReadOptions& options);

// One column of lists, or a run of columns of numbers. None where the rows are texts to embed.
std::vector<std::size_t> find_vector_columns(const Table& table, const ReadOptions& options,
                                             std::optional<std::size_t> id);

// The columns of the current row of a table of changes that hold a new vector. None if the row changes fields only.
std::vector<std::size_t> find_changed_vector(const Table& table, const ReadOptions& options);

// The columns that have a role of their own. All others are metadata.
class Roles {
 public:
  void reserve(std::size_t column);
  bool is_metadata(std::size_t column) const { return column >= reserved_.size() || !reserved_[column]; }
  Metadata metadata(const Table& table) const;

 private:
  std::vector<bool> reserved_;
};

// Throws if the cell is empty.
std::string require_text(const Table& table, std::size_t column);

}  // namespace whyvec::ingest

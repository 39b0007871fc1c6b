// The conditions that look inside text. Both functions return live rows in ascending order, and take a document's
// passages together.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "index/snapshot.h"

namespace whyvec::query {

// The rows that have each of the words in one of the fields. None if the text has no words.
std::vector<index::Row> rows_with_words(const index::Snapshot& snapshot, const index::VectorIndex& index,
                                        std::span<const std::string> fields, std::string_view words);

// The rows whose field is text that fits a pattern of SQL's LIKE.
std::vector<index::Row> rows_like(const index::Snapshot& snapshot, const index::VectorIndex& index,
                                  const std::string& field, std::string_view pattern, bool any_case);

}  // namespace whyvec::query

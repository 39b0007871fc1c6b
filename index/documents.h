#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "compute/passage_ids.h"
#include "index/snapshot.h"

namespace whyvec::index {

// Sees the rows of a vector index as documents. In a store without passages, each row is a document. The arguments must
// outlive it.
class Documents {
 public:
  Documents(const Snapshot& snapshot, const VectorIndex& index)
      : background_(snapshot.background && snapshot.background->passages ? snapshot.background.get() : nullptr),
        index_(index) {}
  explicit Documents(const Snapshot& snapshot) : Documents(snapshot, snapshot) {}

  bool has_passages() const { return background_ != nullptr; }

  compute::PassageId parse(std::string_view id) const {
    return has_passages() ? compute::PassageId::of(id) : compute::PassageId{id};
  }
  compute::PassageId id(Row row) const { return parse(index_.id(row)); }

  // The first passage of a live row's document, and all of them in order.
  Row first(Row row) const;
  std::vector<Row> passages(Row row) const;

  // These take live rows, and return the first or all passages of their documents, in ascending order.
  std::vector<Row> firsts(std::vector<Row> rows) const;
  std::vector<Row> with_passages(std::vector<Row> rows) const;

  // For a first passage, the text is that of the whole document.
  Metadata meta(Row row) const;

  std::size_t count() const;

 private:
  const storage::Background* background_;
  const VectorIndex& index_;
};

}  // namespace whyvec::index

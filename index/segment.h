#pragma once

#include <cstddef>
#include <memory>

#include "index/bits.h"
#include "index/codes.h"
#include "index/pairs.h"
#include "index/rows.h"
#include "storage/records.h"

namespace whyvec::index {

// The index of the records in one range of sequence numbers. Its parts are immutable. Removing an item or a pair only
// sets a bit in a copy of `dead_rows` or `dead_pairs`.
struct Segment {
  storage::SegmentRecord record;
  Row first_row = 0;  // The index-wide number of this segment's row 0.
  std::shared_ptr<const Rows> rows;
  std::shared_ptr<const Codes> codes;  // In the dictionary's space. Null if the store has no dictionary.
  std::shared_ptr<const Pairs> pairs;
  std::shared_ptr<const Bits> dead_rows;   // Null if there are none.
  std::shared_ptr<const Bits> dead_pairs;  // Null if there are none. A pair of a dead row is dead without a bit.
  std::size_t dead = 0;                    // The number of dead rows.

  // These are null unless the store has a geographic model.
  std::shared_ptr<const Codes> geo_codes;
  std::shared_ptr<const Segment> geo_segment;  // The same items in the geographic index.
  std::shared_ptr<const Rows> originals;       // In a segment of the geographic index: the rows with the embeddings.

  bool is_live(Row row) const { return !dead_rows || !dead_rows->test(row); }
  const Rows& embeddings() const { return originals ? *originals : *rows; }
};

}  // namespace whyvec::index

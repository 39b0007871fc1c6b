#pragma once

#include <cstddef>
#include <limits>
#include <span>
#include <vector>

#include "index/bits.h"
#include "index/file.h"
#include "whyvec/location.h"

namespace whyvec::index {

// The locations of a segment's rows: by row, and by longitude within each degree of latitude.
class Places {
 public:
  static constexpr Location kNowhere = {std::numeric_limits<double>::quiet_NaN(), 0};

  struct Entry {
    float lon = 0;
    Row row = 0;
  };

  static void write(std::span<const Location> by_row, IndexWriter& out);

  explicit Places(const IndexFile& file);

  // Empty if no row has a location.
  const Array<Location>& by_row() const { return by_row_; }
  std::size_t count() const { return bands_.values.size(); }

  // Returns a superset of the rows within the bounds, without repeats.
  std::vector<std::span<const Entry>> candidates(const Bounds& bounds) const;

 private:
  Array<Location> by_row_;
  Runs<Entry> bands_;
};

}  // namespace whyvec::index

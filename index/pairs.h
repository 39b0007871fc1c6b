#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "compute/job.h"
#include "compute/quantisation/sketches.h"
#include "index/bits.h"
#include "index/file.h"
#include "index/value_writer.h"
#include "storage/records.h"

namespace whyvec::index {

struct VectorIndex;

// A pair's position within its segment, by rising sequence number.
using PairNumber = std::uint32_t;

// The pairs of a range of sequence numbers, with their explanation vectors at unit length.
class Pairs {
 public:
  // Snapshot-wide row numbers, in this segment or an earlier one.
  using Ends = std::array<Row, 2>;

  using Component = compute::Component;

  // A pair is listed under each concept of its sketch, with that concept's sign.
  using Sketch = compute::Sketch;

  // `items` has the segment's rows and codes already.
  static IndexFile build(const storage::View& view, const VectorIndex& items, std::size_t concepts, NewPack pack,
                         const Address& address, const compute::Job& job);

  explicit Pairs(IndexFile file);

  const IndexFile& file() const { return file_; }
  std::size_t size() const { return ends_.size(); }
  const Array<Ends>& ends() const { return ends_; }
  storage::SequenceNumber sequence(PairNumber pair) const;
  std::optional<PairNumber> find(storage::SequenceNumber sequence) const;

  // `a` and `b` are the concepts of its two items' codes.
  compute::ExplanationCode explanation(PairNumber pair, compute::ExplanationCode::Numbers a,
                                       compute::ExplanationCode::Numbers b) const {
    compute::ExplanationCode code{nullptr, a, b};
    code.bytes = values_.read(offset_of(pair), code.size()).data();
    return code;
  }

  // Each of these two saves a cache miss, if it is called some time before the next.
  void prefetch_ends(PairNumber pair) const {
    ends_.prefetch(pair);
    offsets_.prefetch(pair);
  }
  void prefetch_explanation(PairNumber pair) const {
    const std::uint64_t offset = offset_of(pair);
    values_.prefetch(offset);
    __builtin_prefetch(values_.unchecked().data() + std::min<std::uint64_t>(offset + 64, values_.size()));
  }

  // The pairs that users added, in ascending order.
  std::span<const PairNumber> own() const { return own_.all(); }

  // The posting list of concept k with this sign, by descending strength.
  Array<Sketch> list(compute::ConceptNumber k, bool negative) const;

  // The pairs that have `row` at either end.
  std::vector<PairNumber> touching(Row row) const;

  // Appends the other ends of those pairs, dead or not, and at most `most` of them.
  void list_neighbours(Row row, std::size_t most, std::vector<Row>& out) const;

  // Each of these two saves a cache miss, if it is called some time before the next.
  void prefetch_bucket(Row row) const {
    buckets_.prefetch(std::min<std::size_t>(row >> bucket_shift_, buckets_.size()));
  }
  void prefetch_neighbours(Row row) const { neighbours_.prefetch(positions_of(row).first); }

  const compute::Resident& resident() const { return resident_; }

 private:
  friend class PairsBuilder;

  // A pair's offset is relative to the first of its page, so that it fits 32 bits.
  static constexpr std::size_t kPagePairs = 4096;

  // Pairs with consecutive sequence numbers.
  struct Run {
    storage::SequenceNumber first_sequence = 0;
    std::uint64_t first_pair = 0;
  };

  std::uint64_t offset_of(PairNumber pair) const { return page_offsets_[pair / kPagePairs] + offsets_[pair]; }

  // The row's entries in by_row_ and neighbours_, as [first, end).
  std::pair<std::size_t, std::size_t> positions_of(Row row) const;

  IndexFile file_;
  Array<Ends> ends_;
  Array<Run> runs_;
  Array<PairNumber> own_;
  Array<char> values_;
  std::span<const std::uint64_t> page_offsets_;
  Array<std::uint32_t> offsets_;
  Runs<Sketch> lists_;
  Array<std::uint32_t> by_row_;   // 2 * pair + end, sorted by that end's row.
  Array<Row> neighbours_;         // The other end of each of those.
  Array<std::uint32_t> buckets_;  // The first entry for each run of 2^bucket_shift_ rows, and then the end.
  unsigned bucket_shift_;
  compute::Resident resident_;
};

// The bytes of the record's compute::ExplanationCode. Those of a record of format 1 are made in `scratch`.
std::string_view explanation_of(const storage::PairRecord& pair, const VectorIndex& items, Pairs::Ends ends,
                                std::string& scratch);

}  // namespace whyvec::index

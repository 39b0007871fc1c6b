#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <ranges>
#include <span>
#include <vector>

#include "compute/job.h"
#include "compute/quantisation/sketches.h"
#include "index/bits.h"
#include "index/file.h"
#include "storage/records.h"

namespace whyvec::index {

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

  static IndexFile build(const storage::View& view, storage::Range range, std::size_t concepts,
                         const std::function<Row(storage::SequenceNumber)>& row_of, const Address& address,
                         const compute::Job& job);

  explicit Pairs(IndexFile file);

  const IndexFile& file() const { return file_; }
  std::size_t size() const { return ends_.size(); }
  const Array<Ends>& ends() const { return ends_; }
  const Runs<Component>& explanations() const { return explanations_; }
  storage::SequenceNumber sequence(PairNumber pair) const { return sequences_[pair]; }
  std::optional<PairNumber> find(storage::SequenceNumber sequence) const;

  // The pairs that users added, in ascending order.
  std::span<const PairNumber> own() const { return own_.all(); }

  // The posting list of concept k with this sign, by descending strength.
  Array<Sketch> list(compute::ConceptNumber k, bool negative) const;

  // The pairs that have `row` at either end.
  std::vector<PairNumber> touching(Row row) const;

  const compute::Resident& resident() const { return resident_; }

 private:
  IndexFile file_;
  Array<Ends> ends_;
  Array<storage::SequenceNumber> sequences_;
  Array<PairNumber> own_;
  Runs<Component> explanations_;
  Runs<Sketch> lists_;
  Array<std::uint32_t> by_row_;  // 2 * pair + end, sorted by that end's row.
  compute::Resident resident_;
};

// Scales the vector to unit length, unless it is zero, and quantises it to 16 bits.
std::vector<Pairs::Component> quantise_explanation(compute::SparseView explanation);

}  // namespace whyvec::index

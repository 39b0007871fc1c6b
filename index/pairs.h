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
#include "compute/sparse.h"
#include "index/bits.h"
#include "index/file.h"
#include "storage/records.h"

namespace whyvec::index {

// A pair's position within its segment, by rising serial.
using PairNumber = std::uint32_t;

// The pairs of a range of serials, with their explanation vectors at unit length.
class Pairs {
 public:
  // Rows of the whole snapshot, in this segment or an earlier one.
  using Ends = std::array<Row, 2>;

  struct Component {
    static constexpr float kUnit = 32767;

    compute::ConceptNumber number = 0;
    std::int16_t weight = 0;

    bool operator==(const Component&) const = default;
  };

  // A pair's strongest concepts, strongest first. The pair is listed under each, with that concept's sign.
  struct Sketch {
    static constexpr std::size_t kSize = 4;
    static constexpr float kUnit = 127;

    PairNumber pair = 0;
    std::array<compute::ConceptNumber, kSize> numbers{};
    std::array<std::int8_t, kSize> weights{};

    // The magnitude of one of its concepts.
    int strength(compute::ConceptNumber k) const {
      const auto slot = static_cast<std::size_t>(std::ranges::find(numbers, k) - numbers.begin());
      return std::abs(weights[slot]);
    }
  };

  static IndexFile build(const storage::View& view, storage::Range range, std::size_t concepts,
                         const std::function<Row(storage::Serial)>& row_of, const Address& address,
                         const compute::Job& job);

  explicit Pairs(IndexFile file);

  const IndexFile& file() const { return file_; }
  std::size_t size() const { return ends_.size(); }
  const Array<Ends>& ends() const { return ends_; }
  const Runs<Component>& explanations() const { return explanations_; }
  storage::Serial serial(PairNumber pair) const { return serials_[pair]; }
  std::optional<PairNumber> find(storage::Serial serial) const;

  // Those that users added, in rising order.
  std::span<const PairNumber> own() const { return own_.all(); }

  // By falling strength of concept k.
  Array<Sketch> list(compute::ConceptNumber k, bool negative) const;

  // The pairs that have `row` at either end.
  std::vector<PairNumber> touching(Row row) const;

  const compute::Resident& resident() const { return resident_; }

 private:
  IndexFile file_;
  Array<Ends> ends_;
  Array<storage::Serial> serials_;
  Array<PairNumber> own_;
  Runs<Component> explanations_;
  Runs<Sketch> lists_;
  Array<std::uint32_t> by_row_;  // 2 * pair + end, sorted by that end's row.
  compute::Resident resident_;
};

// Scales to unit length, where there is any length.
std::vector<Pairs::Component> quantise_explanation(compute::SparseView explanation);

}  // namespace whyvec::index

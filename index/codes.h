#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "compute/sparse.h"
#include "index/bits.h"
#include "index/directory.h"
#include "index/file.h"
#include "index/rows.h"
#include "storage/records.h"

namespace whyvec::index {

// A sentinel count. A std::optional would stall the scan, because it is returned through memory.
inline constexpr std::size_t kUnlisted = ~std::size_t{0};

// The posting list of one concept in one segment, organised by block.
struct Postings {
  std::size_t count = 0;
  std::span<const DirectoryWord> directory;
  std::span<const std::uint32_t> starts;  // The offset of each listed block's entries, and then the end.
  Array<std::uint16_t> slots;             // Row offsets within their blocks.
  Array<float> activations;
  std::span<const std::uint64_t> flat;  // The same rows as a bitmap. Only for common concepts.
  const compute::Resident* resident;    // Caches the GPU's copies of these arrays.

  // The block's rows with an activation above `threshold`, which is 0 or more. Bits past its rows mean nothing.
  Mask above(const Block& block, float threshold) const;

  // Writes the same rows and returns how many, or kUnlisted if the block has more than `most` entries.
  std::size_t list(const Block& block, float threshold, std::size_t most, Row* out) const;

  // The same for the whole segment, in rising order.
  std::vector<Row> list_all(const Rows& rows, float threshold) const;
  bool is_above(const Rows& rows, Row row, float threshold) const;

  // Whether above() reads the flat bits, and not the block's entries.
  bool reads_flat(float threshold) const { return threshold == 0 && !flat.empty(); }

  // Prefetches the memory that above() will read.
  void prefetch(const Block& block, float threshold) const;

  // Calls visit(row, activation), by rising row.
  template <class Visit>
  void for_each(const Rows& rows, const Visit& visit) const {
    const auto all_slots = slots.all();
    const auto all_activations = activations.all();
    std::size_t listed = 0;
    for (std::uint32_t word = 0; word < directory.size(); ++word) {
      for_each_bit({&directory[word].blocks, 1}, [&](std::uint32_t bit) {
        const Row first = rows.block(word * 64 + bit).first;
        for (std::size_t i = starts[listed]; i < starts[listed + 1]; ++i)
          visit(first + all_slots[i], all_activations[i]);
        ++listed;
      });
    }
  }

 private:
  struct Entries {
    std::size_t first = 0;
    std::size_t count = 0;
  };

  Entries entries_of(const Block& block) const;

  template <class Visit>
  void for_each_slot(Entries entries, float threshold, const Visit& visit) const;
};

// One space's codes for a segment's rows: by row, and by concept.
class Codes {
 public:
  using Visit = std::function<void(storage::SequenceNumber, compute::SparseView)>;

  // scan(visit) gives each row's code, by rising sequence number.
  static IndexFile build(const std::function<void(const Visit&)>& scan, std::size_t concepts, const Rows& rows,
                         const Address& address, std::string_view kind, NewPack pack = nullptr);

  explicit Codes(IndexFile file);

  const IndexFile& file() const { return file_; }

  // Where a code is among the file's values, which hold it as storage::pack_code() does.
  struct Extent {
    std::uint64_t offset : 47;
    std::uint64_t size : 17;

    compute::SparseView in(const Array<char>& values) const {
      const char* bytes = values.read(offset, 6 * std::size_t{size}).data();
      return {{reinterpret_cast<const compute::ConceptNumber*>(bytes + 4 * std::size_t{size}), size},
              {reinterpret_cast<const float*>(bytes), size}};
    }
  };

  compute::SparseView code(Row row) const { return extents_[row].in(values_); }
  void prefetch_extent(Row row) const { extents_.prefetch(row); }

  std::size_t count(compute::ConceptNumber k) const { return slots_.starts[k + 1] - slots_.starts[k]; }
  double sum(compute::ConceptNumber k) const { return sums_[k]; }  // Of its activations.
  Postings postings(compute::ConceptNumber k) const;

 private:
  IndexFile file_;
  Array<char> values_;
  Array<Extent> extents_;
  Runs<std::uint16_t> slots_;
  Array<float> activations_;
  Runs<std::uint32_t> starts_;
  Runs<DirectoryWord> directories_;
  Runs<std::uint64_t> flats_;
  Array<double> sums_;
  compute::Resident resident_;
};

}  // namespace whyvec::index

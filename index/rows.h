#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "compute/floats.h"
#include "compute/job.h"
#include "compute/quantisation/binary_codes.h"
#include "compute/quantisation/sq4.h"
#include "index/bits.h"
#include "index/cells.h"
#include "index/columns.h"
#include "index/file.h"
#include "index/lazy.h"
#include "index/places.h"
#include "index/term_index.h"
#include "index/value_writer.h"
#include "storage/records.h"

namespace whyvec::index {

// The items in a range of sequence numbers, in cell order: their exact and quantised vectors, ids and metadata.
class Rows {
 public:
  struct Source {
    const storage::View& view;
    storage::Range range;
    const VectorScan& vectors;
    NewPack pack;                                     // For the vectors.
    std::span<const Rows* const> earlier;             // Rows in the same cells, oldest first, whose cells are reused.
    const storage::Background* background = nullptr;  // If set, the words of its keyword fields are indexed.
  };
  static IndexFile build(Source source, const Cells& cells, const Address& address, const compute::Job& job);

  // A vector's offset among the file's values. The lowest bit is set if it is in float16.
  static compute::Floats vector_at(const Array<char>& values, std::uint64_t offset, std::size_t dimensions) {
    if (offset % 2 != 0) return {as_text(values.read(offset - 1, 2 * dimensions)), dimensions};
    return std::span(reinterpret_cast<const float*>(values.read(offset, 4 * dimensions).data()), dimensions);
  }

  Rows(IndexFile file, const Cells& cells);

  const IndexFile& file() const { return file_; }
  std::size_t size() const { return sequences_.size(); }

  std::size_t blocks() const { return block_cells_.size(); }
  Block block(std::uint32_t number) const {
    return {number, block_starts_[number], block_starts_[number + 1] - block_starts_[number]};
  }
  Block block_of(Row row) const { return block(row_blocks_[row]); }
  void prefetch_block_of(Row row) const { row_blocks_.prefetch(row); }
  std::uint32_t cell_of(Row row) const { return block_cells_[row_blocks_[row]]; }
  std::uint32_t cell_of_block(std::uint32_t number) const { return block_cells_[number]; }

  // A cell's blocks are [first_block(cell), first_block(cell + 1)).
  std::uint32_t first_block(std::size_t cell) const { return cell_blocks_[cell]; }

  compute::Floats vector(Row row) const { return vector_at(values_, vector_offsets_[row], dimensions_); }
  compute::RowSource vectors() const {
    return {size(), dimensions_, [this](std::size_t row) { return vector(static_cast<Row>(row)); }};
  }

  // Each of these two saves a cache miss, if it is called some time before the next.
  void prefetch_offsets(Row row) const {
    vector_offsets_.prefetch(row);
    records_.starts.prefetch(row);
  }
  void prefetch_vector(Row row) const {
    const std::uint64_t offset = vector_offsets_[row];
    compute::prefetch(values_.unchecked().subspan(offset - offset % 2, (offset % 2 != 0 ? 2 : 4) * dimensions_));
  }

  std::span<const compute::RowFactors> factors() const { return factors_.all(); }

  // Call check_quantised() on a block before scoring its rows.
  compute::Sq4Rows quantised() const { return {sq4_.unchecked().data(), factors_.unchecked().data()}; }
  void check_quantised(const Block& block) const {
    if (checked_[block.number].load(std::memory_order_relaxed)) return;
    sq4_.read(block.first * row_bytes_, block.rows * row_bytes_);
    factors_.read(block.first, block.rows);
    checked_[block.number].store(true, std::memory_order_relaxed);
  }

  void prefetch_quantised(Row row) const {
    compute::prefetch(sq4_.unchecked().subspan(row * row_bytes_, row_bytes_));
    __builtin_prefetch(&factors_.unchecked()[row]);
  }

  // The tiles that hold a block's binary codes. The first and the last may hold other rows too.
  Array<std::uint8_t> binary_codes(const Block& block) const {
    const std::size_t size = compute::tile_bytes(2 * row_bytes_);
    const std::size_t first = block.first / compute::kTileRows;
    return binary_codes_.part(first * size,
                              (compute::ceil_div(block.first + block.rows, compute::kTileRows) - first) * size);
  }

  // As storage::encode_item() makes it.
  std::string_view record(Row row) const { return as_text(records_[row]); }

  storage::SequenceNumber sequence(Row row) const { return sequences_[row]; }
  const Array<Row>& by_sequence() const { return by_sequence_; }
  std::optional<Row> find(storage::SequenceNumber sequence) const;
  std::optional<Row> find(std::string_view id) const;

  const Columns& columns() const { return columns_; }
  const Column& ids() const { return columns_.begin()->second; }

  const Places& places() const { return places_; }

  // If the file does not index the field's words, this indexes them in memory on first use.
  const TermIndex& terms(std::string_view field, std::string_view language) const;

  // The items and pairs of earlier segments that this segment's tombstones remove.
  std::span<const storage::SequenceNumber> removed() const {
    return file_.array<storage::SequenceNumber>("removed").all();
  }

  struct OnGpu {
    const std::uint32_t* cell_blocks;
    const Row* block_starts;
    compute::Sq4Rows quantised;
  };
  OnGpu on(compute::Gpu& gpu) const;
  const float* vectors_on(compute::Gpu& gpu) const;

  // Caches other GPU data that is derived from the rows or their columns.
  const compute::Resident& resident() const { return resident_; }

 private:
  IndexFile file_;
  std::size_t dimensions_;
  std::size_t row_bytes_;
  std::span<const std::uint32_t> cell_blocks_;
  std::span<const Row> block_starts_;
  std::span<const std::uint32_t> block_cells_;
  mutable std::vector<std::atomic<bool>> checked_ = std::vector<std::atomic<bool>>(blocks());
  Array<std::uint32_t> row_blocks_;
  Array<char> values_;
  Array<std::uint64_t> vector_offsets_;
  Array<std::uint8_t> sq4_;
  Array<compute::RowFactors> factors_;
  Array<std::uint8_t> binary_codes_;
  Runs<char> records_;
  Array<storage::SequenceNumber> sequences_;
  Array<Row> by_sequence_;
  Array<Row> by_id_;  // A hash table with linear probing, of rows plus one.
  Columns columns_;
  Places places_;
  compute::Resident resident_;
  mutable compute::ForkSafeMutex terms_mutex_;
  mutable std::map<std::string, Lazy<TermIndex>> terms_;
};

}  // namespace whyvec::index

#include "index/rows.h"

#include <crc32c/crc32c.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <ranges>
#include <utility>
#include <vector>

#include "compute/dense.h"
#include "storage/coding.h"

namespace whyvec::index {
namespace {

using storage::SequenceNumber;

void copy_floats(std::string_view bytes, std::span<float> out) {
  bytes.copy(reinterpret_cast<char*>(out.data()), out.size_bytes());
}

std::size_t hash_of(std::string_view id) {
  return crc32c::Crc32c(id.data(), id.size()) * 0x9E37'79B9'7F4A'7C15U >> 32U;
}

// Members whose names end in `in_order` are in the order of the records: by sequence number.
class RowsBuilder {
 public:
  RowsBuilder(const storage::View& view, const VectorScan& vectors, storage::Range range, const Cells& cells,
              const Address& address, const compute::Job& job)
      : view_(view),
        vectors_(vectors),
        range_(range),
        cells_(cells),
        geometry_(cells.geometry()),
        job_(job),
        out_(address, "rows") {}

  IndexFile build(const storage::Background* background) {
    storage::scan_items(view_, range_, [&](SequenceNumber sequence, std::string_view record) {
      sequences_in_order_.push_back(sequence);
      lengths_in_order_.push_back(static_cast<std::uint32_t>(record.size()));
    });
    lay_out(assign_cells());
    write_vectors();
    const auto records = write_records();
    for (const std::string& field : background != nullptr ? background->keyword_fields() : std::vector<std::string>())
      TermIndex::write(
          field == "id" ? "" : field, background->language, size(), [&](Row row) { return as_text(records[row]); },
          out_);
    // A range that starts at 0 has nothing before it to remove from.
    out_.add("removed", range_.first == 0 ? std::vector<SequenceNumber>() : storage::read_tombstones(view_, range_));
    return out_.finish();
  }

 private:
  std::size_t size() const { return sequences_in_order_.size(); }

  // Calls visit(i, bytes) with the vector of the i-th item.
  template <class Visit>
  void scan_vectors(const Visit& visit) const {
    std::size_t i = 0;
    bool matched = true;
    vectors_([&](SequenceNumber sequence, std::string_view bytes) {
      matched = matched && i < size() && sequences_in_order_[i] == sequence;
      if (matched) visit(i++, bytes);
    });
    if (!matched || i != size())
      throw Error(ErrorCode::kCorruption, "items and vectors do not match: restore a backup");
  }

  std::vector<std::uint32_t> assign_cells() const {
    std::vector<std::uint32_t> cells_in_order(size());
    compute::Matrix points(std::min<std::size_t>(size(), 128 * compute::ByteMatrix::kTile), geometry_.width());
    scan_vectors([&](std::size_t i, std::string_view bytes) {
      const std::size_t waiting = i % points.rows() + 1;
      copy_floats(bytes, points[waiting - 1]);
      if (waiting < points.rows() && i + 1 < size()) return;
      job_.parallel_for(waiting, 2 * compute::ByteMatrix::kTile, [&](std::size_t first, std::size_t end) {
        for (std::size_t p = first; p < end; ++p)
          geometry_.place_item(points[p].first(geometry_.centre().size()), points[p]);
      });
      cells_.nearest().assign(points.view().slice(0, waiting), std::span(cells_in_order).subspan(i + 1 - waiting),
                              job_);
      job_.report("sorting into cells", i + 1, size());
    });
    return cells_in_order;
  }

  void lay_out(std::span<const std::uint32_t> cells_in_order) {
    std::vector<Row> next(cells_.size() + 1);
    for (const std::uint32_t cell : cells_in_order) ++next[cell + 1];
    std::partial_sum(next.begin(), next.end(), next.begin());

    const auto cell_blocks = out_.add<std::uint32_t>("cell blocks", cells_.size() + 1);
    const auto row_blocks = out_.add<std::uint32_t>("row blocks", size());
    for (std::uint32_t cell = 0; cell < cells_.size(); ++cell) {
      for (Row row = next[cell]; row < next[cell + 1]; ++row) {
        if ((row - next[cell]) % kBlockRows == 0) {
          block_starts_.push_back(row);
          block_cells_.push_back(cell);
        }
        row_blocks[row] = static_cast<std::uint32_t>(block_cells_.size() - 1);
      }
      cell_blocks[cell + 1] = static_cast<std::uint32_t>(block_cells_.size());
    }
    block_starts_.push_back(static_cast<Row>(size()));
    out_.add("block starts", block_starts_);
    out_.add("block cells", block_cells_);

    rows_in_order_ = out_.add<Row>("by sequence", size());
    const auto sequences = out_.add<SequenceNumber>("sequences", size());
    for (std::size_t i = 0; i < size(); ++i) {
      rows_in_order_[i] = next[cells_in_order[i]]++;
      sequences[rows_in_order_[i]] = sequences_in_order_[i];
    }
  }

  void write_vectors() {
    const std::size_t d = geometry_.centre().size();
    const std::size_t width = geometry_.width();
    const auto vectors = out_.add<float>("vectors", size() * d);
    scan_vectors(
        [&](std::size_t i, std::string_view bytes) { copy_floats(bytes, vectors.subspan(rows_in_order_[i] * d, d)); });

    const auto sq4 = out_.add<std::uint8_t>("sq4", size() * width / 2);
    const auto factors = out_.add<compute::RowFactors>("factors", size());
    const auto binary_codes = out_.add<std::uint8_t>("binary_codes", compute::binary_code_bytes(size(), width));
    const auto quantise = [&](std::size_t first, std::size_t end) {
      compute::Matrix scratch(3, width);
      const auto centroid = scratch[0];
      const auto residual = scratch[1];
      const auto restored = scratch[2];
      for (std::size_t block = first; block < end; ++block) {
        cells_.centroid(block_cells_[block], centroid);
        for (Row row = block_starts_[block]; row < block_starts_[block + 1]; ++row) {
          geometry_.place_item(vectors.subspan(row * d, d), residual);
          const float offset = geometry_.offset(residual);
          compute::combine(1, residual, -1, centroid, residual);
          compute::put_binary_code(residual, centroid, offset, row, binary_codes.data());
          float step = compute::encode_sq4(residual, &sq4[row * width / 2]);
          compute::decode_sq4(&sq4[row * width / 2], 1, restored);
          // This step makes the error orthogonal to the residual, so that estimates for near queries are unbiased.
          if (step > 0) step = compute::dot(residual, residual) / compute::dot(residual, restored);
          // The bias includes centroid . error, so only the query's offset from the centroid multiplies the error.
          factors[row] = {step, offset + compute::dot(centroid, residual) - step * compute::dot(centroid, restored)};
        }
      }
    };
    job_.parallel_for(block_cells_.size(), 32, quantise, "quantising");
  }

  IndexWriter::NewRuns<char> write_records() {
    std::vector<std::uint32_t> lengths(size());
    for (std::size_t i = 0; i < size(); ++i) lengths[rows_in_order_[i]] = lengths_in_order_[i];
    const auto records = out_.add_runs<char>("records", lengths);
    std::size_t i = 0;
    storage::scan_items(view_, range_, [&](SequenceNumber /*sequence*/, std::string_view record) {
      std::ranges::copy(record, records[rows_in_order_[i++]].begin());
    });
    ColumnsBuilder columns;
    std::vector<Location> places(size());
    const auto by_id = out_.add<Row>("by id", std::bit_ceil(2 * size() + 1));
    for (Row row = 0; row < size(); ++row) {
      std::size_t slot = hash_of(storage::decode_id(as_text(records[row])));
      while (by_id[slot &= by_id.size() - 1] != 0) ++slot;
      by_id[slot] = row + 1;
      const Metadata meta = storage::decode_metadata(as_text(records[row]));
      columns.add(row, storage::decode_id(as_text(records[row])), meta);
      places[row] = location_of(meta).value_or(Places::kNowhere);
    }
    Places::write(places, out_);
    columns.write(out_, size());
    return records;
  }

  const storage::View& view_;
  const VectorScan& vectors_;
  storage::Range range_;
  const Cells& cells_;
  const Geometry& geometry_;
  const compute::Job& job_;
  IndexWriter out_;
  std::vector<SequenceNumber> sequences_in_order_;
  std::vector<std::uint32_t> lengths_in_order_;
  std::span<Row> rows_in_order_;
  std::vector<Row> block_starts_;
  std::vector<std::uint32_t> block_cells_;
};

}  // namespace

IndexFile Rows::build(const storage::View& view, const VectorScan& vectors, storage::Range range, const Cells& cells,
                      const Address& address, const compute::Job& job, const storage::Background* background) {
  return RowsBuilder(view, vectors, range, cells, address, job).build(background);
}

Rows::Rows(IndexFile file, const Cells& cells)
    : file_(std::move(file)),
      dimensions_(cells.geometry().centre().size()),
      row_bytes_(cells.geometry().width() / 2),
      cell_blocks_(file_.array<std::uint32_t>("cell blocks").all()),
      block_starts_(file_.array<Row>("block starts").all()),
      block_cells_(file_.array<std::uint32_t>("block cells").all()),
      row_blocks_(file_.array<std::uint32_t>("row blocks")),
      vectors_(file_.array<float>("vectors")),
      sq4_(file_.array<std::uint8_t>("sq4")),
      factors_(file_.array<compute::RowFactors>("factors")),
      binary_codes_(file_.array<std::uint8_t>("binary_codes")),
      records_(file_.runs<char>("records")),
      sequences_(file_.array<SequenceNumber>("sequences")),
      by_sequence_(file_.array<Row>("by sequence")),
      by_id_(file_.array<Row>("by id")),
      columns_(read_columns(file_)),
      places_(file_) {}

const TermIndex& Rows::terms(std::string_view field, std::string_view language) const {
  const std::string name = TermIndex::name_for(field, language);
  std::unique_lock lock(terms_mutex_);
  const Lazy<TermIndex>& terms = terms_[name];
  lock.unlock();
  return terms.get([&] {
    if (file_.has(name + "terms")) return std::make_shared<TermIndex>(file_, name);
    IndexWriter out({}, "terms");
    TermIndex::write(field, language, size(), [&](Row row) { return record(row); }, out);
    return std::make_shared<TermIndex>(out.finish(), name);
  });
}

Rows::OnGpu Rows::on(compute::Gpu& gpu) const {
  return {resident_.copy_of(gpu, cell_blocks_),
          resident_.copy_of(gpu, block_starts_),
          {sq4_.on(gpu, resident_), factors_.on(gpu, resident_)}};
}

std::optional<Row> Rows::find(SequenceNumber sequence) const {
  if (size() == 0) return std::nullopt;
  // Sequence numbers are distinct, so an item's position is at most its distance from the first sequence number. After
  // a fresh build, it is exactly that.
  const std::size_t furthest = std::min<SequenceNumber>(sequence - sequences_[by_sequence_[0]], size() - 1);
  if (sequences_[by_sequence_[furthest]] == sequence) return by_sequence_[furthest];
  const auto positions = std::views::iota(std::size_t{0}, furthest);
  const auto found =
      std::ranges::lower_bound(positions, sequence, {}, [&](std::size_t i) { return sequences_[by_sequence_[i]]; });
  if (found == positions.end() || sequences_[by_sequence_[*found]] != sequence) return std::nullopt;
  return by_sequence_[*found];
}

std::optional<Row> Rows::find(std::string_view id) const {
  for (std::size_t slot = hash_of(id);; ++slot) {
    const Row entry = by_id_[slot & (by_id_.size() - 1)];
    if (entry == 0) return std::nullopt;
    if (storage::decode_id(record(entry - 1)) == id) return entry - 1;
  }
}

}  // namespace whyvec::index

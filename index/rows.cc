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

std::size_t hash_of(std::string_view id) {
  return crc32c::Crc32c(id.data(), id.size()) * 0x9E37'79B9'7F4A'7C15U >> 32U;
}

// Members whose names end in `in_order` are in the order of the records: by sequence number.
class RowsBuilder {
 public:
  RowsBuilder(Rows::Source source, const Cells& cells, const Address& address, const compute::Job& job)
      : source_(std::move(source)), cells_(cells), geometry_(cells.geometry()), job_(job), out_(address, "rows") {}

  IndexFile build() {
    storage::scan_items(source_.view, source_.range, [&](SequenceNumber sequence, std::string_view record) {
      sequences_in_order_.push_back(sequence);
      lengths_in_order_.push_back(static_cast<std::uint32_t>(record.size()));
    });
    write_vectors();
    lay_out(assign_cells());
    quantise_vectors();
    const auto records = write_records();
    const storage::Background* background = source_.background;
    for (const std::string& field : background != nullptr ? background->keyword_fields() : std::vector<std::string>())
      TermIndex::write(
          field == "id" ? "" : field, background->language, size(), [&](Row row) { return as_text(records[row]); },
          out_);
    // A range that starts at 0 has nothing before it to remove from.
    out_.add("removed", source_.range.first == 0 ? std::vector<SequenceNumber>()
                                                 : storage::read_tombstones(source_.view, source_.range));
    return out_.finish();
  }

 private:
  static constexpr std::uint32_t kNoCell = ~std::uint32_t{0};

  std::size_t size() const { return sequences_in_order_.size(); }
  std::size_t dimensions() const { return geometry_.centre().size(); }

  void write_vectors() {
    ValueWriter values(out_, std::move(source_.pack));
    bool matched = true;
    source_.vectors([&](SequenceNumber sequence, std::string_view bytes) {
      const std::size_t i = offsets_in_order_.size();
      const bool is_half = bytes.size() == 2 * dimensions();
      matched =
          matched && i < size() && sequences_in_order_[i] == sequence && (is_half || bytes.size() == 4 * dimensions());
      if (matched) offsets_in_order_.push_back(values.add(sequence, bytes) + (is_half ? 1 : 0));
      if (i % 16384 == 16383) job_.report("storing vectors", i, size());
    });
    if (!matched || offsets_in_order_.size() != size())
      throw Error(ErrorCode::kCorruption, "items and vectors do not match: restore a backup");
    values_ = {values.finish(), nullptr};
  }

  std::vector<std::uint32_t> earlier_cells() const {
    std::vector<std::uint32_t> cells_in_order(size(), kNoCell);
    std::size_t i = 0;
    for (const Rows* rows : source_.earlier) {
      for (const Row row : rows->by_sequence().all()) {
        const SequenceNumber sequence = rows->sequence(row);
        while (i < size() && sequences_in_order_[i] < sequence) ++i;
        if (i < size() && sequences_in_order_[i] == sequence) cells_in_order[i] = rows->cell_of(row);
      }
    }
    return cells_in_order;
  }

  std::vector<std::uint32_t> assign_cells() const {
    std::vector<std::uint32_t> cells_in_order = earlier_cells();
    const std::vector<Row> open(std::from_range,
                                std::views::iota(Row{0}, static_cast<Row>(size())) |
                                    std::views::filter([&](Row i) { return cells_in_order[i] == kNoCell; }));
    compute::Matrix points(std::min<std::size_t>(open.size(), 128 * compute::ByteMatrix::kTile), geometry_.width());
    std::vector<std::uint32_t> nearest(points.rows());
    for (std::size_t done = 0; done < open.size(); done += points.rows()) {
      const auto some = std::span(open).subspan(done, std::min(points.rows(), open.size() - done));
      job_.parallel_for(some.size(), 2 * compute::ByteMatrix::kTile, [&](std::size_t first, std::size_t end) {
        for (std::size_t p = first; p < end; ++p)
          geometry_.place_item(Rows::vector_at(values_, offsets_in_order_[some[p]], dimensions()), points[p]);
      });
      cells_.nearest().assign(points.view().slice(0, some.size()), nearest, job_);
      for (std::size_t p = 0; p < some.size(); ++p) cells_in_order[some[p]] = nearest[p];
      job_.report("sorting into cells", done + some.size(), open.size());
    }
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

  void quantise_vectors() {
    const std::size_t width = geometry_.width();
    const auto offsets = out_.add<std::uint64_t>("vector offsets", size());
    for (std::size_t i = 0; i < size(); ++i) offsets[rows_in_order_[i]] = offsets_in_order_[i];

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
          if (row + 1 < size())
            compute::prefetch(values_.unchecked().subspan(offsets[row + 1] / 2 * 2, 2 * dimensions()));
          geometry_.place_item(Rows::vector_at(values_, offsets[row], dimensions()), residual);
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
    storage::scan_items(source_.view, source_.range, [&](SequenceNumber /*sequence*/, std::string_view record) {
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

  Rows::Source source_;
  const Cells& cells_;
  const Geometry& geometry_;
  const compute::Job& job_;
  IndexWriter out_;
  std::vector<SequenceNumber> sequences_in_order_;
  std::vector<std::uint32_t> lengths_in_order_;
  std::vector<std::uint64_t> offsets_in_order_;
  Array<char> values_;
  std::span<Row> rows_in_order_;
  std::vector<Row> block_starts_;
  std::vector<std::uint32_t> block_cells_;
};

}  // namespace

IndexFile Rows::build(Source source, const Cells& cells, const Address& address, const compute::Job& job) {
  return RowsBuilder(std::move(source), cells, address, job).build();
}

Rows::Rows(IndexFile file, const Cells& cells)
    : file_(std::move(file)),
      dimensions_(cells.geometry().centre().size()),
      row_bytes_(cells.geometry().width() / 2),
      cell_blocks_(file_.array<std::uint32_t>("cell blocks").all()),
      block_starts_(file_.array<Row>("block starts").all()),
      block_cells_(file_.array<std::uint32_t>("block cells").all()),
      row_blocks_(file_.array<std::uint32_t>("row blocks")),
      values_(file_.values()),
      vector_offsets_(file_.array<std::uint64_t>("vector offsets")),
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

const float* Rows::vectors_on(compute::Gpu& gpu) const {
  return resident_.get<compute::GpuArray<float>>(gpu, &values_, [&] { return upload_rows(gpu, vectors()); }).data();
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

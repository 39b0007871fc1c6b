#include "engine/derivation.h"

#include <algorithm>
#include <unordered_set>
#include <vector>

#include "query/explain.h"
#include "query/neighbours.h"

namespace whyvec::engine {
namespace {

using compute::ByteMatrix;
using index::Row;
using index::Segment;
using index::Snapshot;

// Results are computed in parallel and written in order, this many at a time.
constexpr std::size_t kChunk = 256 * ByteMatrix::kTile;
constexpr Row kNoRow = ~Row{0};

// The neighbours of the last segment's new rows.
class Neighbours {
 public:
  Neighbours(const Snapshot& snapshot, storage::Serial first, const compute::Job& job)
      : segment_(snapshot.segments.back()),
        width_(snapshot.spaces.empty() ? 0 : snapshot.settings.pairs_per_item),
        rows_(segment_.rows->size() * width_, kNoRow) {
    const auto find = [&](std::size_t begin, std::size_t end) {
      for (auto row = static_cast<Row>(begin); row < end; ++row) {
        if (segment_.rows->serial(row) < first) continue;
        std::ranges::copy(query::neighbours(snapshot, segment_.first_row + row), &rows_[row * width_]);
      }
    };
    if (!rows_.empty()) job.parallel_for(segment_.rows->size(), 64, find, "finding neighbours");
  }

  // Calls visit(a, b) once for each pair, even if each item is the other's neighbour.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      const auto a = static_cast<Row>(segment_.first_row + i / width_);
      const Row b = rows_[i];
      if (b != kNoRow && (a < b || !lists(b, a))) visit(a, b);
    }
  }

 private:
  bool lists(Row row, Row neighbour) const {
    if (row < segment_.first_row) return false;
    const auto listed = std::span(rows_).subspan((row - segment_.first_row) * width_, width_);
    return std::ranges::find(listed, neighbour) != listed.end();
  }

  const Segment& segment_;
  std::size_t width_;
  std::vector<Row> rows_;
};

std::vector<GivenPair> list_pairs(const Snapshot& snapshot, std::span<const GivenPair> given, storage::Serial first,
                                  const compute::Job& job) {
  const auto key = [](Row a, Row b) { return std::uint64_t{std::min(a, b)} << 32U | std::max(a, b); };
  std::unordered_set<std::uint64_t> taken;
  std::vector<GivenPair> pairs;
  for (const GivenPair& pair : given) {
    if (taken.insert(key(pair.a, pair.b)).second) pairs.push_back(pair);
  }
  Neighbours(snapshot, first, job).for_each([&](Row a, Row b) {
    if (!taken.contains(key(a, b))) pairs.push_back({a, b});
  });
  return pairs;
}

}  // namespace

void put_codes(const Snapshot& snapshot, storage::Serial first, storage::Sink& sink, const compute::Job& job) {
  const concepts::Autoencoder& autoencoder = snapshot.sae().autoencoder();
  const index::Rows& rows = *snapshot.segments.back().rows;
  const auto all = rows.by_serial().all();
  const std::span fresh(std::ranges::lower_bound(all, first, {}, [&](Row row) { return rows.serial(row); }), all.end());
  std::vector<compute::SparseVector> codes(std::min(kChunk, fresh.size()));
  for (std::size_t done = 0; done < fresh.size(); done += kChunk) {
    const auto chunk = fresh.subspan(done, std::min(kChunk, fresh.size() - done));
    job.parallel_for(chunk.size(), ByteMatrix::kTile, [&](std::size_t begin, std::size_t end) {
      compute::Matrix tile(end - begin, snapshot.settings.dimensions);
      for (std::size_t i = begin; i < end; ++i) std::ranges::copy(rows.vector(chunk[i]), tile[i - begin].begin());
      autoencoder.encode(tile.view(), std::span(codes).subspan(begin));
    });
    for (std::size_t i = 0; i < chunk.size(); ++i) storage::put_code(sink, 0, rows.serial(chunk[i]), codes[i].view());
    job.report("encoding", done + chunk.size(), fresh.size());
  }
}

void put_pairs(Snapshot& snapshot, std::span<const GivenPair> given, storage::Serial first, storage::Sink& sink,
               const compute::Job& job) {
  const std::vector<GivenPair> pairs = list_pairs(snapshot, given, first, job);
  std::vector<storage::PairRecord> records(std::min(kChunk, pairs.size()));
  for (std::size_t done = 0; done < pairs.size(); done += kChunk) {
    const std::size_t count = std::min(kChunk, pairs.size() - done);
    job.parallel_for(count, 64, [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i) {
        const auto [a, b, own] = pairs[done + i];
        records[i] = {snapshot.serial(a), snapshot.serial(b), own};
        if (!snapshot.spaces.empty())
          records[i].explanation = concepts::explanation_vector(query::break_down(snapshot, a, b));
      }
    });
    for (std::size_t i = 0; i < count; ++i) storage::put_pair(sink, snapshot.settings.next_serial++, records[i]);
    job.report("explaining pairs", done + count, pairs.size());
  }
}

}  // namespace whyvec::engine

#include "indexing/derivation.h"

#include <algorithm>
#include <unordered_set>
#include <vector>

#include "concepts/batches.h"
#include "indexing/neighbours.h"

namespace whyvec::indexing {
namespace {

using compute::ByteMatrix;
using index::kNoRow;
using index::Row;
using index::Segment;
using index::Snapshot;

// Results are computed in parallel and written in order, this many at a time.
constexpr std::size_t kChunk = 256 * ByteMatrix::kTile;

class Neighbours {
 public:
  Neighbours(const Snapshot& snapshot, storage::SequenceNumber first, const compute::Job& job)
      : segment_(snapshot.segments.back()),
        width_(snapshot.spaces.empty() ? 0 : snapshot.manifest.pairs_per_item),
        rows_(segment_.rows->size() * width_, kNoRow) {
    std::vector<Row> fresh;
    for (Row row = 0; width_ > 0 && row < segment_.rows->size(); ++row) {
      if (segment_.rows->sequence(row) >= first) fresh.push_back(segment_.first_row + row);
    }
    const std::vector<Row> found = neighbours(snapshot, fresh, job);
    for (std::size_t i = 0; i < fresh.size(); ++i)
      std::copy_n(&found[i * width_], width_, &rows_[(fresh[i] - segment_.first_row) * width_]);
  }

  // Calls visit(a, b) once for each pair, even for mutual neighbours.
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
    return std::ranges::contains(std::span(rows_).subspan((row - segment_.first_row) * width_, width_), neighbour);
  }

  const Segment& segment_;
  std::size_t width_;
  std::vector<Row> rows_;
};

std::vector<GivenPair> list_pairs(const Snapshot& snapshot, std::span<const GivenPair> given,
                                  storage::SequenceNumber first, const compute::Job& job) {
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

void put_codes(const Snapshot& snapshot, storage::SequenceNumber first, storage::Sink& sink, const compute::Job& job) {
  const concepts::Autoencoder& autoencoder = snapshot.sae().autoencoder();
  const index::Rows& rows = *snapshot.segments.back().rows;
  const auto all = rows.by_sequence().all();
  const std::span fresh(std::ranges::lower_bound(all, first, {}, [&](Row row) { return rows.sequence(row); }),
                        all.end());
  std::vector<compute::SparseVector> codes(std::min(kChunk, fresh.size()));
  for (std::size_t done = 0; done < fresh.size(); done += kChunk) {
    const auto chunk = fresh.subspan(done, std::min(kChunk, fresh.size() - done));
    concepts::encode_each(
        autoencoder, [&](std::size_t i) { return rows.vector(chunk[i]); }, std::span(codes).first(chunk.size()), job);
    for (std::size_t i = 0; i < chunk.size(); ++i) storage::put_code(sink, rows.sequence(chunk[i]), codes[i].view());
    job.report("encoding", done + chunk.size(), fresh.size());
  }
}

void put_pairs(Snapshot& snapshot, std::span<const GivenPair> given, storage::SequenceNumber first, storage::Sink& sink,
               const compute::Job& job) {
  const std::vector<GivenPair> pairs = list_pairs(snapshot, given, first, job);
  std::vector<std::string> explanations(std::min(kChunk, pairs.size()));
  for (std::size_t done = 0; done < pairs.size(); done += kChunk) {
    const std::size_t count = std::min(kChunk, pairs.size() - done);
    const auto chunk = std::span(pairs).subspan(done, count);
    if (!snapshot.spaces.empty()) {
      concepts::break_down_each(
          snapshot.sae().autoencoder(), snapshot.manifest.metric, count,
          [&](std::size_t i) { return std::array{snapshot.encoded(chunk[i].a), snapshot.encoded(chunk[i].b)}; },
          [&](std::size_t i, const auto& breakdown) {
            explanations[i] =
                compute::ExplanationCode::encode(concepts::explanation_vector(breakdown).view(),
                                                 snapshot.code(chunk[i].a).numbers, snapshot.code(chunk[i].b).numbers);
          },
          job);
    }
    for (std::size_t i = 0; i < count; ++i) {
      storage::put_pair(sink, snapshot.manifest.next_sequence++,
                        {snapshot.sequence(chunk[i].a), snapshot.sequence(chunk[i].b), chunk[i].own, explanations[i]});
    }
    job.report("explaining pairs", done + count, pairs.size());
  }
}

}  // namespace whyvec::indexing

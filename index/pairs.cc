#include "index/pairs.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "compute/select.h"
#include "index/vector_index.h"

namespace whyvec::index {
namespace {

using compute::ConceptNumber;
using storage::PairRecord;
using storage::SequenceNumber;
using Sketch = Pairs::Sketch;

std::size_t list_of(ConceptNumber k, bool negative) { return 2 * std::size_t{k} + (negative ? 1 : 0); }

Sketch sketch_of(PairNumber pair, const char* explanation) {
  const auto strongest = compute::ExplanationCode{explanation}.head().strongest;
  Sketch sketch{.owner = pair};
  for (std::size_t i = 0; i < Sketch::kSize; ++i) {
    sketch.numbers[i] = strongest[i].number;
    sketch.weights[i] = static_cast<std::int8_t>(
        std::lrint(static_cast<float>(strongest[i].weight) * (Sketch::kUnit / Pairs::Component::kUnit)));
  }
  return sketch;
}

void write_lists(std::span<const Sketch> sketches, std::size_t concepts, IndexWriter& out, const compute::Job& job) {
  const auto for_each_listing = [&](const auto& visit) {
    for (const Sketch& sketch : sketches) {
      for (std::size_t i = 0; i < Sketch::kSize && sketch.weights[i] != 0; ++i) {
        visit(list_of(sketch.numbers[i], sketch.weights[i] < 0), sketch);
      }
    }
  };
  std::vector<std::uint32_t> lengths(2 * concepts);
  for_each_listing([&](std::size_t list, const Sketch& /*sketch*/) { ++lengths[list]; });
  const auto lists = out.add_runs<Sketch>("lists", lengths);
  std::ranges::fill(lengths, 0);
  for_each_listing([&](std::size_t list, const Sketch& sketch) { lists[list][lengths[list]++] = sketch; });

  job.parallel_for(
      lengths.size(), lists.values.size() < 10'000 ? lengths.size() : 16, [&](std::size_t first, std::size_t end) {
        for (std::size_t list = first; list < end; ++list) {
          if (lengths[list] < 2) continue;
          const auto k = static_cast<ConceptNumber>(list / 2);
          const std::vector<Sketch> unsorted(lists[list].begin(), lists[list].end());
          std::array<std::uint32_t, 129> next{};  // A counting sort, by falling strength.
          const auto bucket = [&](const Sketch& sketch) { return static_cast<std::size_t>(127 - sketch.strength(k)); };
          for (const Sketch& sketch : unsorted) ++next[bucket(sketch) + 1];
          for (std::size_t i = 1; i < next.size(); ++i) next[i] += next[i - 1];
          for (const Sketch& sketch : unsorted) lists[list][next[bucket(sketch)]++] = sketch;
        }
      });
}

void write_by_row(std::span<const Pairs::Ends> ends, IndexWriter& out) {
  std::vector<std::uint64_t> keyed(2 * ends.size());
  for (std::size_t i = 0; i < keyed.size(); ++i) keyed[i] = std::uint64_t{ends[i / 2][i % 2]} << 32U | i;
  compute::sort(keyed);
  std::ranges::transform(keyed, out.add<std::uint32_t>("by row", keyed.size()).begin(),
                         [](std::uint64_t key) { return static_cast<std::uint32_t>(key); });
  std::ranges::transform(keyed, out.add<Row>("neighbours", keyed.size()).begin(),
                         [&](std::uint64_t key) { return ends[static_cast<std::uint32_t>(key) / 2][1 - key % 2]; });

  const std::uint64_t last_row = keyed.empty() ? 0 : keyed.back() >> 32U;
  const auto shift = static_cast<unsigned>(std::bit_width(last_row / (2 * keyed.size() + 1)));
  const auto buckets = out.add<std::uint32_t>("buckets", (last_row >> shift) + 2);
  for (const std::uint64_t key : keyed) ++buckets[(key >> 32U >> shift) + 1];
  std::partial_sum(buckets.begin(), buckets.end(), buckets.begin());
  out.add("bucket shift", std::array{shift});
}

}  // namespace

std::string_view explanation_of(const PairRecord& pair, const VectorIndex& items, Pairs::Ends ends,
                                std::string& scratch) {
  if (!pair.explanation.empty()) return pair.explanation;
  return scratch = compute::ExplanationCode::encode(pair.importances.view(), items.code(ends[0]).numbers,
                                                    items.code(ends[1]).numbers);
}

class PairsBuilder {
 public:
  PairsBuilder(const VectorIndex& items, NewPack pack, const Address& address)
      : items_(items), out_(address, "pairs"), values_(out_, std::move(pack)) {}

  std::size_t size() const { return ends_.size(); }

  void add(SequenceNumber sequence, const PairRecord& pair) {
    const auto number = static_cast<PairNumber>(size());
    ends_.push_back({row_of(pair.a), row_of(pair.b)});
    const std::string_view explanation = explanation_of(pair, items_, ends_.back(), scratch_);
    const std::string bytes = storage::encode_pair({pair.a, pair.b, pair.own, explanation});
    const std::uint64_t offset = values_.add(sequence, bytes) + bytes.size() - explanation.size();
    if (number % Pairs::kPagePairs == 0) page_offsets_.push_back(offset);
    offsets_.push_back(static_cast<std::uint32_t>(offset - page_offsets_.back()));
    if (runs_.empty() || sequence - runs_.back().first_sequence != number - runs_.back().first_pair)
      runs_.push_back({sequence, number});
    if (pair.own) own_.push_back(number);
    sketches_.push_back(sketch_of(number, std::to_address(explanation.begin())));
  }

  IndexFile finish(std::size_t concepts, const compute::Job& job) {
    values_.finish();
    out_.add("ends", ends_);
    out_.add("runs", runs_);
    out_.add("page offsets", page_offsets_);
    out_.add("offsets", std::exchange(offsets_, {}));
    out_.add("own", own_);
    write_lists(std::exchange(sketches_, {}), concepts, out_, job);
    write_by_row(ends_, out_);
    return out_.finish();
  }

 private:
  Row row_of(SequenceNumber sequence) const {
    if (const auto row = items_.find(sequence)) return *row;
    throw Error(ErrorCode::kCorruption, "a pair has lost one of its items: restore a backup");
  }

  const VectorIndex& items_;
  IndexWriter out_;
  ValueWriter values_;
  std::string scratch_;
  std::vector<Pairs::Ends> ends_;
  std::vector<Pairs::Run> runs_;
  std::vector<std::uint64_t> page_offsets_;
  std::vector<std::uint32_t> offsets_;
  std::vector<PairNumber> own_;
  std::vector<Sketch> sketches_;
};

IndexFile Pairs::build(const storage::View& view, const VectorIndex& items, std::size_t concepts, NewPack pack,
                       const Address& address, const compute::Job& job) {
  PairsBuilder builder(items, std::move(pack), address);
  storage::scan_pairs(view, items.segments.back().record.range, [&](SequenceNumber sequence, const PairRecord& pair) {
    builder.add(sequence, pair);
    if (builder.size() % (1U << 14U) == 0) job.report("indexing pairs", builder.size(), 0);
  });
  if (builder.size() > 0) job.report("indexing pairs", builder.size(), builder.size());
  return builder.finish(concepts, job);
}

Pairs::Pairs(IndexFile file)
    : file_(std::move(file)),
      ends_(file_.array<Ends>("ends")),
      runs_(file_.array<Run>("runs")),
      own_(file_.array<PairNumber>("own")),
      values_(file_.values()),
      page_offsets_(file_.array<std::uint64_t>("page offsets").all()),
      offsets_(file_.array<std::uint32_t>("offsets")),
      lists_(file_.runs<Sketch>("lists")),
      by_row_(file_.array<std::uint32_t>("by row")),
      neighbours_(file_.array<Row>("neighbours")),
      buckets_(file_.array<std::uint32_t>("buckets")),
      bucket_shift_(file_.array<unsigned>("bucket shift")[0]) {}

SequenceNumber Pairs::sequence(PairNumber pair) const {
  const auto positions = std::views::iota(std::size_t{0}, runs_.size());
  const auto after = std::ranges::upper_bound(positions, pair, {}, [&](std::size_t i) { return runs_[i].first_pair; });
  const Run& run = runs_[*std::ranges::prev(after)];
  return run.first_sequence + (pair - run.first_pair);
}

std::optional<PairNumber> Pairs::find(SequenceNumber sequence) const {
  const auto positions = std::views::iota(std::size_t{0}, runs_.size());
  const auto after =
      std::ranges::upper_bound(positions, sequence, {}, [&](std::size_t i) { return runs_[i].first_sequence; });
  if (after == positions.begin()) return std::nullopt;
  const Run& run = runs_[*std::ranges::prev(after)];
  const std::uint64_t pair = run.first_pair + (sequence - run.first_sequence);
  if (pair >= (after == positions.end() ? size() : runs_[*after].first_pair)) return std::nullopt;
  return static_cast<PairNumber>(pair);
}

Array<Sketch> Pairs::list(ConceptNumber k, bool negative) const {
  const auto starts = lists_.starts.read(list_of(k, negative), 2);
  return lists_.values.part(starts[0], starts[1] - starts[0]);
}

std::pair<std::size_t, std::size_t> Pairs::positions_of(Row row) const {
  const std::size_t bucket = row >> bucket_shift_;
  if (bucket + 1 >= buckets_.size()) return {};
  const auto bounds = buckets_.read(bucket, 2);
  if (bucket_shift_ == 0 || bounds[0] == bounds[1]) return {bounds[0], bounds[1]};
  const auto row_at = [&](std::uint32_t i) { return ends_[by_row_[i] / 2][by_row_[i] % 2]; };
  const auto found = std::ranges::equal_range(std::views::iota(bounds[0], bounds[1]), row, {}, row_at);
  return {*found.begin(), *found.begin() + found.size()};
}

std::vector<PairNumber> Pairs::touching(Row row) const {
  const auto [first, end] = positions_of(row);
  std::vector<PairNumber> pairs;
  for (const std::uint32_t entry : by_row_.read(first, end - first)) pairs.push_back(entry / 2);
  return pairs;
}

void Pairs::list_neighbours(Row row, std::size_t most, std::vector<Row>& out) const {
  const auto [first, end] = positions_of(row);
  for (const Row neighbour : neighbours_.read(first, std::min(most, end - first))) out.push_back(neighbour);
}

}  // namespace whyvec::index

#include "index/pairs.h"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <utility>

#include "compute/select.h"

namespace whyvec::index {
namespace {

using compute::ConceptNumber;
using storage::PairRecord;
using storage::SequenceNumber;
using Sketch = Pairs::Sketch;

std::size_t list_of(ConceptNumber k, bool negative) { return 2 * std::size_t{k} + (negative ? 1 : 0); }

Sketch sketch_of(PairNumber pair, std::span<const Pairs::Component> explanation) {
  std::array<Pairs::Component, Sketch::kSize> strongest{};
  const auto magnitude = [](const Pairs::Component& component) { return std::abs(component.weight); };
  std::ranges::partial_sort_copy(explanation, strongest, std::greater{}, magnitude, magnitude);
  Sketch sketch{.owner = pair};
  for (std::size_t i = 0; i < Sketch::kSize; ++i) {
    sketch.numbers[i] = strongest[i].number;
    sketch.weights[i] = static_cast<std::int8_t>(
        std::lrint(static_cast<float>(strongest[i].weight) * (Sketch::kUnit / Pairs::Component::kUnit)));
  }
  return sketch;
}

void write_lists(const IndexWriter::NewRuns<Pairs::Component>& explanations, std::size_t concepts, IndexWriter& out,
                 const compute::Job& job) {
  std::vector<Sketch> sketches(explanations.starts.size() - 1);
  job.parallel_for(sketches.size(), 1U << 14U, [&](std::size_t first, std::size_t end) {
    for (std::size_t pair = first; pair < end; ++pair)
      sketches[pair] = sketch_of(static_cast<PairNumber>(pair), explanations[pair]);
  });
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
}

}  // namespace

std::vector<Pairs::Component> quantise_explanation(compute::SparseView explanation) {
  assert(explanation.numbers.size() == explanation.values.size());
  double squares = 0;
  for (const double value : explanation.values) squares += value * value;
  const double factor = squares > 0 ? Pairs::Component::kUnit / std::sqrt(squares) : 0;
  std::vector<Pairs::Component> components(explanation.size());
  for (std::size_t i = 0; i < components.size(); ++i) {
    components[i] = {explanation.numbers[i], static_cast<std::int16_t>(std::lrint(explanation.values[i] * factor))};
  }
  return components;
}

IndexFile Pairs::build(const storage::View& view, storage::Range range, std::size_t concepts,
                       const std::function<Row(SequenceNumber)>& row_of, const Address& address,
                       const compute::Job& job) {
  std::vector<std::uint32_t> lengths;
  storage::scan_pairs(view, range, [&](SequenceNumber /*sequence*/, const PairRecord& pair) {
    lengths.push_back(static_cast<std::uint32_t>(pair.explanation.size()));
  });
  IndexWriter out(address, "pairs");
  const auto ends = out.add<Ends>("ends", lengths.size());
  const auto sequences = out.add<SequenceNumber>("sequences", lengths.size());
  const auto explanations = out.add_runs<Component>("explanations", lengths);
  std::vector<PairNumber> own;
  PairNumber number = 0;
  storage::scan_pairs(view, range, [&](SequenceNumber sequence, const PairRecord& pair) {
    ends[number] = {row_of(pair.a), row_of(pair.b)};
    sequences[number] = sequence;
    std::ranges::copy(quantise_explanation(pair.explanation.view()), explanations[number].begin());
    if (pair.own) own.push_back(number);
    ++number;
    if (number % (1U << 14U) == 0 || number == lengths.size()) job.report("indexing pairs", number, lengths.size());
  });
  out.add("own", own);
  write_lists(explanations, concepts, out, job);
  write_by_row(ends, out);
  return out.finish();
}

Pairs::Pairs(IndexFile file)
    : file_(std::move(file)),
      ends_(file_.array<Ends>("ends")),
      sequences_(file_.array<SequenceNumber>("sequences")),
      own_(file_.array<PairNumber>("own")),
      explanations_(file_.runs<Component>("explanations")),
      lists_(file_.runs<Sketch>("lists")),
      by_row_(file_.array<std::uint32_t>("by row")) {}

std::optional<PairNumber> Pairs::find(SequenceNumber sequence) const {
  const auto numbers = std::views::iota(PairNumber{0}, static_cast<PairNumber>(size()));
  const auto found = std::ranges::lower_bound(numbers, sequence, {}, [&](PairNumber pair) { return sequences_[pair]; });
  return found != numbers.end() && sequences_[*found] == sequence ? std::optional(*found) : std::nullopt;
}

Array<Sketch> Pairs::list(ConceptNumber k, bool negative) const {
  const auto starts = lists_.starts.read(list_of(k, negative), 2);
  return lists_.values.part(starts[0], starts[1] - starts[0]);
}

std::vector<PairNumber> Pairs::touching(Row row) const {
  const auto row_at = [&](std::size_t i) { return ends_[by_row_[i] / 2][by_row_[i] % 2]; };
  const auto positions = std::views::iota(std::size_t{0}, by_row_.size());
  std::vector<PairNumber> pairs;
  for (auto i = std::ranges::lower_bound(positions, row, {}, row_at); i != positions.end() && row_at(*i) == row; ++i) {
    pairs.push_back(by_row_[*i] / 2);
  }
  return pairs;
}

}  // namespace whyvec::index

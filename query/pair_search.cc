#include "query/pair_search.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <vector>

#include "compute/select.h"

namespace whyvec::query {
namespace {

using index::PairNumber;
using index::Pairs;
using index::Row;
using index::Segment;
using Sketch = Pairs::Sketch;
float knob(const char* n, float d) { const char* v = std::getenv(n); return v ? std::strtof(v, nullptr) : d; }

// Up to this many pairs, or selected items, every pair is compared.
constexpr std::size_t kFewPairs = 2000;
constexpr std::size_t kFewItems = 2000;

class PairSearch {
 public:
  PairSearch(const Selection& selection, compute::SparseView explanation, Shortlist& shortlist)
      : selection_(selection), snapshot_(selection.snapshot()), shortlist_(shortlist), query_(snapshot_.sae().size()) {
    for (const auto [k, weight] : index::quantise_explanation(explanation)) {
      query_[k] = static_cast<float>(weight) / Pairs::Component::kUnit;
      if (weight != 0) strongest_.push_back(k);
    }
    std::ranges::sort(strongest_, std::greater{}, [&](compute::ConceptNumber k) { return std::abs(query_[k]); });
  }

  void compare_all() {
    if (selection_.filtered() && selection_.most() <= kFewItems) {
      for (const Row row : selection_.rows()) compare_pairs_of(row);
    } else {
      compare_every_pair();
    }
    shortlist_.choose();
  }

  // A pair's impact on a list is the product of its weight for that concept and the query's. Each round reads the
  // lists down to a lower impact, and compares the pairs whose sketches agree best. Returns false if the lists hold
  // too few pairs that agree well to be trusted.
  bool follow_lists(Shortlist& shortlist) {
    if (strongest_.empty()) return false;
    std::vector<Cursor> cursors;
    for (const Segment& segment : snapshot_.segments) {
      for (const auto k : std::span(strongest_).first(std::min(strongest_.size(), (std::size_t)knob("LISTS", 8)))) {
        cursors.push_back({&segment, k, segment.pairs->list(k, query_[k] < 0)});
      }
    }
    const float top = std::abs(query_[strongest_[0]]);
    const float depth = knob("DEPTH", 0.5F), power = knob("POWER", 2);
    slack_ = knob("SLACK", 0.15F);
    for (float impact = 0.8F * top * top; impact > 0.01F * top * top; impact *= 0.7F) {
      for (Cursor& cursor : cursors) read_down_to(impact, cursor);
      compare_hopefuls();
      if (shortlist.bar() > 0 && impact <= depth * top * top * std::pow(shortlist.bar(), power)) return shortlist.bar() > knob("TRUST", 0.3F);
    }
    return false;
  }

 private:
  struct Cursor {
    const Segment* segment;
    compute::ConceptNumber k;
    index::Array<Sketch> list;
    std::size_t read = 0;
  };
  struct Hopeful {
    float estimate;
    PairNumber pair;
    const Segment* segment;
  };

  float agreement(std::span<const Pairs::Component> explanation) const {
    float sum = 0;
    for (const auto [k, weight] : explanation) sum += query_[k] * static_cast<float>(weight);
    return sum / Pairs::Component::kUnit;
  }

  bool is_selected(const Segment& segment, PairNumber pair) const {
    const auto [a, b] = segment.pairs->ends()[pair];
    return snapshot_.is_live(segment, pair) && (!selection_.filtered() || (selection_.contains(a) && selection_.contains(b)));
  }

  void offer(const Segment& segment, PairNumber pair) {
    shortlist_.offer({agreement(segment.pairs->explanations()[pair]), segment.pairs->ends()[pair]});
  }

  void compare_pairs_of(Row row) {
    for (const Segment& segment : snapshot_.segments) {
      for (const PairNumber pair : segment.pairs->touching(row)) {
        if (segment.pairs->ends()[pair][0] == row && is_selected(segment, pair)) offer(segment, pair);
      }
    }
  }

  void compare_every_pair() {
    index::Bits selected(snapshot_.rows());
    selection_.for_each([&](const Segment& segment, Row row) { selected.set(segment.first_row + row); });
    for (const Segment& segment : snapshot_.segments) {
      const auto ends = segment.pairs->ends().all();
      for (PairNumber pair = 0; pair < ends.size(); ++pair) {
        if (selected.test(ends[pair][0]) && selected.test(ends[pair][1]) && snapshot_.is_live(segment, pair)) offer(segment, pair);
      }
    }
  }

  void read_down_to(float impact, Cursor& cursor) {
    const float least = impact / std::abs(query_[cursor.k]) * Sketch::kUnit;
    const auto positions = std::views::iota(cursor.read, cursor.list.size());
    const auto count = static_cast<std::size_t>(std::ranges::partition_point(positions, [&](std::size_t i) {
      return static_cast<float>(cursor.list[i].strength(cursor.k)) >= least;
    }) - positions.begin());
    const float floor = (shortlist_.bar() - slack_) * Sketch::kUnit;
    const float* const query = query_.data();
    for (const Sketch& sketch : cursor.list.read(cursor.read, count)) {
      std::array<float, Sketch::kSize> impacts{};
      for (std::size_t i = 0; i < impacts.size(); ++i) impacts[i] = query[sketch.numbers[i]] * static_cast<float>(sketch.weights[i]);
      const float estimate = (impacts[0] + impacts[1]) + (impacts[2] + impacts[3]);
      if (estimate < floor) [[likely]] continue;
      // A pair is on several lists. It counts on the one where its impact is greatest, which is read first.
      if (sketch.numbers[static_cast<std::size_t>(std::ranges::max_element(impacts) - impacts.begin())] != cursor.k) continue;
      hopefuls_.push_back({estimate / Sketch::kUnit, sketch.pair, cursor.segment});
    }
    cursor.read += count;
  }

  // Best estimates first and in growing batches, so that the bar rises before the many weak ones are reached.
  void compare_hopefuls() {
    for (std::size_t batch = 48; !hopefuls_.empty(); batch *= 2) {
      const auto first = hopefuls_.end() - static_cast<std::ptrdiff_t>(std::min(batch, hopefuls_.size()));
      std::ranges::nth_element(hopefuls_, first, {}, &Hopeful::estimate);
      const std::span best(first, hopefuls_.end());
      for (const Hopeful& h : best) {
        __builtin_prefetch(&h.segment->pairs->ends().unchecked()[h.pair]);
        __builtin_prefetch(&h.segment->pairs->explanations().starts.unchecked()[h.pair]);
      }
      const auto chosen = std::span(first, std::remove_if(first, hopefuls_.end(), [&](const Hopeful& h) { return !is_selected(*h.segment, h.pair); }));
      for (const Hopeful& h : chosen) compute::prefetch(h.segment->pairs->explanations()[h.pair]);
      for (const Hopeful& h : chosen) offer(*h.segment, h.pair);
      hopefuls_.erase(first, hopefuls_.end());
      shortlist_.choose();
      std::erase_if(hopefuls_, [&](const Hopeful& h) { return h.estimate < shortlist_.bar() - slack_; });
    }
  }

  const Selection& selection_;
  const index::Snapshot& snapshot_;
  Shortlist& shortlist_;
  std::vector<float> query_;  // Dense, at unit length.
  std::vector<compute::ConceptNumber> strongest_;
  std::vector<Hopeful> hopefuls_;
  float slack_ = 0;
};

}  // namespace

void search_pairs(const Selection& selection, compute::SparseView explanation, bool exact, Shortlist& shortlist) {
  std::size_t pairs = 0;
  for (const Segment& segment : selection.snapshot().segments) pairs += segment.pairs->size();
  PairSearch search(selection, explanation, shortlist);
  if (!exact && pairs > kFewPairs && selection.most() > kFewItems && search.follow_lists(shortlist)) return;
  shortlist.clear();
  search.compare_all();
}

}  // namespace whyvec::query

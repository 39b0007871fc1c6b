#include "query/pair_search.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "compute/select.h"

namespace whyvec::query {
namespace {

using compute::ConceptNumber;
using index::PairNumber;
using index::Pairs;
using index::Row;
using index::Segment;
using Sketch = Pairs::Sketch;

// Up to this many pairs, or selected items, every pair is compared.
constexpr std::size_t kFewPairs = 2000;
constexpr std::size_t kFewItems = 2000;

constexpr std::size_t kListOverhead = 100;  // The cost of starting on a list, in entries.

class PairSearch {
 public:
  PairSearch(const Selection& selection, compute::SparseView explanation, Shortlist& shortlist)
      : selection_(selection),
        snapshot_(selection.snapshot()),
        shortlist_(shortlist),
        query_(snapshot_.sae().size()),
        read_(query_.size()) {
    for (const auto [k, weight] : index::quantise_explanation(explanation)) {
      query_[k] = static_cast<float>(weight) / Pairs::Component::kUnit;
      if (weight != 0) concepts_.push_back(k);
    }
  }

  void compare_all() {
    if (selection_.filtered() && selection_.most() <= kFewItems) {
      for (const Row row : selection_.rows()) compare_pairs_of(row);
    } else {
      compare_every_pair();
    }
    shortlist_.choose();
  }

  bool compare(const ProposedPairs& proposed) {
    for (std::size_t s = 0; s < proposed.by_segment.size(); ++s) {
      for (const PairNumber pair : proposed.by_segment[s]) hopefuls_.push_back({1, pair, &snapshot_.segments[s]});
    }
    compare_hopefuls();
    return proposed.cover(shortlist_.bar());
  }

  // Reads the lists of the query's concepts, those first that hold most of the query for their length. A pair that has
  // not turned up has little of the concepts read, so it agrees by about the length of the query's rest at most.
  // Returns false if the lists hold too few pairs that agree at all.
  bool follow_lists() {
    std::vector<std::pair<float, ConceptNumber>> by_worth;
    float rest = 0;
    for (const ConceptNumber k : concepts_) {
      std::size_t length = 1;
      for (const Segment& segment : snapshot_.segments) length += segment.pairs->list(k, query_[k] < 0).size();
      by_worth.emplace_back(query_[k] * query_[k] / static_cast<float>(length + kListOverhead), k);
      rest += query_[k] * query_[k];
    }
    std::ranges::sort(by_worth, std::greater{});
    for (const auto& [worth, k] : by_worth) {
      if (std::sqrt(rest) < shortlist_.bar()) break;
      rest = std::max(0.0F, rest - query_[k] * query_[k]);
      for (const Segment& segment : snapshot_.segments) read_list(segment, k, std::sqrt(rest));
      read_[k] = true;
    }
    return shortlist_.bar() > 0.1F;
  }

 private:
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
    return snapshot_.is_live(segment, pair) &&
           (!selection_.filtered() || (selection_.contains(a) && selection_.contains(b)));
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
        if (selected.test(ends[pair][0]) && selected.test(ends[pair][1]) && snapshot_.is_live(segment, pair))
          offer(segment, pair);
      }
    }
  }

  void read_list(const Segment& segment, ConceptNumber k, float rest) {
    constexpr std::size_t kChunk = 4096;
    const index::Array<Sketch> list = segment.pairs->list(k, query_[k] < 0);
    for (std::size_t first = 0; first < list.size(); first += kChunk) {
      const std::size_t count = std::min(kChunk, list.size() - first);
      // With weight w here, a pair agrees by q w + rest sqrt(1 - w^2) at most. That is greatest at one w.
      const float q = std::abs(query_[k]);
      const float w =
          std::clamp(q / std::hypot(q, rest), static_cast<float>(list[first + count - 1].strength(k)) / Sketch::kUnit,
                     static_cast<float>(list[first].strength(k)) / Sketch::kUnit);
      if (q * w + rest * std::sqrt(1 - w * w) < shortlist_.bar()) continue;
      for (const Sketch& sketch : list.read(first, count)) consider(segment, sketch);
      compare_hopefuls();
    }
  }

  void consider(const Segment& segment, const Sketch& sketch) {
    float product = 0;
    float query_part = 0;
    int pair_part = 0;
    for (std::size_t i = 0; i < Sketch::kSize; ++i) {
      const float q = query_[sketch.numbers[i]];
      product += q * static_cast<float>(sketch.weights[i]);
      query_part += q * q;
      pair_part += sketch.weights[i] * sketch.weights[i];
    }
    // What the sketch leaves out of each vector could add the product of those lengths, and seldom two thirds.
    const float tails = (1 - query_part) * (1 - static_cast<float>(pair_part) / (Sketch::kUnit * Sketch::kUnit));
    const float estimate = product / Sketch::kUnit + 0.65F * std::sqrt(std::max(0.0F, tails)) + 0.5F / Sketch::kUnit;
    if (estimate < shortlist_.bar()) [[likely]]
      return;
    for (std::size_t i = 0; i < Sketch::kSize; ++i) {
      if (read_[sketch.numbers[i]] && query_[sketch.numbers[i]] * static_cast<float>(sketch.weights[i]) > 0) return;
    }
    hopefuls_.push_back({estimate, sketch.pair, &segment});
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
      const auto chosen = std::span(first, std::remove_if(first, hopefuls_.end(), [&](const Hopeful& h) {
                                      return !is_selected(*h.segment, h.pair);
                                    }));
      for (const Hopeful& h : chosen) compute::prefetch(h.segment->pairs->explanations()[h.pair]);
      for (const Hopeful& h : chosen) offer(*h.segment, h.pair);
      hopefuls_.erase(first, hopefuls_.end());
      shortlist_.choose();
      std::erase_if(hopefuls_, [&](const Hopeful& h) { return h.estimate < shortlist_.bar(); });
    }
  }

  const Selection& selection_;
  const index::Snapshot& snapshot_;
  Shortlist& shortlist_;
  std::vector<float> query_;  // Dense, at unit length.
  std::vector<bool> read_;    // Whether a concept's list has been.
  std::vector<ConceptNumber> concepts_;
  std::vector<Hopeful> hopefuls_;
};

}  // namespace

void search_pairs(const Selection& selection, compute::SparseView explanation, bool exact,
                  const ProposedPairs& proposed, Shortlist& shortlist) {
  std::size_t pairs = 0;
  for (const Segment& segment : selection.snapshot().segments) pairs += segment.pairs->size();
  PairSearch search(selection, explanation, shortlist);
  if (search.compare(proposed)) return;
  shortlist.clear();
  if (!exact && pairs > kFewPairs && selection.most() > kFewItems && search.follow_lists()) return;
  shortlist.clear();
  search.compare_all();
}

}  // namespace whyvec::query

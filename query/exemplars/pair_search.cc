#include "query/exemplars/pair_search.h"

#include <algorithm>
#include <array>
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
constexpr std::size_t kFewSelected = 2000;

constexpr std::size_t kMostMarked = 50'000;  // Selected rows, for which a bitmap is made first.
constexpr std::size_t kListOverhead = 100;   // The cost of starting on a list, in entries.
constexpr std::size_t kChunk = 1024;         // Entries read between two checks of the threshold.

class PairSearch {
 public:
  PairSearch(const Selection& selection, compute::SparseView explanation, Shortlist& shortlist)
      : selection_(selection),
        snapshot_(selection.snapshot()),
        shortlist_(shortlist),
        concepts_(explanation.numbers),
        query_(snapshot_.sae().size()),
        read_(query_.size()) {
    double squares = 0;
    for (const double value : explanation.values) squares += value * value;
    for (std::size_t i = 0; squares > 0 && i < concepts_.size(); ++i)
      query_[concepts_[i]] = static_cast<float>(explanation.values[i] / std::sqrt(squares));
    if (!selection.filtered() || selection.most() > kMostMarked) return;
    index::Bits& selected = selected_.emplace(snapshot_.rows());
    for (const Row row : selection.rows()) selected.set(row);
  }

  // Unless it is exact, it keeps the shortlist's threshold up to date, and so drops most pairs at once.
  void compare_all(bool exact) {
    if (selection_.filtered() && selection_.most() <= kFewSelected) {
      for (const Row row : selection_.rows()) compare_pairs_of(row);
    } else {
      compare_every_pair(exact);
    }
    shortlist_.choose();
  }

  bool compare(const ProposedPairs& proposed) {
    for (std::size_t s = 0; s < proposed.by_segment.size(); ++s) {
      for (const PairNumber pair : proposed.by_segment[s]) candidates_.push_back({1, pair, &snapshot_.segments[s]});
    }
    compare_candidates();
    shortlist_.choose();
    return proposed.cover(shortlist_.threshold());
  }

  // Reads the posting lists of the query's concepts, starting with those that cover most of the query per entry. An
  // unseen pair has little weight on the concepts read, so its agreement is at most about the norm of the unread rest.
  // Returns false if the lists hold too few pairs with any real agreement.
  bool follow_lists() {
    std::vector<std::pair<float, ConceptNumber>> by_worth;
    float rest = 0;
    for (const ConceptNumber k : concepts_) {
      if (query_[k] == 0) continue;
      std::size_t length = 1;
      for (const Segment& segment : snapshot_.segments) length += segment.pairs->list(k, query_[k] < 0).size();
      by_worth.emplace_back(query_[k] * query_[k] / static_cast<float>(length + kListOverhead), k);
      rest += query_[k] * query_[k];
    }
    std::ranges::sort(by_worth, std::greater{});
    for (const auto& [worth, k] : by_worth) {
      if (std::sqrt(rest) < shortlist_.threshold()) break;
      rest = std::max(0.0F, rest - query_[k] * query_[k]);
      for (const Segment& segment : snapshot_.segments) read_list(segment, k, std::sqrt(rest));
      read_[k] = 1;
    }
    shortlist_.choose();
    return shortlist_.threshold() > 0.1F;
  }

 private:
  struct ProjectedCandidate {
    float estimate;
    PairNumber pair;
    const Segment* segment;
  };

  bool is_selected(Pairs::Ends ends) const {
    if (selected_) return selected_->test(ends[0]) && selected_->test(ends[1]);
    return selection_.contains(ends[0]) && selection_.contains(ends[1]);
  }

  void offer(const Segment& segment, PairNumber pair) {
    const compute::ExplanationCode explanation = snapshot_.explanation(*segment.pairs, pair);
    const float found = std::clamp(explanation.dot(query_), -1.0F, 1.0F);
    if (shortlist_.may_take(found) && snapshot_.is_live(segment, pair))
      shortlist_.offer({found, segment.pairs->ends()[pair], explanation.bytes});
  }

  void compare_pairs_of(Row row) {
    for (const Segment& segment : snapshot_.segments) {
      for (const PairNumber pair : segment.pairs->touching(row)) {
        const Pairs::Ends ends = segment.pairs->ends()[pair];
        if (ends[0] == row && is_selected(ends)) offer(segment, pair);
      }
    }
  }

  void compare_every_pair(bool exact) {
    for (const Segment& segment : snapshot_.segments) {
      const auto ends = segment.pairs->ends().all();
      for (PairNumber pair = 0; pair < ends.size(); ++pair) {
        if (!selection_.filtered() || is_selected(ends[pair])) candidates_.push_back({1, pair, &segment});
        if (candidates_.size() < 64 && pair + 1 < ends.size()) continue;
        prefetch(candidates_);
        for (const ProjectedCandidate& h : candidates_) offer(segment, h.pair);
        candidates_.clear();
        if (!exact) shortlist_.choose_if_due();
      }
    }
  }

  void read_list(const Segment& segment, ConceptNumber k, float rest) {
    const index::Array<Sketch> list = segment.pairs->list(k, query_[k] < 0);
    // A pair with weight w in this list has an agreement of at most q w + rest sqrt(1 - w^2), which peaks at `best`.
    const float q = std::abs(query_[k]);
    const float best = q / std::hypot(q, rest);
    const auto weight_at = [&](std::size_t i) { return static_cast<float>(list[i].strength(k)) / Sketch::kUnit; };
    for (std::size_t first = 0; first < list.size(); first += kChunk) {
      const std::size_t count = std::min(kChunk, list.size() - first);
      const float w = std::clamp(best, weight_at(first + count - 1), weight_at(first));
      if (q * w + rest * std::sqrt(1 - w * w) < shortlist_.threshold()) {
        if (w < best) return;
        continue;
      }
      prefilter(segment, list.read(first, count));
      compare_candidates();
    }
  }

  void prefilter(const Segment& segment, std::span<const Sketch> sketches) {
    std::array<float, kChunk> estimates;
    compute::estimate_cosines(query_, sketches, estimates.data());
    compute::select_above(std::span(estimates).first(sketches.size()), shortlist_.threshold(), positions_);
    for (const std::uint32_t s : positions_) {
      const Sketch& sketch = sketches[s];
      int seen = 0;
      for (std::size_t i = 0; i < Sketch::kSize; ++i)
        seen |= read_[sketch.numbers[i]] &
                static_cast<int>(query_[sketch.numbers[i]] * static_cast<float>(sketch.weights[i]) > 0);
      if (seen == 0) candidates_.push_back({estimates[s], sketch.owner, &segment});
    }
  }

  // Each pass fetches what the next one reads.
  void prefetch(std::span<const ProjectedCandidate> some) const {
    for (const ProjectedCandidate& h : some) h.segment->pairs->prefetch_ends(h.pair);
    for (const ProjectedCandidate& h : some) {
      h.segment->pairs->prefetch_explanation(h.pair);
      for (const Row end : h.segment->pairs->ends()[h.pair]) {
        const Segment& holder = snapshot_.segment_of(end);
        holder.codes->prefetch_extent(end - holder.first_row);
      }
    }
    for (const ProjectedCandidate& h : some) {
      for (const Row end : h.segment->pairs->ends()[h.pair]) compute::prefetch(snapshot_.code(end).numbers);
    }
  }

  // Best estimates first and in growing batches, so that the threshold rises before the many weak ones are reached.
  void compare_candidates() {
    if (selection_.filtered()) {
      for (const ProjectedCandidate& h : candidates_) __builtin_prefetch(&h.segment->pairs->ends().unchecked()[h.pair]);
      std::erase_if(candidates_,
                    [&](const ProjectedCandidate& h) { return !is_selected(h.segment->pairs->ends()[h.pair]); });
    }
    for (std::size_t batch = shortlist_.full() ? 128 : 48; !candidates_.empty(); batch *= 2) {
      const auto first = candidates_.end() - static_cast<std::ptrdiff_t>(std::min(batch, candidates_.size()));
      if (first != candidates_.begin()) std::ranges::nth_element(candidates_, first, {}, &ProjectedCandidate::estimate);
      const std::span best(first, candidates_.end());
      prefetch(best);
      for (const ProjectedCandidate& h : best) offer(*h.segment, h.pair);
      candidates_.erase(first, candidates_.end());
      shortlist_.choose_if_due();
      std::erase_if(candidates_, [threshold = shortlist_.threshold()](const ProjectedCandidate& h) {
        return h.estimate < threshold;
      });
    }
  }

  const Selection& selection_;
  const index::Snapshot& snapshot_;
  Shortlist& shortlist_;
  std::span<const ConceptNumber> concepts_;  // Of the query.
  std::vector<float> query_;                 // Dense, and at unit length.
  std::vector<std::uint8_t> read_;           // For each concept, whether its list has been read.
  std::optional<index::Bits> selected_;
  std::vector<std::uint32_t> positions_;
  std::vector<ProjectedCandidate> candidates_;
};

}  // namespace

void search_pairs(const Selection& selection, compute::SparseView explanation, bool exact,
                  const ProposedPairs& proposed, Shortlist& shortlist) {
  std::size_t pairs = 0;
  for (const Segment& segment : selection.snapshot().segments) pairs += segment.pairs->size();
  PairSearch search(selection, explanation, shortlist);
  if (search.compare(proposed)) return;
  shortlist.clear();
  const bool is_exact = exact || pairs <= kFewPairs || selection.most() <= kFewSelected;
  if (is_exact || !search.follow_lists()) search.compare_all(is_exact);
}

}  // namespace whyvec::query

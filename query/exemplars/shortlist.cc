#include "query/exemplars/shortlist.h"

#include <algorithm>
#include <span>
#include <utility>

namespace whyvec::query {

using index::Row;

Shortlist::Shortlist(const Sameness& sameness, index::Pairs::Ends query, std::size_t k, bool anchored, Taken taken)
    : sameness_(sameness), query_(query), k_(k), first_end_(anchored ? 1 : 0), taken_(std::move(taken)) {}

void Shortlist::offer(const Candidate& candidate) {
  if (candidate.agreement >= threshold()) {
    offered_.push_back({candidate});
    ++fresh_;
  } else if (may_take(candidate.agreement)) {
    spare_.push_back({candidate});
  }
}

void Shortlist::clear() {
  offered_.clear();
  spare_.clear();
  chosen_.clear();
}

bool Shortlist::is_like_query(const Candidate& candidate) const {
  for (const Row end : candidate.ends) sameness_.index().prefetch_vector(end);
  return std::ranges::any_of(std::span(candidate.ends).subspan(first_end_),
                             [&](Row end) { return sameness_.same(end, query_[0]) || sameness_.same(end, query_[1]); });
}

void Shortlist::choose() {
  if (std::exchange(fresh_, 0) == 0) return;
  const index::VectorIndex& index = sameness_.index();
  const auto ids = [&](const Entry& entry) { return std::pair(index.id(entry.ends[0]), index.id(entry.ends[1])); };
  const auto worse = [&](const Entry& a, const Entry& b) {
    return a.agreement != b.agreement ? a.agreement < b.agreement : a.ends != b.ends && ids(a) > ids(b);
  };
  std::ranges::make_heap(offered_, worse);
  thread_local index::Bits is_used;  // Marks `used`.
  thread_local std::vector<Row> used;
  for (const Row row : used) is_used.clear_word_of(row);
  if (is_used.words().size() < index::words_for(index.rows())) is_used = index::Bits(index.rows());
  used.assign_range(taken_.rows);
  for (const Row row : used) is_used.set(row);
  std::set<std::string> values = taken_.values;
  std::vector<Entry> kept;  // Includes skipped pairs, which become eligible if a later offer displaces a chosen one.
  chosen_.clear();
  while (!full() && !(offered_.empty() && spare_.empty())) {
    if (offered_.empty()) {
      offered_.swap(spare_);
      std::ranges::make_heap(offered_, worse);
    }
    std::ranges::pop_heap(offered_, worse);
    Entry entry = offered_.back();
    offered_.pop_back();
    const auto ends = std::span(entry.ends).subspan(first_end_);
    const bool repeats = std::ranges::any_of(ends, [&](Row end) {
      if (is_used.test(end)) return true;
      const auto value = sameness_.value(end);
      return value && values.contains(*value);
    });
    if (!repeats && !std::exchange(entry.vetted, true) && is_like_query(entry)) continue;
    kept.push_back(entry);
    if (repeats) continue;
    chosen_.push_back(entry);
    for (const Row end : ends) {
      is_used.set(used.emplace_back(end));
      if (auto value = sameness_.value(end)) values.insert(*std::move(value));
    }
  }
  for (const Entry& entry : offered_) {
    if (may_take(entry.agreement)) (entry.agreement < threshold() ? spare_ : kept).push_back(entry);
  }
  offered_ = std::move(kept);
}

}  // namespace whyvec::query

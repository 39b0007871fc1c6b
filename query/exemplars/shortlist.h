#pragma once

#include <cstddef>
#include <set>
#include <span>
#include <vector>

#include "index/vector_index.h"
#include "query/sameness.h"

namespace whyvec::query {

struct Candidate {
  float agreement = 0;
  index::Pairs::Ends ends{};
  const char* explanation = nullptr;  // The bytes of its compute::ExplanationCode, if the pair is stored.
};

// The items and field values that chosen pairs already use.
struct Taken {
  std::set<index::Row> rows;
  std::set<std::string> values;  // Of the distinct field, as Sameness gives them.
};

// Chooses exemplars from candidates, best first, so that no item appears twice and none is like the query pair's.
class Shortlist {
 public:
  // Under `anchored`, every candidate's first end is the query's, and only its second counts.
  Shortlist(const Sameness& sameness, index::Pairs::Ends query, std::size_t k, bool anchored, Taken taken = {});

  // Once it is full, offers far below the threshold are dropped. For an exact choice, offer all before choosing.
  void offer(const Candidate& candidate);
  bool may_take(float agreement) const { return agreement >= threshold() - reach_; }

  void clear();

  // Brings chosen() up to date with the offers.
  void choose();

  // Choosing goes through all offers again, so this waits for new ones in proportion to those and to k.
  void choose_if_due() {
    if (8 * fresh_ > k_ && 3 * fresh_ > offered_.size()) choose();
  }

  const std::vector<Candidate>& chosen() const { return chosen_; }
  std::size_t k() const { return k_; }
  bool full() const { return chosen_.size() == k_; }

  // The agreement that a candidate must reach to change the choice.
  float threshold() const { return full() ? chosen_.back().agreement : -2; }

 private:
  struct Entry : Candidate {
    bool vetted = false;
  };

  bool is_like_query(const Candidate& candidate) const;

  const Sameness& sameness_;
  index::Pairs::Ends query_;
  std::size_t k_;
  // A later offer can push two chosen pairs out and so lower the threshold, but seldom by this much. The pairs lie
  // closer together at a larger k.
  float reach_ = 9 / static_cast<float>(std::max<std::size_t>(k_, 300));
  std::size_t first_end_;
  Taken taken_;
  std::vector<Entry> offered_;
  std::vector<Entry> spare_;  // Those below the threshold.
  std::vector<Candidate> chosen_;
  std::size_t fresh_ = 0;  // Offers since the last choice.
};

}  // namespace whyvec::query

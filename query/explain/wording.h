#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "query/explain/reasons.h"

namespace whyvec::query {

// Chooses the words for the reasons of one pair, in order, so that none repeats an earlier one. The arguments must
// outlive it.
class Wording {
 public:
  Wording(const index::Snapshot& snapshot, const Subject& a, const Subject& b)
      : snapshot_(snapshot), lexicon_(snapshot.spaces.lexicon.get()), sides_{&a, &b} {}

  // Sets the phrase of a reason about concept k, if one fits the side `only`, or else both. With `must_be_good`, a
  // phrase that barely fits does not count. Returns whether it found one.
  bool choose(compute::ConceptNumber k, std::optional<std::size_t> only, bool must_be_good, Reason& reason);

  // Sets the phrase that a query has chosen, or else an earlier one that says the same.
  void take_for_query(index::PhraseNumber phrase, Reason& reason) { take(repeat_of(phrase).value_or(phrase), reason); }

  // For a group, whose mean embedding is side 0.
  bool choose_for_group(compute::ConceptNumber k, Reason& reason);

  // Sets the reason's evidence, and its examples if it has no phrase.
  void finish(compute::ConceptNumber k, Reason& reason) const;

 private:
  struct Rated {
    float rating = 0;
    index::PhraseNumber phrase = 0;
  };

  // `rate` returns a candidate's rating from the sides' similarities to it, or nothing if it does not fit.
  template <class Rate>
  std::vector<Rated> best_first(compute::ConceptNumber k, const Rate& rate) const;

  std::optional<index::PhraseNumber> repeat_of(index::PhraseNumber phrase) const;  // An earlier one that says the same.
  std::optional<index::PhraseNumber> rival_of(index::PhraseNumber phrase) const;
  bool filter_passes(std::string_view phrase, std::optional<std::size_t> only) const;
  bool take(index::PhraseNumber phrase, Reason& reason);
  bool take_name(Reason& reason);

  const index::Snapshot& snapshot_;
  const index::Lexicon* lexicon_;
  std::array<const Subject*, 2> sides_;
  std::vector<index::PhraseNumber> used_;
  std::vector<std::vector<float>> used_directions_;
  std::vector<index::PhraseNumber> joining_;  // Those of used_ that fit both sides.
};

// A reason is minor below this share of the first one's importance.
inline constexpr double kMinorReason = 0.2;

// "a, b and c"
std::string listed_in_words(std::span<const std::string_view> parts);

// As Hit::summary.
inline constexpr std::string_view kOfPair = "both are";
std::string summary_of(std::span<const Reason> reasons, std::string_view subject = kOfPair);

}  // namespace whyvec::query

// Explains a query that lies apart from the items, and so has no code of its own: words against photos, or an item that
// words have changed. The query counts as a direction, and the score is split over the item's code alone.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "query/explain/reasons.h"

namespace whyvec::query {

// The snapshot and the vector must outlive it.
class DirectedQuery {
 public:
  // `origin` is what the vector has in common with all queries of its kind, or is empty. `words` is the query's text.
  DirectedQuery(const index::Snapshot& snapshot, std::span<const float> vector, std::span<const float> origin,
                std::string_view words);

  // Gives at most `count` reasons, as kMainReasons describes. A reason's importance equals its contribution.
  Explanation explain(const Subject& item, std::size_t count) const;

  // The phrases of the query's text that do not fit the item.
  std::vector<Reason> lacking(const Subject& item) const;

 private:
  // What the score gains as the product of the query and the item grows.
  double slope_for(std::span<const float> item) const;

  // A part of the score below this is noise, even if it is the largest.
  double least_share(std::span<const float> item) const;

  // A small dictionary may have no concept for a word of the query. The part of the item that its code leaves
  // unexplained may still lie along that word, which then is a reason of its own.
  void add_own_words(const Subject& item, Explanation& explanation) const;

  concepts::Breakdown break_down(const concepts::Encoded& item) const;

  // The words that both concept k and the query point to, if any fit the item.
  std::optional<index::PhraseNumber> words_for(compute::ConceptNumber k, const Subject& item, bool minor) const;

  const index::Snapshot& snapshot_;
  const index::Lexicon& lexicon_;
  std::span<const float> vector_;
  std::vector<float> direction_;
  bool is_words_;
  std::vector<index::PhraseNumber> mentioned_;
};

}  // namespace whyvec::query

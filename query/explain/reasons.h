// Turns a score's breakdown into reasons that people can read.
#pragma once

#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "concepts/importance.h"
#include "index/snapshot.h"
#include "query/ignoring.h"
#include "whyvec/results.h"

namespace whyvec::query {

// The text that a row's phrases are taken from. Empty if the store has no phrases.
std::string text_of(const index::Snapshot& snapshot, index::Row row);

// One side of a pair: an item or a query, less the ignored concepts, with the phrases that its text has.
class Subject {
 public:
  // The arrays that `whole` views must outlive this.
  Subject(const index::Snapshot& snapshot, concepts::Encoded whole, std::string text);
  Subject(const index::Snapshot& snapshot, index::Row row);
  Subject(const index::Snapshot& snapshot, index::Row row, const Hit& hit);  // Saves decoding the row again.

  concepts::Encoded encoded() const { return stripped_.get(); }
  concepts::Encoded whole() const { return whole_; }

  // The phrase as this text spells it, or empty if the text lacks it.
  std::string_view spelling(index::PhraseNumber phrase) const;

 private:
  struct Mention {
    index::PhraseNumber phrase = 0;
    std::uint16_t offset = 0;
    std::uint16_t length = 0;
  };

  concepts::Encoded whole_;
  Stripped stripped_;
  std::string text_;
  std::vector<Mention> mentions_;
  std::bitset<1024> seen_;  // A bit for each mentioned phrase, modulo the size. It answers most lookups.
};

concepts::Breakdown break_down(const index::Snapshot& snapshot, const Subject& a, const Subject& b);

// A part's reason, without words.
Reason reason_for(const concepts::Space& space, const concepts::Part& part, std::array<float, 2> activations);

// Gives at most `count` reasons, as kMainReasons describes. reason_of(part, is_minor) is called for each part that is
// not weak, strongest first. If it returns nothing, the part counts as weak.
using ReasonOf = std::function<std::optional<Reason>(const concepts::Part& part, bool is_minor)>;
Explanation explanation_by(const concepts::Breakdown& breakdown, std::size_t count, const ReasonOf& reason_of);

// Gives at most `count` reasons, as kMainReasons describes. `breakdown` is that of the sides' encoded().
Explanation explanation_of(const index::Snapshot& snapshot, const Subject& a, const Subject& b,
                           const concepts::Breakdown& breakdown, std::size_t count);

// Sets a hit's reasons and summary to those of explanation_of(). It is faster, as it needs no remainder.
void add_reasons(const index::Snapshot& snapshot, const Subject& a, const Subject& b,
                 const concepts::Breakdown& breakdown, std::size_t count, Hit& hit);

// For the parts of another space, whose names are true wherever its concepts are active.
Explanation explanation_in(const concepts::Space& space, std::array<compute::SparseView, 2> codes,
                           const concepts::Breakdown& breakdown, std::size_t count);

// A group of items, by its means.
struct Profile {
  std::size_t items = 0;
  std::vector<float> embedding;    // Of unit vectors under cosine.
  std::vector<float> activations;  // For every concept.
};

// `reference` is the group that the first is contrasted with, or else all items.
Explanation explanation_of(const index::Snapshot& snapshot, const Profile& group, const Profile& reference,
                           const concepts::Breakdown& breakdown, std::size_t count);

// The main concepts of `a` that `b` lacks, in words that fit `a`. `breakdown` is that of the two.
std::vector<Reason> lacking(const index::Snapshot& snapshot, const Subject& a, const Subject& b,
                            const concepts::Breakdown& breakdown);

}  // namespace whyvec::query

// The interface through which filters, reasons, steering and listings see any kind of concept.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "compute/fork.h"
#include "concepts/space.h"
#include "index/vector_index.h"

namespace whyvec::index {

// A set of concepts, and each item's code in it. Immutable, and safe to share between threads.
class ConceptSpace {
 public:
  struct Traits {
    std::string title;  // As in concept('title:name').
    int order = 3;      // Listings show spaces by this, and then by title.

    // Whether its autoencoder gives the code of any vector. If so, its concepts can be named without the title, be
    // removed from a query, and be used by an Explainer.
    bool encodes_vectors = false;

    bool shown_with_items = true;  // Its named concepts are among StoredItem::other_concepts.
    float least_activation = 0;    // Codes leave out the activations below this.
    std::string_view steering_hint = "is no direction among the embeddings: filter by it";
  };

  explicit ConceptSpace(Traits traits) : traits_(std::move(traits)) {}
  virtual ~ConceptSpace() = default;

  // Unlike an address, it is never used again for another space.
  std::uint64_t identity() const { return identity_; }

  const Traits& traits() const { return traits_; }
  const std::string& title() const { return traits_.title; }

  // The concepts' numbers and names, and their directions if they have any.
  virtual const concepts::Space& concepts() const = 0;

  // The codes of a segment's rows, with a posting list for each concept. Valid while this and the segment live.
  virtual const Codes& codes(const Segment& segment) const = 0;

  // One row's code. A space overrides this if it can answer without indexing the whole segment.
  virtual compute::SparseVector code_of(const Segment& segment, Row row) const;

  // Calls visit(row, activation) for each live row that has concept k, in row order.
  template <class Visit>
  void for_each_member(const VectorIndex& index, compute::ConceptNumber k, const Visit& visit) const {
    for (const Segment& segment : index.segments) {
      codes(segment).postings(k).for_each(*segment.rows, [&](Row row, float activation) {
        if (segment.is_live(row)) visit(segment.first_row + row, activation);
      });
    }
  }

 private:
  static inline std::atomic<std::uint64_t> spaces_made = 0;

  Traits traits_;
  std::uint64_t identity_ = ++spaces_made;
};

// The dictionary's concepts. Their codes are stored, and each segment has them in its files.
class SaeSpace final : public ConceptSpace {
 public:
  explicit SaeSpace(concepts::Space concepts)
      : ConceptSpace({.title = concepts.title(), .order = 0, .encodes_vectors = true, .shown_with_items = false}),
        concepts_(std::move(concepts)) {}

  const concepts::Space& concepts() const override { return concepts_; }
  const Codes& codes(const Segment& segment) const override { return *segment.codes; }

 private:
  concepts::Space concepts_;
};

// A space whose codes follow from each item's embedding and record. It has no files: a segment is encoded and indexed
// in memory when a query first needs it. A subclass implements only encode().
class DerivedSpace : public ConceptSpace {
 public:
  DerivedSpace(Traits traits, concepts::Space concepts)
      : ConceptSpace(std::move(traits)), concepts_(std::move(concepts)) {}

  const concepts::Space& concepts() const final { return concepts_; }
  const Codes& codes(const Segment& segment) const final;
  compute::SparseVector code_of(const Segment& segment, Row row) const final;

 private:
  // Fills codes[i], which is empty, with the code of row first + i: rising concepts, and activations above 0.
  virtual void encode(const Rows& rows, Row first, std::span<compute::SparseVector> codes) const = 0;

  concepts::Space concepts_;
  mutable compute::ForkSafeMutex mutex_;
  mutable std::map<std::weak_ptr<const Rows>, std::unique_ptr<Codes>, std::owner_less<>> codes_;
};

}  // namespace whyvec::index

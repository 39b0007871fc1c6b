#pragma once

#include <optional>
#include <string>
#include <utility>

#include "compute/dense.h"
#include "compute/text.h"
#include "index/documents.h"
#include "query/search/ranking.h"

namespace whyvec::query {

inline std::optional<Value> value_in(const Metadata& meta, std::string_view field) {
  const Value* value = compute::find_value(meta, field);
  return value != nullptr ? std::optional(*value) : std::nullopt;
}

// Returns a key that is equal for two items if a filter finds their values equal. Nothing if the item lacks the field.
inline std::optional<std::string> distinct_key(const Metadata& meta, std::string_view field) {
  const Value* value = compute::find_value(meta, field);
  return value != nullptr ? std::optional(index::equality_key_of(*value)) : std::nullopt;
}

// Decides which items count as duplicates: those with nearly equal vectors, and those that share a value of a field
// or a document.
class Sameness {
 public:
  // If `field` is empty, only vectors are compared.
  Sameness(const index::Snapshot& snapshot, const index::VectorIndex& index, std::string field)
      : index_(index), documents_(snapshot, index), field_(std::move(field)) {}
  Sameness(const index::Snapshot& snapshot, std::string field) : Sameness(snapshot, snapshot, std::move(field)) {}

  bool has_values() const { return !field_.empty() || documents_.has_passages(); }

  const index::VectorIndex& index() const { return index_; }

  // An item without the field shares it only with the other passages of its document.
  std::optional<std::string> value(index::Row row) const {
    auto key = field_.empty() ? std::nullopt : distinct_key(index_.meta(row), field_);
    return key || !documents_.has_passages() ? key : std::string(kPassageMark).append(documents_.id(row).document);
  }

  // The squared distance between two items, over that between typical ones.
  float relative_distance(index::Row a, index::Row b) const {
    const bool cosine = index_.metric() == Metric::kCosine;
    const float score = ExactScore(cosine ? Metric::kCosine : Metric::kL2, index_.vector(a))(index_.vector(b));
    const float squared = cosine ? 2 - 2 * score - 1e-6F : score * score;
    return squared <= 0 ? 0 : squared / (2 * index_.cells->variance());
  }

  // Closer than a tenth of the typical distance between items. That is a cosine of 0.99 where items are spread evenly.
  bool near_duplicates(index::Row a, index::Row b) const { return relative_distance(a, b) <= 0.01F; }

  bool same(index::Row a, index::Row b) const {
    if (a == b || near_duplicates(a, b)) return true;
    const std::optional<std::string> held = value(a);
    return held && held == value(b);
  }

 private:
  const index::VectorIndex& index_;
  index::Documents documents_;
  std::string field_;
};

}  // namespace whyvec::query

#include "index/spaces/own_space.h"

#include <utility>

#include "concepts/batches.h"
#include "concepts/definition.h"

namespace whyvec::index {
namespace {

concepts::Space space_of(std::span<const OwnConcept> own, Metric metric, std::string_view title) {
  std::vector<ConceptName> names;
  names.reserve(own.size());
  for (const OwnConcept& one : own) names.push_back({static_cast<std::uint32_t>(names.size()), one.name});
  const auto autoencoder =
      std::make_shared<concepts::Autoencoder>(concepts::dictionary_of(own, metric == Metric::kCosine));
  return concepts::Space(autoencoder, title).with_names(names);
}

}  // namespace

OwnSpace::OwnSpace(std::vector<OwnConcept> own, Metric metric, std::string_view title)
    : DerivedSpace({.title = std::string(title), .order = 1, .encodes_vectors = true, .shown_with_items = false},
                   space_of(own, metric, title)),
      list_(std::move(own)) {}

void OwnSpace::encode(const Rows& rows, Row first, std::span<compute::SparseVector> codes) const {
  concepts::encode_each(
      concepts().autoencoder(), [&](std::size_t i) { return rows.vector(static_cast<Row>(first + i)); }, codes,
      compute::Job());
}

}  // namespace whyvec::index

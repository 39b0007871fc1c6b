#include "index/own_space.h"

#include <utility>

#include "concepts/definition.h"

namespace whyvec::index {
namespace {

concepts::Space space_of(std::span<const OwnConcept> own, Metric metric) {
  std::vector<ConceptName> names;
  names.reserve(own.size());
  for (const OwnConcept& one : own) names.push_back({static_cast<std::uint32_t>(names.size()), one.name});
  const auto autoencoder =
      std::make_shared<concepts::Autoencoder>(concepts::dictionary_of(own, metric == Metric::kCosine));
  return concepts::Space(autoencoder, "own").with_names(names);
}

}  // namespace

OwnSpace::OwnSpace(std::vector<OwnConcept> own, Metric metric)
    : list_(std::move(own)), space_(space_of(list_, metric)) {}

const Codes& OwnSpace::codes(const std::shared_ptr<const Rows>& rows, const Rows& originals) const {
  return codes_.get(rows, originals, space_.size(), [this](const Rows& items, std::span<compute::SparseVector> by_row) {
    space_.autoencoder().encode(items.vectors(0, items.size()), by_row);
  });
}

}  // namespace whyvec::index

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
  const std::scoped_lock lock(mutex_);
  if (const auto known = codes_.find(rows); known != codes_.end()) return *known->second;
  std::erase_if(codes_, [](const auto& entry) { return entry.first.expired(); });
  std::vector<compute::SparseVector> by_row(rows->size());
  space_.autoencoder().encode(originals.vectors(0, rows->size()), by_row);
  const auto scan = [&](const Codes::Visit& visit) {
    for (const Row row : originals.by_serial().all()) visit(originals.serial(row), by_row[row].view());
  };
  auto made = std::make_unique<Codes>(Codes::build(scan, space_.size(), *rows, {}, "codes"));
  return *(codes_[rows] = std::move(made));
}

}  // namespace whyvec::index

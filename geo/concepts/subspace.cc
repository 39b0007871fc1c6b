#include "geo/concepts/subspace.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <utility>

#include "compute/dense.h"
#include "compute/earth.h"
#include "compute/select.h"
#include "whyvec/limits.h"

namespace whyvec::concepts::geo {
namespace {

void require_part(bool holds, std::string_view part) {
  if (!holds) throw Error(ErrorCode::kInvalidInput, std::format("the geographic model has a malformed {}", part));
}

bool is_finite(std::span<const float> values) { return std::isfinite(compute::dot(values, values)); }

bool are_sound(std::span<const Location> places) {
  return std::ranges::all_of(places, [](Location place) { return compute::flaw_in(place).empty(); });
}

bool lead(std::span<const Layer> layers, std::size_t inputs, std::size_t outputs) {
  for (const Layer& layer : layers) {
    if (layer.weights.empty() || layer.weights.size() != inputs * layer.outputs()) return false;
    if (!is_finite(layer.weights) || !is_finite(layer.bias)) return false;
    inputs = layer.outputs();
  }
  return !layers.empty() && inputs == outputs;
}

GeoModel checked(GeoModel model) {
  const std::size_t axes = model.names.size();
  require_part(axes > 0 && axes <= 2 * kMaxGeoConcepts, "list of concepts");
  require_part(!model.projection.empty() && !model.projection[0].layers.empty(), "projection");
  check(model.projection, model.projection[0].layers[0].inputs(), axes);
  check(model.encoder);
  require_part(lead({&model.basis, 1}, model.encoder.dimensions(), axes), "basis");
  for (const auto* values : {&model.item_mean, &model.item_deviation, &model.place_mean, &model.place_deviation})
    require_part(values->size() == axes && is_finite(*values), "mean or deviation");
  require_part(std::ranges::min(model.item_deviation) > 0 && std::ranges::min(model.place_deviation) > 0, "deviation");
  for (const double value :
       std::array<double, 5>{model.input_length, model.scale, model.trust, model.within, model.reach})
    require_part(std::isfinite(value) && value >= 0, "setting");
  require_part(!model.coverage.empty() && are_sound(model.coverage), "coverage");
  return model;
}

Space space_of(const GeoModel& model) {
  std::vector<ConceptName> names;
  names.reserve(model.names.size());
  for (const std::string& name : model.names) names.push_back({static_cast<std::uint32_t>(names.size()), name});
  return Space(kSpace, names.size()).with_names(names);
}

// A point at the origin has no direction. It gets an arbitrary one, so that cosines are defined.
Matrix at_unit_length(Matrix points) {
  const std::vector<float> factors = normalise(points);
  for (std::size_t i = 0; i < points.rows(); ++i) {
    if (factors[i] > 0) continue;
    std::ranges::fill(points[i], 0.0F);
    points[i].back() = 1;
  }
  return points;
}

}  // namespace

void check(const LocationEncoder& encoder) {
  require_part(encoder.network.empty() != encoder.places.empty(), "location encoder");
  for (const Branch& branch : encoder.network) {
    const std::size_t waves = branch.layers.empty() ? 0 : branch.layers[0].inputs() / 2;
    require_part(waves > 0 && lead(branch.layers, 2 * waves, encoder.dimensions()) && is_finite(branch.frequencies) &&
                     (branch.frequencies.size() == 2 * waves || branch.frequencies.size() == 3 * waves),
                 "location encoder");
  }
  require_part(encoder.dimensions() > 0 && encoder.embeddings.size() == encoder.places.size() * encoder.dimensions() &&
                   is_finite(encoder.embeddings) && are_sound(encoder.places),
               "table of location embeddings");
}

void check(const Network& projection, std::size_t inputs, std::size_t outputs) {
  for (const Branch& branch : projection) require_part(lead(branch.layers, inputs, outputs), "projection");
}

Matrix Embedder::operator()(std::span<const Location> locations) const {
  if (encoder_.places.empty()) return run(encoder_.network, locations);
  const MatrixView table = rows_of(encoder_.embeddings, encoder_.dimensions());
  const auto weight_of = [](const compute::PlaceTree::Near& near) { return 1 / (near.km * near.km + 1e-12); };
  Matrix embeddings(locations.size(), table.columns);
  for (std::size_t i = 0; i < locations.size(); ++i) {
    const auto nearest = table_.nearest(locations[i], 4);
    double total = 0;
    for (const auto& near : nearest) total += weight_of(near);
    for (const auto& near : nearest)
      compute::combine(1, embeddings[i], static_cast<float>(weight_of(near) / total), table[near.place], embeddings[i]);
  }
  return embeddings;
}

Subspace::Subspace(GeoModel model)
    : model_(checked(std::move(model))),
      space_(space_of(model_)),
      embedder_(model_.encoder),
      coverage_(model_.coverage) {}

Matrix Subspace::project_items(MatrixView vectors) const {
  Matrix scaled(vectors.rows, vectors.columns);
  for (std::size_t i = 0; i < vectors.rows; ++i)
    compute::combine(input_scale(vectors[i], model_.input_length), vectors[i], 0, vectors[i], scaled[i]);
  return at_unit_length(run(model_.projection, scaled.view()));
}

Matrix Subspace::project_embeddings(MatrixView embeddings) const {
  return at_unit_length(apply(model_.basis, embeddings));
}

Matrix Subspace::project_places(std::span<const Location> locations) const {
  return project_embeddings(embed(locations).view());
}

void Subspace::encode(std::span<const float> point, compute::SparseVector& code) const {
  code.clear();
  for (std::size_t k = 0; k < axes(); ++k) {
    const float above = point[k] - model_.item_mean[k];
    if (above > model_.item_deviation[k])
      code.push_back(static_cast<compute::ConceptNumber>(k), above / model_.item_deviation[k]);
  }
}

Matrix Subspace::activations_of(MatrixView embeddings) const {
  Matrix values = model_.unit_places ? project_embeddings(embeddings) : apply(model_.basis, embeddings);
  for (std::size_t i = 0; i < values.rows(); ++i) {
    for (std::size_t k = 0; k < axes(); ++k)
      values[i][k] = (values[i][k] - model_.place_mean[k]) / model_.place_deviation[k];
  }
  return values;
}

std::vector<Reason> Subspace::reasons(std::span<const float> a, std::span<const float> b, std::size_t count) const {
  if (count == 0) return {};
  std::vector<float> sizes(axes());
  for (std::size_t k = 0; k < axes(); ++k) sizes[k] = std::abs(a[k] * b[k]);
  std::vector<std::uint32_t> largest;
  compute::select_largest(sizes, count, 0, 0, largest);
  std::vector<Reason> reasons;
  for (const std::uint32_t k : std::span(largest).first(std::min(count, largest.size())))
    reasons.push_back({std::string(kSpace),
                       k,
                       model_.names[k],
                       a[k] * b[k],
                       a[k] * b[k],
                       model_.names[k].empty() ? "" : std::format("{}:{}", kSpace, model_.names[k]),
                       {},
                       {a[k], b[k]},
                       a[k] > 0 && b[k] > 0});
  return reasons;
}

}  // namespace whyvec::concepts::geo

#include "geo/concepts/training.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "compute/dense.h"
#include "compute/earth.h"
#include "compute/linear_algebra.h"
#include "compute/random.h"
#include "concepts/training/adam.h"
#include "geo/concepts/loss.h"
#include "geo/concepts/spots.h"
#include "geo/concepts/subspace.h"

namespace whyvec::concepts::geo {
namespace {

using compute::Job;
using compute::Random;

constexpr std::size_t kBatch = 256;
constexpr std::size_t kHidden = 256;
constexpr std::size_t kWaves = 128;
constexpr std::size_t kMostEmbedded = 100'000;  // The most items to train on if the location encoder is given.

Layer layer_of(MatrixView rows) {
  return {{rows.values().begin(), rows.values().end()}, std::vector<float>(rows.rows)};
}

// A layer with random weights, whose rows have about this length.
Layer random_layer(std::size_t inputs, std::size_t outputs, float length, Random& random) {
  Layer layer{std::vector<float>(inputs * outputs), std::vector<float>(outputs)};
  for (float& weight : layer.weights) weight = length * random.bell() / std::sqrt(static_cast<float>(inputs));
  return layer;
}

Network followed_by(Network network, const Layer& layer) {
  for (Branch& branch : network) branch.layers.back() = compose(layer, branch.layers.back());
  return network;
}

Matrix first_columns(const Matrix& matrix, std::size_t count) {
  return compute::gather(matrix.rows(), [&](std::size_t i) { return matrix[i].first(count); });
}

float root_mean_square(std::span<const float> values) {
  return std::sqrt(compute::dot(values, values) / static_cast<float>(values.size()));
}

// x becomes (x - centre) * factors.
struct Standard {
  static Standard of(MatrixView rows) {
    const Moments moments(rows);
    return {moments.mean, std::vector(rows.columns, 1 / root_mean_square(moments.deviation))};
  }
  static Standard none(std::size_t size) { return {std::vector<float>(size), std::vector<float>(size, 1)}; }

  void apply(Matrix& rows) const {
    for (std::size_t i = 0; i < rows.rows(); ++i) {
      for (std::size_t j = 0; j < centre.size(); ++j) rows[i][j] = (rows[i][j] - centre[j]) * factors[j];
    }
  }

  // Folds the standardisation into the layer, so that the layer takes raw x.
  void fold_into(Layer& layer) const {
    for (std::size_t i = 0; i < layer.weights.size(); ++i) layer.weights[i] *= factors[i % factors.size()];
    for (std::size_t i = 0; i < layer.outputs(); ++i) layer.bias[i] -= compute::dot(weights_of(layer)[i], centre);
  }

  std::vector<float> centre;
  std::vector<float> factors;
};

class Trainer {
 public:
  Trainer(const Located& located, const Origins& origins, const Recipe& recipe, const Job& job)
      : located_(located),
        origins_(origins),
        recipe_(recipe),
        job_(job),
        random_(recipe.seed),
        extent_(located.places.empty() ? recipe.start.coverage : located.places),
        named_(recipe.concepts ? origins.names.size() : 0),
        input_length_(recipe.keeps_projection ? recipe.start.input_length : recipe.input_length),
        sample_(at_input_length(Matrix(recipe.sample))),
        of_items_(recipe.keeps_projection ? Standard::none(sample_.columns()) : Standard::of(sample_.view())),
        order_(random_.permutation(located.places.size())) {
    of_items_.apply(sample_);
  }

  Trained run() && {
    recipe_.keeps_projection ? turn_to_concepts() : start_afresh();
    if (recipe_.steps > 0) {
      recipe_.start.encoder.empty() ? start_encoder() : embed_places();
      descend();
    }
    return finish();
  }

 private:
  Matrix at_input_length(Matrix rows) const {
    for (std::size_t i = 0; i < rows.rows(); ++i) compute::scale(rows[i], input_scale(rows[i], input_length_));
    return rows;
  }

  // Each named axis starts at its concept's direction, for items and places. The second branch starts at 0.
  void start_afresh() {
    const std::size_t d = sample_.columns();
    const std::size_t axes = std::max<std::size_t>(64, origins_.names.size() + 16);
    true_axes_ = Matrix(origins_.directions.view().slice(0, named_));
    weights_.basis = random_layer(d, axes, 1, random_);
    std::ranges::copy(true_axes_.values(), weights_.basis.weights.begin());
    Layer linear = weights_.basis;
    const Moments moments(apply(linear, sample_.view(), job_).view());
    for (std::size_t k = 0; k < axes; ++k)
      compute::scale(std::span(linear.weights).subspan(k * d, d),
                     (k < named_ ? 1 : 0.3F) / (moments.deviation[k] + 1e-3F));
    true_values_ = {{.layers = {linear}}};
    weights_.projection = {
        true_values_[0],
        {.layers = {random_layer(d, kHidden, 0.6F, random_), random_layer(kHidden, axes, 0, random_)}}};
    weights_.log_scale = {std::log(12.0F)};
  }

  // Rotates the subspace so that its first axes are as close as possible to the concepts. This changes no score.
  void turn_to_concepts() {
    const Network& projection = recipe_.start.projection;
    const Moments moments(sample_.view());
    const float spread = std::sqrt(compute::dot(moments.deviation, moments.deviation));
    const auto project_moved = [&](float length) {
      Matrix moved = origins_.directions;
      for (std::size_t k = 0; k < moved.rows(); ++k) compute::combine(length, moved[k], 1, moments.mean, moved[k]);
      return geo::run(projection, moved.view());
    };
    true_axes_ = project_moved(spread);
    compute::combine(1, true_axes_.values(), -1, project_moved(-spread).values(), true_axes_.values());
    normalise(true_axes_);
    true_values_ = followed_by(projection, layer_of(true_axes_.view()));
    weights_.basis = layer_of(compute::nearest_rotation(true_axes_.view()).view());
    Layer scaled = weights_.basis;
    compute::scale(scaled.weights, 1 / root_mean_square(geo::run(projection, sample_.view()).values()));
    weights_.projection = followed_by(projection, scaled);
    weights_.log_scale = {std::log(recipe_.start.scale)};
  }

  // Frequencies span the data's whole width to its finest detail. Finer ones start weaker, so they are learned later.
  void start_encoder() {
    of_places_ = Standard::none(2 * kWaves);
    const double coarsest = std::max(extent_.widest / 3, extent_.finest);
    for (std::size_t f = 0; f < kWaves; ++f) {
      const double fineness = std::pow(coarsest / extent_.finest, static_cast<double>(f) / (kWaves - 1));
      const double turns = fineness * compute::kEarthRadius / coarsest / (2 * std::numbers::pi);
      for (int axis = 0; axis < 3; ++axis)
        weights_.encoder.frequencies.push_back(static_cast<float>(turns) * random_.bell());
      of_places_.factors[f] = of_places_.factors[kWaves + f] = static_cast<float>(1 / std::sqrt(fineness));
    }
    compute::scale(of_places_.factors, 1 / root_mean_square(of_places_.factors));
    weights_.encoder.layers = {random_layer(2 * kWaves, kHidden, 0.6F, random_),
                               random_layer(kHidden, sample_.columns(), 0.6F, random_)};
  }

  // Embeds the places with the given encoder. With a new projection, one layer maps them to the items' space.
  void embed_places() {
    order_.resize(std::min(order_.size(), kMostEmbedded));
    const Embedder embed(recipe_.start.encoder);
    embeddings_ = Matrix(order_.size(), recipe_.start.encoder.dimensions());
    const auto embed_some = [&](std::size_t first, std::size_t end) {
      std::vector<Location> places;
      for (std::size_t i = first; i < end; ++i) places.push_back(located_.places[order_[i]]);
      std::ranges::copy(embed(places).values(), embeddings_[first].begin());
    };
    job_.parallel_for(order_.size(), kBatch, embed_some, "encoding places");
    of_places_ = recipe_.keeps_projection ? Standard::none(embeddings_.columns()) : Standard::of(embeddings_.view());
    if (!recipe_.keeps_projection)
      weights_.encoder.layers = {random_layer(embeddings_.columns(), sample_.columns(), 0.1F, random_)};
  }

  // `picked` are positions in order_.
  Matrix features_of(std::span<const std::uint32_t> picked, std::span<const compute::Point> points) {
    Matrix features;
    if (embeddings_.rows() > 0) {
      features = compute::gather(picked.size(), [&](std::size_t i) { return embeddings_[picked[i]]; });
    } else {
      std::vector<Location> jittered;
      for (compute::Point point : points) {
        for (double& value : point) value += extent_.finest / compute::kEarthRadius * random_.bell();
        jittered.push_back(compute::location_at(point));
      }
      features = waves_at(weights_.encoder, jittered);
    }
    of_places_.apply(features);
    return features;
  }

  void find_gradient(std::span<const std::uint32_t> picked, const Weights& start, Weights& gradient) {
    const std::size_t n = picked.size();
    Matrix items =
        at_input_length(compute::gather(n, [&](std::size_t i) { return located_.vectors[order_[picked[i]]]; }));
    of_items_.apply(items);
    const Matrix targets = first_columns(geo::run({start.projection[0]}, items.view()), named_);
    // Noise prevents overfitting. Smaller training sets get more of it.
    const float noise =
        recipe_.keeps_projection ? 0 : std::min(1.0F, 100 / std::sqrt(static_cast<float>(order_.size())));
    for (float& value : items.values()) value += noise * std::numbers::sqrt3_v<float> * random_.symmetric();

    std::vector<compute::Point> points(n);
    for (std::size_t i = 0; i < n; ++i) points[i] = compute::point_of(located_.places[order_[picked[i]]]);
    const double spot = compute::squared_chord_of(extent_.spot);
    std::vector<std::uint8_t> same_spot(n * n);
    for (std::size_t i = 0; i < n; ++i) {
      for (std::size_t j = 0; j < i; ++j)
        same_spot[i * n + j] = same_spot[j * n + i] = compute::squared_chord(points[i], points[j]) <= spot ? 1 : 0;
    }
    const Matrix features = features_of(picked, points);
    const Penalties penalties{.place_tie = recipe_.keeps_projection ? 0.0F : 1.0F,
                              .free = recipe_.keeps_projection || named_ == 0 ? 0.0F : 0.7F,
                              .origins = weights_of(start.basis).slice(0, named_)};
    loss_of(weights_, {items.view(), features.view(), targets.view(), same_spot}, penalties, gradient, job_);
  }

  void descend() {
    constexpr float kWarming = 20;
    const float rate = recipe_.keeps_projection ? 3e-5F : 2e-3F;
    const Weights start = weights_;
    Weights gradient = weights_;
    const auto tensors = weights_.tensors();
    const auto gradients = gradient.tensors();
    std::vector<Matrix> moments;
    moments.reserve(tensors.size());
    for (const auto tensor : tensors) moments.emplace_back(2, tensor.size());
    std::vector<std::uint32_t> waiting;
    const std::size_t batch = std::min(kBatch, order_.size());
    for (std::size_t step = 1; step <= recipe_.steps; ++step) {
      if (waiting.size() < batch) waiting = random_.permutation(order_.size());
      find_gradient(std::span(waiting).last(batch), start, gradient);
      waiting.resize(waiting.size() - batch);
      const float left = 1 - static_cast<float>(step - 1) / static_cast<float>(recipe_.steps);
      const auto adam = adam_step(step, rate * std::min({1.0F, static_cast<float>(step) / kWarming, 2 * left}));
      for (std::size_t i = 0; i < tensors.size(); ++i)
        compute::adam_update(adam, gradients[i], moments[i][0].data(), moments[i][1].data(), tensors[i].data());
      job_.report(recipe_.stage, step, recipe_.steps);
    }
  }

  std::vector<GeoReport::Concept> judge_drift(const Matrix& points) const {
    if (named_ == 0) return {};
    Matrix axes(weights_of(weights_.basis).slice(0, named_));
    normalise(axes);
    const Matrix cosines = compute::product({axes.view()}, compute::transposed(true_axes_.view()), job_);
    const Matrix wanted = geo::run(true_values_, sample_.view());
    const Moments of_wanted(wanted.view());
    const Moments of_points(points.view());
    std::vector<GeoReport::Concept> concepts;
    for (std::uint32_t k = 0; k < named_; ++k) {
      double covariance = 0;
      for (std::size_t i = 0; i < points.rows(); ++i)
        covariance += (points[i][k] - of_points.mean[k]) * (wanted[i][k] - of_wanted.mean[k]);
      const double correlation =
          covariance / static_cast<double>(points.rows()) / of_points.deviation[k] / of_wanted.deviation[k];
      const bool nearest = cosines[k][k] >= std::ranges::max(cosines[k]) - 1e-6F;
      concepts.push_back({k, origins_.names[k], cosines[k][k], correlation, nearest,
                          nearest && cosines[k][k] >= 0.5F && correlation >= 0.5});
    }
    return concepts;
  }

  void finish_places(GeoModel& model) {
    const GeoModel& start = recipe_.start;
    model.encoder = start.encoder;
    model.basis = weights_.basis;
    std::vector<Layer>& layers = weights_.encoder.layers;
    if (!layers.empty()) of_places_.fold_into(layers[0]);
    if (start.encoder.empty()) {
      model.encoder.network = {weights_.encoder};
    } else if (!layers.empty()) {
      model.basis = compose(model.basis, layers[0]);
    }

    std::vector<Location> places = located_.places;
    if (recipe_.keeps_projection) places.append_range(start.coverage);
    model.reach = recipe_.keeps_projection ? start.reach : std::max(extent_.typical / 20, 2 * extent_.finest);
    model.coverage = cells_of(places, model.reach / 4);
    if (!start.encoder.places.empty()) {
      const compute::PlaceTree table(start.encoder.places);
      std::erase_if(model.coverage, [&](Location place) { return !table.has_within(place, 2 * model.reach); });
      if (model.coverage.empty())
        throw Error(ErrorCode::kInvalidInput, "no item lies near any of the location embeddings");
    }
    random_.shuffle(places);
    places.resize(std::min<std::size_t>(places.size(), 4000));
    Matrix points = apply(model.basis, Embedder(model.encoder)(places).view(), job_);
    model.unit_places = recipe_.keeps_projection;
    if (model.unit_places) normalise(points);
    const Moments moments(points.view());
    model.place_mean = moments.mean;
    model.place_deviation = moments.deviation;
  }

  Trained finish() {
    Matrix points = geo::run(weights_.projection, sample_.view());
    normalise(points);
    const Moments moments(points.view());
    GeoModel model{.projection = weights_.projection,
                   .input_length = input_length_,
                   .names = std::vector<std::string>(points.columns()),
                   .item_mean = moments.mean,
                   .item_deviation = moments.deviation,
                   .scale = std::exp(weights_.log_scale[0])};
    for (Branch& branch : model.projection) of_items_.fold_into(branch.layers[0]);
    std::vector<GeoReport::Concept> concepts = judge_drift(points);
    for (const GeoReport::Concept& one : concepts) model.names[one.number] = one.kept ? one.name : "";
    finish_places(model);
    return {std::move(model), std::move(concepts)};
  }

  const Located& located_;
  const Origins& origins_;
  const Recipe& recipe_;
  const Job& job_;
  Random random_;
  Extent extent_;
  std::size_t named_;
  float input_length_;
  Matrix sample_;
  Standard of_items_;
  Standard of_places_;
  std::vector<std::uint32_t> order_;  // The items that are trained on.
  Matrix embeddings_;                 // Of their places, if the location encoder is kept.
  Matrix true_axes_;                  // The reference for drift on the places' side.
  Network true_values_;               // The reference for drift on the items' side.
  Weights weights_;
};

}  // namespace

Trained train(const Located& located, const Origins& origins, const Recipe& recipe, const Job& job) {
  return Trainer(located, origins, recipe, job).run();
}

}  // namespace whyvec::concepts::geo

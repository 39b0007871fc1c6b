// The spaces `prototype`, `label` and `unseen`.

#include <algorithm>
#include <cmath>
#include <format>
#include <map>
#include <ranges>

#include "compute/dense.h"
#include "compute/text.h"
#include "ingest/media/preprocessing.h"
#include "methods/concepts/prototype_head.h"
#include "methods/ingest/study.h"
#include "whyvec/limits.h"

namespace whyvec {
namespace ingest {
namespace {

using concepts::Pooled;
using concepts::PrototypeHead;

// Neighbouring patches are averaged: in blocks, down to 8 by 8, or in windows of 3 by 3 if they are that few already.
Regions coarse_regions(const Encoder& encoder, const Photo& photo) {
  const Regions fine = encoder.regions(photo, Locating::kPatches);
  const compute::MatrixView features = features_of(fine);
  const std::size_t step = compute::ceil_div(std::max(fine.rows, fine.columns), 8);
  const std::size_t side = step == 1 ? 3 : step;
  const std::size_t margin = step == 1 ? 1 : 0;
  Regions coarse{
      .rows = compute::ceil_div(fine.rows, step), .columns = compute::ceil_div(fine.columns, step), .crop = fine.crop};
  coarse.features.resize(coarse.rows * coarse.columns * features.columns);
  for (std::size_t p = 0; p < coarse.rows * coarse.columns; ++p) {
    const auto sum = std::span(coarse.features).subspan(p * features.columns, features.columns);
    for (std::size_t i = 0; i < side * side; ++i) {
      const std::size_t row = p / coarse.columns * step + i / side - margin;
      const std::size_t column = p % coarse.columns * step + i % side - margin;
      if (row < fine.rows && column < fine.columns)
        compute::combine(1, sum, 1 / static_cast<float>(side * side), features[row * fine.columns + column], sum);
    }
  }
  return coarse;
}

std::size_t likeliest(std::span<const float> p) {
  return static_cast<std::size_t>(std::ranges::max_element(p) - p.begin());
}

GivenCode label_code(const GivenSpace& space, std::vector<float> p) {
  const float least = std::min(0.01F, std::ranges::max(p));
  std::ranges::replace_if(p, [&](float value) { return value < least; }, 0);
  return code_from(space, p);
}

// A prototype head, with the spaces that store it.
struct Model {
  static Model from(GivenSpace prototypes, GivenSpace labels) {
    storage::Decoder in(prototypes.model);
    PrototypeHead head;
    in(head.mean);
    head.kernels = get_matrix(in);
    head.weights = get_matrix(in);
    check_shapes(head.mean.size() == head.kernels.columns() && head.kernels.rows() == head.weights.columns() &&
                 head.kernels.rows() == prototypes.names.size() && head.weights.rows() == labels.names.size());
    return {std::move(head), std::move(prototypes), std::move(labels)};
  }

  // A prototype is named after the label that gives it the largest weight.
  static Model of(PrototypeHead head, std::span<const std::string> names, std::string_view field) {
    storage::Encoder bytes;
    bytes(head.mean);
    put_matrix(bytes, head.kernels.view());
    put_matrix(bytes, head.weights.view());
    GivenSpace prototypes = space_with("prototype", head.kernels.rows(), bytes);
    GivenSpace labels{
        .title = "label", .version = prototypes.version, .size = names.size(), .model = std::string(field)};
    for (std::uint32_t c = 0; c < names.size(); ++c) labels.names.push_back({c, names[c], 0.5F, NameOrigin::kValues});
    std::vector<std::size_t> counts(names.size());
    for (std::uint32_t k = 0; k < prototypes.size; ++k) {
      std::size_t best = 0;
      for (std::size_t c = 0; c < names.size(); ++c) best = head.weights[c][k] > head.weights[best][k] ? c : best;
      prototypes.names.push_back({k, std::format("{} {}", names[best], ++counts[best]), 0, NameOrigin::kValues});
    }
    return {std::move(head), std::move(prototypes), std::move(labels)};
  }

  std::vector<Pooled> pool(const Regions& regions) const {
    check_shapes(features_of(regions).columns == head.mean.size());
    return head.pool(features_of(regions));
  }

  std::vector<GivenCode> codes(const Regions& regions) const {
    const std::vector<Pooled> pooled = pool(regions);
    const auto z = pooled | std::views::transform(&Pooled::z) | std::ranges::to<std::vector>();
    return {code_from(prototypes, z), label_code(labels, head.probabilities(pooled))};
  }

  PrototypeHead head;
  GivenSpace prototypes;
  GivenSpace labels;
};

Region region_of(const Regions& regions, int position) {
  return position < 0
             ? regions.crop
             : region_around(regions.crop, regions.rows, regions.columns, static_cast<std::size_t>(position), 0.36);
}

std::vector<std::string> labels_of(std::span<const Shot> shots, std::string_view field, const StudyOptions& options) {
  std::map<std::string, std::size_t> counts;
  for (const Shot& shot : shots) ++counts[shot.label];
  require(counts.size() >= 2 && counts.size() <= kMaxLabels && 3 * counts.size() <= shots.size(),
          std::format("prototypes need 2 to {} labels, and 3 times as many photos: '{}' has {} among {} photos",
                      kMaxLabels, field, counts.size(), shots.size()));
  std::vector<std::string> names;
  for (const auto& [name, count] : counts) {
    require(name.size() <= 200, "a label has at most 200 bytes");
    if (count < 3 && options.notice)
      options.notice(std::format("the label '{}' has too few photos to learn from: {}", name, count));
    names.push_back(name);
  }
  return names;
}

void measure(const PrototypeHead& head, std::span<const concepts::Labelled> photos, PrototypeReport& report) {
  const double each = 1 / static_cast<double>(photos.size());
  for (const auto& [features, label] : photos) {
    const std::vector<float> p = head.probabilities(head.pool(features));
    report.accuracy += likeliest(p) == label ? each : 0;
    report.ocla +=
        p[label] > 0.5F && std::ranges::count_if(p, [](float value) { return value > 0.5F; }) == 1 ? each : 0;
    report.per_prediction += each * static_cast<double>(std::ranges::count_if(head.weights[likeliest(p)],
                                                                              [](float weight) { return weight > 0; }));
  }
}

// A head memorises its training labels, even wrong ones, so each photo is also scored by cross-validation.
std::vector<std::vector<float>> judge_unseen(std::span<const concepts::Labelled> photos,
                                             const concepts::HeadSizes& sizes, std::uint64_t seed,
                                             const compute::Job& job) {
  constexpr std::size_t kFolds = 3;
  std::vector<std::size_t> counts(sizes.labels);
  std::vector<std::size_t> folds(photos.size());
  std::ranges::transform(photos, folds.begin(), [&](const concepts::Labelled& photo) {
    return (photo.label + counts[photo.label]++) % kFolds;
  });
  std::vector<std::vector<float>> judged(photos.size());
  for (std::size_t fold = 0; fold < kFolds; ++fold) {
    std::vector<concepts::Labelled> others;
    for (std::size_t i = 0; i < photos.size(); ++i) {
      if (folds[i] != fold) others.push_back(photos[i]);
    }
    if (others.empty()) continue;
    const PrototypeHead head = concepts::train_head(others, sizes, seed, job);
    for (std::size_t i = 0; i < photos.size(); ++i) {
      if (folds[i] == fold) judged[i] = head.probabilities(head.pool(photos[i].features));
    }
  }
  return judged;
}

}  // namespace

Coder prototype_coder(std::span<const GivenSpace> spaces, const Encoder& encoder) {
  const GivenSpace* prototypes = find_space(spaces, "prototype");
  const GivenSpace* labels = find_space(spaces, "label");
  if (prototypes == nullptr || labels == nullptr) return {};
  return [model = Model::from(*prototypes, *labels), encoder](const Photo& photo) {
    return model.codes(coarse_regions(encoder, photo));
  };
}

}  // namespace ingest

PrototypeReport fit_prototypes(Store& store, const Encoder& encoder, std::string_view field,
                               const PrototypeOptions& options) {
  using namespace ingest;
  require(options.per_label >= 1 && options.per_label <= 64 && options.prototypes <= 16'384,
          "a label has 1 to 64 prototypes, out of 16,384 at most");
  require(options.held_out >= 0 && options.held_out <= 0.5, "the held-out share is from 0 to 0.5");
  Study study(store, encoder, options);
  std::vector<Shot> shots = study.choose(field);
  std::erase_if(shots, [](const Shot& shot) { return shot.label.empty(); });
  study.limit(shots, kAll, [&](const Photo& photo) { return coarse_regions(encoder, photo).features.size(); });
  const std::vector<std::string> names = labels_of(shots, field, options);
  require(options.prototypes == 0 || options.prototypes >= names.size(), "there must be a prototype for each label");
  const auto regions = study.look_at(shots, "reading photos", [&](const Shot& /*shot*/, const Photo& photo) {
    return coarse_regions(encoder, photo);
  });

  std::vector<concepts::Labelled> training;
  std::vector<concepts::Labelled> held_out;
  std::vector<std::string> trained_on;
  std::vector<double> owed(names.size());  // Stratifies the hold-out by label.
  for (std::size_t i = 0; i < shots.size(); ++i) {
    const auto label = static_cast<std::size_t>(std::ranges::lower_bound(names, shots[i].label) - names.begin());
    const bool holds = (owed[label] += options.held_out) >= 1 - 1e-9;
    owed[label] -= holds ? 1 : 0;
    (holds ? held_out : training).push_back({features_of(regions[i]), label});
    if (!holds) trained_on.push_back(shots[i].id);
  }
  const std::size_t wide = options.prototypes > 0 ? options.prototypes : std::max<std::size_t>(256, 16 * names.size());
  const concepts::HeadSizes sizes{names.size(), wide, options.per_label};
  const Model model = Model::of(concepts::train_head(training, sizes, options.seed, study.job()), names, field);
  PrototypeReport report{shots.size(), names.size(), model.prototypes.size, held_out.size()};
  if (!held_out.empty()) measure(model.head, held_out, report);

  CodesById codes;
  for (std::size_t i = 0; i < shots.size(); ++i) codes[shots[i].id] = model.codes(regions[i]);
  const std::array spaces = {model.prototypes, model.labels,
                             GivenSpace{"unseen", model.labels.version, names.size(), model.labels.names}};
  const auto judged = judge_unseen(training, sizes, options.seed, study.job());
  for (std::size_t i = 0; i < judged.size(); ++i) {
    if (!judged[i].empty()) codes[trained_on[i]].push_back(label_code(spaces[2], judged[i]));
  }
  study.complete(codes, prototype_coder(spaces, encoder));
  store.give(spaces, codes, {}, options.progress);
  return report;
}

Prediction predict(const Store& store, const Encoder& encoder, const std::filesystem::path& photo,
                   std::size_t patches) {
  using namespace ingest;
  require(patches <= 16, "a prototype shows at most 16 patches");
  const Store state = store.snapshot();
  GivenSpace prototypes = require_space(state, "prototype", "prototypes fit");
  const Model model = Model::from(std::move(prototypes), require_space(state, "label", "prototypes fit"));
  const Regions regions = coarse_regions(encoder, read_for(encoder, photo));
  const std::vector<Pooled> pooled = model.pool(regions);
  const std::vector<float> p = model.head.probabilities(pooled);

  Prediction prediction;
  for (std::size_t c = 0; c < p.size(); ++c) prediction.labels.push_back({model.labels.names[c].name, p[c]});
  std::ranges::stable_sort(prediction.labels, std::greater{}, &Prediction::Label::probability);
  struct Use {
    std::size_t evidence, patch, prototype;
  };
  std::map<std::filesystem::path, std::vector<Use>> uses;
  for (std::size_t k = 0; k < pooled.size(); ++k) {
    const float contribution = model.head.weights[likeliest(p)][k] * pooled[k].z;
    if (contribution == 0) continue;
    const std::string& name = model.prototypes.names[k].name;
    auto& evidence = prediction.prototypes.emplace_back(
        name, contribution, region_of(regions, contribution > 0 ? pooled[k].highest : pooled[k].lowest));
    for (const Shot& shot : strongest_shots(state, "prototype:" + name, contribution > 0 ? patches : 0, {&photo, 1})) {
      uses[shot.file].push_back({prediction.prototypes.size() - 1, evidence.resembles.size(), k});
      evidence.resembles.push_back({shot.id});
    }
  }
  for_each_photo(encoder, uses, [&](const Photo& other, std::span<const Use> its_uses) {
    const Regions its_regions = coarse_regions(encoder, other);
    const std::vector<Pooled> its = model.pool(its_regions);
    for (const Use& use : its_uses)
      prediction.prototypes[use.evidence].resembles[use.patch].region =
          region_of(its_regions, its[use.prototype].highest);
  });
  std::ranges::stable_sort(prediction.prototypes, std::greater{}, &Prediction::Evidence::contribution);
  return prediction;
}

std::vector<Dispute> disputes(const Store& store) {
  using namespace ingest;
  const Store state = store.snapshot();
  require_space(state, "prototype", "prototypes fit");
  const GivenSpace labels = require_space(state, "label", "prototypes fit");
  std::vector<Dispute> all;
  const auto items = state.items();
  for (Item item; items->next(item);) {
    const GivenCode* code = code_of({"unseen", labels.version}, item.codes);
    if (code == nullptr) code = code_of(labels, item.codes);
    Dispute dispute{item.id, label_in(item.meta, labels.model)};
    for (std::size_t i = 0; code != nullptr && i < code->concepts.size(); ++i) {
      const std::string& name = labels.names.at(code->concepts[i]).name;
      if (compute::equal_ignoring_case(name, dispute.stored)) dispute.stored_probability = code->activations[i];
      if (i != likeliest(code->activations)) continue;
      dispute.predicted = name;
      dispute.probability = code->activations[i];
    }
    if (!dispute.stored.empty() && dispute.probability > dispute.stored_probability) all.push_back(std::move(dispute));
  }
  std::ranges::stable_sort(all, {}, [](const Dispute& one) { return one.stored_probability - one.probability; });
  return all;
}

}  // namespace whyvec

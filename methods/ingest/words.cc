// The space `word`.

#include <algorithm>
#include <cmath>
#include <format>
#include <map>
#include <numeric>
#include <set>

#include "compute/dense.h"
#include "compute/text.h"
#include "methods/concepts/anchoring.h"
#include "methods/ingest/anchors.h"
#include "methods/ingest/study.h"
#include "whyvec/error.h"
#include "whyvec/limits.h"

namespace whyvec {
namespace ingest {
namespace {

using compute::Matrix;
using concepts::Basis;

constexpr std::string_view kTitle = "word";

Basis basis_in(const GivenSpace& space) {
  storage::Decoder in(space.model);
  Matrix directions = get_matrix(in);
  Matrix readers = get_matrix(in);
  check_shapes(directions.rows() == space.size + 1 && space.names.size() == space.size &&
               readers.rows() == directions.rows() && readers.columns() == directions.columns());
  return {std::move(directions), std::move(readers)};
}

Matrix maps_of(const Basis& basis, const Regions& regions) {
  check_shapes(features_of(regions).columns == basis.directions().columns);
  return basis.maps(features_of(regions));
}

std::vector<float> activations_of(const Matrix& maps) {
  std::vector<float> means(maps.rows() - 1);
  for (std::size_t k = 0; k < means.size(); ++k)
    means[k] = std::reduce(maps[k].begin(), maps[k].end()) / static_cast<float>(maps.columns());
  return means;
}

// Single patches are noisy, so the map is blurred with a [1 2 1] kernel along each axis.
std::vector<float> smoothed(std::span<const float> map, std::size_t columns) {
  std::vector<float> result(map.begin(), map.end());
  for (const auto& [step, count] : {std::pair(std::size_t{1}, columns), std::pair(columns, map.size() / columns)}) {
    const std::vector<float> before = result;
    for (std::size_t p = 0; p < map.size(); ++p) {
      const std::size_t place = p / step % count;
      result[p] = (before[place > 0 ? p - step : p] + 2 * before[p] + before[place + 1 < count ? p + step : p]) / 4;
    }
  }
  return result;
}

Regions patches_of(const Encoder& encoder, const Photo& photo) { return encoder.regions(photo, Locating::kPatches); }

bool holds_for(const Term& term, const Shot& shot) {
  return term.label.empty() || compute::equal_ignoring_case(term.label, shot.label);
}

// The photos of a fit, with their anchors.
class Material {
 public:
  Material(const Store& store, const Encoder& encoder, const WordOptions& options)
      : study(store, encoder, options), encoder_(encoder) {
    require(options.anchors.empty() != options.vocabulary.empty() && options.vocabulary.empty() == options.clip.empty(),
            "give anchors, or else a vocabulary and CLIP");
    require(options.anchors.empty() || (options.by.empty() && !options.one_pass),
            "labels and one pass go with a vocabulary");
    std::set<std::string> all;
    for (const Anchor& anchor : options.anchors) all.insert(anchor.word);
    for (const Term& term : options.vocabulary) all.insert(term.word);
    if (!options.anchors.empty()) all.erase("");
    require(!all.empty(), "no anchor has a word");
    words.assign_range(all);
    require(words.size() <= kMaxWords,
            std::format("a vocabulary has at most {} words, not {}", kMaxWords, words.size()));
    for (const std::string& word : words)
      require(!word.empty() && word.size() <= kMaxNameBytes, std::format("a word has 1 to {} bytes", kMaxNameBytes));
    shots = study.choose(options.by);
    options.anchors.empty() ? ask_clip(options) : take_anchors(store, options.anchors);
  }

  std::vector<concepts::Anchored> anchored() const {
    std::vector<concepts::Anchored> all(shots.size());
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = {features_of(regions[i]), anchors[i].view()};
    return all;
  }

  void keep(std::span<const std::size_t> kept) {
    for (Matrix& old : anchors) {
      Matrix narrow(old.rows(), kept.size());
      for (std::size_t j = 0; j < narrow.values().size(); ++j)
        narrow.values()[j] = old[j / kept.size()][kept[j % kept.size()]];
      old = std::move(narrow);
    }
  }

  // Counts the photos that contain the word: those with a user's anchor, or with at least CLIP's mean anchor sum.
  std::size_t having(std::size_t word) const {
    std::vector<double> sums(anchors.size());
    for (std::size_t i = 0; i < sums.size(); ++i) {
      for (std::size_t p = 0; p < anchors[i].rows(); ++p) sums[i] += anchors[i][p][word];
    }
    const double least = marked_ ? 1e-6 : std::reduce(sums.begin(), sums.end()) / static_cast<double>(sums.size());
    return static_cast<std::size_t>(std::ranges::count_if(sums, [&](double sum) { return sum >= least; }));
  }

  Study study;
  std::vector<std::string> words;
  std::vector<Shot> shots;
  std::vector<Regions> regions;
  std::vector<Matrix> anchors;

 private:
  std::size_t number_of(const std::string& word) const {
    return static_cast<std::size_t>(std::ranges::lower_bound(words, word) - words.begin());
  }

  template <class Anchoring>
  void gather(std::size_t most, const Anchoring& anchors_of) {
    constexpr std::size_t kLeastPhotos = 8;
    study.limit(shots, most, [&](const Photo& photo) {
      const Regions one = patches_of(encoder_, photo);
      return one.features.size() + one.rows * one.columns * words.size();
    });
    for (auto& [seen, marks] : study.look_at(shots, "anchoring", [&](const Shot& shot, const Photo& photo) {
           std::pair<Regions, Matrix> both(patches_of(encoder_, photo), Matrix());
           both.second = anchors_of(shot, both.first);
           both.first.view = {};
           return both;
         })) {
      regions.push_back(std::move(seen));
      anchors.push_back(std::move(marks));
    }
    require(shots.size() >= kLeastPhotos,
            std::format("words need {} photos or more to learn from, not {}", kLeastPhotos, shots.size()));
  }

  void take_anchors(const Store& store, std::span<const Anchor> given) {
    marked_ = true;
    std::map<std::string_view, std::vector<const Anchor*>> by_id;
    for (const Anchor& anchor : given) {
      check_anchor(anchor);
      if (!by_id.contains(anchor.id) && !store.get(anchor.id)) {
        throw Error(ErrorCode::kNotFound,
                    std::format("the anchors name a photo, but no item has the id '{:.200}': an id looks like '{}'",
                                anchor.id, shots[0].id));
      }
      if (!by_id.contains(anchor.id)) photo_of(store, anchor.id);
      by_id[anchor.id].push_back(&anchor);
    }
    std::erase_if(shots, [&](const Shot& shot) { return !by_id.contains(shot.id); });
    gather(kAll, [&](const Shot& shot, const Regions& seen) {
      Matrix marks(seen.rows * seen.columns, words.size());
      for (const Anchor* anchor : by_id.at(shot.id)) {
        if (!anchor->word.empty()) paint(*anchor, seen, number_of(anchor->word), marks);
      }
      return marks;
    });
  }

  void ask_clip(const WordOptions& options) {
    for (const Term& term : options.vocabulary) {
      require(term.label.empty() || !options.by.empty(),
              "the vocabulary has labels: say which field holds them, with `by`");
      require(std::ranges::any_of(shots, [&](const Shot& shot) { return holds_for(term, shot); }),
              std::format("no photo has the label '{:.200}' in '{}'", term.label, options.by));
    }
    const ClipAnchors clip(options, words, encoder_.threads());
    gather(options.one_pass ? kAll : 100, [&](const Shot& shot, const Regions& seen) {
      std::vector<bool> applies(words.size());
      for (const Term& term : options.vocabulary) {
        if (holds_for(term, shot)) applies[number_of(term.word)] = true;
      }
      Matrix cosines = clip.cosines(seen);
      for (std::size_t j = 0; j < cosines.values().size(); ++j) {
        if (!applies[j % words.size()]) cosines.values()[j] = NAN;
      }
      return cosines;
    });
    concepts::sharpen(anchors);
  }

  const Encoder& encoder_;
  bool marked_ = false;  // The anchors come from the user, not from CLIP.
};

// If all training photos have the word, there are no negatives to separate, so the threshold is half the median.
float word_threshold(std::vector<float> activations, std::size_t having) {
  return having < activations.size() ? threshold_for(std::move(activations), having)
                                     : threshold_for(std::move(activations), having / 2) / 2;
}

void add_directions(const Store& store, const Material& material, compute::MatrixView activations, GivenSpace& space) {
  const bool unit = store.info().metric == Metric::kCosine;
  Matrix embeddings(activations.rows, store.dimensions());
  for (std::size_t i = 0; i < activations.rows; ++i) {
    const std::vector<float> vector = store.get(material.shots[i].id).value_or(StoredItem{}).vector;
    if (!vector.empty())
      compute::combine(unit ? 1 / std::sqrt(compute::dot(vector, vector)) : 1, vector, 0, vector, embeddings[i]);
  }
  const Matrix rows = concepts::directions_for(activations, embeddings.view(), material.study.job());
  space.bias.assign(rows[0].begin(), rows[0].end());
  space.directions.assign(rows[0].end(), rows.view().values().end());
}

}  // namespace

Coder word_coder(std::span<const GivenSpace> spaces, const Encoder& encoder) {
  const GivenSpace* space = find_space(spaces, kTitle);
  if (space == nullptr) return {};
  return [space = *space, basis = basis_in(*space), encoder](const Photo& photo) {
    return std::vector{code_from(space, activations_of(maps_of(basis, patches_of(encoder, photo))))};
  };
}

}  // namespace ingest

WordReport fit_words(Store& store, const Encoder& encoder, const WordOptions& options) {
  using namespace ingest;
  constexpr double kLeastEvidence = 0.2;
  Material material(store, encoder, options);
  const compute::Job& job = material.study.job();
  const Matrix precision =
      concepts::precision_of(material.anchored(), concepts::fit_directions(material.anchored(), job).view(), job);
  WordReport report{material.shots.size()};
  std::vector<std::size_t> kept;
  for (const double evidence : concepts::evidence_for_words(material.anchored(), precision.view(), job)) {
    if (evidence >= kLeastEvidence) kept.push_back(report.words.size());
    report.words.push_back({material.words[report.words.size()], evidence, evidence >= kLeastEvidence});
  }
  if (kept.empty()) {
    const auto best = std::ranges::max(report.words, {}, &WordReport::Entry::evidence);
    throw Error(ErrorCode::kInvalidInput,
                std::format("the model has no evidence for any word: the best, '{}', has {:.2f} where {} is needed. A "
                            "word must be absent from some places",
                            best.word, best.evidence, kLeastEvidence));
  }
  material.keep(kept);
  const Basis basis = Basis::weighed(concepts::fit_directions(material.anchored(), job), precision.view());
  storage::Encoder model;
  put_matrix(model, basis.directions());
  put_matrix(model, basis.readers());
  GivenSpace space = space_with(kTitle, kept.size(), model);

  Matrix activations(material.shots.size(), kept.size());
  job.parallel_for(
      activations.rows(), 1,
      [&](std::size_t i, std::size_t /*end*/) {
        std::ranges::copy(activations_of(maps_of(basis, material.regions[i])), activations[i].begin());
      },
      "encoding");
  for (std::uint32_t k = 0; k < kept.size(); ++k) {
    std::vector<float> column(activations.rows());
    for (std::size_t i = 0; i < column.size(); ++i) column[i] = activations[i][k];
    const WordReport::Entry& entry = report.words[kept[k]];
    space.names.push_back({k, entry.word, word_threshold(std::move(column), material.having(k)),
                           NameOrigin::kVocabulary, static_cast<float>(entry.evidence)});
  }
  add_directions(store, material, activations.view(), space);
  CodesById codes;
  for (std::size_t i = 0; i < activations.rows(); ++i) codes[material.shots[i].id] = {code_from(space, activations[i])};
  material.study.complete(codes, word_coder({&space, 1}, encoder));
  store.give({&space, 1}, codes, {}, options.progress);
  return report;
}

Description describe(const Store& store, const Encoder& encoder, const std::filesystem::path& photo) {
  using namespace ingest;
  const GivenSpace space = require_space(store, kTitle, "vocabulary fit");
  Regions regions = patches_of(encoder, read_for(encoder, photo));
  const Matrix maps = maps_of(basis_in(space), regions);
  const std::vector<float> activations = activations_of(maps);
  Description description{std::move(regions.view), regions.rows, regions.columns};
  for (std::size_t k = 0; k < space.size; ++k) {
    if (activations[k] > 0)
      description.words.push_back({space.names[k].name, activations[k], activations[k] > space.names[k].threshold,
                                   smoothed(maps[k], regions.columns)});
  }
  std::ranges::stable_sort(description.words, std::greater{}, &Description::Entry::activation);
  return description;
}

}  // namespace whyvec

#include "engine/build/stages.h"

#include <algorithm>
#include <format>
#include <memory>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "compute/random.h"
#include "compute/sorted_vector.h"
#include "concepts/training/training.h"
#include "engine/contents.h"
#include "engine/validation.h"
#include "index/documents.h"
#include "index/history.h"
#include "index/segments.h"
#include "indexing/calibration.h"
#include "indexing/derivation.h"
#include "indexing/merging.h"
#include "query/names.h"
#include "storage/coding.h"
#include "whyvec/limits.h"

namespace whyvec::engine {
namespace {

using index::Snapshot;
using storage::BuildStage;
using storage::Database;
using storage::Manifest;

const Dictionary* ready_dictionary(const Recipe& recipe) {
  if (const auto& given = recipe.options.training.dictionary) return &*given;
  const bool inherits = recipe.like && recipe.keep_dictionary && !recipe.like->spaces.empty();
  return inherits ? &recipe.like->sae().autoencoder().dictionary() : nullptr;
}

std::optional<double> held_out_figure(const Recipe& recipe) {
  if (recipe.options.training.dictionary) return recipe.options.training.variance_explained;
  if (!recipe.like || recipe.like->manifest.variance == 0) return std::nullopt;
  return variance_explained(recipe.like->manifest.error, recipe.like->manifest.variance);
}

storage::Background background_of(const Recipe& recipe) {
  constexpr std::size_t kMostQueries = 1024;
  storage::Background background = recipe.like ? *recipe.like->background : storage::Background();
  background.names_to_review.clear();
  background.concepts_to_review.clear();
  if (const ModelRecord& model = recipe.options.model; !model.folder.empty()) {
    const std::string text_field = model.text_field.empty() ? background.model.text_field : model.text_field;
    (background.model = model).text_field = text_field;
  }
  for (const std::string& field : recipe.options.fields) {
    const auto is_it = [&](const std::string& other) { return compute::equal_ignoring_case(field, other); };
    if (std::ranges::none_of(background.declared_fields, is_it)) background.declared_fields.push_back(field);
  }
  if (!recipe.options.keywords.empty()) background.keywords.clear();
  for (const std::string& field : recipe.options.keywords) {
    const auto is_it = [&](const std::string& other) { return compute::equal_ignoring_case(field, other); };
    if (std::ranges::none_of(background.keywords, is_it)) background.keywords.push_back(is_it("id") ? "id" : field);
  }
  if (!recipe.options.language.empty()) background.language = compute::lower_case(recipe.options.language);
  background.passages |= recipe.options.passages;
  if (!recipe.options.queries.empty()) background.queries = recipe.options.queries;
  if (background.queries.size() > kMostQueries) {
    compute::Random(0).shuffle(background.queries);
    background.queries.resize(kMostQueries);
  }
  return background;
}

std::string geo_record_of(const Recipe& recipe) {
  if (recipe.options.geo) return to_bytes(*recipe.options.geo);
  return std::string(recipe.like && recipe.like->geo() ? recipe.like->geo()->record() : "");
}

Manifest first_manifest(const Recipe& recipe) {
  const Manifest defaults = recipe.like ? recipe.like->manifest : Manifest{.pairs_per_item = 5};
  const BuildOptions& options = recipe.options;
  Manifest manifest{.metric = options.metric.value_or(defaults.metric),
                    .dimensions = recipe.dimensions,
                    .pairs_per_item = options.pairs.value_or(defaults.pairs_per_item),
                    .distinct = options.distinct.value_or(defaults.distinct)};
  manifest.next_number = options.next_number;
  // An empty recipe disables resuming. Pairs from the caller are not hashed, so a build with them cannot resume.
  const std::string items = recipe.items.fingerprint();
  if (items.empty() || !options.own_pairs.empty() || options.neighbour_pairs || options.foreign_items > 0)
    return manifest;
  const TrainingOptions& training = options.training;
  const Dictionary* dictionary = ready_dictionary(recipe);
  storage::Encoder identity;
  identity(items, manifest.metric, manifest.pairs_per_item, manifest.distinct, training.concepts, training.active,
           training.rows, training.seed, dictionary != nullptr ? storage::fingerprint(*dictionary) : std::string());
  identity(options.model.photo_probe, options.model.text_probe, std::hash<std::string>()(geo_record_of(recipe)));
  if (recipe.replaced) identity(recipe.replaced->generation.id);
  identity(options.fields, options.passages);
  manifest.recipe = identity.bytes();
  return manifest;
}

class Stages {
 public:
  Stages(const storage::StoreFolder& folder, const Recipe& recipe)
      : folder_(folder), recipe_(recipe), job_(recipe.job) {}

  void run() {
    Manifest& manifest = snapshot_.manifest;
    const bool resumed = resume();
    if (!resumed) start();
    sink_ = database_->bulk_load();
    storage::Background background = background_of(recipe_);
    if (resumed) {
      background.model.text_field = snapshot_.background->model.text_field;
    } else {
      load_items(background);
    }
    snapshot_.background = std::make_shared<storage::Background>(background);
    check_background();
    index::add_rows(snapshot_, *sink_, manifest.items, manifest.next_file, job_);
    check_text_options();
    compute::insert_sorted(background.history, index::new_field_digests(snapshot_));
    storage::put_background(*sink_, *(snapshot_.background = std::make_shared<storage::Background>(background)));
    if (manifest.stage < BuildStage::kDictionary) make_dictionary();
    if (manifest.stage < BuildStage::kCodes) {
      if (!snapshot_.spaces.empty()) indexing::put_codes(snapshot_, 0, *sink_, job_);
      put_geo_model();
      finish(BuildStage::kCodes);
    }
    index::add_codes(snapshot_, *sink_, job_);
    const indexing::Recall recall = indexing::calibrate(snapshot_, job_, [&] {
      if (manifest.stage < BuildStage::kPairs) make_pairs();
      index::add_pairs(snapshot_, *sink_, manifest.next_sequence, job_);
    });
    record_quality(recall);
    indexing::list_segments(snapshot_);
    manifest.recipe.clear();
    finish(BuildStage::kDone);
  }

 private:
  bool resume() {
    const std::string wanted = first_manifest(recipe_).recipe;
    if (wanted.empty() || !folder_.is_store()) return false;
    try {
      const storage::Generation generation = folder_.current();
      database_ = std::make_unique<Database>(generation.records(), Database::Access::kWrite);
      snapshot_ = load_records(generation, *database_->view(), nullptr);
    } catch (const Error&) {  // It was interrupted before its first stage ended.
      return false;
    }
    if (snapshot_.manifest.recipe != wanted) return false;
    job_.report("resuming an interrupted build", 1, 1);
    return true;
  }

  void start() {
    database_.reset();
    snapshot_ = {.generation = folder_.new_generation(), .manifest = first_manifest(recipe_)};
    folder_.set_current(snapshot_.generation);
    database_ = std::make_unique<Database>(snapshot_.generation.records(), Database::Access::kCreate);
  }

  // A stage's records and the manifest that marks it as finished are flushed together.
  void finish(BuildStage stage) {
    snapshot_.manifest.stage = stage;
    storage::put_manifest(*sink_, snapshot_.manifest);
    sink_->flush();
  }

  void load_items(storage::Background& background) {
    Manifest& manifest = snapshot_.manifest;
    const Dictionary* dictionary = ready_dictionary(recipe_);
    const Place place = [&] { return recipe_.items.place(); };
    Admission admission(manifest, {}, background.passages);
    for (const std::string& field : background.declared_fields)
      admission.admit_field(field, [] { return "the declared fields"; });
    RepeatedIds repeated;
    const std::uint64_t total = recipe_.items.size();
    for (Item item; recipe_.items.next(item);) {
      if (manifest.dimensions == 0) check_dimensions(manifest.dimensions = item.vector.size(), place);
      if (dictionary != nullptr && dictionary->dimensions != item.vector.size()) {
        reject(place, std::format("the vector has {} dimensions, and the dictionary {}", item.vector.size(),
                                  dictionary->dimensions));
      }
      if (manifest.items == kMaxItems) reject(place, std::format("a store holds at most {} items", kMaxItems));
      const std::string id = admission.identify(item, place);
      repeated.check(id, place);
      storage::put_item(
          *sink_, manifest.items,
          admission.record({id, {}, std::exchange(item.meta, {}), item.codes, item.located_by_photo, item.digest},
                           place),
          item.vector);
      if (++manifest.items % 16 == 0) job_.report("reading", manifest.items, total);
    }
    if (manifest.dimensions == 0) {
      throw Error(ErrorCode::kInvalidInput, "the input holds no vectors: `whyvec create` makes an empty store");
    }
    job_.report("reading", manifest.items, manifest.items);
    manifest.next_sequence = manifest.items;
    if (std::string field = recipe_.items.text_field(); !field.empty()) background.model.text_field = std::move(field);
    storage::put_background(*sink_, background);
    finish(BuildStage::kItems);
  }

  void check_background() const {
    const Manifest& manifest = snapshot_.manifest;
    for (const auto& query : snapshot_.background->queries)
      check_vector(query, manifest.dimensions, manifest.metric, [] { return "the sample of queries"; });
    check_model(snapshot_.background->model, manifest.dimensions);
  }

  void check_text_options() const {
    for (const std::string& field : recipe_.options.keywords)
      query::find_field(snapshot_, field, ErrorCode::kInvalidArgument);
    const index::Documents documents(snapshot_);
    for (index::Row row = 0; documents.has_passages() && row < snapshot_.rows(); ++row) {
      const auto [document, number] = documents.id(row);
      if (number > 1 && !snapshot_.find(compute::PassageId{document, number - 1}.text()))
        reject_stray_passage(snapshot_.id(row));
    }
  }

  // Numbers a new dictionary's concepts after the replaced store's, so that no number changes its meaning.
  void continue_numbering(Dictionary& dictionary) const {
    if (!recipe_.replaced || recipe_.replaced->spaces.empty()) return;
    const Dictionary& old = recipe_.replaced->sae().autoencoder().dictionary();
    const bool same = old.encoder == dictionary.encoder && old.directions == dictionary.directions;
    dictionary.first_number = old.first_number + static_cast<std::uint32_t>(same ? 0 : old.concepts());
  }

  // Retraining starts from the old directions, so that most concepts keep their meaning and their names. A smaller
  // dictionary takes only the first rows, so concepts that the user named come first, then other named ones.
  compute::Matrix old_directions() const {
    if (!recipe_.own_items || !recipe_.replaced || recipe_.replaced->spaces.empty()) return {};
    const concepts::Space& old = recipe_.replaced->sae();
    std::vector<compute::ConceptNumber> order(old.size());
    std::iota(order.begin(), order.end(), compute::ConceptNumber{0});
    std::ranges::stable_sort(order, {}, [&](compute::ConceptNumber k) {
      return std::pair(old.describe(k).name.empty(), old.describe(k).origin != NameOrigin::kUser);
    });
    return compute::gather(order.size(), [&](std::size_t i) { return old.autoencoder().directions()[order[i]]; });
  }

  void make_dictionary() {
    Manifest& manifest = snapshot_.manifest;
    if (!manifest.distinct.empty() && manifest.items > 0 && !recipe_.own_items) {
      manifest.distinct = query::find_field(snapshot_, manifest.distinct, ErrorCode::kInvalidArgument);
    }
    const Dictionary* ready = ready_dictionary(recipe_);
    const bool trains = ready == nullptr && manifest.items > 0 && !(recipe_.own_items && recipe_.keep_dictionary);
    if (ready == nullptr && !trains) return;
    const TrainingOptions& training = recipe_.options.training;
    const compute::RowSource vectors = snapshot_.segments[0].rows->vectors();
    const std::vector<std::uint32_t> order = compute::Random(training.seed).permutation(manifest.items);
    const std::size_t held_out = std::min<std::size_t>(trains ? order.size() / 10 : order.size(), 10'000);
    Dictionary dictionary = trains ? concepts::train(vectors, std::span(order).subspan(held_out), manifest.metric,
                                                     training, job_, old_directions().view())
                                   : *ready;
    if (trains || !recipe_.keep_dictionary) continue_numbering(dictionary);

    const auto autoencoder = std::make_shared<concepts::Autoencoder>(std::move(dictionary));
    if (autoencoder->dictionary().dimensions != manifest.dimensions) {
      throw Error(ErrorCode::kInvalidInput, std::format("the dictionary has {} dimensions, not {}",
                                                        autoencoder->dictionary().dimensions, manifest.dimensions));
    }
    constexpr std::size_t kEnoughToJudge = 10;
    const auto fit = autoencoder->fit(vectors, held_out < 2 ? order : std::span(order).first(held_out));
    const double explained = variance_explained(fit.error, fit.variance);
    const bool same_as_before = recipe_.own_items && recipe_.keep_dictionary;
    if (!trains && !same_as_before && !training.accept_poor_fit && held_out >= kEnoughToJudge && explained < 0.2) {
      throw Error(ErrorCode::kInvalidInput, std::format("the dictionary explains {:.0f}% of these vectors' variance, "
                                                        "so it is likely of another model, layer or scaling: "
                                                        "check that, or pass `accept_poor_fit`",
                                                        100 * explained));
    }
    manifest.error = fit.error;
    manifest.variance = fit.variance;
    if (const auto known = held_out_figure(recipe_); known && !trains) {
      // The dictionary may have been trained on these items, so their error measures drift, not quality.
      manifest.error = (1 - *known) * fit.variance;
      manifest.new_error = fit.error;
      manifest.new_items = fit.error > manifest.error ? held_out : 0;
    }
    manifest.dictionary = storage::put_dictionary(*sink_, 0, autoencoder->dictionary());
    snapshot_.spaces.set_sae(concepts::Space(autoencoder));
    finish(BuildStage::kDictionary);
  }

  void put_geo_model() {
    const std::string record = geo_record_of(recipe_);
    if (record.empty()) return;
    snapshot_.sae();
    const std::size_t dimensions = concepts::geo::Subspace(geo_model_from(record)).dimensions();
    if (dimensions != snapshot_.manifest.dimensions) {
      throw Error(ErrorCode::kInvalidInput, std::format("the geographic model takes {} dimensions, not {}", dimensions,
                                                        snapshot_.manifest.dimensions));
    }
    storage::put_geo_model(*sink_, record);
  }

  void make_pairs() {
    const BuildOptions& options = recipe_.options;
    std::vector<indexing::GivenPair> given;
    const auto add = [&](const std::vector<IdPair>& pairs, bool own) {
      for (const auto& [a, b] : pairs) {
        if (a == b) throw Error(ErrorCode::kInvalidInput, std::format("'{:.200}' cannot be paired with itself", a));
        given.push_back({snapshot_.require(a), snapshot_.require(b), own});
      }
    };
    add(options.own_pairs, true);
    if (options.neighbour_pairs) add(*options.neighbour_pairs, false);
    indexing::put_pairs(snapshot_, given, options.neighbour_pairs ? snapshot_.manifest.items : options.foreign_items,
                        *sink_, job_);
    finish(BuildStage::kPairs);
  }

  void record_quality(const indexing::Recall& recall) {
    Manifest& manifest = snapshot_.manifest;
    manifest.recall = recall.unfiltered;
    manifest.filtered_recall = recall.filtered;
    if (snapshot_.spaces.empty()) return;
    std::size_t dead = 0;
    for (std::size_t k = 0; k < snapshot_.sae().size(); ++k) {
      if (snapshot_.segments[0].codes->count(static_cast<compute::ConceptNumber>(k)) == 0) ++dead;
    }
    manifest.dead_share = static_cast<double>(dead) / static_cast<double>(snapshot_.sae().size());
  }

  const storage::StoreFolder& folder_;
  const Recipe& recipe_;
  const compute::Job& job_;
  std::unique_ptr<Database> database_;
  std::unique_ptr<storage::Sink> sink_;
  Snapshot snapshot_;
};

}  // namespace

void run_stages(const storage::StoreFolder& folder, const Recipe& recipe) { Stages(folder, recipe).run(); }

}  // namespace whyvec::engine

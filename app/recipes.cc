#include "app/recipes.h"

#include <algorithm>
#include <format>
#include <utility>

#include "compute/misuse.h"
#include "ingest/table.h"
#include "whyvec/methods.h"

namespace whyvec::app {
namespace {

// Rebuilding is one way to replace a damaged index, so the `like` store must open even with one.
std::optional<Store> open_like(const BuildOptions& options) {
  if (options.like.empty()) return std::nullopt;
  return Store::open(options.like, {.threads = options.threads, .bypass_damaged_index = true});
}

void use_for_phrases(Store& store, const Encoder& encoder) {
  if (PhraseEncoder phrases = encoder.phrases(); phrases.embed) store.set_phrase_encoder(std::move(phrases));
}

}  // namespace

std::unique_ptr<ItemSource> Input::open(const Encoder& encoder, const Store* store) const {
  ReadOptions options = reading;
  if (store != nullptr) options.embedded_field = store->model().text_field;
  // Looking up the types of the store's fields is slow, and only input files need them.
  if (store != nullptr && !(files.empty() && options.meta.empty())) options = reading_into(*store, options);
  const auto coded = [&](std::unique_ptr<ItemSource> items) {
    return store != nullptr ? with_codes(std::move(items), *store, encoder, options) : std::move(items);
  };
  if (array) return coded(read_items(*array, options));
  if (table != nullptr) return coded(read_items(*table, options, encoder));
  if (stream) return coded(stream());
  return store != nullptr ? read_additions(*store, files, options, encoder) : read_items(files, options, encoder);
}

Encoder encoder_for(const BuildOptions& options, const Model& model) {
  const std::optional<Store> like = open_like(options);
  return model.encoder(like ? &*like : nullptr);
}

Info build(const std::filesystem::path& path, const Input& input, BuildOptions options, const Model& model) {
  const std::optional<Store> like = open_like(options);
  const Encoder encoder = model.encoder(like ? &*like : nullptr);
  if (!model.folder.empty()) options.model = encoder.record();
  options.training.phrase_encoder = encoder.phrases();
  return build_from_files(
      path, input.files, input.reading, std::move(options), [&](const auto& /*files*/, const auto& /*reading*/) {
        auto items = input.open(encoder, nullptr);
        return like ? with_codes(std::move(items), *like, encoder, input.reading) : std::move(items);
      });
}

Store create(const std::filesystem::path& path, std::size_t dimensions, BuildOptions options, const Model& model) {
  if (!model.folder.empty()) options.model = encoder_for(options, model).record();
  return Store::create(path, dimensions, options);
}

WriteResult add(Store& store, const Input& input, const Model& model, const Progress& progress) {
  const Encoder encoder = model.encoder(&store);
  const std::optional<ModelRecord> record = model.folder.empty() ? std::nullopt : std::optional(encoder.record());
  use_for_phrases(store, encoder);
  WriteResult result = store.add(*input.open(encoder, &store), progress);
  if (record) store.remember(*record);
  return result;
}

WriteResult write(Store& store, Batch batch, const Encoder& encoder, const ReadOptions& reading,
                  const Progress& progress) {
  use_for_phrases(store, encoder);
  batch = with_embeddings(std::move(batch), store, encoder, reading);
  return store.write(with_codes(std::move(batch), store, encoder, reading), progress);
}

Info retrain(const std::filesystem::path& path, const BuildOptions& options, const ReadOptions& reading) {
  const auto open = [&] { return Store::open(path, {.threads = options.threads, .bypass_damaged_index = true}); };
  const auto count_chosen_names = [](const Store& store) {
    if (store.dictionary().empty()) return 0Z;
    return std::ranges::count_if(store.concepts(), [](const ConceptSummary& one) {
      return one.space == "sae" && !one.name.empty() && one.origin != NameOrigin::kAutomatic;
    });
  };
  TrainingOptions training = options.training;
  const auto named = [&] {
    const Store before = open();
    training.phrase_encoder = Encoder::of(before, {}, options.threads).phrases();
    return count_chosen_names(before);
  }();
  Info info = Store::retrain(path, training, options.threads, options.progress, options.device);
  if (const auto lost = named > 0 ? named - count_chosen_names(open()) : 0; lost > 0)
    ingest::notify(
        reading,
        std::format("{} of {} named concepts have no match in the new dictionary, and lost their names", lost, named));
  return info;
}

GeoReport fit_geo(Store& store, GeoOptions options, bool store_concepts, const Model& model) {
  const bool names_concepts = !options.vocabulary.empty() || !options.values.empty();
  require(!(store_concepts && names_concepts), "`store_concepts` goes with neither `vocabulary` nor `values`");
  if (!names_concepts && !store_concepts) {
    const Encoder encoder = model.encoder(&store);
    if (!(model.folder.empty() ? store.model() : encoder.record()).text_probe.empty())
      options.vocabulary = geographic_words(encoder);
  }
  return store.fit_geo(options);
}

}  // namespace whyvec::app

#include "app/recipes.h"

#include <algorithm>
#include <format>
#include <mutex>
#include <utility>

#include "compute/misuse.h"
#include "ingest/media/encoder_state.h"
#include "ingest/media/known_vectors.h"
#include "ingest/media/uploaded_photos.h"
#include "ingest/table.h"
#include "storage/files.h"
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

std::filesystem::path journal_of(const std::filesystem::path& store) {
  const std::filesystem::path path = std::filesystem::absolute(store).lexically_normal();
  return std::filesystem::path(path.has_filename() ? path : path.parent_path()) += ".embeddings";
}

}  // namespace

Encoder Model::encoder(const Store* store) const {
  if (loaded && (store == nullptr || name.empty())) return *loaded;
  return store != nullptr ? Encoder::of(*store, name, threads, fetching) : Encoder(name, threads, fetching);
}

Encoder KeptEncoder::of(const Store& store) {
  const std::scoped_lock lock(mutex_);
  if (ModelRecord record = store.model(); !encoder_ || record != record_) {
    encoder_ = model_.encoder(&store);
    record_ = std::move(record);
  }
  return *encoder_;
}

std::unique_ptr<ItemSource> Input::open(const Encoder& encoder, const Store* store) const {
  ReadOptions options = reading;
  if (store != nullptr) options.embedded_field = store->model().text_field;
  if (store != nullptr) options.passages = store->has_passages();
  // Looking up the types of the store's fields is slow, and only input files need them.
  if (store != nullptr && !(files.empty() && options.meta.empty())) options = reading_into(*store, options);
  const auto coded = [&](std::unique_ptr<ItemSource> items) {
    return store != nullptr ? with_codes(std::move(items), *store, encoder, options) : std::move(items);
  };
  if (array) return coded(read_items(*array, options));
  if (table != nullptr) return coded(read_items(*table, options, encoder));
  if (stream) return coded(read_items(stream(), options, encoder));
  return store != nullptr ? read_additions(*store, files, options, encoder) : read_items(files, options, encoder);
}

Encoder encoder_for(const BuildOptions& options, const Model& model) {
  const std::optional<Store> like = open_like(options);
  return model.encoder(like ? &*like : nullptr);
}

Info build(const std::filesystem::path& path, const Input& input, BuildOptions options, const Model& model,
           const std::filesystem::path& names_model) {
  require(names_model.empty() || !options.training.skip_naming, "`names_model` does not go with `skip_naming`");
  const std::optional<Store> like = open_like(options);
  const bool is_named = !model.name.empty();
  const Encoder encoder = model.encoder(like ? &*like : nullptr);
  Encoder::State& state = Encoder::State::of(encoder);
  state.is_for_build = is_named || !like;
  if (!like) state.has_text_items = false;
  Input source = input;
  source.reading.earlier = like ? &*like : nullptr;
  source.reading.passages = options.passages || (like && like->has_passages());
  source.reading.journal = journal_of(path);
  std::unique_ptr<ItemSource> items;  // Opening it shows whether it needs a default model.
  if (input.files.size() != 1 || !is_export(input.files[0])) items = source.open(encoder, nullptr);

  // The build refuses a path that is taken, and no model is fetched for that.
  if (std::error_code ignored;
      options.overwrite || !std::filesystem::exists(path, ignored) || std::filesystem::is_empty(path, ignored)) {
    if (is_named || (!like && state.has_model())) options.model = encoder.record();
    options.training.phrase_encoder =
        names_model.empty() ? encoder.phrases() : Encoder(names_model, model.threads, model.fetching).lent_phrases();
  }
  Info info = build_from_files(
      path, input.files, input.reading, std::move(options), [&](const auto& /*files*/, const auto& /*reading*/) {
        return like ? with_codes(std::move(items), *like, encoder, input.reading) : std::move(items);
      });
  ingest::discard_journal(source.reading.journal);
  return info;
}

Store create(const std::filesystem::path& path, std::size_t dimensions, BuildOptions options, const Model& model) {
  if (!model.name.empty()) options.model = encoder_for(options, model).record();
  if (dimensions == 0) dimensions = std::max(options.model.text_probe.size(), options.model.photo_probe.size());
  require(dimensions > 0, "an empty store needs `dimensions`, or a `model` to take them from");
  return Store::create(path, dimensions, options);
}

WriteResult add(Store& store, const std::filesystem::path& path, const Input& input, const Model& model,
                const Progress& progress) {
  const Encoder encoder = model.encoder(&store);
  const std::optional<ModelRecord> record = model.name.empty() ? std::nullopt : std::optional(encoder.record());
  use_for_phrases(store, encoder);
  Input source = input;
  source.reading.earlier = &store;
  source.reading.journal = journal_of(path);
  WriteResult result = store.add(*source.open(encoder, &store), progress);
  ingest::discard_journal(source.reading.journal);
  if (record) store.remember(*record);
  return result;
}

WriteResult write(Store& store, Batch batch, const Encoder& encoder, const ReadOptions& reading,
                  const Progress& progress) {
  use_for_phrases(store, encoder);
  const bool embeds_text = std::ranges::any_of(batch.changes(), [](const Batch::Change& change) {
    const auto* put = std::get_if<Batch::Put>(&change);
    return put != nullptr && put->item.vector.empty() && photo_file(put->item.meta).empty();
  });
  batch = with_embeddings(std::move(batch), store, encoder, reading);
  if (embeds_text && store.model().text_field.empty()) store.remember({.text_field = "text"});
  return store.write(with_codes(std::move(batch), store, encoder, reading), progress);
}

WriteResult remove(Store& store, std::span<const std::string> ids, const std::optional<std::string>& where) {
  require(ids.empty() || !where, "remove takes ids or a filter, and not both: for both, write id IN :ids AND the rest");
  return where ? store.write(Batch().remove_where(*where)) : store.remove(ids);
}

void define(Store& store, Definition definition, const std::optional<std::string>& phrase, const Model& model) {
  if (phrase) definition.direction = model.encoder(&store).direction_of(*phrase);
  store.define(definition);
}

std::filesystem::path uploads_of(const Store& store) { return store.path() / storage::kUploadsFolder; }

CompactionResult compact(Store& store, const Progress& progress) {
  CompactionResult result = store.compact(progress);
  ingest::discard_unused_uploads(uploads_of(store), store);
  return result;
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
    if (!(model.name.empty() ? store.model() : encoder.record()).text_probe.empty())
      options.vocabulary = geographic_words(encoder);
  }
  return store.fit_geo(options);
}

}  // namespace whyvec::app

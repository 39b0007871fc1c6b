// The operations that take several calls of the library. The command line, Python and HTTP all go through these.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "compute/fork.h"
#include "whyvec/encoder.h"

namespace whyvec::app {

// The model that a request names. If it names none, the store's own is used.
struct Model {
  std::filesystem::path name;  // A folder, or a name on the Hub.
  int threads = 0;
  FetchOptions fetching;
  std::optional<Encoder> loaded;  // That model, or the store's own, if the caller has it already.

  // With a store, the encoder refuses to embed if it is not the model that made the store's vectors.
  Encoder encoder(const Store* store) const;
};

// Keeps a store's model loaded between requests. Safe to share between threads.
class KeptEncoder {
 public:
  explicit KeptEncoder(Model model) : model_(std::move(model)) {}

  // Loads it again if a rebuild has changed the store's model.
  Encoder of(const Store& store);

 private:
  Model model_;
  compute::ForkSafeMutex mutex_;
  ModelRecord record_;
  std::optional<Encoder> encoder_;
};

// Items, in one of four forms. They can be read once.
struct Input {
  std::vector<std::filesystem::path> files;
  std::optional<VectorArray> array;
  ArrowArrayStream* table = nullptr;
  std::function<std::unique_ptr<ItemSource>()> stream;
  ReadOptions reading;

  // Embeds photos and text. `store` is the one that the items are added to, or null.
  std::unique_ptr<ItemSource> open(const Encoder& encoder, const Store* store) const;
};

// The encoder for a new store: the one named, or else that of the store in options.like.
Encoder encoder_for(const BuildOptions& options, const Model& model);

// These three record the model in the store, if one is named. Without one, build() takes a default for photos or text.
// `names_model` may be empty, or lends its words. If build() or add() is interrupted, the vectors that it has computed
// stay in a file beside the store, for the next try.
Info build(const std::filesystem::path& path, const Input& input, BuildOptions options, const Model& model,
           const std::filesystem::path& names_model = {});
Store create(const std::filesystem::path& path, std::size_t dimensions, BuildOptions options, const Model& model);
WriteResult add(Store& store, const std::filesystem::path& path, const Input& input, const Model& model,
                const Progress& progress);

// Embeds the batch's new and changed texts and computes its photos' codes, and then writes it.
WriteResult write(Store& store, Batch batch, const Encoder& encoder, const ReadOptions& reading,
                  const Progress& progress);

// Removes the items with these ids, or else those that pass the filter.
WriteResult remove(Store& store, std::span<const std::string> ids, const std::optional<std::string>& where);

// With `phrase`, the model embeds it to give the concept's direction.
void define(Store& store, Definition definition, const std::optional<std::string>& phrase, const Model& model);

// The folder for the photos that are written to a store as bytes. compact() deletes those that no item has any more.
std::filesystem::path uploads_of(const Store& store);
CompactionResult compact(Store& store, const Progress& progress);

// Warns through reading.notice if names are lost because the new dictionary has no matching concept.
Info retrain(const std::filesystem::path& path, const BuildOptions& options, const ReadOptions& reading);

// If the options name no concepts and the model takes text, the concepts are its geographic words. With
// `store_concepts` they are the store's own instead.
GeoReport fit_geo(Store& store, GeoOptions options, bool store_concepts, const Model& model);

}  // namespace whyvec::app

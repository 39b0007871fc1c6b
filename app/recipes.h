// The operations that take several calls of the library. The command line, Python and HTTP all go through these.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "whyvec/encoder.h"

namespace whyvec::app {

// The model that a request names. If it names none, the store's own is used.
struct Model {
  std::filesystem::path folder;
  int threads = 0;
  std::optional<Encoder> loaded;  // From that folder, if the caller has it already.

  // With a store, the encoder refuses to embed if it is not the model that made the store's vectors.
  Encoder encoder(const Store* store) const {
    if (store != nullptr) return Encoder::of(*store, folder, threads);
    return loaded ? *loaded : Encoder(folder, threads);
  }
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

// If `model` names a folder, these three record it in the store.
Info build(const std::filesystem::path& path, const Input& input, BuildOptions options, const Model& model);
Store create(const std::filesystem::path& path, std::size_t dimensions, BuildOptions options, const Model& model);
WriteResult add(Store& store, const Input& input, const Model& model, const Progress& progress);

// Embeds the batch's changed texts and computes its photos' codes, and then writes it.
WriteResult write(Store& store, Batch batch, const Encoder& encoder, const ReadOptions& reading,
                  const Progress& progress);

// Warns through reading.notice if names are lost because the new dictionary has no matching concept.
Info retrain(const std::filesystem::path& path, const BuildOptions& options, const ReadOptions& reading);

// If the options name no concepts and the model takes text, the concepts are its geographic words. With
// `store_concepts` they are the store's own instead.
GeoReport fit_geo(Store& store, GeoOptions options, bool store_concepts, const Model& model);

}  // namespace whyvec::app

#pragma once

#include <atomic>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <tuple>

#include "compute/fork.h"
#include "ingest/media/hub/model_files.h"
#include "ingest/media/layers.h"
#include "ingest/media/towers.h"

namespace whyvec {

class Encoder::State {
 public:
  static State& of(const Encoder& encoder) { return *encoder.state_; }

  State(const std::filesystem::path& model, int threads, FetchOptions fetching);

  // Makes the towers refuse to load unless they match the record. If there is no model yet, it is the record's.
  void expect(ModelRecord record);

  // If there is no model yet and `is_for_build` is set, this one becomes the model. Call it before sharing the state.
  void default_to(std::string_view model, std::string_view content);
  bool has_model() const { return !model_.empty(); }

  bool is_at_hand();  // Whether there is a model that needs no download.
  void report(std::string_view stage, std::uint64_t done, std::uint64_t total) const;

  // These fetch the model if need be.
  const ingest::ModelFiles& files();
  bool has_file(std::string_view name);  // False if there is no model.

  // Loads the tower on first use. With `many`, the caller runs inputs in parallel, each on one thread.
  template <class Tower>
  const Tower& tower(bool many);

  compute::Job job;
  bool is_for_build = false;
  std::atomic<bool> has_text_items = false;  // A model of photos may serve a store of texts.

 private:
  template <class Tower>
  using ByThreads = std::map<int, std::unique_ptr<Tower>>;
  using Towers = std::tuple<ByThreads<ingest::ImageTower>, ByThreads<ingest::TextTower>, ByThreads<ingest::Layers>>;

  template <class Tower>
  std::unique_ptr<Tower> load(const std::filesystem::path& folder, int threads) const;

  std::filesystem::path model_;  // An absolute path, or a name on the Hub.
  ModelRecord expected_;
  FetchOptions fetching_;
  compute::ForkSafeMutex files_mutex_;
  std::optional<ingest::ModelFiles> files_;
  compute::ForkSafeMutex mutex_;
  bool is_onnx_ = false;
  compute::ProcessLocal<Towers> towers_;  // They own threads, which do not survive fork().
};

namespace ingest {

// Whether two vectors are one model's embeddings of one input. Its ONNX and safetensors files round differently.
bool are_alike(std::span<const float> a, std::span<const float> b);

}  // namespace ingest
}  // namespace whyvec

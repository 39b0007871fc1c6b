#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <tuple>

#include "compute/fork.h"
#include "ingest/media/layers.h"
#include "ingest/media/towers.h"

namespace whyvec {

class Encoder::State {
 public:
  static State& of(const Encoder& encoder) { return *encoder.state_; }

  State(const std::filesystem::path& folder, int threads);

  const std::filesystem::path& folder() const;
  bool has_file(std::string_view name) const;  // False if there is no folder.

  // Loads the tower on first use. With `many`, each run uses one thread, so that inputs can be run in parallel.
  template <class Tower>
  const Tower& tower(bool many);

  compute::Job job;
  ModelRecord expected;

 private:
  template <class Tower>
  using ByThreads = std::map<int, std::unique_ptr<Tower>>;
  using Towers = std::tuple<ByThreads<ingest::ImageTower>, ByThreads<ingest::TextTower>, ByThreads<ingest::Layers>>;

  template <class Tower>
  std::unique_ptr<Tower> load(int threads) const;

  std::filesystem::path folder_;
  compute::ForkSafeMutex mutex_;
  compute::ProcessLocal<Towers> towers_;  // They own threads, which do not survive fork().
};

}  // namespace whyvec

#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "compute/fork.h"
#include "engine/validation.h"
#include "engine/writer.h"
#include "index/segments.h"
#include "whyvec/store.h"

namespace whyvec {

struct Store::State {
  State(std::optional<storage::StoreFolder> store_folder, compute::Job resources)
      : folder(std::move(store_folder)), job(std::move(resources)) {}

  // A job without the GPU, for work that takes less time than a kernel launch.
  compute::Job on_cpu() const { return compute::Job(job.threads()); }

  Health health_of(const index::Snapshot& snapshot) const {
    const std::string own = writer.get() != nullptr ? writer.get()->merge_failure() : "";
    return {own.empty() ? snapshot.generation.merge_failure() : own, snapshot.is_indexed_in_memory()};
  }

  // `dictionary` is the fingerprint that the caller has pinned, or empty.
  engine::SharedSnapshot current(std::string_view dictionary = {}) const {
    engine::SharedSnapshot snapshot = published.get();
    index::check_files_whole(*snapshot);
    engine::check_dictionary(snapshot->manifest, dictionary);
    return snapshot;
  }

  engine::Writer& writing() const {
    if (writer.is_inherited()) {
      throw Error(
          ErrorCode::kBusy,
          "a child of fork() cannot write through its parent's store: send the write to the parent, or open the "
          "store for writing here once the parent has closed it");
    }
    if (writer.get() == nullptr)
      throw Error(ErrorCode::kInvalidArgument, "the store is open for reading: open it with the option `write`");
    return *writer.get();
  }

  std::optional<storage::StoreFolder> folder;  // None for a snapshot.
  compute::Job job;
  engine::Published published;
  compute::ForkSafeMutex refreshing;
  compute::ProcessLocal<engine::Writer> writer;
};

}  // namespace whyvec

#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "engine/validation.h"
#include "engine/writer.h"
#include "whyvec/store.h"

namespace whyvec {

struct Store::State {
  State(std::optional<storage::StoreFolder> store_folder, compute::Job resources)
      : folder(std::move(store_folder)), job(std::move(resources)) {}

  // For what takes less time than a launch.
  compute::Job on_cpu() const { return compute::Job(job.threads()); }

  // `dictionary` is the fingerprint that the caller has pinned, or empty.
  engine::SharedSnapshot current(std::string_view dictionary = {}) const {
    engine::SharedSnapshot snapshot = published.get();
    engine::check_dictionary(snapshot->settings, dictionary);
    return snapshot;
  }

  engine::Writer& writing() const {
    if (!writer)
      throw Error(ErrorCode::kInvalidArgument, "the store is open for reading: open it with the option `write`");
    return *writer;
  }

  std::optional<storage::StoreFolder> folder;  // None for a snapshot.
  compute::Job job;
  engine::Published published;
  std::mutex refreshing;
  std::unique_ptr<engine::Writer> writer;
};

}  // namespace whyvec

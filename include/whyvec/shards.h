// Splits one collection over several stores, on any number of machines. The caller provides the transport; docs/ray.md
// uses Ray. The stores must share one dictionary and its names, and no id may be in two of them.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "whyvec/store.h"

namespace whyvec {

// Serves requests from a snapshot of one store, and may outlive that store. Safe to share between threads.
class Shard {
 public:
  // `pairs` is the store that Shards::build_pairs() made for this shard. If it is null, there are no exemplars.
  Shard(const Store& items, const Store* pairs, std::size_t number, std::size_t count);

  // Errors are encoded in the response.
  std::string answer(std::string_view request) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

// Sends request i to shard i, unless it is empty, and returns the responses in order. Must throw if any is missing.
using Transport = std::function<std::vector<std::string>(const std::vector<std::string>& requests)>;

// Runs Store's queries across shards. Filters cannot use percentiles, and GroupOptions::sample is not supported. Safe
// to share between threads if the transport is.
class Shards {
 public:
  // Throws kConflict unless the shards form one complete collection, in order.
  Shards(std::size_t count, Transport transport);

  std::size_t items() const;
  std::size_t dimensions() const;

  SearchResult search(std::span<const float> query, const SearchOptions& options = {}) const;
  SearchResult search_id(std::string_view id, const SearchOptions& options = {}) const;
  std::vector<SearchResult> search_batch(std::span<const float> queries, const SearchOptions& options = {}) const;
  Listing list(const ListOptions& options = {}) const;
  std::optional<Item> get(std::string_view id) const;  // Returns nothing if the id is absent.
  Explanation explain(std::string_view a, std::string_view b, std::size_t reasons = kMainReasons) const;
  GroupExplanation explain_group(std::string_view group, const GroupOptions& options = {}) const;
  std::vector<Exemplar> exemplars(std::string_view a, std::string_view b, const ExemplarOptions& options = {}) const;

  // Throws kInvalidInput if any id of `shard` is also in another shard.
  void check_ids(const Store& shard, const Progress& progress = {}) const;

  // Builds the store that holds a shard's pairs: it contains the shard's items and their neighbours in other shards.
  // Uses only these `options`: pairs, distinct, overwrite, threads and progress.
  Info build_pairs(const std::filesystem::path& shard, const std::filesystem::path& path,
                   const BuildOptions& options = {}) const;

 private:
  class State;
  std::shared_ptr<const State> state_;
};

}  // namespace whyvec

// One collection in several stores, on any number of machines. You carry the bytes between them; docs/ray.md does that
// with Ray. The stores share one dictionary and its names, and no id is in two of them.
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

// Answers for the present state of one store, which it may outlive. Safe to share between threads.
class Shard {
 public:
  // `pairs` is the store that Shards::build_pairs() made for it, or null. Without it there are no exemplars.
  Shard(const Store& items, const Store* pairs, std::size_t number, std::size_t count);

  // An error is an answer too.
  std::string answer(std::string_view request) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

// Gives request i to shard i unless it is empty, and returns the answers in that order. It must throw if one is
// missing.
using Transport = std::function<std::vector<std::string>(const std::vector<std::string>& requests)>;

// Store's queries, across shards. Filters may hold no percentile, and groups take no sample. Safe to share between
// threads if the transport is.
class Shards {
 public:
  // Throws kConflict unless the shards are one whole collection, in order.
  Shards(std::size_t count, Transport transport);

  std::size_t items() const;
  std::size_t dimensions() const;

  SearchResult search(std::span<const float> query, const SearchOptions& options = {}) const;
  SearchResult search_id(std::string_view id, const SearchOptions& options = {}) const;
  std::vector<SearchResult> search_batch(std::span<const float> queries, const SearchOptions& options = {}) const;
  Listing list(const ListOptions& options = {}) const;
  std::optional<Item> get(std::string_view id) const;  // Nothing, if the id is absent.
  Explanation explain(std::string_view a, std::string_view b, std::size_t reasons = kAll) const;
  GroupExplanation explain_group(std::string_view group, const GroupOptions& options = {}) const;
  std::vector<Exemplar> exemplars(std::string_view a, std::string_view b, const ExemplarOptions& options = {}) const;

  // Throws kInvalidInput if another shard has an id of this one.
  void check_ids(const Store& shard, const Progress& progress = {}) const;

  // Builds a store of the shard's items and their neighbours in other shards, in which each of its items has its pairs.
  // Of `options` it reads pairs, distinct, overwrite, threads and progress.
  Info build_pairs(const std::filesystem::path& shard, const std::filesystem::path& path,
                   const BuildOptions& options = {}) const;

 private:
  class State;
  std::shared_ptr<const State> state_;
};

}  // namespace whyvec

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

#include "whyvec/batch.h"
#include "whyvec/explainer.h"
#include "whyvec/geo.h"
#include "whyvec/item.h"
#include "whyvec/options.h"
#include "whyvec/results.h"

namespace whyvec {

// Returns the GPU's name, or "cpu". Throws kDevice, with advice, if the device cannot be used.
std::string device_name(Device device);

// A folder of items, their concepts and their pairs.
//
// Safe to share between threads. Each call sees one consistent state of the store, and a single search runs on the
// calling thread. A call that names an absent id throws kNotFound, unless its comment says otherwise.
//
// In a child of fork(), a Store becomes a reader that holds no lock, even if it was a writer in the parent.
class Store {
 public:
  // ---- The calls that most programs need

  // Builds a store at `path` atomically. A store that is being replaced may stay in use: writes made to it during the
  // build are carried over, or else the build throws kConflict.
  static Info build(const std::filesystem::path& path, ItemSource& items, const BuildOptions& options = {});
  static Info build(const std::filesystem::path& path, std::span<const Item> items, const BuildOptions& options = {});

  // Creates an empty store and opens it for writing. Unless `options` supply a dictionary, the store searches exactly
  // and has no concepts until retrain().
  static Store create(const std::filesystem::path& path, std::size_t dimensions, const BuildOptions& options = {});

  static Store open(const std::filesystem::path& path, const OpenOptions& options = {});

  Store(Store&&) noexcept;
  Store& operator=(Store&&) noexcept;
  ~Store();  // A writer finishes its merges first.

  // Returns min(k, matches) hits.
  SearchResult search(std::span<const float> query, const SearchOptions& options = {}) const;

  // Searches without a query vector: by keywords alone, or by options.like.
  SearchResult search(const SearchOptions& options) const;

  // Searches with a stored item's vector, and excludes that item from the hits.
  SearchResult search_id(std::string_view id, const SearchOptions& options = {}) const;

  // Counts the items that pass a filter, and returns a page of them.
  Listing list(const ListOptions& options = {}) const;

  // For an absent id get() returns nothing, and at() throws. A document comes with its whole text.
  std::optional<StoredItem> get(std::string_view id) const;
  StoredItem at(std::string_view id) const;

  // Splits the similarity of two items into the contributions of their concepts, largest first. `space` is "sae", or
  // the title of an external space that has directions.
  Explanation explain(std::string_view a, std::string_view b, std::size_t reasons = kMainReasons,
                      std::string_view space = "sae") const;

  // Returns pairs that are similar for the same reasons as A and B, best first. No item appears twice. A, B and their
  // near-duplicates are excluded, except for A itself under `anchor`.
  std::vector<Exemplar> exemplars(std::string_view a, std::string_view b, const ExemplarOptions& options = {}) const;

  // Returns all dictionary concepts by number, then the user's own concepts, then the named concepts of other spaces.
  std::vector<ConceptSummary> concepts() const;

  // Applies a batch. Like every write, it requires OpenOptions::write, is atomic, returns once it is synced to disk,
  // and is visible at once to every query on this Store.
  WriteResult write(const Batch& batch, const Progress& progress = {});

  // Puts these items in one batch. Their ids must be distinct.
  WriteResult add(ItemSource& items, const Progress& progress = {});
  WriteResult add(std::span<const Item> items, const Progress& progress = {});

  // Removes these items in one batch, and reports those that were absent.
  WriteResult remove(std::span<const std::string> ids);

  // Catches up with other processes' writes and rebuilds, and returns whether there were any. Takes microseconds if
  // there were none. Queries can run concurrently, and keep the old state if it throws.
  bool refresh();

  // ---- More queries

  // Reads and checks the whole index now, so that no query waits for the disk as long as the index fits in memory.
  void preload(const Progress& progress = {}) const;

  // Returns a read-only Store that is fixed at the current state, for calls that must be consistent with each other.
  Store snapshot() const;

  // `queries` is [n, dimensions]. Uses the store's threads and device. `filters` is empty, or has one filter for each
  // query, which applies in addition to options.where. Likewise, `texts` replace options.query_text.
  std::vector<SearchResult> search_batch(std::span<const float> queries, const SearchOptions& options = {},
                                         std::span<const std::string> filters = {},
                                         std::span<const std::string> texts = {}) const;

  // Searches for a stream of queries, and calls `take` with each result, in order and on this thread. If `filter_field`
  // is set, that field of each query holds its filter. Its keywords are in the store's text field, or in "text".
  void search_batch(ItemSource& queries, const SearchOptions& options, const std::function<void(SearchResult)>& take,
                    std::string_view filter_field = {}) const;

  // Ranks the items by options.boost alone. A score is the sum of each weight times the item's activation, in units of
  // the concept's mean activation. Only items with a concept of positive weight are returned.
  SearchResult search_concepts(const SearchOptions& options) const;

  // get() for many ids, in their order.
  std::vector<std::optional<StoredItem>> get_batch(std::span<const std::string> ids) const;

  // Counts the values and the concepts of the items that pass a filter. With `hits`, it counts only those that the
  // store still has.
  Facets facets(const FacetOptions& options = {}) const;
  Facets facets(std::span<const Hit> hits, const FacetOptions& options = {}) const;

  // Returns groups of near-copies, the largest first. It searches once for each item, on the store's threads.
  std::vector<DuplicateGroup> duplicates(const DuplicateOptions& options = {}) const;

  // Explains why search() or search_id() does or does not return the item `id`. Scores every match, to find its rank.
  // If options.reasons is 0, it gives kMainReasons. `query` is empty for a search without a query vector.
  QueryExplanation explain_query(std::span<const float> query, std::string_view id,
                                 const SearchOptions& options = {}) const;
  QueryExplanation explain_query_id(std::string_view query, std::string_view id,
                                    const SearchOptions& options = {}) const;

  // explain() for many pairs, on the store's threads and device.
  std::vector<Explanation> explain_batch(std::span<const IdPair> pairs, std::size_t reasons = kMainReasons) const;

  // Returns the mean explanation over all pairs of distinct items that pass the filter `group`.
  GroupExplanation explain_group(std::string_view group, const GroupOptions& options = {}) const;

  // Projects up to `k` items of a group, and optionally of a second group, onto their first two principal components.
  std::vector<Point> layout(std::string_view group, std::string_view other = {}, std::size_t k = 300) const;

  // exemplars() for many pairs, on the store's threads and device.
  std::vector<std::vector<Exemplar>> exemplars_batch(std::span<const IdPair> pairs,
                                                     const ExemplarOptions& options = {}) const;

  // Returns an Explainer with this store's dictionary, metric and names. It may outlive the store.
  Explainer explainer() const;

  // Returns the interface for geographic queries. Throws kInvalidArgument if fit_geo() has not been run.
  Geo geo() const;

  // Returns the concepts with this name or number, each with its `k` strongest items and co-occurring concepts. An
  // unknown name throws, with a suggestion.
  std::vector<ConceptDetail> inspect(std::string_view name, std::size_t k = 10) const;

  // For each of a field's most common values, returns the `k` concepts that go with it most. Reads every item.
  std::vector<ValueConcepts> concepts_by(std::string_view field, std::size_t k = 5) const;

  // Streams every item and passage, oldest write first. The source may outlive the store.
  std::unique_ptr<ItemSource> items() const;

  std::vector<IdPair> own_pairs() const;  // The pairs that users added.
  std::vector<IdPair> neighbour_pairs() const;

  std::vector<OwnConcept> own_concepts() const;
  std::vector<GivenSpace> given_spaces() const;

  // These two return BuildOptions::model and BuildOptions::queries.
  ModelRecord model() const;
  std::vector<std::vector<float>> query_sample() const;

  std::size_t dimensions() const;
  bool has_passages() const;  // As BuildOptions::passages.
  Info info() const;
  Health health() const;  // Same as info().health, but takes only microseconds.
  std::filesystem::path path() const;
  Evaluation evaluate(const EvaluationOptions& options = {}) const;

  // Returns Info::dictionary, the dictionary's fingerprint. Empty if the store has no dictionary.
  std::string dictionary() const;

  // Throws kConflict unless `fingerprint` is empty or equals dictionary(). Call it on a snapshot() to pin any query.
  void require_dictionary(std::string_view fingerprint) const;

  // ---- More writes

  // Sets the names of these concepts.
  void name(std::span<const ConceptName> names);

  // Gives `name` to all concepts that these numbers and names refer to, and returns them. Without `threshold`, each
  // concept keeps its current one.
  std::vector<ConceptName> rename(std::span<const std::string> concepts, std::string_view name,
                                  std::optional<float> threshold = {});

  // Names concepts after the values or words that are most over-represented among their items, or after the nearest
  // word of a vocabulary, and returns the new names. They come before automatic names. Other names keep their meaning,
  // and a concept that already has one gets the new name as an alias.
  std::vector<ConceptName> learn_names(const NamingOptions& options);

  // Sets the model with which this writer embeds the phrases that it learns as the store grows.
  void set_phrase_encoder(PhraseEncoder encoder);

  // Leaves the dictionary's concepts with this name or number out of all scores and reasons, and returns their numbers.
  // Filters still see them. `undo` takes that back.
  std::vector<std::uint32_t> ignore(std::string_view name, bool undo = false);

  // Records the model, unless the store already has one. The same applies to the model's text field.
  void remember(const ModelRecord& model);

  // Defines a concept of your own, replacing any of that name. It appears in reasons, filters and steering.
  void define(const Definition& definition);
  void undefine(std::string_view name);

  // Updates the external spaces: drops those titled in `dropped`, adds or replaces `spaces`, and sets the items' codes.
  // Rewrites each item whose codes change, and skips absent ids.
  void give(std::span<const GivenSpace> spaces, const CodesById& codes, std::span<const std::string> dropped = {},
            const Progress& progress = {});

  // Fits geographic concepts to the items that have a location, replacing any earlier fit, and indexes all items.
  GeoReport fit_geo(const GeoOptions& options = {});

  // Waits for all background work on the index, and throws if it fails. Such a failure loses no writes.
  void settle();

  // Rewrites all files to erase every trace of removed or replaced data, including in learned names and own concepts.
  CompactionResult compact(const Progress& progress = {});

  // ---- Maintenance. These can run while a writer is open in any process.

  // Replaces the dictionary, and carries names over to matching directions. New concept numbers follow the old ones.
  static Info retrain(const std::filesystem::path& path, const TrainingOptions& options = {}, int threads = 0,
                      const Progress& progress = {}, Device device = Device::kCpu);

  // Copies a consistent state of a store to a new folder, which can be opened as a store.
  static void backup(const std::filesystem::path& path, const std::filesystem::path& copy, int threads = 0,
                     const Progress& progress = {});

  // Reads every byte, and checks the index against the records. Returns the first fault, or nothing for a sound store.
  static std::vector<std::string> verify(const std::filesystem::path& path, const Progress& progress = {});

  // Rebuilds a damaged index, and holds the write lock while it runs. Damaged records throw kCorruption, unless
  // `salvage` is set: they are then recovered from the index and the readable part of the log.
  static RepairResult repair(const std::filesystem::path& path, bool salvage = false, int threads = 0,
                             const Progress& progress = {});

 private:
  friend class Shard;
  struct State;
  explicit Store(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace whyvec

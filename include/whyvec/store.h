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

// The GPU's name, or "cpu". Throws kDevice, and says what to do, if the device cannot be used.
std::string device_name(Device device);

// A folder of items, their concepts and their pairs.
//
// Safe to share between threads. Each call sees one state of the store, and a single search stays on its caller's
// thread. A call that names an absent id throws kNotFound, unless its comment says otherwise.
//
// In a child of fork(), a Store is a reader that holds no lock, even if it is its parent's writer.
class Store {
 public:
  // ---- The calls that most programs need

  // The store appears at `path` whole, or not at all. One that it replaces may be in use: writes made meanwhile are
  // carried over, or the build throws kConflict.
  static Info build(const std::filesystem::path& path, ItemSource& items, const BuildOptions& options = {});
  static Info build(const std::filesystem::path& path, std::span<const Item> items, const BuildOptions& options = {});

  // Makes an empty store and opens it for writing. Unless `options` bring a dictionary, it searches exactly and has
  // no concepts until retrain().
  static Store create(const std::filesystem::path& path, std::size_t dimensions, const BuildOptions& options = {});

  static Store open(const std::filesystem::path& path, const OpenOptions& options = {});

  Store(Store&&) noexcept;
  Store& operator=(Store&&) noexcept;
  ~Store();  // A writer finishes its merges first.

  // Returns min(k, matches) hits.
  SearchResult search(std::span<const float> query, const SearchOptions& options = {}) const;

  // Searches with a stored item's vector, and leaves that item out.
  SearchResult search_id(std::string_view id, const SearchOptions& options = {}) const;

  // Counts the items that pass a filter, and returns a page of them.
  Listing list(const ListOptions& options = {}) const;

  // For an absent id get() returns nothing, and at() throws.
  std::optional<StoredItem> get(std::string_view id) const;
  StoredItem at(std::string_view id) const;

  // Splits the similarity of two items into the contributions of their concepts, largest first. `space` is "sae", or
  // the title of an external space that has directions.
  Explanation explain(std::string_view a, std::string_view b, std::size_t reasons = kAll,
                      std::string_view space = "sae") const;

  // Pairs that are alike for the same reasons as A and B, best first. No item appears twice, and neither do A, B
  // or their near-duplicates (but for A, under `anchor`).
  std::vector<Exemplar> exemplars(std::string_view a, std::string_view b, const ExemplarOptions& options = {}) const;

  // Every concept, by number; then the user's own, and the named ones of other spaces.
  std::vector<ConceptSummary> concepts() const;

  // Applies a batch. Like every write, it needs OpenOptions::write, is atomic, returns once it is synced to disk, and
  // is seen at once by every query on this Store.
  WriteResult write(const Batch& batch, const Progress& progress = {});

  // One batch that puts these items. An id may not come twice.
  WriteResult add(ItemSource& items, const Progress& progress = {});
  WriteResult add(std::span<const Item> items, const Progress& progress = {});

  // One batch that removes these items.
  void remove(std::span<const std::string> ids);

  // Catches up with other processes' writes and rebuilds, and returns whether there were any. It costs microseconds
  // when there were none. Queries go on meanwhile, and keep their state if it throws.
  bool refresh();

  // ---- More queries

  // Reads and checks the whole index now, so that no query waits for the disk while it fits in memory.
  void preload(const Progress& progress = {}) const;

  // An unchanging, read-only Store in this one's present state, for calls that must agree with each other.
  Store snapshot() const;

  // `queries` is [n, dimensions]. Uses the store's threads and device. `filters` is empty, or has one for each query,
  // which holds beside options.where.
  std::vector<SearchResult> search_batch(std::span<const float> queries, const SearchOptions& options = {},
                                         std::span<const std::string> filters = {}) const;

  // Searches for a stream of queries. With `filter_field`, that field of each is its filter. Results come in order, on
  // this thread.
  void search_batch(ItemSource& queries, const SearchOptions& options, const std::function<void(SearchResult)>& take,
                    std::string_view filter_field = {}) const;

  // explain() for many pairs, on the store's threads and device.
  std::vector<Explanation> explain_batch(std::span<const IdPair> pairs, std::size_t reasons = kAll) const;

  // The mean explanation over all pairs of different items that pass `group`.
  GroupExplanation explain_group(std::string_view group, const GroupOptions& options = {}) const;

  // Up to `k` items of a group, and of another if one is given, along their two principal components.
  std::vector<Point> layout(std::string_view group, std::string_view other = {}, std::size_t k = 300) const;

  // exemplars() for many pairs, on the store's threads and device.
  std::vector<std::vector<Exemplar>> exemplars_batch(std::span<const IdPair> pairs,
                                                     const ExemplarOptions& options = {}) const;

  // Explains any vectors with this store's dictionary, metric and names. It may outlive the store.
  Explainer explainer() const;

  // The geographic queries. Throws kInvalidArgument until fit_geo().
  Geo geo() const;

  // The concepts that a name or a number stands for, each with its `k` strongest items and companions. An unknown one
  // is an error, with a suggestion.
  std::vector<ConceptDetail> inspect(std::string_view name, std::size_t k = 10) const;

  // Every item, oldest write first. The source may outlive the store.
  std::unique_ptr<ItemSource> items() const;

  std::vector<IdPair> own_pairs() const;  // Those that users added.
  std::vector<IdPair> neighbour_pairs() const;

  std::vector<OwnConcept> own_concepts() const;
  std::vector<GivenSpace> given_spaces() const;

  // As the build was given them.
  ModelRecord model() const;
  std::vector<std::vector<float>> query_sample() const;

  std::size_t dimensions() const;
  Info info() const;
  Health health() const;  // As in info(), in microseconds.
  std::filesystem::path path() const;
  Evaluation evaluate(const EvaluationOptions& options = {}) const;

  // The dictionary's fingerprint, as in info(). Empty while the store has none.
  std::string dictionary() const;

  // Throws kConflict unless `fingerprint` is empty or the dictionary's. Call it on a snapshot() to pin any query.
  void require_dictionary(std::string_view fingerprint) const;

  // ---- More writes

  // Sets the names of these concepts.
  void name(std::span<const ConceptName> names);

  // Gives `name` to all that these numbers and names stand for, and returns them. Without a threshold each keeps its
  // own.
  std::vector<ConceptName> rename(std::span<const std::string> concepts, std::string_view name,
                                  std::optional<float> threshold = {});

  // Names concepts after the values or words that are most over-represented among their items, or after the nearest
  // word of a vocabulary, and returns those names. A concept with no clear name gets none. Names that the store has
  // keep their meaning, and a concept that has a learned name gets the new one as an alias.
  std::vector<ConceptName> learn_names(const NamingOptions& options);

  // For a store that was made without one: remembers the model, unless it remembers one already. Likewise its
  // text field.
  void remember(const ModelRecord& model);

  // Makes a concept of your own, or replaces the one of that name. Filters and steering then take it by its name.
  void define(const Definition& definition);
  void undefine(std::string_view name);

  // Drops spaces by title, adds these or replaces those of their titles, and gives items their codes. It rewrites
  // each item whose codes change, and passes over absent ids.
  void give(std::span<const GivenSpace> spaces, const CodesById& codes, std::span<const std::string> dropped = {},
            const Progress& progress = {});

  // Fits geographic concepts to the items that have a location, in place of any earlier ones, and indexes all items
  // for them.
  GeoReport fit_geo(const GeoOptions& options = {});

  // Waits until the index needs no more background work, and throws if that work fails. No write is lost by that.
  void settle();

  // Rewrites all files, so that nothing removed or replaced is left in them: not in learned names or own concepts
  // either.
  CompactionResult compact(const Progress& progress = {});

  // ---- Operation. These work beside a writer in any process.

  // Swaps in a new dictionary, and carries names over to matching directions. Concept numbers count on from the old.
  static Info retrain(const std::filesystem::path& path, const TrainingOptions& options = {}, int threads = 0,
                      const Progress& progress = {}, Device device = Device::kCpu);

  // Copies one state of a store to a new folder, which is a store itself.
  static void backup(const std::filesystem::path& path, const std::filesystem::path& copy, int threads = 0,
                     const Progress& progress = {});

  // Reads every byte, and holds the index against the records. Returns the first fault that it finds: none, for a sound
  // store.
  static std::vector<std::string> verify(const std::filesystem::path& path, const Progress& progress = {});

  // Rebuilds a damaged index; it is the store's writer meanwhile. Damaged records throw kCorruption, unless `salvage`
  // allows rebuilding them from the index and from the log as far as that can be read.
  static RepairResult repair(const std::filesystem::path& path, bool salvage = false, int threads = 0,
                             const Progress& progress = {});

 private:
  friend class Shard;
  struct State;
  explicit Store(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace whyvec

#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "whyvec/dictionary.h"
#include "whyvec/geo_model.h"
#include "whyvec/item.h"

namespace whyvec {

// A count that means "no limit".
inline constexpr std::size_t kAll = std::numeric_limits<std::size_t>::max();

// A number of reasons up to this is a limit, and reasons that are too weak to mean anything are left out. A larger
// number, such as kAll, lists those too.
inline constexpr std::size_t kMainReasons = 20;

// Called on the caller's thread. `total` is 0 while unknown. Return false to cancel: the call then throws
// kCancelled and changes nothing.
using Progress = std::function<bool(std::string_view stage, std::uint64_t done, std::uint64_t total)>;

// The device that runs batches, exemplars, builds and writes. docs/gpu.md lists what runs on a GPU.
enum class Device : std::uint8_t { kCpu, kCuda };

struct OpenOptions {
  bool write = false;  // A store has one writer at a time. Readers write nothing and take no lock.
  int threads = 0;     // For batches, groups and writes. 0: all cores.
  Device device = Device::kCpu;
  bool bypass_damaged_index = false;  // If the index cannot be opened, a reader rebuilds it in memory.
};

struct Word {
  std::string text;
  std::vector<float> vector;  // In the same embedding space as the items.
};

// The text model that made the items' vectors. Without one, a phrase's vector is inferred from the items that have it,
// which gives less accurate names. Encoder::phrases() returns one.
struct PhraseEncoder {
  std::function<std::vector<std::vector<float>>(std::span<const std::string> phrases)> embed;
  std::function<std::vector<Word>()> vocabulary;  // Optional: general words, which the items' text may lack.
  bool for_photos = false;  // The items are photos, which the model sets far apart from all words.

  // Set if the model is not the one that made the items' vectors. It embeds the photos in these items' metadata, and
  // gives an empty vector for one that it cannot read.
  std::function<std::vector<std::vector<float>>(std::span<const Metadata> items)> embed_photos;
};

// A size of 0 selects a default that depends on the amount of data.
struct TrainingOptions {
  std::size_t concepts = 0;
  std::size_t active = 0;                // Active concepts per item.
  std::size_t rows = 0;                  // Training rows in total, including repeats.
  std::optional<Dictionary> dictionary;  // Used instead of training one.
  bool accept_poor_fit = false;          // Accept `dictionary` even if it explains under 20% of the variance.
  std::uint64_t seed = 0;
  std::optional<double> variance_explained;  // Of `dictionary` on held-out rows: the baseline for drift.
  PhraseEncoder phrase_encoder;
  bool skip_naming = false;  // Learn no phrases or names. Those of BuildOptions::like are still kept.
};

// An unset option is taken from the store `like`, or else has the default shown here.
struct BuildOptions {
  std::optional<Metric> metric;         // Default: cosine.
  std::optional<std::size_t> pairs;     // The number of neighbours that each item is paired with. Default: 5.
  std::optional<std::string> distinct;  // Items that share a value of this field are not paired. Default: none.
  std::vector<std::string> fields;      // Fields that filters may use before any item has them.
  TrainingOptions training;
  std::filesystem::path like;          // Reuse this store's dictionary, names and user-added pairs.
  std::vector<ConceptName> names;      // For the concepts of `training.dictionary`.
  std::vector<std::uint32_t> ignored;  // Likewise, as in Store::ignore().
  std::vector<OwnConcept> own_concepts;
  std::vector<GivenSpace> given_spaces;
  std::optional<GeoModel> geo;                         // From Geo::model().
  ModelRecord model;                                   // Recorded in the store.
  std::vector<std::vector<float>> queries;             // Sample queries to calibrate recall on, if unlike the items.
  std::vector<IdPair> own_pairs;                       // User-added pairs, as in Batch::pair().
  std::optional<std::vector<IdPair>> neighbour_pairs;  // If set, these replace the search for neighbours.
  std::size_t foreign_items = 0;  // The first so many items are from other shards, and serve only as neighbours.
  std::uint64_t next_number = 0;  // Ids below this are numbers that an earlier store assigned.
  bool overwrite = false;         // Replace a store at the path. Nothing but a store is ever replaced.
  int threads = 0;                // 0: all cores.
  Device device = Device::kCpu;
  Progress progress;
  std::vector<std::string> keywords;  // Fields to index for keyword search, besides the embedded text.
  std::string language;               // Of their words, for stemming, or "none". Default: english.
  bool passages = false;              // The store holds documents: see kPassageMark and ReadOptions::passages.
};

// A concept is specified by its name ("stripes"), its number ("12") or a reason's phrase. With
// SearchOptions::embed_text, it can also be any words after "phrase:".
struct Boost {
  std::string name;
  float weight = 1;  // In units of the concept's mean activation. Negative steers away.
};

// What a search scores: the vectors, BM25 over the words of SearchOptions::query_text, or a weighted sum of the two.
enum class SearchMode : std::uint8_t { kVector, kKeyword, kHybrid };

// Returns a filter in which each `:name` is replaced by that value, or list of values. No value can become syntax.
//
//   store.search(query, {.where = bind_filter("tenant = :t AND id IN :ids", {{"t", tenant}, {"ids", ids}})});
std::string bind_filter(std::string_view filter, const Metadata& params);

struct SearchOptions {
  std::size_t k = 10;
  std::string where;        // A filter. Empty passes everything.
  std::size_t reasons = 0;  // The most reasons for each hit.
  std::vector<Boost> boost;
  std::vector<std::string> without;  // Concepts to remove from the query.
  std::string distinct;              // At most one hit for each value of this field.
  double recall = 0.95;              // The target for mean recall@k.
  bool exact = false;                // Score every match in float32.
  std::string dictionary;            // If set, the call throws kConflict unless it equals Info::dictionary.
  Progress progress;                 // Reports on a batch of queries in memory.
  std::string query_text;            // The text that the query vector was made from, for keywords and evidence.

  // Words that change the query: "like this, but blue". The store must have been built with a model that takes text.
  std::string change;

  // That model, as Encoder::embed_text(). It is called only for words that are not among the store's phrases.
  std::function<std::vector<float>(std::string_view text)> embed_text;
  SearchMode mode = SearchMode::kVector;
  std::vector<std::string> keywords;  // The fields to look for words in. Default: Info::keywords.
  double keyword_weight = 1;          // Scales the keywords' part of a hybrid score.
  std::vector<std::string> like;      // Ids of items that the hits should resemble, along with any query vector.
  std::vector<std::string> unlike;    // Ids of items that they should not. Items of both lists are never hits.
  std::size_t offset = 0;             // Hits to skip. Pages of one k never repeat a hit, while the store is unchanged.
  std::optional<double> min_score;
  double diverse = 0;               // From 0 to 1: how much a hit loses for resembling an earlier one.
  std::vector<std::string> fields;  // The fields of each hit's metadata. Empty: all. {"id"}: none.
  bool with_vectors = false;
};

struct ListOptions {
  std::string where;
  std::size_t limit = 10;
  std::size_t offset = 0;
  std::string dictionary;  // As in SearchOptions.
  std::string order_by;    // A field. Items that lack it come last, and ties are ordered by id. Empty: the id.
  bool descending = false;
  std::vector<std::string> fields;  // As in SearchOptions.
  bool with_vectors = false;
};

struct FacetOptions {
  std::string where;
  std::vector<std::string> fields;  // Default: those with at most 100 values, some of which repeat.
  std::size_t limit = 10;           // The most values of each field, and the most concepts.
  std::string dictionary;           // As in SearchOptions.
};

struct DuplicateOptions {
  std::string where;
  // The least cosine between copies, or under another metric minus the largest distance. Default: that of items which
  // are a quarter as far apart as two random ones.
  std::optional<double> min_score;
  std::size_t limit = kAll;         // The most groups.
  bool exact = false;               // Compare all pairs.
  std::vector<std::string> fields;  // As in SearchOptions.
  Progress progress;
};

// A group is the items that pass a filter. Set at most one of `with` and `against`.
struct GroupOptions {
  std::string with;     // Explain the pairs between the group and this second group.
  std::string against;  // Explain the pairs within the group, minus those between it and this second group.
  std::size_t reasons = kMainReasons;
  std::string dictionary;     // As in SearchOptions.
  std::size_t sample = kAll;  // A group with more items than this may be explained from this many sampled pairs.
};

struct ExemplarOptions {
  std::size_t k = 10;
  std::string where;  // Both items of a pair must pass this filter; with `anchor`, only the new one.
  std::size_t reasons = 3;
  std::string distinct;    // Items that share a value of this field count as one. Empty: the build's field.
  bool anchor = false;     // Keep A fixed, and find items that resemble A in the way that B does.
  bool exact = false;      // Compare with every pair.
  std::string dictionary;  // As in SearchOptions.
};

// Set either fields (`values`, `words`) or `vocabulary`.
struct NamingOptions {
  std::vector<std::string> values;  // Fields whose whole values may become names.
  std::vector<std::string> words;   // Text fields whose words may become names.
  std::vector<Word> vocabulary;
  Progress progress;
};

// Set either examples (`examples`, `where`) or `direction`.
struct Definition {
  std::string name;
  std::vector<std::string> examples;
  std::string where;
  std::string against;  // A filter for items that are known to lack the concept.
  std::vector<float> direction;
  std::optional<double> share;  // The share of items that get the concept. Default: inferred from examples, or 0.02.
};

struct EvaluationOptions {
  std::size_t pairs = 3000;  // The number of random pairs, and of stored pairs.
  std::size_t reasons = 3;   // The number of reasons to remove from each pair.
  std::uint64_t seed = 0;
  Progress progress;
};

}  // namespace whyvec

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "whyvec/dictionary.h"
#include "whyvec/item.h"

namespace whyvec {

// One concept's effect on a pair's score. A pair's reasons are sorted by descending |importance|. The arrays have an
// entry for each side: A and B, or the query and the hit.
struct Reason {
  std::string space;  // "keyword" for a word of the query that the item has.
  std::uint32_t number = 0;
  std::string name;         // The concept's name. Empty if it has none, or if neither side reaches its threshold.
  double importance = 0;    // How far the score drops without the concept. Negative: it sets the pair apart.
  double contribution = 0;  // The concept's share of the score.

  // The words to show. They fit both sides, or for a negative reason the side with the larger activation. Filters and
  // boosts accept them. Empty if no words fit.
  std::string phrase;
  std::vector<std::string> examples;  // If there is no phrase: the ids of the concept's strongest items.

  std::array<float, 2> activations{};
  bool shared = false;                               // Whether both sides have the concept.
  std::array<std::vector<std::string>, 2> evidence;  // The words in each side's text that carry the concept.
};

struct Explanation {
  double score = 0;
  double remainder = 0;  // The score minus the contributions of all reasons, even those past the number asked for.
  double baseline = 0;   // The part of the remainder that all items share.
  std::vector<Reason> reasons;
  double weak = 0;      // The part of the remainder from concepts that are too weak to be reasons.
  std::string summary;  // As Hit::summary.
};

// Why a search does or does not return an item.
struct QueryExplanation : Explanation {
  std::size_t rank = 0;             // From 1, in an exact search. If the item fails the filter: the rank it would have.
  std::size_t matches = 0;          // The number of items that pass the filter.
  std::vector<std::string> failed;  // The filter's conditions that the item fails.
  std::vector<Reason> lacks;        // The query's main concepts that the item lacks, strongest first.
  std::size_t passage = 0;          // As Hit::passage.
};

// The mean explanation over a group's pairs. A reason's activations are the means over the group, and over the second
// group or else all items. The concepts that are far more active in the group come first.
struct GroupExplanation : Explanation {
  std::size_t items = 0;
  std::size_t other_items = 0;  // In the `with` or `against` group.
  bool sampled = false;         // Whether pairs were sampled: under GroupOptions::sample, or for large groups under l2.
  double standard_error = 0;    // If sampled: the largest standard error among the score and the importances.
};

struct Hit {
  std::string id;
  float score = 0;  // Always exact.
  Metadata meta;
  std::vector<Reason> reasons;
  std::string summary;        // The reasons in one line: "both are about marine life and ships". Empty without reasons.
  std::vector<float> vector;  // With SearchOptions::with_vectors.
  // In a store of documents: the number of the best passage, from 1. The rest of the hit is that passage's.
  std::size_t passage = 0;
};

// How a search ran.
struct Plan {
  enum class Strategy : std::uint8_t { kNearestCells, kAllMatches, kExact, kFlatIndex, kKeywords };

  Strategy strategy = Strategy::kExact;
  std::size_t most_matches = 0;  // An upper bound, known before the search.
  std::size_t cells = 0;         // Cells that may hold a match.
  std::size_t cells_visited = 0;
  std::size_t rows_scanned = 0;   // Rows scored on quantised codes.
  std::size_t rows_rescored = 0;  // Rows scored in float32.
};

// Hits, best first, with ties ordered by id. Iterates like a vector.
struct SearchResult {
  std::vector<Hit> hits;
  Plan plan;
  std::string query_id;  // Set for a stream of queries that have ids.

  auto begin() const { return hits.begin(); }
  auto end() const { return hits.end(); }
  std::size_t size() const { return hits.size(); }
  bool empty() const { return hits.empty(); }
  const Hit& operator[](std::size_t i) const { return hits[i]; }
};

struct Listing {
  struct Entry {
    std::string id;
    Metadata meta;
    std::vector<float> vector;  // With ListOptions::with_vectors.
  };

  std::size_t matches = 0;
  std::vector<Entry> items;  // One page.
};

// What a set of items holds. A document counts once.
struct Facets {
  struct Count {
    Value value;
    std::size_t items = 0;
  };
  struct Field {
    std::string name;
    std::vector<Count> values;  // The most common first. Each element of a list counts.
    std::size_t distinct = 0;   // The number of values, including those past the limit.
    std::size_t missing = 0;    // The number of items that lack the field.
  };
  struct Concept {
    std::string name;                   // For concept('name'). It is the concept's number if it has no name.
    std::vector<std::string> examples;  // If it has none: the ids of its strongest items.
    std::size_t items = 0;              // How many of the items pass concept('name').
    double frequency = 0;               // The share of the whole store that does.
  };
  std::size_t items = 0;
  std::vector<Field> fields;
  std::vector<Concept> concepts;  // Those that set the items apart from the store, the most common first.
};

struct DuplicateGroup {
  std::vector<Hit> items;  // The one with the first id, and then its copies. Scores are against the first.
};

// An item's position in a 2D layout. Both coordinates are from -1 to 1.
struct Point {
  std::string id;
  float x = 0;
  float y = 0;
  bool other = false;  // Whether the item belongs to the second group.
};

struct Exemplar {
  std::string a;
  std::string b;
  double agreement = 0;  // The cosine between this pair's importances and the query pair's.
  double score = 0;
  std::vector<Reason> reasons;
};

struct Activation {
  std::uint32_t number = 0;
  std::string name;
  float activation = 0;
  std::vector<std::string> examples;  // From Store::get(), if it has no name: as Reason::examples.
};

// An item's concepts, for another database to filter by.
struct Code {
  std::vector<std::uint32_t> concepts;  // In ascending order.
  std::vector<float> activations;
  std::vector<std::string> names;  // The names for which the item passes concept('name').
  std::size_t end = 0;             // All concept numbers are below this.

  // Returns pgvector's sparsevec text. Its indices start at 1, so concept k is at k + 1.
  std::string sparsevec() const;
};

struct StoredItem : Item {
  std::vector<Activation> concepts;        // Strongest first.
  std::vector<Activation> other_concepts;  // Named concepts of other spaces that it passes, as "space:name".
};

struct ConceptSummary : ConceptName {
  std::size_t items = 0;  // The number of items that have the concept.
  double frequency = 0;   // Their share of all items.
  double mean_activation = 0;
  std::string space;  // "sae", "own", "geo" or an external space. Own concepts are identified by name only.
  std::vector<ConceptName> aliases;   // Its other names.
  std::vector<std::string> examples;  // If it has no name: the ids of its strongest items.
  bool ignored = false;
};

// The concepts that go with one value of a field.
struct ValueConcepts {
  struct Concept {
    std::uint32_t number = 0;
    std::string name;
    std::vector<std::string> examples;  // The ids of its strongest items.
    double correlation = 0;             // Between its activation and having the value, over the items with the field.
    double share = 0;                   // The share of the value's items that have the concept.
    double share_elsewhere = 0;         // The same for the items with other values.
  };

  Value value;
  std::size_t items = 0;
  std::vector<Concept> concepts;  // By descending correlation.
};

struct ConceptDetail : ConceptSummary {
  struct Member {
    std::string id;
    float activation = 0;
    Metadata meta;
  };
  struct Companion {
    std::uint32_t number = 0;
    std::string name;
    std::size_t items = 0;  // The number of items that have both concepts.
    double overlap = 0;     // Their Jaccard index: items with both, over items with either.
  };

  std::vector<Member> strongest;
  std::vector<Companion> co_occurring;
  float largest = 0;                   // The largest activation.
  std::vector<std::size_t> histogram;  // Item counts in 24 equal bins, from 0 to `largest`.
};

// Measured when the store was built.
struct Quality {
  double variance_explained = 0;  // On held-out rows.
  double dead_share = 0;          // The share of concepts that no item has.
  double recall = 0;              // Mean recall@10 of default searches against exact ones.
  double filtered_recall = 0;     // The same, under filters that point away from the query.
};

// How well the dictionary fits the items written since it was trained.
struct Drift {
  std::size_t items = 0;
  double variance_explained = 0;  // Over the latest 10,000 or so, on the scale of Quality::variance_explained.
  bool worse = false;             // Their error is 25% above that of the original items: time to retrain.
};

// Problems that an operator should know about. Neither of them loses writes.
struct Health {
  std::string merge_failure;  // Why the last background merge failed, if it did. Searches slow down until one succeeds.
  bool outdated_index = false;  // The index has an old layout. Readers rebuild it in memory until a writer opens it.
                                // has opened the store.
};

struct Info {
  std::size_t items = 0;
  std::size_t dimensions = 0;
  Metric metric = Metric::kCosine;
  std::size_t concepts = 0;
  std::size_t active = 0;
  std::size_t named = 0;
  std::size_t pairs = 0;
  std::size_t own_pairs = 0;  // How many of the pairs were added by users.
  std::size_t pairs_per_item = 0;
  std::string distinct;    // BuildOptions::distinct, if it was set.
  std::string dictionary;  // A fingerprint of its weights. Empty while the store has none.
  std::string model;       // The model's folder, if the store has recorded one.
  std::vector<std::string> fields;
  std::vector<std::string> text_fields;      // The fields that hold only text.
  std::optional<std::uint64_t> next_number;  // The next automatic id. Empty if the store has user-supplied ids.
  std::size_t cells = 0;
  std::size_t located = 0;       // Items that have a location.
  std::size_t geo_concepts = 0;  // Named or not. 0 until Store::fit_geo().
  std::vector<std::string> given_spaces;
  Quality quality;
  Drift drift;
  std::vector<std::string> declared_fields;  // From BuildOptions::fields. They are included in `fields`.
  Health health;
  std::size_t phrases = 0;             // The number of phrases that reasons can show.
  std::vector<std::uint32_t> ignored;  // The concepts of Store::ignore().
  std::vector<std::string> keywords;   // The fields that a keyword search reads by default.
  std::string language;
  std::optional<std::size_t> documents;  // Set with BuildOptions::passages. `items` then counts passages.
};

// How far explanations can be trusted. docs/concepts.md defines the figures.
struct Evaluation {
  struct Pairs {
    std::size_t pairs = 0;  // 0 if there were too few pairs to evaluate.
    double score = 0;       // The mean.
    double remainder_share = 0;
    double unexplained_share = 0;  // Like remainder_share, with the baseline subtracted.
    double recoverability = 0;
    double top_drop = 0;     // The drop in score when the most important reasons are removed.
    double random_drop = 0;  // The drop when as many random reasons are removed.

    // These are about each pair's most important reasons, of those whose importance is positive.
    double top_share = 0;      // Their contributions, over the score less its baseline.
    double named_share = 0;    // The share of them whose concept has a name.
    double fitting_share = 0;  // The share with a phrase that fits both items.
  };

  double variance_explained = 0;
  std::size_t reasons = 0;  // The number of reasons removed.
  Pairs random;             // Pairs of random items.
  Pairs stored;             // Neighbour pairs and user-added pairs.
};

struct WriteResult {
  std::vector<std::string> ids;           // Of the items put, in order.
  std::size_t replaced = 0;               // How many of them replaced an item.
  std::size_t unpaired = 0;               // How many pairs unpair() found.
  std::vector<std::string> mixed_fields;  // Fields that held one type of value, and now also hold another.
  std::size_t updated = 0;
  std::size_t removed = 0;
  std::vector<std::string> absent;  // The ids that were to be removed, and that no item had.
};

// The names and concepts that compaction changed because they were derived from removed items.
struct CompactionResult {
  std::size_t names_dropped = 0;                // Learned names whose words no item has any more.
  std::vector<std::string> concepts_redefined;  // Own concepts that lost some of their examples.
  std::vector<std::string> concepts_dropped;    // Own concepts that lost all of them.
};

struct RepairResult {
  bool rebuilt = false;                 // False if nothing was wrong.
  std::size_t writes_lost = 0;          // Can be above 0 only with `salvage`.
  std::vector<std::string> items_lost;  // Likewise: the ids of items whose vectors are damaged. Add them again.
};

}  // namespace whyvec

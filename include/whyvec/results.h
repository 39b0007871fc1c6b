#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "whyvec/dictionary.h"
#include "whyvec/item.h"

namespace whyvec {

// One concept's part in a pair's score. Lists of reasons have the largest |importance| first.
struct Reason {
  std::string space;
  std::uint32_t number = 0;
  std::string name;         // Empty if the concept has none.
  double importance = 0;    // How far the score drops without the concept. Negative: it sets the pair apart.
  double contribution = 0;  // The concept's share of the score.
};

struct Explanation {
  double score = 0;
  double remainder = 0;  // The score less all contributions, however many are listed.
  double baseline = 0;   // The part of the remainder that all items share.
  std::vector<Reason> reasons;
};

// Means over a group's pairs.
struct GroupExplanation : Explanation {
  std::size_t items = 0;
  std::size_t other_items = 0;  // In the `with` or `against` group.
  bool sampled = false;  // From a sample of the pairs: as GroupOptions::sample allows, or of large groups under l2.
  double standard_error = 0;  // Of a sample: the largest among the score and the importances.
};

struct Hit {
  std::string id;
  float score = 0;  // Always exact.
  Metadata meta;
  std::vector<Reason> reasons;
};

// How a search ran.
struct Plan {
  enum class Strategy : std::uint8_t { kNearestCells, kAllMatches, kExact, kFlatIndex };

  Strategy strategy = Strategy::kExact;
  std::size_t most_matches = 0;  // An upper bound, known before the search.
  std::size_t cells = 0;         // That may hold a match.
  std::size_t cells_visited = 0;
  std::size_t rows_scanned = 0;   // On quantised codes.
  std::size_t rows_rescored = 0;  // In float32.
};

// Hits, best first and ties by id. Iterates like a vector.
struct SearchResult {
  std::vector<Hit> hits;
  Plan plan;
  std::string query_id;  // In a stream of queries, if they have ids.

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
  };

  std::size_t matches = 0;
  std::vector<Entry> items;  // One page, by id.
};

// An item on a plane. Both coordinates are from -1 to 1.
struct Point {
  std::string id;
  float x = 0;
  float y = 0;
  bool other = false;  // It is of the other group.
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
};

// An item's concepts, for another database to filter by.
struct Code {
  std::vector<std::uint32_t> concepts;  // Rising.
  std::vector<float> activations;
  std::vector<std::string> names;  // Those that concept('name') passes it for.
  std::size_t end = 0;             // No concept has this number, or a higher one.

  // As pgvector reads it. That counts from 1, so concept k is at k + 1.
  std::string sparsevec() const;
};

struct StoredItem : Item {
  std::vector<Activation> concepts;  // Strongest first.
  std::vector<Activation>
      other_concepts;  // The named ones of external spaces whose filters it passes, as "space:name".
};

struct ConceptSummary : ConceptName {
  std::size_t items = 0;  // That have the concept.
  double frequency = 0;   // Their share of all items.
  double mean_activation = 0;
  std::string space;                 // "sae", "own", "geo" or a given one. An own concept is known by its name alone.
  std::vector<ConceptName> aliases;  // Its other names.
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
    std::size_t items = 0;  // That have both concepts.
    double overlap = 0;     // Those, over the items that have either.
  };

  std::vector<Member> strongest;
  std::vector<Companion> co_occurring;
  float largest = 0;                   // Activation.
  std::vector<std::size_t> histogram;  // The items in each of 24 equal steps up to that.
};

// Measured when the store was built.
struct Quality {
  double variance_explained = 0;  // On rows that training did not see.
  double dead_share = 0;          // Of concepts that no item has.
  double recall = 0;              // Mean recall@10 of default searches against exact ones.
  double filtered_recall = 0;     // The same, under filters that point away from the query.
};

// How well the dictionary fits the items written since it was made.
struct Drift {
  std::size_t items = 0;
  double variance_explained = 0;  // Over the latest 10,000 or so, on the scale of Quality::variance_explained.
  bool worse = false;             // Their error is a quarter above the old items': time to retrain.
};

// What an operator should know. No write is lost by either.
struct Health {
  std::string merge_failure;  // Why the last background merge failed, if it did. Searches slow down until one succeeds.
  bool outdated_index = false;  // Its files are an earlier version's, so each reader makes one in memory until a writer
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
  std::size_t own_pairs = 0;  // Those among them that users added.
  std::size_t pairs_per_item = 0;
  std::string distinct;    // The field that the build was given, if any.
  std::string dictionary;  // A fingerprint of its weights. Empty while the store has none.
  std::string model;       // Its folder, if the store remembers one.
  std::vector<std::string> fields;
  std::vector<std::string> text_fields;  // Those among them that hold nothing but text.
  std::optional<std::uint64_t>
      next_number;  // The id that an item without one would get. None if the store has real ids.
  std::size_t cells = 0;
  std::size_t located = 0;       // Items that have a location.
  std::size_t geo_concepts = 0;  // Named or not. 0 until Store::fit_geo().
  std::vector<std::string> given_spaces;
  Quality quality;
  Drift drift;
  std::vector<std::string> declared_fields;  // As the build was given them. They are among `fields`.
  Health health;
};

// How far explanations can be trusted. docs/concepts.md defines the figures.
struct Evaluation {
  struct Pairs {
    std::size_t pairs = 0;  // 0 if there were too few to judge.
    double score = 0;       // The mean.
    double remainder_share = 0;
    double unexplained_share = 0;  // The same, less the baseline.
    double recoverability = 0;
    double top_drop = 0;     // Of the score, without the most important reasons.
    double random_drop = 0;  // Without as many others.
  };

  double variance_explained = 0;
  std::size_t reasons = 0;  // That were removed.
  Pairs random;             // Of any two items.
  Pairs stored;             // Of neighbours, and the user's own.
};

struct WriteResult {
  std::vector<std::string> ids;           // Of the items put, in order.
  std::size_t replaced = 0;               // How many of them replaced an item.
  std::size_t unpaired = 0;               // How many pairs unpair() found.
  std::vector<std::string> mixed_fields;  // That held values of one type, and were given another.
};

// What held something of removed items.
struct CompactionResult {
  std::size_t names_dropped = 0;                // Learned names that no item bears any more.
  std::vector<std::string> concepts_redefined;  // Own concepts that have lost some examples,
  std::vector<std::string> concepts_dropped;    // or all.
};

struct RepairResult {
  bool rebuilt = false;         // False: nothing was wrong.
  std::size_t writes_lost = 0;  // Only ever under salvage.
};

}  // namespace whyvec

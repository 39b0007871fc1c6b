#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "whyvec/dictionary.h"
#include "whyvec/geo_model.h"
#include "whyvec/item.h"

namespace whyvec {

// As a count: no limit.
inline constexpr std::size_t kAll = std::numeric_limits<std::size_t>::max();

// Called on the caller's thread. `total` is 0 while unknown. Return false to cancel: the call then throws
// kCancelled and changes nothing.
using Progress = std::function<bool(std::string_view stage, std::uint64_t done, std::uint64_t total)>;

// Where batches, exemplars, builds and writes compute. docs/gpu.md says what moves.
enum class Device : std::uint8_t { kCpu, kCuda };

struct OpenOptions {
  bool write = false;  // One writer at a time. Reading writes nothing and takes no lock.
  int threads = 0;     // For batches, groups and writes. 0: all cores.
  Device device = Device::kCpu;
  bool bypass_damaged_index = false;  // A reader that cannot open the index makes one in memory, from the records.
};

// Sizes of 0 are chosen by the data's size.
struct TrainingOptions {
  std::size_t concepts = 0;
  std::size_t active = 0;                // Concepts an item.
  std::size_t rows = 0;                  // That training sees, repeats included.
  std::optional<Dictionary> dictionary;  // Used instead of training one.
  bool accept_poor_fit = false;          // Take a ready dictionary even if it explains under 20% of the variance.
  std::uint64_t seed = 0;
  std::optional<double> variance_explained;  // By `dictionary`, on held-out rows. Drift is judged against it.
};

// What is left unset comes from `like`, or else takes the default named here.
struct BuildOptions {
  std::optional<Metric> metric;         // Cosine.
  std::optional<std::size_t> pairs;     // Neighbours that each item is paired with: 5.
  std::optional<std::string> distinct;  // Items that share a value of this field are not paired: none.
  std::vector<std::string> fields;      // That filters may name before any item has them.
  TrainingOptions training;
  std::filesystem::path like;      // Keep this store's dictionary, names and users' pairs.
  std::vector<ConceptName> names;  // For the concepts of `training.dictionary`.
  std::vector<OwnConcept> own_concepts;
  std::vector<GivenSpace> given_spaces;
  std::optional<GeoModel> geo;  // As Geo::model() gives it.
  ModelRecord model;            // For the store to remember.
  std::vector<std::vector<float>>
      queries;                    // A sample, if they are unlike the items. The recall target then holds for such.
  std::vector<IdPair> own_pairs;  // As Batch::pair() adds them.
  std::optional<std::vector<IdPair>> neighbour_pairs;  // Taken as they are, instead of searching for neighbours.
  std::size_t foreign_items = 0;  // So many items come first, and are paired only as the others' neighbours.
  std::uint64_t next_number = 0;  // Ids below this are row numbers that an earlier store gave out.
  bool overwrite = false;         // Replace a store at the path. Nothing but a store is ever replaced.
  int threads = 0;                // 0: all cores.
  Device device = Device::kCpu;
  Progress progress;
};

// Wherever a concept is a string, it is a name ("stripes") or a number ("12").
struct Boost {
  std::string name;
  float weight = 1;  // In units of the concept's mean activation. Negative steers away.
};

struct SearchOptions {
  std::size_t k = 10;
  std::string where;        // A filter. Empty passes everything.
  std::size_t reasons = 0;  // For each hit.
  std::vector<Boost> boost;
  std::vector<std::string> without;  // Concepts to remove from the query.
  std::string distinct;              // At most one hit for each value of this field.
  double recall = 0.95;              // The mean recall@k to reach.
  bool exact = false;                // Score every match in float32.
  std::string dictionary;            // If given, the call throws kConflict unless this is Info::dictionary.
  Progress progress;                 // Of a batch in memory.
};

struct ListOptions {
  std::string where;
  std::size_t limit = 10;
  std::size_t offset = 0;
  std::string dictionary;  // As in SearchOptions.
};

// A group is the items that pass a filter. Set at most one of `with` and `against`.
struct GroupOptions {
  std::string with;     // Explain the pairs that run across to this group.
  std::string against;  // Explain the pairs within the group, less those that run across to this one.
  std::size_t reasons = kAll;
  std::string dictionary;     // As in SearchOptions.
  std::size_t sample = kAll;  // Groups of more items than this may be explained from as many of their pairs.
};

struct ExemplarOptions {
  std::size_t k = 10;
  std::string where;  // Both ends must pass it; with `anchor`, the new end.
  std::size_t reasons = 3;
  std::string distinct;    // Items that share a value of this field count as one. Empty: the build's field.
  bool anchor = false;     // Keep A, and search all items for those like A in the way B is.
  bool exact = false;      // Compare with every pair.
  std::string dictionary;  // As in SearchOptions.
};

struct Word {
  std::string text;
  std::vector<float> vector;  // In the items' space.
};

// Give fields, or a vocabulary.
struct NamingOptions {
  std::vector<std::string> values;  // Fields whose whole values may become names.
  std::vector<std::string> words;   // Text fields whose words may become names.
  std::vector<Word> vocabulary;
  Progress progress;
};

// Give examples, by id or by filter, or else a direction.
struct Definition {
  std::string name;
  std::vector<std::string> examples;
  std::string where;
  std::string against;  // A filter for items that are known to lack the concept.
  std::vector<float> direction;
  std::optional<double> share;  // Of the items that are to have it. Default: as the examples suggest, or else 0.02.
};

struct EvaluationOptions {
  std::size_t pairs = 3000;  // Of each kind.
  std::size_t reasons = 3;   // To remove.
  std::uint64_t seed = 0;
  Progress progress;
};

}  // namespace whyvec

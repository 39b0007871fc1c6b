// What a store keeps in RocksDB. docs/format.md specifies the keys and values.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compute/sparse.h"
#include "storage/database.h"
#include "storage/packs.h"
#include "whyvec/dictionary.h"
#include "whyvec/item.h"

namespace whyvec::storage {

// Items, pairs and tombstones are numbered from one counter, in the order of their writing. A record never changes:
// a changed item is removed, and written anew under a later sequence number.
using SequenceNumber = std::uint64_t;

struct Range {
  SequenceNumber first = 0;
  SequenceNumber end = 0;

  bool operator==(const Range&) const = default;
};

// Index files that cover a range of sequence numbers.
struct SegmentRecord {
  std::uint64_t file = 0;  // 0: the segment is in memory only.
  Range range;

  bool operator==(const SegmentRecord&) const = default;
};

enum class BuildStage : std::uint8_t { kItems, kDictionary, kCodes, kPairs, kDone };

// The store's settings and its list of segments. Every write replaces this record.
struct Manifest {
  Metric metric = Metric::kCosine;
  std::uint64_t dimensions = 0;
  std::uint64_t pairs_per_item = 0;
  std::string distinct;

  std::uint64_t writes = 0;  // Writes and merges so far.
  std::uint64_t items = 0;
  SequenceNumber next_sequence = 0;
  bool numbered = true;  // All ids are numbers that the store gave out.
  std::uint64_t next_number = 0;

  std::string dictionary;           // Its fingerprint, or empty.
  std::uint64_t names_version = 0;  // Counts changes to the concept spaces and the background.
  double variance = 0;              // Of the items at the build, in the dictionary's input space.
  double error = 0;                 // The dictionary's mean squared error on held-out items.
  double dead_share = 0;
  double recall = 0;
  double filtered_recall = 0;
  std::uint64_t new_items = 0;
  double new_error = 0;  // A moving mean over the items written since.

  std::uint64_t next_file = 1;
  std::vector<SegmentRecord> segments;  // Contiguous. Later sequence numbers are indexed in memory.

  BuildStage stage = BuildStage::kItems;  // The last stage that the build finished.
  std::string recipe;                     // Identifies an unfinished build's input and options.

  std::uint64_t compactions = 0;
  std::uint64_t puts_until_naming = 0;  // Phrases are learned again after so many more items are written. 0: never.
  bool packed = false;                  // The first segment's vectors, codes and pairs are in its packs.
};

void put_manifest(Sink& sink, const Manifest& manifest);
Manifest read_manifest(const View& view);

// Returns the dictionary's fingerprint.
std::string put_dictionary(Sink& sink, std::uint8_t space, const Dictionary& dictionary);
Dictionary read_dictionary(const View& view, std::uint8_t space);
std::string fingerprint(const Dictionary& dictionary);

void put_names(Sink& sink, std::uint8_t space, const std::vector<ConceptName>& names);
std::vector<ConceptName> read_names(const View& view, std::uint8_t space);

// The phrases that reasons can show. index::Lexicon explains them.
struct Phrases {
  struct Phrase {
    std::string text;
    float step = 0;  // Its direction is this times its row of `directions`.
    float threshold = 0;
    float prior = 0;          // How much it is preferred, before any item is known.
    bool built_in = false;    // It comes from the vocabulary, and so not from the items.
    bool from_model = false;  // A model embedded it.
  };
  struct Candidate {
    std::uint16_t phrase = 0;
    float alignment = 0;  // The cosine between the phrase's direction and the concept's.
  };

  std::vector<Phrase> phrases;
  std::string directions;  // [phrases, dimensions] in signed bytes
  std::vector<float> item_mean;
  float spread = 1;                                // The items' root mean square distance from their mean.
  std::vector<float> model_mean;                   // Of the model's embeddings of phrases. Empty without a model.
  std::vector<std::vector<Candidate>> candidates;  // For each concept, best first.
  bool for_photos = false;  // The model's words lie apart from the items. `spread` and the alignments make up for that.
};

void put_phrases(Sink& sink, const Phrases& phrases);
std::optional<Phrases> read_phrases(const View& view);

// The positions in the dictionary of the concepts that the store ignores, in ascending order.
void put_ignored(Sink& sink, const std::vector<compute::ConceptNumber>& ignored);
std::vector<compute::ConceptNumber> read_ignored(const View& view);

// Rarely changing information about a store, other than its items and concepts.
struct Background {
  ModelRecord model;
  std::vector<std::vector<float>> queries;
  std::vector<std::string> declared_fields;

  // Sorted digests of the fields, value types and names that the store has had. Filters still accept those, while
  // compaction can erase their text.
  std::vector<std::uint32_t> history;

  // Learned names and own concepts that may derive from a removed item, sorted. Compaction reviews them.
  std::vector<std::string> names_to_review;
  std::vector<std::string> concepts_to_review;

  // As in BuildOptions.
  std::vector<std::string> keywords;
  std::string language;
  bool passages = false;

  // `keywords`, after the embedded text.
  std::vector<std::string> keyword_fields() const;

  bool operator==(const Background&) const = default;
};

void put_background(Sink& sink, const Background& background);
Background read_background(const View& view);

void put_own_concepts(Sink& sink, const std::vector<OwnConcept>& own);
std::vector<OwnConcept> read_own_concepts(const View& view);

void put_given_spaces(Sink& sink, std::vector<GivenSpace> spaces);
std::vector<GivenSpace> read_given_spaces(const View& view);

// The bytes are from to_bytes(), or empty if there is no model.
void put_geo_model(Sink& sink, std::string_view bytes);
std::string read_geo_model(const View& view);

// `record` is from encode_item().
void put_item(Sink& sink, SequenceNumber sequence, std::string_view record, std::span<const float> vector);
void scan_items(const View& view, Range range,
                const std::function<void(SequenceNumber, std::string_view record)>& visit);

// Vectors, codes and pairs are written one by one, and moved into packs whenever the first segment is made anew. A scan
// of them must cover all of the first segment or none of it.
enum class Packable : char { kVectors = 'V', kCodes = 'C', kPairs = 'P' };

// Starts a pack for a new first segment, whose vectors must come first.
std::unique_ptr<PackWriter> new_pack(const View& view, std::uint64_t file, Packable kind);

// Frees the space of older packs, and of the single records that the manifest's packs have replaced.
void discard_replaced(const Database& database, const Manifest& manifest);

// Reads every record, and so checks it against its checksum. Throws kCorruption.
void check_records(const View& view);

// Copies all records but the journal, and unpacks them. Calls `tick` after each.
void copy_records(const View& view, Sink& sink, const std::function<void()>& tick);

// The bytes are from compute::narrow(), and have no alignment.
void scan_vectors(const View& view, Range range,
                  const std::function<void(SequenceNumber, std::string_view bytes)>& visit);

void put_code(Sink& sink, SequenceNumber sequence, compute::SparseView code);
void scan_codes(const View& view, Range range, const std::function<void(SequenceNumber, compute::SparseView)>& visit);

// A code as a pack holds it: the activations, the concepts, and padding to a multiple of four bytes.
void pack_code(compute::SparseView code, std::string& out);

struct PairRecord {
  SequenceNumber a = 0;
  SequenceNumber b = 0;
  bool own = false;              // A user added it.
  std::string_view explanation;  // A compute::ExplanationCode. Empty in a record of format 1, which has `importances`.
  compute::SparseVector importances;
};

// The explanation comes last in the bytes.
std::string encode_pair(const PairRecord& pair);
void put_pair(Sink& sink, SequenceNumber sequence, const PairRecord& pair);
void scan_pairs(const View& view, Range range, const std::function<void(SequenceNumber, const PairRecord&)>& visit);

// A record in a pack stays there until the next one is made. Scans skip it, because it or its item has a tombstone.
void erase_item(Transaction& transaction, SequenceNumber sequence);
void erase_pair(Transaction& transaction, SequenceNumber sequence);

// Tells index segments that were made earlier that the item or pair `removed` is gone.
void put_tombstone(Sink& sink, SequenceNumber sequence, SequenceNumber removed);
std::vector<SequenceNumber> read_tombstones(const View& view, Range range);
void erase_tombstones(Transaction& transaction, Range range);

// What a write did to an item.
struct ItemChange {
  std::string id;
  bool whole = false;  // The item was put or removed, so the other members are unused.
  bool vector = false;
  bool codes = false;
  std::vector<std::string> fields;  // Set or unset.
};

// The journal tells a pending rebuild what to carry over. Each entry describes the write that used `range`.
void put_journal_entry(Sink& sink, Range range, const std::vector<ItemChange>& changes);

// Returns nothing if the journal lacks any write in the range.
std::optional<std::vector<ItemChange>> read_journal(const View& view, Range range);
void erase_journal(Transaction& transaction);

}  // namespace whyvec::storage

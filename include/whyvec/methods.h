// Three kinds of concept that are computed from a photo model's internals: words, prototypes and circuits. Link
// whyvec::media. See docs/methods.md.
//
// These functions use the items that have a photo in kPhotoField. `encoder` must be Encoder::of(store). Each fit
// replaces the previous one of its kind in a single write.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "whyvec/encoder.h"

namespace whyvec {

// Selects the photos that a fit trains on. All photos get codes afterwards.
struct StudyOptions {
  std::string where;
  std::optional<std::size_t> sample;  // Maximum photos. Default: what fits in 1.6 GB, or 100 with red circles.
  std::uint64_t seed = 0;
  Progress progress;
  std::function<void(const std::string& message)> notice;  // Is warned of photos that cannot be read.
};

// Computes the missing codes, in the external spaces of `store`, for items that have a photo. read_additions() already
// does this; call it for a build whose BuildOptions::like is that store.
std::unique_ptr<ItemSource> with_codes(std::unique_ptr<ItemSource> items, const Store& store, const Encoder& encoder,
                                       const ReadOptions& options = {});

// The same for a batch's puts, and for updates that change the photo. Store::write() itself computes no such codes. It
// only keeps those of an item whose vector and photo are unchanged.
Batch with_codes(Batch batch, const Store& store, const Encoder& encoder, const ReadOptions& options = {});

// A part of a stored item's photo.
struct Patch {
  std::string id;
  Region region;
};

// ---- Words: the space `word`

// Marks where a word appears in a photo. Without a box, a mask or a map, it covers the whole photo. An empty word marks
// a photo that shows none of the words.
struct Anchor {
  std::string id;
  std::string word;
  std::optional<Region> box;
  std::filesystem::path mask;  // An image that is bright where the word appears.
  std::vector<float> map;      // A square grid over the photo, row by row, from 0 to 1.
};

struct Term {
  std::string word;
  std::string label;  // If set, the word is anchored only in photos whose field WordOptions::by has this value.
};

// Set either `anchors`, or `vocabulary` and `clip`.
struct WordOptions : StudyOptions {
  std::vector<Anchor> anchors;
  std::vector<Term> vocabulary;
  std::string by;
  std::filesystem::path clip;
  bool one_pass = false;  // Read CLIP's patches, instead of drawing a red circle on each.
};

struct WordReport {
  struct Entry {
    std::string word;
    double evidence = 0;  // The correlation between its anchors and its heatmaps, on photos left out of the fit.
    bool kept = false;
  };

  std::size_t photos = 0;
  std::vector<Entry> words;
};

// Reads a table with the columns `id` and `word`, and optionally `mask`, `map`, or `left`, `top`, `right` and `bottom`.
std::vector<Anchor> read_anchors(const std::filesystem::path& file, const ReadOptions& options = {});

// Reads the lines of a .txt file, or a table with the column `word` and optionally `label`.
std::vector<Term> read_terms(const std::filesystem::path& file, const ReadOptions& options = {});

WordReport fit_words(Store& store, const Encoder& encoder, const WordOptions& options);

struct Description {
  struct Entry {
    std::string word;
    float activation = 0;    // The mean of its map.
    bool present = false;    // Whether the photo would pass concept('word:...').
    std::vector<float> map;  // [rows, columns], over `view`.
  };

  Photo view;
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::vector<Entry> words;  // Strongest first.
};

Description describe(const Store& store, const Encoder& encoder, const std::filesystem::path& photo);

// ---- Prototypes: the spaces `prototype` and `label`

struct PrototypeOptions : StudyOptions {
  std::size_t per_label = 8;
  std::size_t prototypes = 0;  // Before pruning. 0: 16 per label, and at least 256.
  double held_out = 0.1;
};

struct PrototypeReport {
  std::size_t photos = 0;
  std::size_t labels = 0;
  std::size_t prototypes = 0;
  std::size_t held_out = 0;  // Photos on which the figures below were measured.
  double accuracy = 0;
  double ocla = 0;            // The share of photos for which only the true label has a probability above 0.5.
  double per_prediction = 0;  // The number of prototypes that the predicted label uses.
};

PrototypeReport fit_prototypes(Store& store, const Encoder& encoder, std::string_view field,
                               const PrototypeOptions& options = {});

struct Prediction {
  struct Label {
    std::string label;
    double probability = 0;  // Independent for each label, so they need not add up to 1.
  };
  struct Evidence {
    std::string prototype;
    double contribution = 0;  // These add up to the first label's logit.
    Region region;
    std::vector<Patch> resembles;  // Empty if the prototype counts against the label.
  };

  std::vector<Label> labels;  // The likeliest first.
  std::vector<Evidence> prototypes;
};

Prediction predict(const Store& store, const Encoder& encoder, const std::filesystem::path& photo,
                   std::size_t patches = 3);

struct Dispute {
  std::string id;
  std::string stored;
  std::string predicted;
  double probability = 0;
  double stored_probability = 0;
};

// Returns the items whose stored label differs from the predicted one, clearest cases first. An item that the
// classifier was trained on is judged by another classifier, which was trained without it.
std::vector<Dispute> disputes(const Store& store);

// ---- Circuits: the spaces `node` and `circuit`. They need the model's layers.

struct NodeReport {
  std::size_t photos = 0;
  std::size_t layers = 0;
  std::size_t nodes = 0;
};

NodeReport index_layers(Store& store, const Encoder& encoder, const StudyOptions& options = {});

struct Circuit {
  struct Node {
    std::uint32_t number = 0;  // In the space `node`.
    std::size_t layer = 0;
    std::size_t unit = 0;
    float score = 0;
    Region region;  // Where it fires most in the first query photo.
    std::vector<Patch> examples;
  };
  struct Edge {
    std::uint32_t source = 0;
    std::uint32_t target = 0;
    float sensitivity = 0;  // The target's share of its layer's total loss when the source is removed.
    float flow = 0;         // The share of the source's top photos that are among the target's.
  };

  std::vector<std::uint32_t> numbers() const;

  std::vector<Node> nodes;  // By number, so the root comes first.
  std::vector<Edge> edges;
};

struct TraceOptions {
  std::size_t k = kAll;
  std::size_t examples = 0;  // For each node. Each example photo costs one forward pass.
  Progress progress;
};

// Returns the circuits of one photo, or those that several photos share, largest first.
std::vector<Circuit> trace(const Store& store, const Encoder& encoder, std::span<const std::filesystem::path> photos,
                           const TraceOptions& options = {});

// Saves these nodes as a concept, replacing any of that name. An empty list of nodes removes the concept.
void save_circuit(Store& store, std::string_view name, std::span<const std::uint32_t> nodes);
std::vector<std::uint32_t> saved_circuit(const Store& store, std::string_view name);

struct Effect {
  struct Side {
    std::string label;  // The likeliest class of the model's own classifier, if it has one.
    float logit = 0;    // For the class that was likeliest before the change.
    SearchResult neighbours;
  };

  Side before;
  Side after;
  double cosine = 1;  // Between the two embeddings.
};

// Runs the model with these nodes multiplied by `gain`: 0 suppresses them, and above 1 amplifies.
Effect scale_nodes(const Store& store, const Encoder& encoder, const std::filesystem::path& photo,
                   std::span<const std::uint32_t> nodes, float gain, std::size_t k = 5);

}  // namespace whyvec

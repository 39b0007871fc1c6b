
#include "python/parts.h"
#include "whyvec/json.h"

namespace whyvec::python {
namespace {

using std::string;
using Path = std::filesystem::path;
using Opened = const OpenStore&;
using Model = const Encoder&;
using Nodes = std::vector<std::uint32_t>;

struct Patches {
  std::size_t patches = 3;
};
struct Shown {
  std::size_t k = 5;
};

template <class Options>
Options warning(Options options) {
  options.notice = with_warnings({}).notice;
  return options;
}

Members<StudyOptions> study_keywords() { return keywords_of<StudyOptions>().include(MEMBERS(StudyOptions, progress)); }

void add_words(nb::module_& m) {
  record(m, "Anchor", "Where a word lies in a photo: a box, a mask, a map, or else all of it.",
         MEMBERS(Anchor, id, word, box, mask, map), 2);
  record(m, "Term", "A word, perhaps for the photos of one label.", MEMBERS(Term, word, label), 1);
  record(m, "WordEvidence", "How well the model bears a word out.", MEMBERS(WordReport::Entry, word, evidence, kept));
  shown(record(m, "WordReport", "What a fit made of each word.", MEMBERS(WordReport, photos, words)));
  record(m, "FoundWord", "A word in a photo, with its map row by row.",
         MEMBERS(Description::Entry, word, activation, present, map));
  shown(
      record(m, "Description", "A photo's words, strongest first.", MEMBERS(Description, view, rows, columns, words)));
  define(
      m, "read_anchors", {"file"}, "Reads a table with the columns id and word.",
      +[](const Path& file) { return read_anchors(file, with_warnings({})); });
  define(
      m, "read_terms", {"file"}, "Reads words, perhaps with labels.",
      +[](const Path& file) { return read_terms(file, with_warnings({})); });
  define(
      m, "fit_words", {"store", "encoder"},
      keywords_of<WordOptions>().include(MEMBERS(WordOptions, anchors, vocabulary)).include(study_keywords()),
      "Learns each word from `anchors`, or from `vocabulary` and `clip`, and gives all photos their words.",
      +[](Opened store, Model encoder, const WordOptions& o) { return fit_words(*store, encoder, warning(o)); });
  define(
      m, "describe", {"store", "encoder", "photo"}, "A photo's words, and where they lie.",
      +[](Opened store, Model encoder, const Path& photo) { return describe(*store, encoder, photo); });
  define(
      m, "draw_description", {"description"}, MEMBERS(Shown, k), "The heatmaps of its first words.",
      +[](const Description& found, const Shown& o) { return draw_description(found, o.k); });
}

void add_prototypes(nb::module_& m) {
  shown(record(m, "PrototypeReport", "A head's sizes, and its figures on held-out photos.",
               MEMBERS(PrototypeReport, photos, labels, prototypes, held_out, accuracy, ocla, per_prediction)));
  record(m, "Label", "A label, and its own probability.", MEMBERS(Prediction::Label, label, probability));
  record(m, "Evidence", "A prototype's part in a prediction.",
         MEMBERS(Prediction::Evidence, prototype, contribution, region, resembles));
  shown(record(m, "Prediction", "Labels, the likeliest first, and that one's prototypes.",
               MEMBERS(Prediction, labels, prototypes)));
  shown(record(m, "Dispute", "An item whose stored label is not the likeliest.",
               MEMBERS(Dispute, id, stored, predicted, probability, stored_probability)));
  define(
      m, "fit_prototypes", {"store", "encoder", "field"}, keywords_of<PrototypeOptions>().include(study_keywords()),
      "Makes the spaces `prototype` and `label`.",
      +[](Opened store, Model encoder, const string& field, const PrototypeOptions& o) {
        return fit_prototypes(*store, encoder, field, warning(o));
      });
  define(
      m, "predict", {"store", "encoder", "photo"}, MEMBERS(Patches, patches), "Labels a photo, and says why.",
      +[](Opened store, Model encoder, const Path& photo, const Patches& o) {
        return predict(*store, encoder, photo, o.patches);
      });
  define(m, "disputes", {"store"}, "The clearest cases come first.", +[](Opened store) { return disputes(*store); });
  define(
      m, "draw_prediction", {"store", "photo", "prediction"},
      "Each prototype's region, beside the patches that it resembles.",
      +[](Opened store, const Path& photo, const Prediction& prediction) {
        return draw_prediction(*store, photo, prediction);
      });
}

void add_circuits(nb::module_& m) {
  shown(record(m, "NodeReport", "What was indexed.", MEMBERS(NodeReport, photos, layers, nodes)));
  record(m, "Node", "A channel or an MLP unit.", MEMBERS(Circuit::Node, number, layer, unit, score, region, examples));
  record(m, "Edge", "From a node to one of the next layer.", MEMBERS(Circuit::Edge, source, target, sensitivity, flow));
  auto circuit =
      record(m, "Circuit", "Nodes that build one concept. The root comes first.", MEMBERS(Circuit, nodes, edges));
  define(circuit, "numbers", {"self"}, "Those of its nodes.", +[](const Circuit& self) { return self.numbers(); });
  define(
      circuit, "to_json", {"self"}, "As the command line writes it.",
      +[](const Circuit& self) { return to_json(self); });
  record(m, "Side", "What the model makes of a photo.", MEMBERS(Effect::Side, label, logit, neighbours));
  shown(record(m, "Effect", "Before and after nodes are scaled.", MEMBERS(Effect, before, after, cosine)));
  define(
      m, "index_layers", {"store", "encoder"}, study_keywords(), "Makes the space `node`.",
      +[](Opened store, Model encoder, const StudyOptions& o) { return index_layers(*store, encoder, warning(o)); });
  define(
      m, "trace", {"store", "encoder", "photos"}, MEMBERS(TraceOptions, k, examples, progress),
      "The circuits that these photos have in common.",
      +[](Opened store, Model encoder, const std::vector<Path>& photos, const TraceOptions& o) {
        return trace(*store, encoder, photos, o);
      });
  define(
      m, "save_circuit", {"store", "name", "nodes"}, "Makes these nodes a concept. With none, removes it.",
      +[](Opened store, const string& name, const Nodes& nodes) { save_circuit(*store, name, nodes); });
  define(
      m, "saved_circuit", {"store", "name"}, "Its nodes.",
      +[](Opened store, const string& name) { return saved_circuit(*store, name); });
  define(
      m, "scale_nodes", {"store", "encoder", "photo", "nodes", "gain"}, MEMBERS(Shown, k),
      "A gain of 0 suppresses them, and one above 1 amplifies.",
      +[](Opened store, Model encoder, const Path& photo, const Nodes& nodes, float gain, const Shown& o) {
        return scale_nodes(*store, encoder, photo, nodes, gain, o.k);
      });
  define(
      m, "draw_circuits", {"store", "photo", "circuits"}, "As SVG. `photo` is the first that was traced.",
      +[](Opened store, const Path& photo, const std::vector<Circuit>& circuits) {
        return draw_circuits(*store, photo, circuits);
      });
}

}  // namespace

void add_methods(nb::module_& module) {
  record(module, "Region", "A part of a photo, in shares of its width and height.",
         MEMBERS(Region, left, top, right, bottom), 4);
  record(module, "Patch", "A part of a stored item's photo.", MEMBERS(Patch, id, region));
  define(
      module, "photo_of", {"store", "id"}, "The file that an item names.",
      +[](Opened store, const string& id) { return photo_of(*store, id); });
  add_words(module);
  add_prototypes(module);
  add_circuits(module);
}

}  // namespace whyvec::python

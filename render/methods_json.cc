#include "render/json_writer.h"
#include "whyvec/json.h"

namespace whyvec {
namespace {

class MethodsJson : public render::JsonWriter<MethodsJson> {
 public:
  MethodsJson() = default;
  using JsonWriter::put;

  void put(const Region& r) { put(std::vector{narrow(r.left), narrow(r.top), narrow(r.right), narrow(r.bottom)}); }
  void put(const Patch& p) { object("id", p.id, "region", p.region); }

  void put(const WordReport::Entry& w) { object("word", w.word, "evidence", narrow(w.evidence), "kept", w.kept); }
  void put(const WordReport& r) { object("photos", r.photos, "words", r.words); }
  void put(const Description::Entry& w) {
    object("word", w.word, "activation", w.activation, "present", w.present, "map", w.map);
  }
  void put(const Description& d) { object("rows", d.rows, "columns", d.columns, "words", d.words); }

  void put(const PrototypeReport& r) {
    open();
    members("photos", r.photos, "labels", r.labels, "prototypes", r.prototypes, "held_out", r.held_out);
    if (r.held_out > 0)
      members("accuracy", narrow(r.accuracy), "ocla", narrow(r.ocla), "per_prediction", narrow(r.per_prediction));
    close();
  }
  void put(const Prediction::Label& l) { object("label", l.label, "probability", narrow(l.probability)); }
  void put(const Prediction::Evidence& e) {
    object("prototype", e.prototype, "contribution", narrow(e.contribution), "region", e.region, "resembles",
           e.resembles);
  }
  void put(const Prediction& p) { object("labels", p.labels, "prototypes", p.prototypes); }
  void put(const Dispute& d) {
    object("id", d.id, "stored", d.stored, "predicted", d.predicted, "probability", narrow(d.probability),
           "stored_probability", narrow(d.stored_probability));
  }

  void put(const NodeReport& r) { object("photos", r.photos, "layers", r.layers, "nodes", r.nodes); }
  void put(const Circuit::Node& n) {
    object("node", n.number, "layer", n.layer, "unit", n.unit, "score", n.score, "region", n.region, "examples",
           n.examples);
  }
  void put(const Circuit::Edge& e) {
    object("source", e.source, "target", e.target, "sensitivity", e.sensitivity, "flow", e.flow);
  }
  void put(const Circuit& c) { object("nodes", c.nodes, "edges", c.edges); }
  void put(const Hit& hit) { object("id", hit.id, "score", hit.score, "meta", hit.meta); }
  void put(const Effect::Side& s) {
    object("label", Name{s.label}, "logit", s.label.empty() ? NAN : s.logit, "neighbours", s.neighbours.hits);
  }
  void put(const Effect& e) { object("before", e.before, "after", e.after, "cosine", narrow(e.cosine)); }
};

}  // namespace

std::string to_json(const WordReport& report) { return MethodsJson::of(report); }
std::string to_json(const Description& description) { return MethodsJson::of(description); }
std::string to_json(const PrototypeReport& report) { return MethodsJson::of(report); }
std::string to_json(const Prediction& prediction) { return MethodsJson::of(prediction); }
std::string to_json(const Dispute& dispute) { return MethodsJson::of(dispute); }
std::string to_json(const NodeReport& report) { return MethodsJson::of(report); }
std::string to_json(const Circuit& circuit) { return MethodsJson::of(circuit); }
std::string to_json(const Effect& effect) { return MethodsJson::of(effect); }

}  // namespace whyvec

#include "python/parts.h"

namespace whyvec::python {
namespace {

using std::string;
using Path = std::filesystem::path;

struct Scoring : Reasons {
  Any similarity;
};
struct Reranking : SearchOptions {
  std::vector<string> ids;
};
struct Choice {
  std::optional<Metric> metric;
};
struct Parts {
  Metric metric = Metric::kCosine;
  std::vector<ConceptName> names;
  std::vector<OwnConcept> own_concepts;
  std::vector<float> means;
};

Explanation explain(const Explainer& self, const Floats& a, const Floats& b, const Scoring& options) {
  if (!options.similarity.object) return self.explain(a.vector(), b.vector(), options.reasons);
  const auto similarity = [&](std::span<const double> x, std::span<const double> y) {
    const nb::gil_scoped_acquire gil;
    const auto array = [](std::span<const double> values) {
      return nb::ndarray<nb::numpy, const double>(values.data(), {values.size()}).cast(nb::rv_policy::copy);
    };
    return Py<double>::read((*options.similarity.object)(array(x), array(y)));
  };
  return self.explain(a.vector(), b.vector(), similarity, options.reasons);
}

}  // namespace

void add_explainer(nb::module_& module) {
  const nb::class_<Explainer> type(module, "Explainer", "Explains, filters and re-ranks vectors that are in no store.");
  define(
      type, "of", {"dictionary"}, MEMBERS(Parts, metric, names, own_concepts, means), "From a dictionary in memory.",
      +[](const Dictionary& dictionary, const Parts& p) {
        return Explainer(dictionary, p.metric, p.names, p.own_concepts, p.means);
      });
  define(
      module, "read_explainer", {"path"}, MEMBERS(Choice, metric),
      "From an export, a store or a checkpoint. Only the last needs a metric.",
      +[](const Path& path, const Choice& options) { return read_explainer(path, options.metric); });
  define(type, "dictionary", {"self"}, "A copy of it.", +[](const Explainer& self) { return self.dictionary(); });
  define(
      type, "encode", {"self", "vector"}, "The vector's concepts, strongest first.",
      +[](const Explainer& self, const Floats& vector) { return self.encode(vector.vector()); });
  define(
      type, "code", {"self", "vector"}, "The same, for another database to filter by.",
      +[](const Explainer& self, const Floats& vector) { return self.code(vector.vector()); });
  define(type, "explain", {"self", "a", "b"}, MEMBERS(Scoring, reasons, similarity),
         "Why two vectors score as they do. Under your own similarity(a, b) there are no contributions.", +explain);
  define(
      type, "filter", {"self", "vectors", "where"}, "Whether each vector passes a filter on concepts.",
      +[](const Explainer& self, const Floats& vectors, const string& where) {
        return self.filter(vectors.rows(self.dictionary().dimensions), where);
      });
  define(
      type, "rerank", {"self", "query", "vectors"},
      MEMBERS(Reranking, ids, k, where, reasons, boost, without, dictionary),
      "An exact search among these vectors. Without ids, theirs are their positions.",
      +[](const Explainer& self, const Floats& query, const Floats& vectors, const Reranking& options) {
        return self.rerank(query.vector(), vectors.rows(self.dictionary().dimensions), options, options.ids);
      });
  define(
      module, "read_dictionary", {"path"}, "Reads a SAELens or sparsify checkpoint.",
      +[](const Path& path) { return read_dictionary(path); });
  define(
      module, "write_dictionary", {"dictionary", "folder"}, "Writes a checkpoint to a new folder.",
      +[](const Dictionary& dictionary, const Path& folder) { write_dictionary(dictionary, folder); });
}

}  // namespace whyvec::python

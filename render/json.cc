#include "whyvec/json.h"

#include <format>

#include "render/json_writer.h"
#include "render/text.h"
#include "whyvec/pictures.h"

namespace whyvec {
namespace {

class Json : public render::JsonWriter<Json> {
 public:
  Json() = default;
  using JsonWriter::put;

  struct Query {
    const SearchResult& result;
    std::size_t number;
    bool with_plan;
  };
  struct Guessed {
    const Guesses& guesses;
    std::size_t number;
  };
  struct Exemplars {
    std::span<const Exemplar> pairs;
  };
  struct Located {
    const Explanation& explanation;
    std::span<const Heatmap> heatmaps;
  };

  void put(const Reason& r) {
    object("space", r.space, "concept", r.number, "name", Name{r.name}, "importance", narrow(r.importance),
           "contribution", narrow(r.contribution), "phrase", Name{r.phrase}, "examples", r.examples, "activations",
           r.activations, "shared", r.shared, "evidence", r.evidence);
  }
  void put(const Hit& hit) {
    open();
    members("id", hit.id, "score", hit.score, "meta", hit.meta, "reasons", hit.reasons, "summary", Name{hit.summary});
    if (hit.passage > 0) members("passage", hit.passage);
    if (!hit.vector.empty()) members("vector", hit.vector);
    close();
  }
  void put(const DuplicateGroup& group) { object("items", group.items); }
  void put(const Facets& f) { object("items", f.items, "fields", f.fields, "concepts", f.concepts); }
  void put(const Facets::Count& c) { object("value", c.value, "items", c.items); }
  void put(const Facets::Field& f) {
    object("name", f.name, "values", f.values, "distinct", f.distinct, "missing", f.missing);
  }
  void put(const Facets::Concept& c) {
    object("name", c.name, "examples", c.examples, "items", c.items, "frequency", narrow(c.frequency));
  }
  void put(const Plan& p) {
    object("strategy", render::name_of(p.strategy), "most_matches", p.most_matches, "cells", p.cells, "cells_visited",
           p.cells_visited, "rows_scanned", p.rows_scanned, "rows_rescored", p.rows_rescored);
  }
  void put(const Query& query) {
    open();
    members("query", query.number);
    if (!query.result.query_id.empty()) members("id", query.result.query_id);
    members("hits", query.result.hits);
    if (query.with_plan) members("plan", query.result.plan);
    close();
  }
  void put(const Listing::Entry& entry) {
    entry.vector.empty() ? object("id", entry.id, "meta", entry.meta)
                         : object("id", entry.id, "meta", entry.meta, "vector", entry.vector);
  }
  void put(const Listing& listing) { object("matches", listing.matches, "items", listing.items); }
  void put(const Point& p) { object("id", p.id, "x", p.x, "y", p.y, "other", p.other); }

  void explanation(const Explanation& e, const auto&... more) {
    object("score", narrow(e.score), "remainder", narrow(e.remainder), "baseline", narrow(e.baseline), "reasons",
           e.reasons, "weak", narrow(e.weak), "summary", Name{e.summary}, more...);
  }
  void put(const Explanation& e) { explanation(e); }
  void put(const GroupExplanation& e) {
    explanation(e, "items", e.items, "other_items", e.other_items, "sampled", e.sampled, "standard_error",
                narrow(e.standard_error));
  }

  void put(const QueryExplanation& e) {
    explanation(e, "rank", e.rank, "matches", e.matches, "failed", e.failed, "lacks", e.lacks, "passage", e.passage);
  }
  void put(const ValueConcepts& v) { object("value", v.value, "items", v.items, "concepts", v.concepts); }
  void put(const ValueConcepts::Concept& c) {
    object("concept", c.number, "name", Name{c.name}, "examples", c.examples, "correlation", narrow(c.correlation),
           "share", narrow(c.share), "share_elsewhere", narrow(c.share_elsewhere));
  }

  void put(const Heat& h) {
    object("activation", h.activation, "rows", h.rows, "columns", h.columns, "values", h.values);
  }
  void put(const Heatmap& h) {
    object("name", Name{h.name}, "concepts", h.concepts, "importance", narrow(h.importance), "a", h.a, "b", h.b);
  }
  void put(const Located& located) { explanation(located.explanation, "heatmaps", located.heatmaps); }

  void put(const Evaluation::Pairs& p) {
    if (p.pairs == 0) return out_.append_null();
    object("pairs", p.pairs, "score", narrow(p.score), "remainder_share", narrow(p.remainder_share),
           "unexplained_share", narrow(p.unexplained_share), "recoverability", narrow(p.recoverability), "top_drop",
           narrow(p.top_drop), "random_drop", narrow(p.random_drop), "top_share", narrow(p.top_share), "named_share",
           narrow(p.named_share), "fitting_share", narrow(p.fitting_share));
  }
  void put(const Evaluation& e) {
    object("variance_explained", narrow(e.variance_explained), "reasons", e.reasons, "stored", e.stored, "random",
           e.random);
  }

  void put(const Item& item) {
    open();
    if (!item.id.empty()) members("id", item.id);
    for (const auto& [field, value] : item.meta) members(field, value);
    members("vector", item.vector);
    close();
  }

  void put(const Exemplar& e) {
    object("a", e.a, "b", e.b, "agreement", narrow(e.agreement), "score", narrow(e.score), "reasons", e.reasons);
  }
  void put(Exemplars exemplars) { object("pairs", exemplars.pairs); }
  void put(const Activation& a) {
    open();
    members("concept", a.number, "name", Name{a.name}, "activation", a.activation);
    if (!a.examples.empty()) members("examples", a.examples);
    close();
  }
  void put(const StoredItem& item) {
    object("id", item.id, "vector", item.vector, "meta", item.meta, "concepts", item.concepts, "other_concepts",
           item.other_concepts);
  }

  void named(const ConceptName& c, const auto&... more) {
    open();
    members("concept", c.number, "name", Name{c.name});
    if (!c.name.empty())
      members("threshold", c.threshold, "origin", kOriginNames[static_cast<std::size_t>(c.origin)], "strength",
              c.strength);
    members(more...);
    close();
  }
  void summary(const ConceptSummary& c, const auto&... more) {
    named(c, "space", c.space, "items", c.items, "frequency", narrow(c.frequency), "mean_activation",
          narrow(c.mean_activation), "aliases", c.aliases, "examples", c.examples, "ignored", c.ignored, more...);
  }
  void put(const ConceptName& c) { named(c); }
  void put(const ConceptSummary& c) { summary(c); }
  void put(const ConceptDetail& c) {
    summary(c, "strongest", c.strongest, "co_occurring", c.co_occurring, "largest", c.largest, "histogram",
            c.histogram);
  }
  void put(const ConceptDetail::Member& m) { object("id", m.id, "activation", m.activation, "meta", m.meta); }
  void put(const ConceptDetail::Companion& c) {
    object("concept", c.number, "name", Name{c.name}, "items", c.items, "overlap", narrow(c.overlap));
  }

  void put(const Drift& d) {
    object("items", d.items, "variance_explained", narrow(d.variance_explained), "worse", d.worse);
  }
  void put(const Info& i) {
    object("items", i.items, "dimensions", i.dimensions, "metric", kMetricNames[static_cast<std::size_t>(i.metric)],
           "concepts", i.concepts, "active", i.active, "named", i.named, "pairs", i.pairs, "own_pairs", i.own_pairs,
           "pairs_per_item", i.pairs_per_item, "distinct", Name{i.distinct}, "dictionary", Name{i.dictionary}, "model",
           Name{i.model}, "fields", i.fields, "cells", i.cells, "located", i.located, "geo_concepts", i.geo_concepts,
           "given_spaces", i.given_spaces, "variance_explained", narrow(i.quality.variance_explained), "dead_share",
           narrow(i.quality.dead_share), "recall", narrow(i.quality.recall), "filtered_recall",
           narrow(i.quality.filtered_recall), "drift", i.drift, "declared_fields", i.declared_fields, "merge_failure",
           Name{i.health.merge_failure}, "outdated_index", i.health.outdated_index, "phrases", i.phrases, "ignored",
           i.ignored, "keywords", i.keywords, "language", i.language, "documents", i.documents);
  }
  void put(const CompactionResult& r) {
    object("ok", true, "names_dropped", r.names_dropped, "concepts_redefined", r.concepts_redefined, "concepts_dropped",
           r.concepts_dropped);
  }
  void put(const WriteResult& result) {
    object("ids", result.ids, "replaced", result.replaced, "updated", result.updated, "removed", result.removed,
           "absent", result.absent);
  }

  void put(const GeoReport::Accuracy& shares) {
    open();
    for (std::size_t i = 0; i < shares.size(); ++i)
      members(std::format("{}", kAccuracyDistances[i]), narrow(shares[i]));
    close();
  }
  void put(const GeoReport::Concept& c) {
    object("concept", c.number, "name", c.name, "cosine", narrow(c.cosine), "correlation", narrow(c.correlation),
           "nearest", c.nearest, "kept", c.kept);
  }
  void put(const GeoReport& r) {
    open();
    members("items", r.items, "held_out", r.held_out, "axes", r.axes, "projection", r.projection, "within", r.within);
    if (r.held_out > 0) {
      members("accuracy", r.model, "nearest_neighbour", r.nearest_neighbour, "commonest_place", r.commonest_place,
              "claimed", narrow(r.claimed), "found", narrow(r.found));
    }
    members("concepts", r.concepts);
    close();
  }
  void put(const PlaceConcepts& p) {
    open();
    if (const auto& box = p.area.box) {
      members("box", std::vector{box->south, box->west, box->north, box->east});
    } else {
      members("lat", p.area.centre.lat, "lon", p.area.centre.lon, "radius", p.area.radius);
    }
    members("known", p.known, "concepts", p.concepts, "embedding", p.embedding);
    close();
  }
  void put(const Guess& g) {
    object("lat", g.location.lat, "lon", g.location.lon, "probability", narrow(g.probability), "score", narrow(g.score),
           "known", g.known, "reasons", g.reasons);
  }
  void put(const Guessed& query) {
    open();
    members("query", query.number);
    if (!query.guesses.query_id.empty()) members("id", query.guesses.query_id);
    members("within", query.guesses.within, "places", query.guesses.places);
    close();
  }
};

}  // namespace

std::string to_json(const Value& value) { return Json::of(value); }
std::string to_json(const SearchResult& result, std::size_t query, bool with_plan) {
  return Json::of(Json::Query{result, query, with_plan});
}
std::string to_json(const Listing& listing) { return Json::of(listing); }
std::string to_json(const Facets& facets) { return Json::of(facets); }
std::string to_json(const DuplicateGroup& group) { return Json::of(group); }
std::string to_json(const Point& point) { return Json::of(point); }
std::string to_json(const Explanation& explanation) { return Json::of(explanation); }
std::string to_json(const GroupExplanation& explanation) { return Json::of(explanation); }
std::string to_json(const QueryExplanation& explanation) { return Json::of(explanation); }
std::string to_json(const ValueConcepts& value) { return Json::of(value); }
std::string to_json(std::span<const Exemplar> exemplars) { return Json::of(Json::Exemplars{exemplars}); }
std::string to_json(const Explanation& explanation, std::span<const Heatmap> heatmaps) {
  return Json::of(Json::Located{explanation, heatmaps});
}
std::string to_json(const Evaluation& evaluation) { return Json::of(evaluation); }
std::string to_json(const Item& item) { return Json::of(item); }
std::string to_json(const StoredItem& item) { return Json::of(item); }
std::string to_json(const ConceptName& name) { return Json::of(name); }
std::string to_json(const ConceptSummary& summary) { return Json::of(summary); }
std::string to_json(const ConceptDetail& detail) { return Json::of(detail); }
std::string to_json(const Info& info) { return Json::of(info); }
std::string to_json(const WriteResult& result) { return Json::of(result); }
std::string to_json(const CompactionResult& result) { return Json::of(result); }
std::string to_json(const Metadata& meta) { return Json::of(meta); }
std::string to_json(const GeoReport& report) { return Json::of(report); }
std::string to_json(const PlaceConcepts& place) { return Json::of(place); }
std::string to_json(const Guesses& guesses, std::size_t query) { return Json::of(Json::Guessed{guesses, query}); }

}  // namespace whyvec

#include <set>

#include "tests/gpu/batches.h"
#include "tests/query/planted_store.h"
#include "whyvec/ingest.h"

namespace whyvec::testing {
namespace {

TEST(Reranking, AnExportedExplainerAnswersAsItsStoreDoes) {
  for (const Metric metric : kMetrics) {
    PlantedStore planted(600, metric);
    planted.store.name(std::array{ConceptName{3, "both", 0.1F}, ConceptName{4, "both"}});
    planted.store.define({.name = "mine", .where = "n < 30"});
    export_concepts(planted.store, planted.folder / "concepts");
    const Explainer explainer = read_explainer(planted.folder / "concepts");
    const std::vector<float> vectors = joined(planted.items);
    std::vector<std::string> ids;
    ids.reserve(planted.items.size());
    for (const Item& item : planted.items) ids.push_back(item.id);

    for (const SearchOptions& options : std::vector<SearchOptions>{
             {.reasons = 2, .exact = true},
             {.k = 999,
              .where = "concept('both') OR (concept('mine') AND NOT concept(9) >= 0.05)",
              .reasons = 2,
              .exact = true},
             {.reasons = 2, .boost = {{"both", 2}, {"mine", -1}}, .without = {"7"}, .exact = true}}) {
      const SearchResult found = explainer.rerank(planted.items[5].vector, vectors, options, ids);
      const SearchResult expected = planted.store.search(planted.items[5].vector, options);
      ASSERT_EQ(ids_of(found), ids_of(expected));
      EXPECT_NEAR(found[1].reasons[1].importance, expected[1].reasons[1].importance, 1e-5);
    }
    for (const std::string name : {"both", "mine"}) {
      const std::vector<bool> passes = explainer.filter(vectors, "concept('" + name + "')");
      EXPECT_EQ(std::ranges::count(passes, true), planted.store.list({.where = "concept('" + name + "')"}).matches);
      for (std::size_t i = 0; i < passes.size(); ++i)
        EXPECT_EQ(std::ranges::count(explainer.code(planted.items[i].vector).names, name), passes[i] ? 1 : 0);
    }
    EXPECT_FAILS(explainer.filter(vectors, "n < 3"), kInvalidFilter, "leave fields to your database");
    EXPECT_FAILS(explainer.filter(vectors, "concept(3) > p50"), kInvalidFilter, "a percentile");
    EXPECT_FAILS(explainer.rerank(planted.items[5].vector, vectors, {}, std::span(ids).first(2)), kInvalidArgument,
                 "2 ids");
  }
}

}  // namespace
}  // namespace whyvec::testing

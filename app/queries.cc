#include "app/queries.h"

#include <format>
#include <utility>
#include <vector>

#include "compute/misuse.h"

namespace whyvec::app {
namespace {

bool has_example(const Query& query, const SearchOptions& options) {
  return query.id || !query.vector.empty() || !query.photo.empty() || !options.like.empty();
}

// Gives the query's text to the options. Returns its vector, which may be held by `embedded`, or is empty.
std::span<const float> prepare(const Query& query, SearchOptions& options, std::vector<float>& embedded) {
  if (query.id && !query.vector.empty()) misuse("give one of id, text and vector");
  if (!options.boost.empty() || !options.without.empty() || query.text)
    options = with_words(std::move(options), query.encoder);
  const bool has_vector = has_example(query, options);
  if (query.text && has_vector && options.mode == SearchMode::kVector) {
    if (query.text->empty()) misuse("the words are empty");
    options.change = *query.text;
  } else if (query.text) {
    options.query_text = *query.text;
  }
  if (options.mode == SearchMode::kKeyword) return {};
  if (!query.photo.empty()) return embedded = query.encoder().embed_photo(query.photo);
  if (query.text && !has_vector) return embedded = query.encoder().embed_text(*query.text, query.notice);
  return query.vector;
}

}  // namespace

bool asks_for_hits(const Query& query, const SearchOptions& options) {
  return has_example(query, options) || query.text || !options.boost.empty() || !options.unlike.empty();
}

SearchResult search(const Store& store, const Query& query, SearchOptions options) {
  std::vector<float> embedded;
  const std::span<const float> vector = prepare(query, options, embedded);
  if (query.id) return store.search_id(*query.id, options);
  if (!vector.empty()) return store.search(vector, options);
  const bool by_concepts = !options.boost.empty() && options.like.empty() && !query.text;
  return by_concepts ? store.search_concepts(options) : store.search(options);
}

QueryExplanation explain(const Store& store, const Query& query, std::string_view id, SearchOptions options) {
  std::vector<float> embedded;
  const std::span<const float> vector = prepare(query, options, embedded);
  return query.id ? store.explain_query_id(*query.id, id, options) : store.explain_query(vector, id, options);
}

Facets facets(const Store& store, const Query& query, SearchOptions options, const FacetOptions& counting) {
  if (!asks_for_hits(query, options)) {
    require(options.k == kCountedHits && options.without.empty() && options.distinct.empty() && !options.min_score &&
                options.mode == SearchMode::kVector,
            "the options of a search need a query: without one, all matches count");
    return store.facets(counting);
  }
  options.where = counting.where;
  options.reasons = 0;
  const Store state = store.snapshot();
  FacetOptions of_hits = counting;
  of_hits.where.clear();
  return state.facets(search(state, query, std::move(options)).hits, of_hits);
}

SearchOptions with_words(SearchOptions options, LazyEncoder encoder) {
  options.embed_text = [get = std::move(encoder)](std::string_view text) { return get().embed_text(text); };
  return options;
}

std::string title_of_query(std::string_view item, std::string_view text) {
  if (item.empty()) return text.empty() ? "Where each reason lies" : std::format("Search for “{}”", text);
  return text.empty() ? std::format("Like {}", item) : std::format("Like {}, but “{}”", item, text);
}

}  // namespace whyvec::app

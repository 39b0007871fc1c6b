// Queries as users put them: by an item, a vector, a photo or words.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "whyvec/encoder.h"

namespace whyvec::app {

// Returns the store's model. It is called only if something has to be embedded.
using LazyEncoder = std::function<Encoder()>;

// At most one of `id`, `vector` and `photo` is set. Beside one of them or SearchOptions::like, the text changes the
// query, or in a search with keywords gives only those. Alone, it is the query.
struct Query {
  std::optional<std::string> id;
  std::span<const float> vector;
  std::filesystem::path photo;
  std::optional<std::string> text;
  LazyEncoder encoder;
  std::function<void(const std::string&)> notice;  // As in Encoder::embed_text().
};

// Whether there is anything to search for. The options alone may say, by `like` or `boost`.
bool asks_for_hits(const Query& query, const SearchOptions& options);

SearchResult search(const Store& store, const Query& query, SearchOptions options);
QueryExplanation explain(const Store& store, const Query& query, std::string_view id, SearchOptions options);

// Counts the hits of a query, or without one all items that pass counting.where.
inline constexpr std::size_t kCountedHits = 100;  // The default for their k.
Facets facets(const Store& store, const Query& query, SearchOptions options, const FacetOptions& counting);

// Lets a search embed words that the store does not know.
SearchOptions with_words(SearchOptions options, LazyEncoder encoder);

// For draw_hits(). `item` names the item or the photo that the query is, and either argument may be empty.
std::string title_of_query(std::string_view item, std::string_view text);
inline Hit as_hit(std::string id, const Explanation& why) {
  return {std::move(id), static_cast<float>(why.score), {}, why.reasons};
}

}  // namespace whyvec::app

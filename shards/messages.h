// The protocol between Shards and each Shard. A request is encoded as its index in Request, then its fields. An answer
// is a success flag, then its fields or an error.
#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include "concepts/groups.h"
#include "query/explain/reasons.h"
#include "storage/coding.h"
#include "whyvec/error.h"
#include "whyvec/options.h"
#include "whyvec/results.h"

namespace whyvec::engine::shard {

struct Describe {
  struct Answer {
    std::size_t number = 0;
    std::size_t count = 0;
    std::size_t items = 0;
    std::size_t dimensions = 0;
    Metric metric = Metric::kCosine;
    std::string concepts;  // Equal in shards that have the same dictionary and names.
    std::string distinct;
    std::vector<std::string> fields;
    std::string text_field;
  };
  std::string protocol;
};

struct Find {
  using Answer = std::vector<Item>;  // Those that the shard has.
  std::vector<std::string> ids;
  bool ids_only = false;
};

struct Mean {
  std::string space;  // Its title.
  std::uint16_t k = 0;
  double sum = 0;
  double count = 0;
};

// Asks for the mean activations of the boosted concepts.
struct Means {
  using Answer = std::vector<Mean>;
  std::vector<Boost> boost;
};

struct Search {
  using Answer = std::vector<SearchResult>;
  std::vector<float> queries;
  SearchOptions options;
  std::vector<Mean> means;
};

struct Page {
  using Answer = Listing;
  ListOptions options;
};

using Share = concepts::GroupBreakdown;

struct ExplainPair {
  using Answer = Explanation;
  Item a;
  Item b;
  std::size_t reasons = 0;
};

// Asks for the means of the items that pass a filter, which may be empty.
struct Summarise {
  using Answer = query::Profile;
  std::string group;
};

// Asks for the reasons of a group whose items lie in any shards.
struct Present {
  using Answer = Explanation;
  query::Profile group;
  query::Profile reference;
  Share breakdown;
  std::size_t reasons = 0;
};

struct Explain {
  using Answer = Share;
  std::vector<std::vector<float>> vectors;
  std::vector<std::uint32_t> ends;  // Two for each pair.
  bool sampled = false;
};

struct Sum {
  struct Answer {
    std::size_t items = 0;
    std::vector<double> sum;  // Empty under l2.
  };
  std::string group;
};

// Asks for the half of each pair's explanation that the shard's items of `group` contribute, paired with all `others`.
struct Halves {
  using Answer = Share;
  std::string group;
  std::string others;
  Sum::Answer of_others;
};

struct Members {
  using Answer = std::vector<Item>;
  std::string group;
  std::vector<std::uint32_t> positions;
};

struct Exemplars {
  struct Found {
    Exemplar exemplar;
    Metadata values;  // Of the distinct field, as "a" and "b".
  };
  using Answer = std::vector<Found>;
  Item a;
  Item b;
  ExemplarOptions options;
  Answer chosen;  // The exemplars chosen so far. Their items are not offered again.
};

using Request = std::variant<Describe, Find, Means, Search, Page, Explain, Sum, Halves, Members, Exemplars, ExplainPair,
                             Summarise, Present>;

inline constexpr std::string_view kProtocol = "4";

template <class T, class... Any>
concept OneOf = (std::is_same_v<std::remove_const_t<T>, Any> || ...);

// The members of each type that are serialised.
template <class T>
auto parts_of(T& v) {
  // clang-format off
  if constexpr (OneOf<T, Describe>) return std::tie(v.protocol);
  else if constexpr (OneOf<T, Describe::Answer>) return std::tie(v.number, v.count, v.items, v.dimensions, v.metric, v.concepts, v.distinct, v.fields, v.text_field);
  else if constexpr (OneOf<T, Find>) return std::tie(v.ids, v.ids_only);
  else if constexpr (OneOf<T, Mean>) return std::tie(v.space, v.k, v.sum, v.count);
  else if constexpr (OneOf<T, Means>) return std::tie(v.boost);
  else if constexpr (OneOf<T, Search>) return std::tie(v.queries, v.options, v.means);
  else if constexpr (OneOf<T, Page>) return std::tie(v.options.where, v.options.limit, v.options.dictionary);
  else if constexpr (OneOf<T, Share>) return std::tie(v.score, v.baseline, v.parts, v.sampled, v.standard_error, v.pairs);
  else if constexpr (OneOf<T, concepts::Part>) return std::tie(v.number, v.importance, v.contribution);
  else if constexpr (OneOf<T, ExplainPair>) return std::tie(v.a, v.b, v.reasons);
  else if constexpr (OneOf<T, query::Profile>) return std::tie(v.items, v.embedding, v.activations);
  else if constexpr (OneOf<T, Present>) return std::tie(v.group, v.reference, v.breakdown, v.reasons);
  else if constexpr (OneOf<T, Explanation>) return std::tie(v.score, v.remainder, v.baseline, v.reasons, v.weak, v.summary);
  else if constexpr (OneOf<T, Explain>) return std::tie(v.vectors, v.ends, v.sampled);
  else if constexpr (OneOf<T, Sum, Summarise>) return std::tie(v.group);
  else if constexpr (OneOf<T, Sum::Answer>) return std::tie(v.items, v.sum);
  else if constexpr (OneOf<T, Halves>) return std::tie(v.group, v.others, v.of_others);
  else if constexpr (OneOf<T, Members>) return std::tie(v.group, v.positions);
  else if constexpr (OneOf<T, Exemplars>) return std::tie(v.a, v.b, v.options, v.chosen);
  else if constexpr (OneOf<T, Exemplars::Found>) return std::tie(v.exemplar.a, v.exemplar.b, v.exemplar.agreement, v.exemplar.score, v.exemplar.reasons, v.values);
  else if constexpr (OneOf<T, Item>) return std::tie(v.id, v.vector, v.meta);
  else if constexpr (OneOf<T, Boost>) return std::tie(v.name, v.weight);
  else if constexpr (OneOf<T, SearchOptions>) return std::tie(v.k, v.where, v.reasons, v.boost, v.without, v.distinct, v.recall, v.exact, v.dictionary, v.query_text);
  else if constexpr (OneOf<T, ExemplarOptions>) return std::tie(v.k, v.where, v.reasons, v.distinct, v.anchor, v.exact, v.dictionary);
  else if constexpr (OneOf<T, Reason>) return std::tie(v.space, v.number, v.name, v.importance, v.contribution, v.phrase, v.examples, v.activations[0], v.activations[1], v.shared, v.evidence[0], v.evidence[1]);
  else if constexpr (OneOf<T, Hit>) return std::tie(v.id, v.score, v.meta, v.reasons, v.summary, v.passage);
  else if constexpr (OneOf<T, SearchResult>) return std::tie(v.hits, v.plan.strategy, v.plan.most_matches, v.plan.cells, v.plan.cells_visited, v.plan.rows_scanned, v.plan.rows_rescored);
  else if constexpr (OneOf<T, Listing>) return std::tie(v.matches, v.items);
  else if constexpr (OneOf<T, Listing::Entry>) return std::tie(v.id, v.meta);
  // clang-format on
}

// `io` is a storage::Encoder or Decoder.
template <class T>
void transfer(auto& io, T& value) {
  if constexpr (storage::Plain<T> || OneOf<T, std::string, std::vector<float>, Metadata>) {
    io(value);
  } else if constexpr (std::is_void_v<decltype(parts_of(value))>) {
    io.count(value);
    for (auto& element : value) transfer(io, element);
  } else {
    std::apply([&](auto&... parts) { (transfer(io, parts), ...); }, parts_of(value));
  }
}

}  // namespace whyvec::engine::shard

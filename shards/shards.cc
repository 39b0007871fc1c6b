// Asks the shards, and merges their hits.

#include <algorithm>
#include <format>
#include <map>
#include <ranges>
#include <set>

#include "compute/misuse.h"
#include "concepts/words.h"
#include "query/filter/filter.h"
#include "query/names.h"
#include "query/sameness.h"
#include "query/search/search.h"
#include "shards/shards_state.h"
#include "whyvec/limits.h"

namespace whyvec {
namespace {

using namespace engine::shard;

template <class Visit>
void for_each_field(const query::Filter& filter, const Visit& visit) {
  const bool compares = !filter.values.empty() || filter.kind == query::Filter::Kind::kIsNull;
  if (compares && !filter.of_concept && !filter.of_id) visit(filter);
  for (const query::Filter& child : filter.children) for_each_field(child, visit);
}

// `self` is the query item, which is left out of the hits, or null.
SearchResult merge(std::vector<Search::Answer>& answers, std::size_t query, const SearchOptions& options,
                   const Item* self) {
  SearchResult all;
  for (Search::Answer& answer : answers) {
    auto& [hits, plan, id] = answer.at(query);
    std::ranges::move(hits, std::back_inserter(all.hits));
    all.plan = {plan.strategy,
                all.plan.most_matches + plan.most_matches,
                all.plan.cells + plan.cells,
                all.plan.cells_visited + plan.cells_visited,
                all.plan.rows_scanned + plan.rows_scanned,
                all.plan.rows_rescored + plan.rows_rescored};
  }
  std::ranges::sort(all.hits,
                    [](const Hit& a, const Hit& b) { return std::tie(b.score, a.id) < std::tie(a.score, b.id); });
  std::set<std::string> seen;
  const auto repeats = [&](const Metadata& meta) {
    auto value = query::distinct_key(meta, options.distinct);
    return value && !seen.insert(*std::move(value)).second;
  };
  if (self != nullptr) repeats(self->meta);
  std::erase_if(all.hits, [&](const Hit& hit) { return (self != nullptr && hit.id == self->id) || repeats(hit.meta); });
  all.hits.resize(std::min(all.hits.size(), options.k));
  return all;
}

// `state` is a Shards::State, which is private.
std::vector<SearchResult> search_all(const auto& state, std::span<const float> queries, const SearchOptions& options,
                                     const Item* self) {
  query::require_basic_options(options, "shards");
  require(options.change.empty(), "shards have no phrases, so words cannot change a query");
  state.check_filter(options.where);
  Search request{{queries.begin(), queries.end()}, options};
  if (!options.distinct.empty()) request.options.distinct = state.field(options.distinct);
  query::check_k(options.k);
  if (self != nullptr) request.options.query_text = concepts::text_of(self->id, self->meta, state.whole().text_field);
  if (self != nullptr) request.options.k = std::min(options.k + 1, kMaxK);
  for (const Means::Answer& means :
       options.boost.empty() ? std::vector<Means::Answer>() : state.ask_all(Means{options.boost})) {
    request.means.resize(means.size());
    std::ranges::transform(means, request.means, request.means.begin(), [](const Mean& a, const Mean& b) {
      return Mean{a.space, a.k, a.sum + b.sum, a.count + b.count};
    });
  }
  auto answers = state.ask_all(request);
  std::vector<SearchResult> results(answers[0].size());
  for (std::size_t i = 0; i < results.size(); ++i) results[i] = merge(answers, i, options, self);
  return results;
}

}  // namespace

Shards::State::State(std::size_t count, Transport transport) : count_(count), transport_(std::move(transport)) {
  if (count == 0 || !transport_) throw Error(ErrorCode::kInvalidArgument, "there must be a shard, and a transport");
  const std::vector<Describe::Answer> shards = ask_all(Describe{std::string(kProtocol)});
  whole_ = shards[0];
  whole_.items = 0;
  std::set<std::string> fields;
  for (std::size_t i = 0; i < count; ++i) {
    const Describe::Answer& shard = shards[i];
    if (shard.number != i || shard.count != count)
      throw Error(ErrorCode::kConflict, std::format("shard {} of {} stands where shard {} of {} should", shard.number,
                                                    shard.count, i, count));
    if (shard.concepts != whole_.concepts || shard.metric != whole_.metric)
      throw Error(ErrorCode::kConflict,
                  std::format("shard {} has other concepts, names or another metric than shard 0", i));
    whole_.items += shard.items;
    fields.insert_range(shard.fields);
  }
  whole_.fields.assign_range(fields);
}

storage::Decoder Shards::State::opened(const std::vector<std::string>& replies, std::size_t shard) {
  if (shard >= replies.size() || replies[shard].empty())
    throw Error(ErrorCode::kIo, std::format("shard {} gave no answer", shard));
  storage::Decoder in(replies[shard]);
  bool answered = false;
  in(answered);
  if (answered) return in;
  ErrorCode code = ErrorCode::kIo;
  std::string message;
  in(code, message);
  throw Error(code, code <= ErrorCode::kInvalidInput ? message : std::format("shard {}: {}", shard, message));
}

std::vector<Item> Shards::State::require(const std::vector<std::string>& ids) const {
  std::map<std::string, Item> found;
  for (const Find::Answer& answer : ask_all(Find{ids})) {
    for (const Item& item : answer) found[item.id] = item;
  }
  std::vector<Item> items;
  for (const std::string& id : ids) {
    if (!found.contains(id)) index::reject_id(id);
    items.push_back(found[id]);
  }
  return items;
}

std::string Shards::State::field(std::string_view name, ErrorCode code) const {
  return query::find_field(whole_.fields, name, code);
}

void Shards::State::check_filter(std::string_view filter) const {
  for_each_field(query::parse_filter(filter), [&](const query::Filter& condition) {
    try {
      field(condition.name);
    } catch (const Error& error) {
      query::reject_filter(condition.column, error.what());
    }
  });
}

Shards::Shards(std::size_t count, Transport transport) : state_(std::make_shared<State>(count, std::move(transport))) {}

std::size_t Shards::items() const { return state_->whole().items; }

std::size_t Shards::dimensions() const { return state_->whole().dimensions; }

SearchResult Shards::search(std::span<const float> query, const SearchOptions& options) const {
  if (query.size() != state_->whole().dimensions) {
    throw Error(ErrorCode::kInvalidInput, std::format("the query has {} dimensions where {} are expected", query.size(),
                                                      state_->whole().dimensions));
  }
  return std::move(search_batch(query, options)[0]);
}

SearchResult Shards::search_id(std::string_view id, const SearchOptions& options) const {
  const Item self = std::move(state_->require({std::string(id)})[0]);
  return std::move(search_all(*state_, self.vector, options, &self)[0]);
}

std::vector<SearchResult> Shards::search_batch(std::span<const float> queries, const SearchOptions& options) const {
  return search_all(*state_, queries, options, nullptr);
}

Listing Shards::list(const ListOptions& options) const {
  state_->check_filter(options.where);
  require(options.order_by.empty() && !options.descending && options.fields.empty() && !options.with_vectors,
          "shards list whole items by id: they take no `order_by`, `descending`, `fields` or `with_vectors`");
  const std::size_t end = options.offset + std::min(options.limit, kAll - options.offset);
  Listing all;
  for (Listing& page : state_->ask_all(Page{{options.where, end, 0, options.dictionary}})) {
    all.matches += page.matches;
    std::ranges::move(page.items, std::back_inserter(all.items));
  }
  std::ranges::sort(all.items, {}, &Listing::Entry::id);
  all.items.resize(std::min(end, all.items.size()));
  all.items.erase(all.items.begin(),
                  all.items.begin() + static_cast<std::ptrdiff_t>(std::min(options.offset, all.items.size())));
  return all;
}

std::optional<Item> Shards::get(std::string_view id) const {
  for (Find::Answer& answer : state_->ask_all(Find{{std::string(id)}})) {
    if (!answer.empty()) return std::move(answer[0]);
  }
  return std::nullopt;
}

std::vector<Exemplar> Shards::exemplars(std::string_view a, std::string_view b, const ExemplarOptions& options) const {
  state_->check_filter(options.where);
  query::check_k(options.k);
  const std::vector<Item> ends = state_->require({std::string(a), std::string(b)});
  Exemplars request{ends[0], ends[1], options};
  request.options.distinct = options.distinct.empty() ? state_->whole().distinct : state_->field(options.distinct);
  // A shard skips pairs that share an item with one of its better pairs. If that better pair then conflicts with
  // another shard's, the skipped pairs may be needed, so the shards are asked again.
  std::set<IdPair> pairs;
  std::set<std::pair<bool, Value>> taken;  // (true, id) or (false, value of the distinct field).
  for (bool has_gaps = true; std::exchange(has_gaps, false);) {
    request.options.k = options.k - request.chosen.size();
    Exemplars::Answer all;
    for (Exemplars::Answer& answer : state_->ask_all(request)) std::ranges::move(answer, std::back_inserter(all));
    std::ranges::stable_sort(all, std::greater{},
                             [](const Exemplars::Found& found) { return found.exemplar.agreement; });
    const std::size_t before = request.chosen.size();
    for (Exemplars::Found& found : all) {
      const IdPair pair = std::minmax(found.exemplar.a, found.exemplar.b);
      if (request.chosen.size() == options.k || pairs.contains(pair)) continue;
      std::vector<std::pair<bool, Value>> keys = {{true, found.exemplar.b}};
      if (!options.anchor) keys.emplace_back(true, found.exemplar.a);
      for (const auto& [end, value] : found.values) keys.emplace_back(false, value);
      if (std::ranges::any_of(keys, [&](const auto& key) { return taken.contains(key); })) {
        has_gaps = request.chosen.size() > before;
        break;
      }
      taken.insert(keys.begin(), keys.end());
      pairs.insert(pair);
      request.chosen.push_back(std::move(found));
    }
  }
  std::vector chosen(std::from_range,
                     std::views::transform(request.chosen, &Exemplars::Found::exemplar) | std::views::as_rvalue);
  std::ranges::stable_sort(chosen, std::greater{}, &Exemplar::agreement);
  return chosen;
}

}  // namespace whyvec

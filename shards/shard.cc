// A shard's side of the queries across shards.

#include <utility>

#include "compute/misuse.h"
#include "concepts/groups.h"
#include "engine/contents.h"
#include "engine/store_state.h"
#include "engine/validation.h"
#include "query/exemplars/exemplars.h"
#include "query/explain/explain.h"
#include "query/names.h"
#include "query/search/listing.h"
#include "query/search/search.h"
#include "shards/foreign_items.h"
#include "shards/messages.h"
#include "whyvec/shards.h"

namespace whyvec {
namespace {

using namespace engine::shard;
using index::Row;
using index::Snapshot;

Snapshot as_shard(const Snapshot& snapshot) {
  Snapshot shard = snapshot;
  shard.sae();
  shard.is_shard = true;
  return shard;
}

template <std::size_t kKind = 0>
Request empty_request(std::size_t kind) {
  if constexpr (kKind < std::variant_size_v<Request>) {
    return kind == kKind ? Request(std::in_place_index<kKind>) : empty_request<kKind + 1>(kind);
  } else {
    throw Error(ErrorCode::kInvalidInput, "this is no request of whyvec's");
  }
}

}  // namespace

struct Shard::State {
  Describe::Answer answer(const Describe& request) const {
    if (request.protocol != kProtocol) throw Error(ErrorCode::kUnsupported, "a shard runs another version of whyvec");
    storage::Encoder names;
    for (const ConceptName& name : items.sae().names()) names(name.number, name.name, name.threshold);
    for (const OwnConcept& own : items.own_concepts()) names(own.name, own.encoder, own.bias, own.threshold);
    for (const compute::ConceptNumber k : items.spaces.ignored) names(k);
    const storage::Manifest& s = items.manifest;
    return {number,
            count,
            items.items(),
            s.dimensions,
            s.metric,
            s.dictionary + names.bytes(),
            (pairs ? pairs->manifest : s).distinct,
            items.fields(),
            items.background->model.text_field};
  }

  Find::Answer answer(const Find& request) const {
    Find::Answer found;
    for (const std::string& id : request.ids) {
      if (const auto row = items.find(id)) found.push_back(request.ids_only ? Item{id} : engine::item_at(items, *row));
    }
    return found;
  }

  Means::Answer answer(const Means& request) const {
    Means::Answer means;
    for (const Boost& boost : request.boost) {
      const auto [space, members] = items.spaces.resolve(boost.name, ErrorCode::kInvalidArgument);
      for (const auto& member : members) {
        const auto having = static_cast<double>(query::tallies(items, *space)[member.k].items);
        means.push_back({space->title(), member.k, having * query::mean_activation(items, *space, member.k), having});
      }
    }
    return means;
  }

  Search::Answer answer(const Search& request) const {
    engine::check_dictionary(items.manifest, request.options.dictionary);
    const compute::MatrixView queries = engine::check_queries(items.manifest, request.queries);
    query::Search search(items, request.options, [&](const index::ConceptSpace& space, compute::ConceptNumber k) {
      const auto mean =
          std::ranges::find_if(request.means, [&](const Mean& m) { return m.space == space.title() && m.k == k; });
      return mean != request.means.end() && mean->count > 0 ? static_cast<float>(mean->sum / mean->count) : 0;
    });
    search.prepare_for(queries.rows, job);
    return search.run(queries, {}, 0, queries.rows > 1 ? job : compute::Job());
  }

  Listing answer(const Page& request) const {
    engine::check_dictionary(items.manifest, request.options.dictionary);
    return query::list(items, request.options);
  }

  Share answer(const Explain& request) const {
    const concepts::Autoencoder& autoencoder = items.sae().autoencoder();
    std::vector<compute::SparseVector> codes;
    for (const auto& vector : request.vectors) {
      engine::check_query(items.manifest, vector, [] { return "an item"; });
      codes.push_back(autoencoder.encode(vector));
    }
    std::vector<query::Stripped> stripped;
    stripped.reserve(codes.size());
    for (std::size_t i = 0; i < codes.size(); ++i)
      stripped.emplace_back(items.spaces, items.manifest.metric,
                            concepts::Encoded{request.vectors[i], codes[i].view()});
    const auto item_at = [&](std::uint32_t i) { return stripped.at(i).get(); };
    return concepts::break_down_pairs(autoencoder, items.manifest.metric, request.ends, request.sampled, item_at, job);
  }

  Explanation answer(const ExplainPair& request) const {
    for (const Item* item : {&request.a, &request.b})
      engine::check_query(items.manifest, item->vector, [] { return "an item"; });
    const Snapshot wider = engine::with_foreign_items(items, std::array{request.a, request.b});
    return query::explain_pairs(wider, std::array{IdPair(request.a.id, request.b.id)}, request.reasons,
                                compute::Job())[0];
  }

  query::Profile answer(const Summarise& request) const {
    if (!request.group.empty()) return query::profile_of(items, query::Selection(items, request.group).rows());
    return query::profile_of_all(items);
  }

  Explanation answer(const Present& request) const {
    const auto& [group, reference, breakdown, reasons] = request;
    const std::size_t size = items.sae().size();
    require(group.embedding.size() == items.manifest.dimensions && group.activations.size() == size &&
                reference.activations.size() == size &&
                std::ranges::all_of(breakdown.parts, [&](const concepts::Part& part) { return part.number < size; }),
            "a group's means are malformed");
    return query::explanation_of(items, group, reference, breakdown, reasons);
  }

  Sum::Answer answer(const Sum& request) const {
    const std::vector<Row> rows = query::Selection(items, request.group).rows();
    if (items.manifest.metric == Metric::kL2 || rows.empty()) return {rows.size()};
    return {rows.size(), concepts::sum_of(rows, items.manifest.metric, query::stripped_items(items), job)};
  }

  Share answer(const Halves& request) const {
    const auto& [total, sum] = request.of_others;
    if (sum.size() != items.manifest.dimensions) throw Error(ErrorCode::kInvalidInput, "a group's sum is malformed");
    return concepts::halves_of(
        items.sae().autoencoder(), items.manifest.metric, query::Selection(items, request.group).rows(),
        {query::Selection(items, request.others).rows(), total, sum}, query::stripped_items(items), job);
  }

  Members::Answer answer(const Members& request) const {
    const std::vector<Row> rows = query::Selection(items, request.group).rows();
    Members::Answer members;
    for (const std::uint32_t position : request.positions) {
      members.push_back(engine::item_at(items, rows.at(position)));
      members.back().meta.clear();
    }
    return members;
  }

  Exemplars::Answer answer(const Exemplars& request) const {
    const auto& [a, b, options, chosen] = request;
    engine::check_dictionary(items.manifest, options.dictionary);
    for (const Item* item : {&a, &b}) engine::check_query(items.manifest, item->vector, [] { return "an item"; });
    if (!options.anchor && !pairs) throw Error(ErrorCode::kInvalidArgument, "these shards were built without pairs");
    const Snapshot wider = engine::with_foreign_items(options.anchor || !pairs ? items : *pairs, std::array{a, b});
    query::Taken taken;
    for (const auto& [exemplar, values] : chosen) {
      for (const auto& [end, id] : {std::pair("a", &exemplar.a), std::pair("b", &exemplar.b)}) {
        if (const auto row = wider.find(*id)) taken.rows.insert(*row);
        if (const auto value = values.find(end); value != values.end())
          taken.values.insert(std::get<std::string>(value->second));
      }
    }
    std::vector<Exemplar> found;
    query::exemplars(wider, std::array{IdPair(a.id, b.id)}, options, compute::Job(job.threads()), {&found, 1}, taken);
    const query::Sameness sameness(wider, options.distinct);
    Exemplars::Answer result;
    for (Exemplar& exemplar : found) {
      Metadata values;
      if (auto value = sameness.value(wider.require(exemplar.a)); value && !options.anchor)
        values["a"] = *std::move(value);
      if (auto value = sameness.value(wider.require(exemplar.b))) values["b"] = *std::move(value);
      result.push_back({std::move(exemplar), std::move(values)});
    }
    return result;
  }

  Snapshot items;
  std::optional<Snapshot> pairs;
  std::size_t number;
  std::size_t count;
  compute::Job job;
};

Shard::Shard(const Store& items, const Store* pairs, std::size_t number, std::size_t count)
    : state_(new State{
          as_shard(*items.state_->current()),
          pairs != nullptr ? std::optional(as_shard(*pairs->state_->current(items.dictionary()))) : std::nullopt,
          number, count, items.state_->job}) {}

std::string Shard::answer(std::string_view request) const {
  try {
    storage::Decoder in(request);
    Request asked = empty_request(in.varint());
    storage::Encoder out;
    out(true);
    std::visit(
        [&](auto& one) {
          transfer(in, one);
          const auto result = state_->answer(one);
          transfer(out, result);
        },
        asked);
    return out.bytes();
  } catch (const Error& error) {
    storage::Encoder out;
    out(false, error.code(), std::string_view(error.what()));
    return out.bytes();
  }
}

}  // namespace whyvec

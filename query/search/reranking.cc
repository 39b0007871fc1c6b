#include "query/search/reranking.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "query/explain/reasons.h"
#include "query/filter/filter.h"
#include "query/names.h"
#include "query/search/search.h"

namespace whyvec::query {
namespace {

using compute::ConceptNumber;
using compute::SparseVector;
using index::Snapshot;

// The vectors' codes in each space, made when they are first needed.
class CodedVectors {
 public:
  CodedVectors(const Snapshot& snapshot, compute::MatrixView vectors) : snapshot_(snapshot), vectors_(vectors) {}

  const std::vector<SparseVector>& codes(const ConceptSpace& space) {
    const auto [entry, is_new] = codes_.try_emplace(space.identity(), vectors_.rows);
    if (is_new && vectors_.rows > 0) space.concepts().autoencoder().encode(vectors_, entry->second);
    return entry->second;
  }

  float activation(const ConceptSpace& space, std::size_t i, ConceptNumber k) { return codes(space)[i].view().at(k); }

  // The mean over the vectors that have concept k. If none has it, the mean of all their activations.
  float mean_activation(const ConceptSpace& space, ConceptNumber k) {
    std::array<float, 2> sums{};
    std::array<float, 2> counts{};
    for (const SparseVector& code : codes(space)) {
      for (std::size_t j = 0; j < code.size(); ++j) {
        sums[code.numbers[j] == k ? 0 : 1] += code.values[j];
        ++counts[code.numbers[j] == k ? 0 : 1];
      }
    }
    return counts[0] > 0 ? sums[0] / counts[0] : sums[1] / std::max(1.0F, counts[1]);
  }

  std::vector<bool> passing(const Filter& filter) {
    const bool all = filter.kind == Filter::Kind::kAll;
    std::vector<bool> result(vectors_.rows, all);
    if (all || filter.kind == Filter::Kind::kAny) {
      for (const Filter& child : filter.children) {
        const std::vector<bool> part = passing(child);
        for (std::size_t i = 0; i < part.size(); ++i) result[i] = part[i] == all ? result[i] : !all;
      }
      return result;
    }
    if (!filter.of_concept)
      reject_filter(filter.column, "an explainer knows concepts only: leave fields to your database");
    NamedConcepts named;
    try {
      named = concepts_of(snapshot_, filter);
    } catch (const Error& error) {
      reject_filter(filter.column, error.what());
    }
    for (std::size_t i = 0; i < result.size(); ++i) {
      const auto fires = [&](const auto& member) { return activation(*named.space, i, member.k) > member.threshold; };
      result[i] = std::ranges::any_of(named.members, fires) != filter.negated;
    }
    return result;
  }

 private:
  const Snapshot& snapshot_;
  compute::MatrixView vectors_;
  std::map<std::uint64_t, std::vector<SparseVector>> codes_;
};

}  // namespace

Code code_of(const Snapshot& snapshot, std::span<const float> vector) {
  const concepts::Space& sae = snapshot.sae();
  Code result{.end = sae.describe(0).number + sae.size()};
  std::set<std::string> names;
  const SparseVector code = sae.autoencoder().encode(vector);
  for (const ConceptNumber k : code.numbers) result.concepts.push_back(sae.describe(k).number);
  result.activations = code.values;
  for (const auto& space : snapshot.spaces.all()) {
    const concepts::Space& known = space->concepts();
    std::erase_if(names, [&](const std::string& name) { return known.has_name(name); });  // Later spaces shadow names.
    const SparseVector in_space = &known == &sae ? code : known.autoencoder().encode(vector);
    for (const auto [k, activation] : std::views::zip(in_space.numbers, in_space.values)) {
      for (const ConceptName& one : known.names_of(k)) {
        if (activation > one.threshold) names.insert(one.name);
      }
    }
  }
  result.names.assign(names.begin(), names.end());
  return result;
}

std::vector<bool> passing(const Snapshot& snapshot, compute::MatrixView vectors, std::string_view filter) {
  return CodedVectors(snapshot, vectors).passing(parse_filter(filter));
}

SearchResult rerank(const Snapshot& snapshot, std::span<const float> query, compute::MatrixView vectors,
                    std::span<const std::string> ids, const SearchOptions& options, const MeanOf& mean_of) {
  require_basic_options(options, "an explainer");
  if (!options.distinct.empty())
    throw Error(ErrorCode::kInvalidArgument, "an explainer knows no fields to be distinct in");
  CodedVectors candidates(snapshot, vectors);
  const std::vector<bool> passes = candidates.passing(parse_filter(options.where));
  const std::vector<float> steered = Steering(snapshot, options, [&](const ConceptSpace& space, ConceptNumber k) {
    const float mean = mean_of(space, k);
    return std::isnan(mean) ? candidates.mean_activation(space, k) : mean;
  })(query);
  const bool ignores = !snapshot.spaces.ignored.empty();
  const SparseVector code =
      options.reasons > 0 || ignores ? snapshot.sae().autoencoder().encode(steered) : SparseVector();
  const Subject asked(snapshot, {steered, code.view()}, options.query_text);
  const ExactScore score(snapshot.manifest.metric, asked.encoded().embedding);
  std::vector<Scored> ranked;
  for (std::uint32_t i = 0; i < vectors.rows; ++i) {
    if (!passes[i]) continue;
    const concepts::Encoded item{vectors[i],
                                 ignores ? candidates.codes(snapshot.spaces.sae())[i].view() : compute::SparseView()};
    ranked.push_back({score(Stripped(snapshot.spaces, snapshot.manifest.metric, item).get().embedding), i});
  }
  std::ranges::stable_sort(ranked, [&](const Scored& a, const Scored& b) {
    return a.score != b.score ? a.score > b.score : !ids.empty() && ids[a.row] < ids[b.row];
  });
  SearchResult result{.plan = {.most_matches = ranked.size(), .rows_rescored = ranked.size()}};
  ranked.resize(std::min(options.k, ranked.size()));

  const compute::Matrix kept = compute::gather(ranked.size(), [&](std::size_t i) { return vectors[ranked[i].row]; });
  CodedVectors hits(snapshot, kept.view());
  for (std::size_t i = 0; i < ranked.size(); ++i) {
    Hit& hit =
        result.hits.emplace_back(ids.empty() ? std::to_string(ranked[i].row) : ids[ranked[i].row], ranked[i].score);
    if (options.reasons == 0) continue;
    const Subject found(snapshot, {kept[i], hits.codes(snapshot.spaces.sae())[i].view()}, "");
    add_reasons(snapshot, asked, found, break_down(snapshot, asked, found), options.reasons, hit);
  }
  return result;
}

}  // namespace whyvec::query

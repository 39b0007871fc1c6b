#include "query/search/steering.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "compute/dense.h"
#include "query/names.h"
#include "whyvec/limits.h"

namespace whyvec::query {
namespace {

NamedConcepts find_directions(const index::Snapshot& snapshot, const std::string& name, const SearchOptions& options,
                              bool to_remove) {
  NamedConcepts named = resolve_steering(snapshot, name, options);
  if (!named.space->concepts().has_directions())
    throw Error(ErrorCode::kInvalidArgument, std::format("'{:.300}' {}", name, named.space->traits().steering_hint));
  const auto is_ignored = [&](auto member) { return std::ranges::binary_search(snapshot.spaces.ignored, member.k); };
  if (!to_remove && named.space.get() == &snapshot.spaces.sae() && std::ranges::all_of(named.members, is_ignored))
    throw Error(ErrorCode::kInvalidArgument,
                std::format("the store ignores '{:.300}', so a boost would do nothing", name));
  if (to_remove && !named.space->traits().encodes_vectors)
    throw Error(
        ErrorCode::kInvalidArgument,
        std::format(
            "a query's vector does not say how much of '{:.300}' it has: filter by it, or give it a negative boost",
            name));
  return named;
}

// A query loses all that it has of a phrase, even if that is too little for the phrase to fit it.
compute::SparseVector removable(const ConceptSpace& space, std::span<const float> query) {
  const concepts::Autoencoder& autoencoder = space.concepts().autoencoder();
  if (space.title() != index::kPhraseSpace) return autoencoder.encode(query);
  const Dictionary& one = autoencoder.dictionary();
  compute::SparseVector code;
  code.push_back(0, std::max(0.0F, concepts::input_scale(query, one.input_length) * compute::dot(one.encoder, query) +
                                       one.encoder_bias[0]));
  return code;
}

}  // namespace

Steering::Steering(const index::Snapshot& snapshot, const SearchOptions& options, const MeanOf& mean_of)
    : snapshot_(snapshot) {
  if (!options.change.empty()) composition_.emplace(snapshot, options);
  for (const Boost& boost : options.boost) {
    if (!std::isfinite(boost.weight))
      throw Error(ErrorCode::kInvalidArgument, std::format("the boost of '{}' is not finite", boost.name));
    const auto [space, members] = find_directions(snapshot, boost.name, options, false);
    for (const auto& member : members)
      moves_in(space).boosts.push_back(
          member.k, boost.weight * (mean_of ? mean_of(*space, member.k) : mean_activation(snapshot, *space, member.k)));
  }
  for (const std::string& name : options.without) {
    const auto [space, members] = find_directions(snapshot, name, options, true);
    for (const auto& member : members) moves_in(space).removals.push_back(member.k);
  }
}

Steering::Moves& Steering::moves_in(const std::shared_ptr<const ConceptSpace>& space) {
  const auto known = std::ranges::find(by_space_, space, &Moves::space);
  return known != by_space_.end() ? *known : by_space_.emplace_back(space);
}

std::vector<float> Steering::operator()(std::span<const float> query) const {
  std::vector<float> steered = composition_ ? (*composition_)(query) : std::vector(std::from_range, query);
  for (const Moves& steering : by_space_) {
    const concepts::Autoencoder& autoencoder = steering.space->concepts().autoencoder();
    compute::SparseVector moves = steering.boosts;
    const compute::SparseVector code =
        steering.removals.empty() ? compute::SparseVector() : removable(*steering.space, query);
    for (std::size_t i = 0; i < code.size(); ++i) {
      if (std::ranges::contains(steering.removals, code.numbers[i])) moves.push_back(code.numbers[i], -code.values[i]);
    }
    compute::scale(moves.values, static_cast<float>(autoencoder.output_scale(compute::dot(query, query))));
    compute::add_rows(autoencoder.directions(), moves.numbers, moves.values.data(), steered);
  }
  const double length = std::sqrt(compute::dot(steered, steered));
  if (std::isnan(length) || length > kMaxVectorLength)
    throw Error(ErrorCode::kInvalidArgument, "the boosts make the query too long: lower them");
  if (snapshot_.manifest.metric == Metric::kCosine && length < kMinVectorLength) {
    throw Error(ErrorCode::kInvalidArgument, "steering leaves nothing of the query: remove fewer concepts");
  }
  return steered;
}

}  // namespace whyvec::query

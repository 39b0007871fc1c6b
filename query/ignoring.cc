#include "query/ignoring.h"

#include <algorithm>
#include <format>
#include <ranges>

#include "compute/dense.h"
#include "compute/misuse.h"
#include "compute/sorted_vector.h"
#include "query/names.h"
#include "whyvec/limits.h"

namespace whyvec::query {

Stripped::Stripped(const index::SpaceCatalog& spaces, Metric metric, concepts::Encoded item) : item_(item) {
  if (std::ranges::none_of(spaces.ignored, [&](compute::ConceptNumber k) { return item.code.at(k) > 0; })) return;
  const concepts::Autoencoder& autoencoder = spaces.sae().concepts().autoencoder();
  const double before = autoencoder.output_scale(compute::dot(item.embedding, item.embedding));
  embedding_.assign_range(item.embedding);
  for (const auto [k, activation] : std::views::zip(item.code.numbers, item.code.values)) {
    if (std::ranges::binary_search(spaces.ignored, k)) {
      compute::combine(1, embedding_, static_cast<float>(-before * activation), autoencoder.directions()[k],
                       embedding_);
    } else {
      code_.push_back(k, activation);
    }
  }
  const double squared_length = compute::dot(embedding_, embedding_);
  if (metric == Metric::kCosine && squared_length < kMinVectorLength * kMinVectorLength) {
    embedding_.assign_range(item.embedding);  // Nothing else is left of it, and a cosine needs a direction.
  } else if (const double after = autoencoder.output_scale(squared_length); after > 0) {
    compute::scale(code_.values, static_cast<float>(before / after));  // Activations are relative to the length.
  }
}

std::vector<std::uint32_t> set_ignored(index::SpaceCatalog& spaces, std::string_view name, bool ignored) {
  const NamedConcepts named = spaces.resolve(name, ErrorCode::kInvalidArgument);
  require(named.space.get() == &spaces.sae(),
          std::format("'{:.300}' is not a concept of the dictionary: give the number that a reason shows", name));
  std::vector<std::uint32_t> numbers;
  for (const auto& member : named.members) {
    std::erase(spaces.ignored, member.k);
    if (ignored) compute::insert_sorted(spaces.ignored, std::array{member.k});
    numbers.push_back(named.space->concepts().describe(member.k).number);
  }
  require(spaces.ignored.size() <= kMaxIgnored, std::format("a store ignores at most {} concepts", kMaxIgnored));
  return numbers;
}

std::vector<Scored> nearest_ignoring(const Selection& selection, std::span<const float> query, const Request& request,
                                     Plan& plan) {
  const index::Snapshot& snapshot = selection.snapshot();
  std::vector<index::Row> rows;
  if (is_exact(snapshot, request) || selection.most() <= kFewMatches) {
    rows = selection.rows();
    plan = {.most_matches = selection.most(), .rows_rescored = plan.rows_rescored};
  } else {
    // The index scores whole items, which penalises those that are strong in an ignored concept. So those are searched
    // apart from the others, and both searches fetch more rows than are wanted.
    Filter strong{.kind = Filter::Kind::kAny};
    for (const compute::ConceptNumber k : snapshot.spaces.ignored) {
      strong.children.push_back({.kind = Filter::Kind::kAbove,
                                 .of_concept = true,
                                 .by_passage = true,
                                 .name = std::to_string(snapshot.sae().describe(k).number),
                                 .values = {mean_activation(snapshot, snapshot.spaces.sae(), k) / 2.0}});
    }
    for (const bool is_strong : {false, true}) {
      const Request wider{request.k * (is_strong ? 8 : 3), request.recall};
      const Selection part = selection.narrowed(is_strong ? strong : negation(strong));
      compute::insert_sorted(rows, nearest(part, query, wider, plan) | std::views::transform(&Scored::row));
    }
  }
  plan.rows_rescored += rows.size();
  const ExactScore score(snapshot.manifest.metric, query);
  BestRows best(request.k, {&snapshot});
  for (const index::Row row : rows) best.offer({score(Stripped(snapshot, row).get().embedding), row});
  return std::move(best).sorted();
}

}  // namespace whyvec::query

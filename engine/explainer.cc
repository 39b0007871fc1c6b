#include "whyvec/explainer.h"

#include <cmath>
#include <format>
#include <utility>

#include "engine/explainer_state.h"
#include "engine/validation.h"
#include "query/explain/reasons.h"
#include "query/search/reranking.h"

namespace whyvec {
namespace {

compute::SparseVector checked_code(const concepts::Space& space, Metric metric, std::span<const float> vector,
                                   const char* name) {
  engine::check_vector(vector, space.autoencoder().dictionary().dimensions, metric, [&] { return name; });
  return space.autoencoder().encode(vector);
}

// `scoring` is a Metric or a Similarity.
template <class Scoring>
Explanation explain_with(const index::Snapshot& snapshot, Metric metric, const Scoring& scoring,
                         std::span<const float> a, std::span<const float> b, std::size_t reasons) {
  const concepts::Space& space = snapshot.sae();
  const std::array codes = {checked_code(space, metric, a, "a"), checked_code(space, metric, b, "b")};
  const query::Subject first(snapshot, {a, codes[0].view()}, "");
  const query::Subject second(snapshot, {b, codes[1].view()}, "");
  return query::explanation_of(snapshot, first, second,
                               concepts::break_down(space.autoencoder(), scoring, first.encoded(), second.encoded()),
                               reasons);
}

}  // namespace

Explainer::Explainer(std::shared_ptr<const State> state) : state_(std::move(state)) {}

Explainer::Explainer(Dictionary dictionary, Metric metric, std::span<const ConceptName> names,
                     std::vector<OwnConcept> own_concepts, std::vector<float> means,
                     std::span<const std::uint32_t> ignored) {
  const auto state = std::make_shared<State>();
  state->concepts.manifest = {.metric = metric, .dimensions = dictionary.dimensions};
  const concepts::Space unnamed(std::make_shared<concepts::Autoencoder>(std::move(dictionary)));
  state->concepts.spaces.set_sae(unnamed.with_names(names));
  for (const std::uint32_t number : ignored) query::set_ignored(state->concepts.spaces, std::to_string(number), true);
  if (!means.empty() && means.size() != unnamed.size() + own_concepts.size())
    throw Error(ErrorCode::kInvalidInput, "there must be a mean activation for each concept, or none");
  engine::check_own_concepts(own_concepts, state->concepts.manifest.dimensions);
  state->concepts.set_own_concepts(std::move(own_concepts));
  state->mean_of = [all = std::move(means), own = unnamed.size()](const index::ConceptSpace& space,
                                                                  compute::ConceptNumber k) {
    return all.empty() ? NAN : all[(space.title() == concepts::kDefaultSpace ? 0 : own) + k];
  };
  state_ = state;
}

std::string Code::sparsevec() const {
  std::string entries;
  for (std::size_t i = 0; i < concepts.size(); ++i)
    entries += std::format("{}{}:{}", i > 0 ? "," : "", concepts[i] + 1, activations.at(i));
  return std::format("{{{}}}/{}", entries, end);
}

Code Explainer::code(std::span<const float> vector) const {
  engine::check_query(state_->concepts.manifest, vector, [] { return "the vector"; });
  return query::code_of(state_->concepts, vector);
}

std::vector<bool> Explainer::filter(std::span<const float> vectors, std::string_view where) const {
  return query::passing(state_->concepts, engine::check_queries(state_->concepts.manifest, vectors, "vector"), where);
}

SearchResult Explainer::rerank(std::span<const float> query, std::span<const float> vectors,
                               const SearchOptions& options, std::span<const std::string> ids) const {
  const storage::Manifest& manifest = state_->concepts.manifest;
  engine::check_query(manifest, query, [] { return "the query"; });
  const compute::MatrixView rows = engine::check_queries(manifest, vectors, "vector");
  if (!ids.empty() && ids.size() != rows.rows)
    throw Error(ErrorCode::kInvalidArgument, std::format("there are {} ids for {} vectors", ids.size(), rows.rows));
  if (!options.dictionary.empty())
    engine::check_dictionary({.dictionary = storage::fingerprint(dictionary())}, options.dictionary);
  return query::rerank(state_->concepts, query, rows, ids, options, state_->mean_of);
}

const Dictionary& Explainer::dictionary() const { return state_->concepts.sae().autoencoder().dictionary(); }

std::vector<Activation> Explainer::encode(std::span<const float> vector) const {
  return state_->concepts.sae().activations(
      checked_code(state_->concepts.sae(), state_->concepts.manifest.metric, vector, "the vector").view());
}

Explanation Explainer::explain(std::span<const float> a, std::span<const float> b, std::size_t reasons) const {
  return explain_with(state_->concepts, state_->concepts.manifest.metric, state_->concepts.manifest.metric, a, b,
                      reasons);
}

Explanation Explainer::explain(std::span<const float> a, std::span<const float> b, const Similarity& similarity,
                               std::size_t reasons) const {
  if (!similarity) throw Error(ErrorCode::kInvalidArgument, "the similarity function is empty");
  return explain_with(state_->concepts, Metric::kDot, similarity, a, b, reasons);
}

}  // namespace whyvec

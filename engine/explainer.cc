#include "whyvec/explainer.h"

#include <utility>

#include "engine/explainer_state.h"
#include "engine/validation.h"

namespace whyvec {
namespace {

compute::SparseVector checked_code(const concepts::Space& space, Metric metric, std::span<const float> vector,
                                   const char* name) {
  engine::check_vector(vector, space.autoencoder().dictionary().dimensions, metric, [&] { return name; });
  return space.autoencoder().encode(vector);
}

// `scoring` is a Metric or a Similarity.
template <class Scoring>
Explanation explain_with(const concepts::Space& space, Metric metric, const Scoring& scoring, std::span<const float> a,
                         std::span<const float> b, std::size_t reasons) {
  const compute::SparseVector code_a = checked_code(space, metric, a, "a");
  const compute::SparseVector code_b = checked_code(space, metric, b, "b");
  return space.explanation(concepts::break_down(space.autoencoder(), scoring, {a, code_a.view()}, {b, code_b.view()}),
                           reasons);
}

}  // namespace

Explainer::Explainer(std::shared_ptr<const State> state) : state_(std::move(state)) {}

Explainer::Explainer(Dictionary dictionary, Metric metric, std::span<const ConceptName> names) {
  const concepts::Space unnamed(std::make_shared<concepts::Autoencoder>(std::move(dictionary)));
  state_ = std::make_shared<State>(std::make_shared<concepts::Space>(unnamed.with_names(names)), metric);
}

const Dictionary& Explainer::dictionary() const { return state_->space->autoencoder().dictionary(); }

std::vector<Activation> Explainer::encode(std::span<const float> vector) const {
  return state_->space->activations(checked_code(*state_->space, state_->metric, vector, "the vector").view());
}

Explanation Explainer::explain(std::span<const float> a, std::span<const float> b, std::size_t reasons) const {
  return explain_with(*state_->space, state_->metric, state_->metric, a, b, reasons);
}

Explanation Explainer::explain(std::span<const float> a, std::span<const float> b, const Similarity& similarity,
                               std::size_t reasons) const {
  if (!similarity) throw Error(ErrorCode::kInvalidArgument, "the similarity function is empty");
  return explain_with(*state_->space, Metric::kDot, similarity, a, b, reasons);
}

}  // namespace whyvec

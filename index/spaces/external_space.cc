#include "index/spaces/external_space.h"

#include <utility>

#include "storage/coding.h"

namespace whyvec::index {
namespace {

// The space's dictionary is used only for decoding, so its encoder is all zeros.
concepts::Space space_of(const GivenSpace& given, Metric metric) {
  if (given.directions.empty()) return concepts::Space(given.title, given.size).with_names(given.names, true);
  const auto autoencoder =
      std::make_shared<concepts::Autoencoder>(Dictionary{.dimensions = given.bias.size(),
                                                         .input_length = metric == Metric::kCosine ? 1.0F : 0.0F,
                                                         .encoder = std::vector<float>(given.directions.size()),
                                                         .encoder_bias = std::vector<float>(given.size),
                                                         .directions = given.directions,
                                                         .bias = given.bias});
  return concepts::Space(autoencoder, given.title).with_names(given.names, true);
}

}  // namespace

ExternalSpace::ExternalSpace(GivenSpace record, Metric metric)
    : DerivedSpace({.title = record.title}, space_of(record, metric)), record_(std::move(record)) {}

void ExternalSpace::encode(const Rows& rows, Row first, std::span<compute::SparseVector> codes) const {
  for (compute::SparseVector& code : codes) {
    const std::vector<GivenCode> all = storage::decode_codes(rows.record(first++));
    const GivenCode* given = whyvec::code_of(record_, all);
    for (std::size_t i = 0; given != nullptr && i < given->concepts.size() && given->concepts[i] < record_.size; ++i)
      code.push_back(static_cast<compute::ConceptNumber>(given->concepts[i]), given->activations[i]);
  }
}

}  // namespace whyvec::index

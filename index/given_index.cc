#include "index/given_index.h"

#include <utility>

#include "storage/coding.h"

namespace whyvec::index {
namespace {

// Its dictionary only decodes.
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

GivenIndex::GivenIndex(GivenSpace record, Metric metric)
    : record_(std::move(record)), space_(space_of(record_, metric)) {}

compute::SparseVector GivenIndex::code_in(std::string_view item_record) const {
  const std::vector<GivenCode> all = storage::decode_codes(item_record);
  const GivenCode* given = code_of(record_, all);
  compute::SparseVector code;
  for (std::size_t i = 0; given != nullptr && i < given->concepts.size() && given->concepts[i] < record_.size; ++i)
    code.push_back(static_cast<compute::ConceptNumber>(given->concepts[i]), given->activations[i]);
  return code;
}

const Codes& GivenIndex::codes(const std::shared_ptr<const Rows>& rows, const Rows& originals) const {
  return codes_.get(rows, originals, space_.size(), [this](const Rows& items, std::span<compute::SparseVector> by_row) {
    for (Row row = 0; row < by_row.size(); ++row) by_row[row] = code_in(items.record(row));
  });
}

}  // namespace whyvec::index

#include "engine/validation.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <format>
#include <utility>
#include <variant>

#include "compute/dense.h"
#include "compute/passage_ids.h"
#include "compute/text.h"
#include "concepts/naming.h"
#include "index/location_fields.h"
#include "storage/coding.h"
#include "whyvec/error.h"
#include "whyvec/limits.h"

namespace whyvec::engine {
namespace {

// Describes what is wrong with a value. Empty if it is valid.
template <class Variant>
std::string_view flaw_in(const Variant& value) {
  if (const auto* real = std::get_if<double>(&value)) return std::isfinite(*real) ? "" : "is not finite: leave it out";
  if (const auto* text = std::get_if<std::string>(&value)) return compute::is_utf8(*text) ? "" : "is not UTF-8 text";
  if constexpr (std::is_same_v<Variant, Value>) {
    if (const auto* list = std::get_if<List>(&value)) {
      for (const Scalar& element : *list) {
        if (const std::string_view flaw = flaw_in(element); !flaw.empty()) return flaw;
      }
    }
  }
  return "";
}

template <class Variant>
void prefer_signed(Variant& value) {
  if (const auto* large = std::get_if<std::uint64_t>(&value); large != nullptr && std::in_range<std::int64_t>(*large))
    value = static_cast<std::int64_t>(*large);
  if constexpr (std::is_same_v<Variant, Value>) {
    if (auto* list = std::get_if<List>(&value)) std::ranges::for_each(*list, prefer_signed<Scalar>);
  }
}

void check_code(const GivenCode& code, const Place& place) {
  const auto& [space, version, numbers, activations] = code;
  if (space.empty() || space == storage::kDigestMark) reject(place, "a code needs the title of its space");
  if (numbers.size() != activations.size() ||
      std::ranges::adjacent_find(numbers, std::greater_equal{}) != numbers.end() ||
      (!numbers.empty() && numbers.back() >= kMaxConcepts) ||
      !std::ranges::all_of(activations, [](float value) { return value > 0 && std::isfinite(value); }))
    reject(place, std::format("a code of '{:.40}' has rising concepts below {}, each with an activation above 0", space,
                              kMaxConcepts));
}

bool was_given_out(std::string_view id, const storage::Manifest& manifest) {
  std::uint64_t number = 0;
  std::from_chars(id.begin(), id.end(), number);
  return number < manifest.next_number && std::to_string(number) == id;
}

}  // namespace

void reject(const Place& place, std::string_view problem) {
  throw Error(ErrorCode::kInvalidInput, std::format("{}: {}", place(), problem));
}

void check_dimensions(std::size_t dimensions, const Place& place) {
  if (dimensions == 0 || dimensions > kMaxDimensions) {
    reject(place, std::format("a vector has 1 to {} dimensions, not {}", kMaxDimensions, dimensions));
  }
}

void check_vector(std::span<const float> vector, std::size_t dimensions, Metric metric, const Place& place) {
  if (vector.size() != dimensions) {
    reject(place, std::format("the vector has {} dimensions where {} are expected", vector.size(), dimensions));
  }
  const double length = std::sqrt(compute::dot(vector, vector));
  if (length <= kMaxVectorLength && (length >= kMinVectorLength || metric != Metric::kCosine)) return;
  const auto bad = std::ranges::find_if_not(vector, [](float value) { return std::isfinite(value); });
  if (bad != vector.end()) {
    reject(place,
           std::format("column {} of the vector is {}: values must be finite float32", bad - vector.begin(), *bad));
  }
  if (length > 1) reject(place, std::format("the vector is longer than {}: scale the data down", kMaxVectorLength));
  reject(place, "the vector is zero, and so has no cosine: leave it out, or use the metric dot or l2");
}

void check_query(const storage::Manifest& manifest, std::span<const float> query, const Place& place) {
  check_vector(query, manifest.dimensions, manifest.metric, place);
}

compute::MatrixView check_queries(const storage::Manifest& manifest, std::span<const float> queries,
                                  std::string_view noun) {
  const std::size_t d = manifest.dimensions;
  if (queries.size() % d != 0) {
    throw Error(ErrorCode::kInvalidInput,
                std::format("{} values are no whole number of vectors of {} dimensions", queries.size(), d));
  }
  const compute::MatrixView rows{queries.data(), queries.size() / d, d};
  for (std::size_t i = 0; i < rows.rows; ++i)
    check_query(manifest, rows[i], [&] { return std::format("{} {}", noun, i); });
  return rows;
}

void check_dictionary(const storage::Manifest& manifest, std::string_view fingerprint) {
  if (fingerprint.empty() || fingerprint == manifest.dictionary) return;
  throw Error(ErrorCode::kConflict,
              std::format("the store's dictionary is '{}', not '{:.64}': look its concepts up again",
                          manifest.dictionary, fingerprint));
}

void reject_stray_passage(std::string_view id) {
  throw Error(ErrorCode::kInvalidInput,
              std::format("'{:.200}' is the id of a passage, and the one before it is missing: "
                          "the id of a document must not end in {} and a number",
                          id, kPassageMark));
}

void check_model(const ModelRecord& model, std::size_t dimensions) {
  for (const auto* probe : {&model.photo_probe, &model.text_probe}) {
    if (!probe->empty()) check_vector(*probe, dimensions, Metric::kDot, [&] { return "the model in " + model.folder; });
  }
}

void check_own_concepts(std::span<const OwnConcept> own, std::size_t dimensions) {
  for (const OwnConcept& one : own) {
    const Place place = [&] { return std::format("the concept '{:.100}'", one.name); };
    if (one.name.empty() || !concepts::is_valid_name(one.name) || !compute::is_utf8(one.name))
      reject(place, std::format("a name is UTF-8 text of at most {} bytes, and not all digits", kMaxNameBytes));
    if (&one - own.data() == kMaxOwnConcepts)
      reject(place, std::format("a store has at most {} own concepts", kMaxOwnConcepts));
    check_vector(one.encoder, dimensions, Metric::kDot, place);
    check_vector(one.direction, dimensions, Metric::kDot, place);
  }
}

Admission::Admission(storage::Manifest& manifest, const std::vector<std::string>& fields, bool has_passages)
    : manifest_(manifest), has_passages_(has_passages), fields_(fields.begin(), fields.end()) {}

std::string Admission::identify(const Item& item, const Place& place) {
  check_vector(item.vector, manifest_.dimensions, manifest_.metric, place);
  if (item.id.empty()) {
    if (!manifest_.numbered)
      reject(place, "the item has no id, but others have: give it one, in an id column or with `meta`");
    return std::to_string(manifest_.next_number++);
  }
  const auto [document, number] = has_passages_ ? compute::PassageId::of(item.id) : compute::PassageId{item.id};
  if (document.empty()) return compute::PassageId{std::to_string(manifest_.next_number - 1), number}.text();
  if (document.size() > kMaxIdBytes) reject(place, std::format("the id is longer than {} bytes", kMaxIdBytes));
  if (!compute::is_utf8(item.id)) reject(place, "the id is not UTF-8 text");
  manifest_.numbered = manifest_.numbered && was_given_out(document, manifest_);
  return item.id;
}

const std::string& Admission::spelling(const std::string& field) const {
  const auto known = fields_.find(field);
  return known != fields_.end() ? *known : field;
}

void Admission::admit_field(const std::string& field, const Place& place) {
  if (fields_.contains(field)) return;
  if (field.empty() || field.size() > kMaxNameBytes || !compute::is_utf8(field))
    reject(place, std::format("a field's name is 1 to {} bytes of UTF-8 text", kMaxNameBytes));
  if (fields_.size() == kMaxFields)
    reject(place, std::format("'{}' is one more than the {} fields that a store can have", field, kMaxFields));
  fields_.insert(field);
}

std::string Admission::record(Item item, const Place& place) {
  for (auto& [field, value] : std::exchange(item.meta, {})) {
    admit_field(field, place);
    if (const std::string_view flaw = flaw_in(value); !flaw.empty())
      reject(place, std::format("the field '{}' {}", field, flaw));
    prefer_signed(value);
    if (!item.meta.emplace(spelling(field), std::move(value)).second)
      reject(place, std::format("the field '{}' comes twice, in different letter case", field));
  }
  try {
    index::settle_location(item.meta);
  } catch (const Error& error) {
    reject(place, std::format("the location of '{:.200}': {}", item.id, error.what()));
  }
  for (const GivenCode& code : item.codes) check_code(code, place);
  std::string record = storage::encode_item(item);
  const std::size_t most = kMaxMetadataBytes + item.id.size();
  if (record.size() > most && storage::encode_item({.id = item.id, .meta = item.meta}).size() > most)
    reject(place, std::format("the metadata is larger than {} bytes", kMaxMetadataBytes));
  return record;
}

void RepeatedIds::check(const std::string& id, const Place& place) {
  if (!id.empty() && !seen_.insert(id).second)
    reject(place, std::format("the id '{:.200}' has come before: ids must differ", id));
}

}  // namespace whyvec::engine

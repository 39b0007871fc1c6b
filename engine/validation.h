// Checks on what users hand in. Each throws kInvalidInput.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <unordered_set>
#include <vector>

#include "compute/matrix.h"
#include "compute/text.h"
#include "storage/records.h"
#include "whyvec/item.h"

namespace whyvec::engine {

// Names the input in a message. It is called only for an error.
using Place = std::function<std::string()>;

[[noreturn]] void reject(const Place& place, std::string_view problem);

void check_dimensions(std::size_t dimensions, const Place& place);
void check_vector(std::span<const float> vector, std::size_t dimensions, Metric metric, const Place& place);

void check_query(const storage::Manifest& manifest, std::span<const float> query, const Place& place);
compute::MatrixView check_queries(const storage::Manifest& manifest, std::span<const float> queries,
                                  std::string_view noun = "query");

// Throws kConflict unless the fingerprint is empty or the dictionary's.
void check_dictionary(const storage::Manifest& manifest, std::string_view fingerprint);

void check_model(const ModelRecord& model, std::size_t dimensions);
void check_own_concepts(std::span<const OwnConcept> own, std::size_t dimensions);

// Checks items for one build or batch, and numbers those that have no id.
class Admission {
 public:
  // `fields` are those that the store has. `manifest` keeps the count of numbers given out.
  Admission(storage::Manifest& manifest, const std::vector<std::string>& fields);

  // Returns the item's id.
  std::string identify(const Item& item, const Place& place);

  // The store's spelling of a field: letter case does not tell fields apart.
  const std::string& spelling(const std::string& field) const;

  // Makes it a field of the store, unless it is one.
  void admit_field(const std::string& field, const Place& place);

  // Returns the item's record. It reads no vector.
  std::string record(Item item, const Place& place);

 private:
  storage::Manifest& manifest_;
  std::set<std::string, compute::LessIgnoringCase> fields_;
};

// Refuses a source in which an id comes twice.
class RepeatedIds {
 public:
  void check(const std::string& id, const Place& place);

 private:
  std::unordered_set<std::string> seen_;
};

}  // namespace whyvec::engine

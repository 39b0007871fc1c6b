// Validation of user input. Each check throws kInvalidInput.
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

// Names the input in an error message. It is called only when there is an error.
using Place = std::function<std::string()>;

[[noreturn]] void reject(const Place& place, std::string_view problem);

void check_dimensions(std::size_t dimensions, const Place& place);
void check_vector(std::span<const float> vector, std::size_t dimensions, Metric metric, const Place& place);

void check_query(const storage::Manifest& manifest, std::span<const float> query, const Place& place);
compute::MatrixView check_queries(const storage::Manifest& manifest, std::span<const float> queries,
                                  std::string_view noun = "query");

// Throws kConflict unless the fingerprint is empty or matches the store's dictionary.
void check_dictionary(const storage::Manifest& manifest, std::string_view fingerprint);

// For an id such as "report¶3", where the store has no "report¶2".
[[noreturn]] void reject_stray_passage(std::string_view id);

void check_model(const ModelRecord& model, std::size_t dimensions);
void check_own_concepts(std::span<const OwnConcept> own, std::size_t dimensions);

// Checks items for one build or batch, and numbers those that have no id.
class Admission {
 public:
  // `fields` are the store's existing fields. `manifest` holds the counter for generated ids.
  Admission(storage::Manifest& manifest, const std::vector<std::string>& fields, bool has_passages);

  // Checks the item's vector and id. Returns the id, generating one if needed. The id "¶2" stands for the
  // second passage of the item before.
  std::string identify(const Item& item, const Place& place);

  // The store's spelling of a field name. Field names are case-insensitive.
  const std::string& spelling(const std::string& field) const;

  // Checks and registers a field name, if it is new.
  void admit_field(const std::string& field, const Place& place);

  // Checks the item's metadata and codes, and returns its encoded record. The vector is ignored.
  std::string record(Item item, const Place& place);

 private:
  storage::Manifest& manifest_;
  bool has_passages_;
  std::set<std::string, compute::LessIgnoringCase> fields_;
};

// Rejects an id that occurs twice in one source.
class RepeatedIds {
 public:
  void check(const std::string& id, const Place& place);

 private:
  std::unordered_set<std::string> seen_;
};

}  // namespace whyvec::engine

// Formats results as single-line JSON, as docs/cli.md specifies. Link whyvec::files.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "whyvec/geo.h"
#include "whyvec/item.h"
#include "whyvec/methods.h"
#include "whyvec/results.h"

namespace whyvec {

std::string to_json(const Value& value);
std::string to_json(const SearchResult& result, std::size_t query, bool with_plan = false);
std::string to_json(const Listing& listing);
std::string to_json(const Facets& facets);
std::string to_json(const DuplicateGroup& group);
std::string to_json(const Point& point);
std::string to_json(const Explanation& explanation);
std::string to_json(const GroupExplanation& explanation);
std::string to_json(const QueryExplanation& explanation);
std::string to_json(const ValueConcepts& value);
std::string to_json(std::span<const Exemplar> exemplars);
std::string to_json(const Item& item);  // In the input format: metadata fields are next to "id" and "vector".
std::string to_json(const StoredItem& item);
std::string to_json(const Evaluation& evaluation);
std::string to_json(const ConceptName& name);
std::string to_json(const ConceptSummary& summary);
std::string to_json(const ConceptDetail& detail);
std::string to_json(const Info& info);
std::string to_json(const WriteResult& result);
std::string to_json(const CompactionResult& result);
std::string to_json(const Metadata& meta);
std::string to_json(const GeoReport& report);
std::string to_json(const PlaceConcepts& place);
std::string to_json(const Guesses& guesses, std::size_t query);
std::string to_json(const ConceptMap& map);  // As GeoJSON.
std::string to_json(const WordReport& report);
std::string to_json(const Description& description);
std::string to_json(const PrototypeReport& report);
std::string to_json(const Prediction& prediction);
std::string to_json(const Dispute& dispute);
std::string to_json(const NodeReport& report);
std::string to_json(const Circuit& circuit);
std::string to_json(const Effect& effect);

}  // namespace whyvec

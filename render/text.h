// Results as tables for people.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "whyvec/geo.h"
#include "whyvec/methods.h"
#include "whyvec/options.h"
#include "whyvec/results.h"

namespace whyvec::render {

struct Layout {
  std::size_t width = kAll;
  std::size_t reasons = kAll;  // The most lines of reasons for each result.
};

// By Plan::Strategy.
inline constexpr std::array<std::string_view, 5> kStrategyNames = {"nearest cells", "all matches", "exact",
                                                                   "flat index", "keywords"};

inline std::string_view name_of(Plan::Strategy strategy) { return kStrategyNames[static_cast<std::size_t>(strategy)]; }

std::string to_text(const SearchResult& result, const Layout& layout);
std::string to_text(const Plan& plan, const Layout& layout);
std::string to_text(const Listing& listing, const Layout& layout);
std::string to_text(const Facets& facets, const Layout& layout);
std::string to_text(std::span<const DuplicateGroup> groups, const Layout& layout);
std::string to_text(const Explanation& explanation, const Layout& layout);
std::string to_text(const GroupExplanation& explanation, const Layout& layout);
std::string to_text(const QueryExplanation& explanation, const Layout& layout);
std::string to_text(std::span<const ValueConcepts> values, const Layout& layout);
std::string to_text(std::span<const Exemplar> exemplars, const Layout& layout);
std::string to_text(const StoredItem& item, const Layout& layout);
std::string to_text(std::span<const ConceptSummary> concepts, const Layout& layout);
std::string to_text(const ConceptDetail& detail, const Layout& layout);
std::string to_text(const Info& info, const Layout& layout);
std::string to_text(const Evaluation& evaluation, const Layout& layout);
std::string to_text(const GeoReport& report, const Layout& layout);
std::string to_text(const PlaceConcepts& place, const Layout& layout);
std::string to_text(const Guesses& guesses, const Layout& layout);
std::string to_text(const WordReport& report, const Layout& layout);
std::string to_text(const Description& description, const Layout& layout);
std::string to_text(const PrototypeReport& report, const Layout& layout);
std::string to_text(const Prediction& prediction, const Layout& layout);
std::string to_text(std::span<const Dispute> disputes, const Layout& layout);
std::string to_text(const NodeReport& report, const Layout& layout);
std::string to_text(std::span<const Circuit> circuits, const Layout& layout);
std::string to_text(const Effect& effect, const Layout& layout);

std::string percent(double share);

// Negative values are drawn in a lighter shade.
std::string bar(double value, double largest);

// The heading above each result for a file of queries.
std::string query_heading(std::size_t number, const std::string& id);

}  // namespace whyvec::render

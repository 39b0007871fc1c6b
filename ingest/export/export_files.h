// What an export holds. docs/operation.md describes each.
#pragma once

#include <string_view>

namespace whyvec::ingest {

inline constexpr std::string_view kManifest = "whyvec.json";
inline constexpr std::string_view kItems = "items.parquet";
inline constexpr std::string_view kOwnPairs = "own_pairs.parquet";
inline constexpr std::string_view kNeighbourPairs = "neighbour_pairs.parquet";
inline constexpr std::string_view kNames = "names.parquet";
inline constexpr std::string_view kOwnConcepts = "own_concepts.parquet";
inline constexpr std::string_view kQueries = "queries.parquet";
inline constexpr std::string_view kModel = "model.parquet";
inline constexpr std::string_view kMeans = "means.parquet";
inline constexpr std::string_view kGeo = "geo.model";
inline constexpr std::string_view kGiven = "given.spaces";
inline constexpr std::string_view kSae = "sae";

}  // namespace whyvec::ingest

// Input past these limits is refused.
#pragma once

#include <cstddef>

namespace whyvec {

inline constexpr std::size_t kMaxDimensions = 16'384;
inline constexpr std::size_t kMaxConcepts = 65'536;
inline constexpr std::size_t kMaxItems = 500'000'000;
inline constexpr std::size_t kMaxIdBytes = 1'024;
inline constexpr std::size_t kMaxNameBytes = 256;          // Of a concept or a metadata field.
inline constexpr std::size_t kMaxMetadataBytes = 1 << 20;  // Of one item.
inline constexpr std::size_t kMaxFields = 1'024;           // Of a whole store.
inline constexpr std::size_t kMaxK = 100'000;
inline constexpr std::size_t kMaxDiverseHits = 1'000;   // Including those before SearchOptions::offset.
inline constexpr std::size_t kMaxExamples = 10'000;     // Liked and disliked items of a search.
inline constexpr std::size_t kMaxKeywords = 1'024;      // The distinct words of a query.
inline constexpr std::size_t kMaxPatternBytes = 1'024;  // Of LIKE.
inline constexpr std::size_t kMaxPairsPerItem = 64;
inline constexpr std::size_t kMaxFilterBytes = 1 << 20;
inline constexpr std::size_t kMaxFilterDepth = 64;
inline constexpr std::size_t kMaxFilterConditions = 1'024;

inline constexpr std::size_t kMaxOwnConcepts = 1'024;
inline constexpr std::size_t kMaxIgnored = 256;
inline constexpr std::size_t kMaxGivenSpaces = 64;
inline constexpr std::size_t kMaxWords = 500;     // In an anchored vocabulary.
inline constexpr std::size_t kMaxLabels = 1'000;  // In a prototype classifier.
inline constexpr std::size_t kMaxGeoConcepts = 1'024;
inline constexpr std::size_t kMaxPlaces = 1'000'000;            // Of a gallery, or a table of location embeddings.
inline constexpr std::size_t kMaxLocationValues = 250'000'000;  // Total values in such a table.
inline constexpr std::size_t kMaxMapValues = 20'000'000;        // Cells times concepts.
inline constexpr std::size_t kMaxEvaluatedPairs = 1'000'000;
inline constexpr std::size_t kMaxPhotoPixels = 300'000'000;

// These limits keep squared lengths within float32. The minimum applies under cosine only.
inline constexpr double kMaxVectorLength = 1e15;
inline constexpr double kMinVectorLength = 1e-15;

}  // namespace whyvec

// The options of each request that can be written as text. Each line here gives a command-line flag, a Python keyword
// and, where the request has a route, an HTTP parameter with its OpenAPI entry.
#pragma once

#include "app/fields.h"
#include "whyvec/limits.h"
#include "whyvec/methods.h"

namespace whyvec::app {

inline constexpr std::size_t kMostResults = 1000;  // Over HTTP.

// The command line and HTTP give this many reasons unless asked for another number. The library gives none.
inline constexpr std::size_t kShownReasons = 3;

// The options of a search that say what it scores, and those besides k that say which hits count as facets.
inline constexpr auto kScoring =
    std::to_array<std::string_view>({"boost", "without", "mode", "keywords", "keyword_weight", "like", "unlike"});
inline constexpr auto kCounting = std::to_array<std::string_view>({"distinct", "recall", "exact", "min_score"});

// Those that a search by place takes.
inline constexpr auto kByPlace =
    std::to_array<std::string_view>({"k", "where", "reasons", "boost", "without", "distinct", "recall", "exact",
                                     "dictionary", "offset", "min_score", "diverse", "fields", "with_vectors"});

// clang-format off
inline constexpr FieldInfo kWhere{"where", "EXPR", "A filter, such as \"concept('stripes') AND price < 40\""};
inline constexpr FieldInfo kReasons{"reasons", "N", "The most reasons for each result. Above 20, weak ones are listed too", kMaxConcepts};
inline constexpr FieldInfo kDistinct{"distinct", "FIELD", "Treat items that share this field's value as one"};
inline constexpr FieldInfo kDictionary{"dictionary", "HEX", "Fail unless the dictionary has this fingerprint"};

inline constexpr FieldInfo kParams{"params", "NAME=JSON", "The value of :NAME in the filter"};
inline constexpr FieldInfo kChosenFields{"fields", "A,B...", "Return only these fields. `id` returns none", kAll, {}, true};
inline constexpr FieldInfo kWithVectors{"with_vectors", "", "Return the items' vectors"};

// ---- Queries

template <>
inline constexpr auto kFields<SearchOptions> = std::tuple{
    field(&SearchOptions::k, {"k", "N", "Results to return", kMostResults}),
    field(&SearchOptions::where, kWhere),
    field(&SearchOptions::reasons, kReasons),
    field(&SearchOptions::boost, {"boost", "CONCEPT=W", "Add W times the concept's mean activation to the query. Without a query, rank by these concepts"}),
    field(&SearchOptions::without, {"without", "CONCEPT", "Remove a concept from the query"}),
    field(&SearchOptions::distinct, kDistinct),
    field(&SearchOptions::recall, {"recall", "R", "The mean recall to reach"}),
    field(&SearchOptions::exact, {"exact", "", "Score every match in float32"}),
    field(&SearchOptions::dictionary, kDictionary),
    field(&SearchOptions::mode, {"mode", "vector|keyword|hybrid", "Score by the vector (the default), by the text's words, or by both"}),
    field(&SearchOptions::keywords, {"keywords", "FIELD", "Look for the words in these fields (default: the store's)", kAll, {}, true}),
    field(&SearchOptions::keyword_weight, {"keyword_weight", "W", "Scale the words' part of a hybrid score"}),
    field(&SearchOptions::like, {"like", "ID", "Find items like this one. It may be repeated"}),
    field(&SearchOptions::unlike, {"unlike", "ID", "Move away from this item. It may be repeated"}),
    field(&SearchOptions::offset, {"offset", "N", "Results to skip", kMaxK}),
    field(&SearchOptions::min_score, {"min_score", "S", "Leave out the hits that score less"}),
    field(&SearchOptions::diverse, {"diverse", "W", "From 0 to 1: prefer hits that differ from earlier ones"}),
    field(&SearchOptions::fields, kChosenFields),
    field(&SearchOptions::with_vectors, kWithVectors),
};

template <>
inline constexpr auto kFields<ListOptions> = std::tuple{
    field(&ListOptions::where, kWhere),
    field(&ListOptions::limit, {"limit", "N", "Items to return", kMostResults, "k"}),
    field(&ListOptions::offset, {"offset", "N", "Matches to skip", kMaxItems}),
    field(&ListOptions::dictionary, kDictionary),
    field(&ListOptions::order_by, {"order_by", "FIELD", "Without a query: list the matches in this field's order"}),
    field(&ListOptions::descending, {"descending", "", "List them from the largest"}),
    field(&ListOptions::fields, kChosenFields),
    field(&ListOptions::with_vectors, kWithVectors),
};

template <>
inline constexpr auto kFields<FacetOptions> = std::tuple{
    field(&FacetOptions::where, kWhere),
    field(&FacetOptions::fields, {"fields", "FIELD", "Count this field's values (default: fields with few values)", kAll, "field", true}),
    field(&FacetOptions::limit, {"limit", "N", "The most values of each field, and the most concepts", kMostResults}),
    field(&FacetOptions::dictionary, kDictionary),
};

template <>
inline constexpr auto kFields<DuplicateOptions> = std::tuple{
    field(&DuplicateOptions::where, kWhere),
    field(&DuplicateOptions::min_score, {"min_score", "S", "The least cosine between copies, or else minus their largest distance (default: by the data)"}),
    field(&DuplicateOptions::limit, {"limit", "N", "The most groups", kMostResults}),
    field(&DuplicateOptions::exact, {"exact", "", "Compare all pairs"}),
    field(&DuplicateOptions::fields, kChosenFields),
};

template <>
inline constexpr auto kFields<GroupOptions> = std::tuple{
    field(&GroupOptions::with, {"with", "EXPR", "Explain the pairs between the group and this one"}),
    field(&GroupOptions::against, {"against", "EXPR", "Explain what the group shares and this one lacks"}),
    field(&GroupOptions::reasons, {"reasons", "N", "The most reasons to give. Above 20, weak ones are listed too. A table shows 10 and a picture 5 unless this is set", kMaxConcepts}),
    field(&GroupOptions::sample, {"sample", "N", "Explain a group of more items from this many pairs", kMaxItems}),
    field(&GroupOptions::dictionary, kDictionary),
};

template <>
inline constexpr auto kFields<ExemplarOptions> = std::tuple{
    field(&ExemplarOptions::k, {"k", "N", "Pairs to return", kMostResults}),
    field(&ExemplarOptions::where, kWhere),
    field(&ExemplarOptions::reasons, kReasons),
    field(&ExemplarOptions::distinct, kDistinct),
    field(&ExemplarOptions::anchor, {"anchor", "", "Keep A, and find items that are like it in the way that B is"}),
    field(&ExemplarOptions::exact, {"exact", "", "Compare with every pair"}),
    field(&ExemplarOptions::dictionary, kDictionary),
};

template <>
inline constexpr auto kFields<EvaluationOptions> = std::tuple{
    field(&EvaluationOptions::pairs, {"pairs", "N", "Stored pairs to take, and as many random ones"}),
    field(&EvaluationOptions::reasons, {"reasons", "N", "Reasons to remove"}),
    field(&EvaluationOptions::seed, {"seed", "N", "Seed for drawing the pairs"}),
};

// ---- Builds and writes

template <>
inline constexpr auto kFields<ReadOptions> = std::tuple{
    field(&ReadOptions::id_column, {"id_column", "NAME", "The column of ids (default: id)"}),
    field(&ReadOptions::vector_column, {"vector_column", "NAME", "The column of vectors"}),
    field(&ReadOptions::text_column, {"text_column", "NAME", "The column to embed (default: text)"}),
    field(&ReadOptions::dates, {"dates", "dmy|mdy", "How a CSV file means 01/02/2026"}),
    field(&ReadOptions::decimal, {"decimal", "point|comma", "A CSV file's decimal mark"}),
};

template <>
inline constexpr auto kFields<BuildOptions> = std::tuple{
    field(&BuildOptions::metric, {"metric", "cosine|dot|l2", "The similarity (default: cosine)"}),
    field(&BuildOptions::pairs, {"pairs", "N", "Neighbours to pair each item with (default: 5)"}),
    field(&BuildOptions::distinct, {"distinct", "FIELD", "Never pair items that share this field's value"}),
    field(&BuildOptions::fields, {"fields", "A,B...", "Fields that filters may name before any item has them", kAll, {}, true}),
    field(&BuildOptions::keywords, {"keywords", "FIELD", "Index this field's words, besides those of the embedded text", kAll, {}, true}),
    field(&BuildOptions::language, {"language", "NAME", "The language of those words, or none (default: english)"}),
    field(&BuildOptions::passages, {"passages", "", "Split long texts into passages, and read each text file as a document"}),
    field(&BuildOptions::like, {"like", "OLD", "Keep this store's concepts, names, settings and own pairs"}),
    field(&BuildOptions::overwrite, {"overwrite", "", "Replace the store, even while it is in use"}),
};

template <>
inline constexpr auto kFields<TrainingOptions> = std::tuple{
    field(&TrainingOptions::concepts, {"concepts", "N", "Concepts to learn (default: by the data's size)"}),
    field(&TrainingOptions::active, {"active", "N", "Concepts for each item (default: up to 32)"}),
    field(&TrainingOptions::rows, {"rows", "N", "Rows that training sees, repeats included", kAll, "training_rows"}),
    field(&TrainingOptions::seed, {"seed", "N", "Seed for training"}),
    field(&TrainingOptions::accept_poor_fit, {"accept_poor_fit", "", "Take a ready dictionary even if it explains under 20% of the variance"}),
    field(&TrainingOptions::skip_naming, {"skip_naming", "", "Learn no phrases or names"}),
};

template <>
inline constexpr auto kFields<NamingOptions> = std::tuple{
    field(&NamingOptions::values, {"values", "FIELD", "Learn names from this field's values"}),
    field(&NamingOptions::words, {"words", "FIELD", "Learn names from this field's words"}),
};

template <>
inline constexpr auto kFields<Definition> = std::tuple{
    field(&Definition::where, {"where", "EXPR", "The items that pass are examples"}),
    field(&Definition::against, {"against", "EXPR", "The items that pass lack the concept"}),
    field(&Definition::share, {"share", "S", "The share of the items that are to have the concept"}),
};

// ---- Places

template <>
inline constexpr auto kFields<GeoOptions> = std::tuple{
    field(&GeoOptions::values, {"values", "FIELD", "Make concepts of this field's values"}),
    field(&GeoOptions::split_by, {"split_by", "FIELD", "Hold out items together if they share this field's value"}),
    field(&GeoOptions::held_out, {"held_out", "S", "The share of the items to measure on"}),
    field(&GeoOptions::steps, {"steps", "N", "Steps of training (default: by the data's size)"}),
    field(&GeoOptions::seed, {"seed", "N", "Seed for the split and the training"}),
};

template <>
inline constexpr auto kFields<LocateOptions> = std::tuple{
    field(&LocateOptions::k, {"k", "N", "Places to return", 100}),
    field(&LocateOptions::reasons, kReasons),
    field(&LocateOptions::within, {"within", "KM", "A place stands for all within this distance (default: by the model's accuracy)"}),
    field(&LocateOptions::exact, {"exact", "", "Score every place"}),
};

template <>
inline constexpr auto kFields<MapOptions> = std::tuple{
    field(&MapOptions::columns, {"columns", "N", "Cells from west to east", 720}),
    field(&MapOptions::reach, {"reach", "KM", "Cells this far from the training data are unknown"}),
};

// ---- Words, prototypes and circuits

template <>
inline constexpr auto kFields<StudyOptions> = std::tuple{
    field(&StudyOptions::where, {"where", "EXPR", "Learn only from the items that pass this filter"}),
    field(&StudyOptions::sample, {"sample", "N", "Learn from at most this many photos"}),
    field(&StudyOptions::seed, {"seed", "N", "Seed for the sample and the training"}),
};

template <>
inline constexpr auto kFields<WordOptions> = std::tuple{
    field(&WordOptions::clip, {"clip", "DIR", "The model that says where each word lies"}),
    field(&WordOptions::one_pass, {"one_pass", "", "Read CLIP's patches, instead of drawing red circles"}),
    field(&WordOptions::by, {"by", "FIELD", "The field that holds the words' labels"}),
};

template <>
inline constexpr auto kFields<PrototypeOptions> = std::tuple{
    field(&PrototypeOptions::per_label, {"per_label", "N", "Prototypes that each label keeps"}),
    field(&PrototypeOptions::prototypes, {"prototypes", "N", "Prototypes before pruning (default: 16 a label, and at least 256)"}),
    field(&PrototypeOptions::held_out, {"held_out", "S", "The share of the photos to measure on"}),
};

// clang-format on

}  // namespace whyvec::app

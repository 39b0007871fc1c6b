// Imports and exports files. Link whyvec::files, which depends on Arrow and Parquet. docs/files.md lists the formats.
// For any input file, "-" means standard input.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "whyvec/batch.h"
#include "whyvec/dictionary.h"
#include "whyvec/item.h"
#include "whyvec/options.h"
#include "whyvec/store.h"

struct ArrowArrayStream;  // Arrow's C stream interface. A call that reads a stream takes ownership of it.

namespace whyvec {

struct ReadOptions {
  enum class Dates : std::uint8_t { kUnknown, kDayFirst, kMonthFirst };
  enum class Decimal : std::uint8_t { kUnknown, kPoint, kComma };

  std::filesystem::path meta;              // A metadata table, or a folder of them. Joined by id, or else by position.
  ArrowArrayStream* meta_table = nullptr;  // An alternative to `meta`.
  std::string id_column;                   // Empty: "id" in any letter case, if there is one.
  std::string vector_column;               // Empty: the only column that can hold vectors.

  // The read_items() of <whyvec/encoder.h> sets `texts`. A row that has this column but no vector is then returned with
  // an empty vector, and each line of a .txt file without vectors becomes a row.
  std::string text_column;  // Empty: "text".
  bool texts = false;

  // Needed only if a CSV file is ambiguous, as 01/02/2026 and 1.234 are.
  Dates dates = Dates::kUnknown;
  Decimal decimal = Decimal::kUnknown;

  bool are_queries = false;  // Embed texts with the model's prompt for queries, instead of that for items.

  // Where the read_items() of <whyvec/encoder.h> finds the vectors of content that has not changed.
  const Store* earlier = nullptr;  // A store with the same model. Its items are found by id.
  std::filesystem::path journal;   // A file that collects the new vectors, for use after an interruption.

  // reading_into() sets these five.
  std::vector<std::string> text_columns;    // CSV columns that stay text even if they look like numbers.
  std::vector<std::string> number_columns;  // CSV columns that are numbers even if they look like versions.
  std::string embedded_field;               // The default for `text_column`, in place of "text".
  std::vector<std::string> fields;          // The store's fields. In a table of changes, these are never the vector.
  std::size_t dimensions = 0;               // In a table of changes, any other list of this many numbers is the vector.

  // Receives warnings, for example about metadata that matches no vector.
  std::function<void(const std::string& message)> notice;

  // Makes <whyvec/encoder.h> split long texts into passages, and read each text file as one document. reading_into()
  // and build_from_files() set it for a store with BuildOptions::passages.
  bool passages = false;
};

// Returns options for reading a file into this store, so that its fields keep their types.
ReadOptions reading_into(const Store& store, ReadOptions options = {});

// Streams files, and folders of them, one after another.
std::unique_ptr<ItemSource> read_items(const std::vector<std::filesystem::path>& inputs,
                                       const ReadOptions& options = {});

std::unique_ptr<ItemSource> read_items(ArrowArrayStream& table, const ReadOptions& options = {});

// A strided array of vectors in memory. The data must outlive the ItemSource that reads it.
struct VectorArray {
  const void* data = nullptr;
  std::string type = "<f4";  // A NumPy dtype string.
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t row_stride = 0;  // In bytes.
  std::size_t column_stride = 0;
  std::vector<std::string> ids;  // One for each row, or none.
};

std::unique_ptr<ItemSource> read_items(const VectorArray& array, const ReadOptions& options = {});

// Writes a checkpoint to a new folder: in SAELens's layout, or sparsify's for a grouped dictionary.
void write_dictionary(const Dictionary& dictionary, const std::filesystem::path& folder);

// Reads an export, a store or a checkpoint. `metric` is needed only for a checkpoint, and defaults to cosine.
Explainer read_explainer(const std::filesystem::path& path, std::optional<Metric> metric = {});

// Reads a SAELens or sparsify checkpoint: a folder with cfg.json and a safetensors file.
Dictionary read_dictionary(const std::filesystem::path& path);

// Reads a table with the columns `concept`, `name` and, optionally, `threshold`.
std::vector<ConceptName> read_names(const std::filesystem::path& file, const ReadOptions& options = {});

// Reads a table of ids with the columns `a` and `b`.
std::vector<IdPair> read_pairs(const std::filesystem::path& file, const ReadOptions& options = {});

// Reads a table of changes. The column `op` holds put, update, remove, pair or unpair; without it, all are updates.
Batch read_batch(const std::filesystem::path& file, const ReadOptions& options = {});
Batch parse_batch(std::string_view json);  // Like read_batch(), from JSON Lines or a JSON array.

// Reads a table with the columns `lat` and `lon`, in any of their spellings.
std::vector<Location> read_places(const std::filesystem::path& file, const ReadOptions& options = {});

// These read a GeoOptions::start from vectors with `lat` and `lon`, or from the output of `./dev model geoclip`.
GeoModel read_location_embeddings(const std::filesystem::path& file, const ReadOptions& options = {});
GeoModel read_geoclip(const std::filesystem::path& folder);

// Writes one state of a store to a new folder: Parquet tables, and the dictionary as a checkpoint.
void export_store(const Store& store, const std::filesystem::path& folder, const Progress& progress = {});

// Like export_store(), without items and pairs, for read_explainer(). Can also write the items' codes in the form that
// docs/pgvector.md or docs/lancedb.md loads.
enum class Codes : std::uint8_t { kNone, kPgvector, kLanceDb };
inline constexpr std::array<std::string_view, 3> kCodesNames = {"explainer", "pgvector", "lancedb"};
void export_concepts(const Store& store, const std::filesystem::path& folder, Codes codes = Codes::kNone,
                     const Progress& progress = {});

bool is_export(const std::filesystem::path& folder);

// Like Store::build(), from files. If the only input is an export, the new store reproduces the exported one. For a
// FAISS index, the metric defaults to that of the index. If `read` is given, it replaces read_items().
using Reader =
    std::function<std::unique_ptr<ItemSource>(const std::vector<std::filesystem::path>&, const ReadOptions&)>;
Info build_from_files(const std::filesystem::path& store, const std::vector<std::filesystem::path>& inputs,
                      const ReadOptions& reading = {}, BuildOptions options = {}, const Reader& read = {});

}  // namespace whyvec

// Users' files, in and out. Link whyvec::files, which brings in Arrow and Parquet. docs/files.md lists the formats.
// Wherever a file is read, "-" is standard input.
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

struct ArrowArrayStream;  // Of Arrow's C stream interface. A call that reads one takes it over.

namespace whyvec {

struct ReadOptions {
  enum class Dates : std::uint8_t { kUnknown, kDayFirst, kMonthFirst };
  enum class Decimal : std::uint8_t { kUnknown, kPoint, kComma };

  std::filesystem::path meta;  // A table or a folder of them, joined by id, or by position where the vectors have none.
  ArrowArrayStream* meta_table = nullptr;  // Instead of that file.
  std::string id_column;                   // Empty: "id" in any letter case, if there is one.
  std::string vector_column;               // Empty: the only column that can be it.

  // For the read_items() of <whyvec/encoder.h>, which sets `texts`. A row with this column and no vector then comes
  // with an empty one, and each line of a .txt file that holds no vectors is a row.
  std::string text_column;  // Empty: "text".
  bool texts = false;

  // Needed only for a CSV file that leaves 01/02/2026 or 1.234 open.
  Dates dates = Dates::kUnknown;
  Decimal decimal = Decimal::kUnknown;

  bool are_queries = false;  // Texts get the model's prompt for queries, and not that for items.

  // What reading_into() sets.
  std::vector<std::string> text_columns;    // Of a CSV file: they stay text even if they look like numbers.
  std::vector<std::string> number_columns;  // Of a CSV file: they are numbers even if they look like versions.
  std::string embedded_field;               // Without `text_column`, it is embedded rather than "text".
  std::vector<std::string> fields;          // The store's. In a table of changes, none of them is taken for the vector.
  std::size_t dimensions = 0;               // In a table of changes, any other list of this many numbers is the vector.

  // Told of what is odd but no error, such as metadata that belongs to no vector.
  std::function<void(const std::string& message)> notice;
};

// The options for reading a file into this store, whose fields then keep their types.
ReadOptions reading_into(const Store& store, ReadOptions options = {});

// Streams files, and folders of them, one after another.
std::unique_ptr<ItemSource> read_items(const std::vector<std::filesystem::path>& inputs,
                                       const ReadOptions& options = {});

std::unique_ptr<ItemSource> read_items(ArrowArrayStream& table, const ReadOptions& options = {});

// Rows of numbers in memory, which must outlive their source.
struct VectorArray {
  const void* data = nullptr;
  std::string type = "<f4";  // As NumPy spells it.
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t row_stride = 0;  // In bytes.
  std::size_t column_stride = 0;
  std::vector<std::string> ids;  // One for each row, or none.
};

std::unique_ptr<ItemSource> read_items(const VectorArray& array, const ReadOptions& options = {});

// Writes a checkpoint to a new folder: in SAELens's layout, or sparsify's for a grouped dictionary.
void write_dictionary(const Dictionary& dictionary, const std::filesystem::path& folder);

// From an export, a store, or a checkpoint. Only the last needs a metric, and takes cosine without one.
Explainer read_explainer(const std::filesystem::path& path, std::optional<Metric> metric = {});

// Reads a SAELens or sparsify checkpoint: a folder with cfg.json and a safetensors file.
Dictionary read_dictionary(const std::filesystem::path& path);

// Reads a table with the columns `concept`, `name` and, if wanted, `threshold`.
std::vector<ConceptName> read_names(const std::filesystem::path& file, const ReadOptions& options = {});

// Reads a table of ids with the columns `a` and `b`.
std::vector<IdPair> read_pairs(const std::filesystem::path& file, const ReadOptions& options = {});

// Reads a table of changes. Its column `op` holds put, update, remove, pair or unpair. Without one, all are updates.
Batch read_batch(const std::filesystem::path& file, const ReadOptions& options = {});
Batch parse_batch(std::string_view json);  // The same from JSON Lines, or a JSON array.

// Reads a table with the columns `lat` and `lon`, in any of their spellings.
std::vector<Location> read_places(const std::filesystem::path& file, const ReadOptions& options = {});

// For GeoOptions::start: vectors that have such columns too, or the folder that `./dev model geoclip` makes.
GeoModel read_location_embeddings(const std::filesystem::path& file, const ReadOptions& options = {});
GeoModel read_geoclip(const std::filesystem::path& folder);

// Writes one state of a store to a new folder: Parquet tables, and the dictionary as a checkpoint.
void export_store(const Store& store, const std::filesystem::path& folder, const Progress& progress = {});

// Writes the same without items and pairs, for read_explainer(), and the items' codes as docs/pgvector.md or
// docs/lancedb.md loads them.
enum class Codes : std::uint8_t { kNone, kPgvector, kLanceDb };
inline constexpr std::array<std::string_view, 3> kCodesNames = {"explainer", "pgvector", "lancedb"};
void export_concepts(const Store& store, const std::filesystem::path& folder, Codes codes = Codes::kNone,
                     const Progress& progress = {});

bool is_export(const std::filesystem::path& folder);

// As Store::build(), from files. If the one input is an export's folder, the new store is like the exported one.
// A FAISS index gives the default metric. `read` stands in for read_items().
using Reader =
    std::function<std::unique_ptr<ItemSource>(const std::vector<std::filesystem::path>&, const ReadOptions&)>;
Info build_from_files(const std::filesystem::path& store, const std::vector<std::filesystem::path>& inputs,
                      const ReadOptions& reading = {}, BuildOptions options = {}, const Reader& read = {});

}  // namespace whyvec

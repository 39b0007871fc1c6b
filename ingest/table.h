// Every input format is read as a table.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ingest/input.h"
#include "whyvec/ingest.h"
#include "whyvec/item.h"

namespace whyvec::ingest {

struct Column {
  enum class Kind : std::uint8_t { kOther, kNumber, kIntegers, kReals };  // The last two are lists.

  std::string name;
  Kind kind = Kind::kOther;
  bool counts_rows = false;  // Its cells are 0, 1, 2 or 1, 2, 3 and so on. Known only of a CSV file's first column.
};

struct Purpose;

// A cursor over rows. Cells are read from the row that next() moved to.
class Table {
 public:
  virtual ~Table() = default;

  bool next();

  // "shop.csv, line 17"
  virtual std::string place() const = 0;

  // The number of rows, or 0 if it is not known beforehand.
  virtual std::uint64_t size() const { return 0; }

  // JSON Lines adds columns as they appear.
  const std::vector<Column>& columns() const { return columns_; }

  // Returns nullopt for NULL.
  virtual std::optional<Value> value(std::size_t column) const = 0;

  // False if the row omits the column, as opposed to giving NULL.
  virtual bool mentions(std::size_t /*column*/) const { return true; }

  // The cell as an id or a name: its text as written. Empty for NULL.
  virtual std::string text(std::size_t column) const;

  // Appends the cell's number or numbers.
  virtual void append_floats(std::size_t column, std::vector<float>& out) const;

  // Falls back to a case-insensitive match.
  std::optional<std::size_t> find(std::string_view name) const;
  std::size_t require(std::string_view name) const;
  std::string column_names() const;

 protected:
  virtual bool advance() = 0;
  void add_column(std::string name, Column::Kind kind, bool counts_rows = false);

 private:
  friend std::unique_ptr<Table> open_table(const Input& input, const Purpose& purpose);

  Input source_;
  std::vector<Column> columns_;
};

// What a table is read for.
struct Purpose {
  ReadOptions options;
  std::vector<std::string> text_columns;  // These columns skip type inference.
  bool vectors = false;                   // If set, a first row of numbers is data, not a header.
};

// Detects the format from the file's first bytes, or else from its name.
std::unique_ptr<Table> open_table(const Input& input, const Purpose& purpose);

std::unique_ptr<Table> open_csv(const Input& input, const Purpose& purpose);
std::unique_ptr<Table> open_json_lines(const Input& input);
std::unique_ptr<Table> open_lines(const Input& input, const Purpose& purpose);
std::unique_ptr<Table> open_parquet(const Input& input, const Purpose& purpose);
std::unique_ptr<Table> open_arrow(const Input& input, const Purpose& purpose);
std::unique_ptr<Table> open_arrow(ArrowArrayStream& stream, const std::string& name, const Purpose& purpose);
std::unique_ptr<Table> open_faiss(const Input& input, const Purpose& purpose);

// Returns nullopt if `text` is not JSON, or is null.
std::optional<Value> parse_json_value(std::string_view text);

// Marks a Parquet column whose cells are JSON, because its values are of several types.
inline constexpr std::string_view kJsonCells = "whyvec.json";

// Appends the value to the list, unless it is itself a list.
void append_scalar(Value value, List& list);

// Stores the value as std::int64_t if it fits.
Value unsigned_value(std::uint64_t value);

// The double with the float's shortest digits, so that a stored 19.99 equals the 19.99 of a filter.
double as_written(float value);

void notify(const ReadOptions& options, const std::string& message);

}  // namespace whyvec::ingest

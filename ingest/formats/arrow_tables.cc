
#include <arrow/array.h>
#include <arrow/c/bridge.h>
#include <arrow/extension_type.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/table.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>

#include <format>
#include <functional>
#include <utility>

#include "ingest/arrow_status.h"
#include "ingest/formats/arrays.h"
#include "ingest/table.h"

namespace whyvec::ingest {
namespace {

using arrow::DataType;
using Type = arrow::Type;
using Cells = std::shared_ptr<arrow::Array>;
using NextBatch = std::function<std::shared_ptr<arrow::RecordBatch>()>;

ArrowCheck reading(const Input& input) {
  return {ErrorCode::kInvalidInput, input.name + ": the file is cut short or damaged"};
}

std::optional<Element> element_of(const DataType& type) {
  if (!arrow::is_numeric(type.id()) && type.id() != Type::HALF_FLOAT) return std::nullopt;
  const auto whole = arrow::is_signed_integer(type.id()) ? Element::Kind::kSigned : Element::Kind::kUnsigned;
  return Element{arrow::is_integer(type.id()) ? whole : Element::Kind::kReal,
                 static_cast<std::size_t>(type.byte_width())};
}

const char* address_of(const arrow::Array& numbers, std::int64_t i) {
  return numbers.data()->GetValues<char>(1, (numbers.offset() + i) * numbers.type()->byte_width());
}

bool is_list(const DataType& type) {
  return type.id() == Type::LIST || type.id() == Type::LARGE_LIST || type.id() == Type::FIXED_SIZE_LIST;
}

bool is_uuid(const DataType& type) { return type.id() == Type::FIXED_SIZE_BINARY && type.byte_width() == 16; }

std::string uuid_text(const std::uint8_t* bytes) {
  std::string text;
  for (int i = 0; i < 16; ++i)
    text += std::format("{}{:02x}", i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "", bytes[i]);
  return text;
}

bool is_readable(const DataType& type) {
  if (is_list(type)) return !is_list(*type.field(0)->type()) && is_readable(*type.field(0)->type());
  if (type.id() == Type::DICTIONARY) return is_readable(*static_cast<const arrow::DictionaryType&>(type).value_type());
  return arrow::is_numeric(type.id()) || type.id() == Type::HALF_FLOAT || type.id() == Type::BOOL ||
         arrow::is_temporal(type.id()) || arrow::is_string(type.id()) || arrow::is_decimal(type.id()) ||
         type.id() == Type::STRING_VIEW || type.id() == Type::NA || is_uuid(type);
}

// A pandas Period is stored as a count of its units.
bool is_period(const arrow::Field& field) {
  return field.metadata() && field.metadata()->Get("ARROW:extension:name").ValueOr("") == "pandas.period";
}

Cells list_at(const arrow::Array& lists, std::int64_t i) {
  if (lists.type_id() == Type::LIST) return static_cast<const arrow::ListArray&>(lists).value_slice(i);
  if (lists.type_id() == Type::LARGE_LIST) return static_cast<const arrow::LargeListArray&>(lists).value_slice(i);
  return static_cast<const arrow::FixedSizeListArray&>(lists).value_slice(i);
}

std::optional<Value> value_at(const arrow::Array& cells, std::int64_t i, const ArrowCheck& check) {
  if (cells.IsNull(i)) return std::nullopt;
  const DataType& type = *cells.type();
  if (const auto element = element_of(type)) return element->value(address_of(cells, i));
  if (type.id() == Type::BOOL) return static_cast<const arrow::BooleanArray&>(cells).Value(i);
  if (type.id() == Type::STRING) return static_cast<const arrow::StringArray&>(cells).GetString(i);
  if (is_uuid(type)) return uuid_text(static_cast<const arrow::FixedSizeBinaryArray&>(cells).GetValue(i));
  if (type.id() == Type::DICTIONARY) {
    const auto& coded = static_cast<const arrow::DictionaryArray&>(cells);
    return value_at(*coded.dictionary(), coded.GetValueIndex(i), check);
  }
  if (is_list(type)) {
    const Cells elements = list_at(cells, i);
    List list;
    for (std::int64_t j = 0; j < elements->length(); ++j) {
      if (auto value = value_at(*elements, j, check)) append_scalar(*std::move(value), list);
    }
    return list;
  }
  std::string text = check(cells.GetScalar(i))->ToString();  // Times come as ISO 8601, in UTC.
  return arrow::is_decimal(type.id()) ? parse_json_value(text) : std::move(text);
}

class ArrowTable final : public Table {
 public:
  ArrowTable(Input input, const std::shared_ptr<arrow::Schema>& schema, std::uint64_t rows, NextBatch next_batch,
             const Purpose& purpose)
      : input_(std::move(input)), check_(reading(input_)), rows_(rows), next_batch_(std::move(next_batch)) {
    for_each_leaf(*check_(arrow::RecordBatch::MakeEmpty(schema)), [&](const arrow::Field& field,
                                                                      const std::string& name, const Cells& cells) {
      const DataType& type = *cells->type();
      const std::string& id = purpose.options.id_column;
      if (!is_readable(type) && lower_case(name) == (id.empty() ? "id" : lower_case(id)))
        reject(input_.name, std::format("'{}' holds {}, and ids must be text or integers", name, type.ToString()));
      if (!is_readable(type))
        return notify(purpose.options,
                      std::format("{}: '{}' is left out, since it holds {}", input_.name, name, type.ToString()));
      if (is_period(field))
        return notify(purpose.options,
                      std::format("{}: '{}' is left out, since it holds pandas periods: save them with .astype(str)",
                                  input_.name, name));
      auto kind = element_of(type) ? Column::Kind::kNumber : Column::Kind::kOther;
      if (const auto element = is_list(type) ? element_of(*type.field(0)->type()) : std::nullopt) {
        kind = element->is_real() ? Column::Kind::kReals : Column::Kind::kIntegers;
      }
      add_column(name, kind);
      holds_json_.push_back(field.metadata() && field.metadata()->Contains(kJsonCells));
    });
  }

  bool advance() override {
    for (++row_; row_ >= batch_rows_; row_ = 0) {
      const auto batch = next_batch_();
      if (!batch) return false;
      check_(batch->ValidateFull());
      batch_rows_ = batch->num_rows();
      cells_.clear();
      for_each_leaf(*batch, [&](const arrow::Field& field, const std::string& /*name*/, const Cells& cells) {
        if (is_readable(*cells->type()) && !is_period(field)) cells_.push_back(cells);
      });
    }
    ++taken_;
    return true;
  }

  std::string place() const override {
    return taken_ == 0 ? input_.name : std::format("{}, row {}", input_.name, taken_ - 1);
  }
  std::uint64_t size() const override { return rows_; }

  std::optional<Value> value(std::size_t column) const override {
    std::optional<Value> cell = value_at(*cells_[column], row_, check_);
    const auto* text = cell ? std::get_if<std::string>(&*cell) : nullptr;
    return holds_json_[column] && text != nullptr ? parse_json_value(*text) : cell;
  }

  void append_floats(std::size_t column, std::vector<float>& out) const override {
    const arrow::Array& lists = *cells_[column];
    const auto element = is_list(*lists.type()) ? element_of(*lists.type()->field(0)->type()) : std::nullopt;
    if (!element || lists.IsNull(row_)) return Table::append_floats(column, out);
    const Cells numbers = list_at(lists, row_);
    if (numbers->null_count() > 0) reject(place(), "the vector holds a null");
    element->append_floats(address_of(*numbers, 0), element->size, static_cast<std::size_t>(numbers->length()), out);
  }

 private:
  using Visit = std::function<void(const arrow::Field&, const std::string& name, const Cells&)>;

  // Structs give dotted columns.
  void for_each_leaf(const arrow::Field& field, const std::string& name, Cells cells, const Visit& visit) const {
    if (cells->type_id() == Type::EXTENSION) cells = static_cast<const arrow::ExtensionArray&>(*cells).storage();
    if (cells->type_id() != Type::STRUCT) return visit(field, name, cells);
    const auto members = check_(static_cast<const arrow::StructArray&>(*cells).Flatten());
    for (std::size_t i = 0; i < members.size(); ++i) {
      const arrow::Field& member = *cells->type()->fields()[i];
      for_each_leaf(member, name + '.' + member.name(), members[i], visit);
    }
  }

  void for_each_leaf(const arrow::RecordBatch& batch, const Visit& visit) const {
    for (int i = 0; i < batch.num_columns(); ++i)
      for_each_leaf(*batch.schema()->field(i), batch.column_name(i), batch.column(i), visit);
  }

  Input input_;
  ArrowCheck check_;
  std::uint64_t rows_;
  NextBatch next_batch_;
  std::vector<bool> holds_json_;
  std::vector<Cells> cells_;
  std::int64_t batch_rows_ = 0;
  std::int64_t row_ = 0;
  std::uint64_t taken_ = 0;
};

std::shared_ptr<arrow::io::BufferReader> stream_of(const Input& input) {
  return std::make_shared<arrow::io::BufferReader>(std::make_shared<arrow::Buffer>(input.bytes));
}

}  // namespace

std::unique_ptr<Table> open_parquet(const Input& input, const Purpose& purpose) {
  const ArrowCheck check = reading(input);
  parquet::ReaderProperties properties;
  properties.set_page_checksum_verification(true);
  parquet::ArrowReaderProperties batches;
  batches.set_batch_size(2048);
  batches.set_pre_buffer(false);
  batches.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);  // Nanoseconds end in 1677 and 2262.
  parquet::arrow::FileReaderBuilder builder;
  check(builder.Open(stream_of(input), properties));
  const std::shared_ptr file = check(builder.properties(batches)->Build());
  const std::shared_ptr reader = check(file->GetRecordBatchReader());
  const auto rows = static_cast<std::uint64_t>(file->parquet_reader()->metadata()->num_rows());
  return std::make_unique<ArrowTable>(
      input, reader->schema(), rows, [file, reader, check] { return check(reader->Next()); }, purpose);
}

std::unique_ptr<Table> open_arrow(ArrowArrayStream& stream, const std::string& name, const Purpose& purpose) {
  const ArrowCheck check{ErrorCode::kInvalidInput, name + " cannot be read"};
  const auto reader = check(arrow::ImportRecordBatchReader(&stream));
  return std::make_unique<ArrowTable>(
      Input{name}, reader->schema(), 0, [reader, check] { return check(reader->Next()); }, purpose);
}

std::unique_ptr<Table> open_arrow(const Input& input, const Purpose& purpose) {
  const ArrowCheck check = reading(input);
  auto options = arrow::ipc::IpcReadOptions::Defaults();
  options.use_threads = false;
  if (!input.bytes.starts_with("ARROW1")) {
    const std::shared_ptr<arrow::RecordBatchReader> reader =
        check(arrow::ipc::RecordBatchStreamReader::Open(stream_of(input), options));
    return std::make_unique<ArrowTable>(
        input, reader->schema(), 0, [reader, check] { return check(reader->Next()); }, purpose);
  }
  const auto file = check(arrow::ipc::RecordBatchFileReader::Open(stream_of(input), options));
  auto next_batch = [file, check, i = 0]() mutable {
    return i < file->num_record_batches() ? check(file->ReadRecordBatch(i++)) : nullptr;
  };
  return std::make_unique<ArrowTable>(input, file->schema(), 0, std::move(next_batch), purpose);
}

}  // namespace whyvec::ingest

#include "ingest/export/parquet_writing.h"

#include <arrow/builder.h>
#include <arrow/io/file.h>
#include <arrow/record_batch.h>
#include <arrow/table_builder.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/writer.h>

#include <map>
#include <optional>
#include <vector>

#include "ingest/arrow_status.h"
#include "ingest/table.h"
#include "whyvec/json.h"

namespace whyvec::ingest {
namespace {

// The types of a column's cells, or of its lists' elements.
class CellTypes {
 public:
  template <class T>
  void add(const T& held) {
    if constexpr (std::is_same_v<T, List>) {
      if (!seen_.contains(arrow::Type::LIST)) seen_.emplace(arrow::Type::LIST, arrow::list(arrow::utf8()));
    } else {
      seen_.try_emplace(arrow::CTypeTraits<T>::ArrowType::type_id, arrow::CTypeTraits<T>::type_singleton());
    }
    if constexpr (std::is_same_v<T, std::int64_t>) has_negatives_ = has_negatives_ || held < 0;
  }

  // The type that can hold all cells, or null if there is none.
  std::shared_ptr<arrow::DataType> common() const {
    if (seen_.size() == 2 && seen_.contains(arrow::Type::UINT64) && seen_.contains(arrow::Type::INT64) &&
        !has_negatives_)
      return arrow::uint64();
    if (seen_.empty()) return arrow::utf8();
    return seen_.size() == 1 ? seen_.begin()->second : nullptr;
  }

 private:
  std::map<arrow::Type::type, std::shared_ptr<arrow::DataType>> seen_;
  bool has_negatives_ = false;
};

struct FieldTypes {
  CellTypes values;
  CellTypes elements;

  bool needs_json() const { return !values.common() || !elements.common(); }

  std::shared_ptr<arrow::Field> field(const std::string& name) const {
    if (needs_json())
      return arrow::field(name, arrow::utf8(), arrow::key_value_metadata({std::string(kJsonCells)}, {"true"}));
    return arrow::field(name,
                        values.common()->id() == arrow::Type::LIST ? arrow::list(elements.common()) : values.common());
  }
};

std::map<std::string, FieldTypes> types_of(ItemSource& items) {
  std::map<std::string, FieldTypes> types;
  for (Item item; items.next(item);) {
    for (const auto& [name, value] : item.meta) {
      FieldTypes& field = types[name];
      std::visit([&](const auto& held) { field.values.add(held); }, value);
      if (std::holds_alternative<List>(value))
        compute::for_each_scalar(value, [&](const auto& held) { field.elements.add(held); });
    }
  }
  return types;
}

template <class Variant>
arrow::Status append(arrow::ArrayBuilder& builder, const Variant& value) {
  return std::visit(
      [&]<class T>(const T& held) -> arrow::Status {
        if constexpr (std::is_same_v<T, List>) {
          auto& lists = static_cast<arrow::ListBuilder&>(builder);
          arrow::Status status = lists.Append();
          for (const Scalar& element : held) status &= append(*lists.value_builder(), element);
          return status;
        } else {
          if constexpr (std::is_same_v<T, std::int64_t>) {
            if (builder.type()->id() == arrow::Type::UINT64)
              return static_cast<arrow::UInt64Builder&>(builder).Append(static_cast<std::uint64_t>(held));
          }
          return static_cast<typename arrow::CTypeTraits<T>::BuilderType&>(builder).Append(held);
        }
      },
      value);
}

}  // namespace

void write_parquet(const std::filesystem::path& path, const std::function<std::unique_ptr<ItemSource>()>& open,
                   const ItemColumns& columns, const Progress& progress) {
  const ArrowCheck check{ErrorCode::kIo, "cannot write " + path.string()};
  const auto types = types_of(*open());
  arrow::FieldVector fields;
  if (!columns.id.empty()) fields.push_back(arrow::field(columns.id, arrow::utf8()));
  if (!columns.vector.empty())
    fields.push_back(
        arrow::field(columns.vector, arrow::fixed_size_list(arrow::float32(), static_cast<int>(columns.dimensions))));
  for (const auto& [name, field] : types) fields.push_back(field.field(name));
  const auto schema = arrow::schema(fields);

  constexpr std::int64_t kGroupBytes = 64U << 20U;
  const std::int64_t group_rows = kGroupBytes / static_cast<std::int64_t>(256 + 4 * columns.dimensions);
  const auto properties = parquet::WriterProperties::Builder()
                              .max_row_group_length(group_rows)
                              ->enable_page_checksum()
                              ->disable_dictionary(columns.vector + ".list.element")
                              ->disable_statistics(columns.vector + ".list.element")
                              ->build();
  const auto file = check(arrow::io::FileOutputStream::Open(path));
  const auto writer =
      check(parquet::arrow::FileWriter::Open(*schema, arrow::default_memory_pool(), file, properties,
                                             parquet::ArrowWriterProperties::Builder().store_schema()->build()));
  const auto batch = check(arrow::RecordBatchBuilder::Make(schema, arrow::default_memory_pool()));
  const auto items = open();
  std::uint64_t done = 0;
  const auto flush = [&] {
    check(writer->WriteRecordBatch(*check(batch->Flush())));
    if (progress && !progress("exporting", done, items->size()))
      throw Error(ErrorCode::kCancelled, "cancelled while exporting");
  };
  for (Item item; items->next(item);) {
    int column = 0;
    if (!columns.id.empty()) check(batch->GetFieldAs<arrow::StringBuilder>(column++)->Append(item.id));
    if (!columns.vector.empty()) {
      auto& vectors = *batch->GetFieldAs<arrow::FixedSizeListBuilder>(column++);
      check(vectors.Append());
      check(static_cast<arrow::FloatBuilder*>(vectors.value_builder())->AppendValues(item.vector));
    }
    for (const auto& [name, field] : types) {
      arrow::ArrayBuilder& cells = *batch->GetField(column++);
      const auto value = item.meta.find(name);
      if (value == item.meta.end()) {
        check(cells.AppendNull());
      } else {
        check(append(cells, field.needs_json() ? Value(to_json(value->second)) : value->second));
      }
    }
    if (++done % 1024 == 0) flush();
  }
  flush();
  check(writer->Close());
  check(file->Close());
}

}  // namespace whyvec::ingest

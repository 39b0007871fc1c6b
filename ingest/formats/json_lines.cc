#include <simdjson.h>

#include <algorithm>
#include <format>
#include <unordered_map>
#include <utility>

#include "ingest/table.h"
#include "whyvec/limits.h"

namespace whyvec::ingest {
namespace {

using Json = simdjson::dom::element;
using JsonType = simdjson::dom::element_type;

// Values nested more deeply than a list of scalars are kept as JSON text.
std::optional<Value> value_of(Json json, bool in_list = false) {
  switch (json.type()) {
    case JsonType::NULL_VALUE:
      return std::nullopt;
    case JsonType::BOOL:
      return json.get_bool().value();
    case JsonType::INT64:
      return json.get_int64().value();
    case JsonType::UINT64:
      return unsigned_value(json.get_uint64().value());
    case JsonType::DOUBLE:
      return json.get_double().value();
    case JsonType::STRING:
      return std::string(json.get_string().value());
    default:
      if (in_list || !json.is_array()) return simdjson::minify(json);
  }
  List list;
  for (const Json element : simdjson::dom::array(json)) {
    if (auto value = value_of(element, true)) append_scalar(*std::move(value), list);
  }
  return list;
}

Column::Kind kind_of(Json json) {
  if (!json.is_array()) return json.is_number() ? Column::Kind::kNumber : Column::Kind::kOther;
  auto kind = Column::Kind::kOther;
  for (const Json element : simdjson::dom::array(json)) {
    if (!element.is_number() && !element.is_null()) return Column::Kind::kOther;
    kind = std::max(kind, element.type() == JsonType::DOUBLE ? Column::Kind::kReals : Column::Kind::kIntegers);
  }
  return kind;
}

// Each line is a bare vector or an object, whose nested objects give dotted columns. A JSON array of rows also works.
class JsonLines final : public Table {
 public:
  explicit JsonLines(Input input) : input_(std::move(input)), rest_(input_.bytes) {
    const std::string_view text = trim(rest_);
    const std::string_view inner = text.starts_with('[') ? trim(text.substr(1)) : "";
    if (!inner.starts_with('{') && !inner.starts_with('[') && inner != "]") return;
    for (const Json element : simdjson::dom::array(parse(text))) elements_.push_back(element);
    rest_ = {};
  }

  bool advance() override {
    std::ranges::fill(cells_, std::nullopt);
    if (line_ < elements_.size()) {
      take(elements_[line_++]);
      return true;
    }
    while (!rest_.empty()) {
      const std::size_t end = std::min(rest_.find('\n'), rest_.size() - 1) + 1;
      const std::string_view text = trim(rest_.substr(0, end));
      rest_.remove_prefix(end);
      ++line_;
      if (text.empty()) continue;
      take(parse(text));
      return true;
    }
    return false;
  }

  std::string place() const override {
    return line_ == 0 ? input_.name
                      : std::format("{}, {} {}", input_.name, elements_.empty() ? "line" : "element", line_);
  }

  bool mentions(std::size_t column) const override { return cells_[column].has_value(); }

  std::optional<Value> value(std::size_t column) const override {
    const auto& cell = cells_[column];
    return cell ? value_of(*cell) : std::nullopt;
  }

  void append_floats(std::size_t column, std::vector<float>& out) const override {
    const auto& cell = cells_[column];
    if (!cell || !cell->is_array()) return Table::append_floats(column, out);
    for (const Json element : simdjson::dom::array(*cell)) {
      if (!element.is_number())
        reject(place(), std::format("column {} of the vector is {:.20}", out.size(), simdjson::minify(element)));
      out.push_back(static_cast<float>(element.get_double().value()));
    }
  }

 private:
  Json parse(std::string_view text) {
    if (elements_.empty() && line_ > 0 && text.size() > 16 * kMaxMetadataBytes)
      reject(place(), "the line is longer than any item can be");
    Json json;
    const simdjson::padded_string padded(text);
    const auto error = parser_.parse(padded).get(json);
    if (error == simdjson::SUCCESS) return json;
    if (error == simdjson::BIGINT_ERROR || error == simdjson::NUMBER_ERROR)
      reject(place(), "a number is malformed, or too large for 64 bits: write a long id in quotes");
    const bool not_finite = text.contains("NaN") || text.contains("Infinity");
    reject(place(),
           not_finite ? "JSON has no NaN or Infinity: write null for a missing value"
                      : std::format("this is not one whole JSON value in UTF-8 ({})", simdjson::error_message(error)));
  }

  void take(Json row) {
    if (!row.is_array() && !row.is_object()) reject(place(), "expected an object or an array of numbers");
    take(row.is_array() ? "vector" : "", row);
  }

  void take(const std::string& name, Json json) {
    if (json.is_object()) {
      for (const auto [key, member] : simdjson::dom::object(json))
        take(name.empty() ? std::string(key) : std::format("{}.{}", name, key), member);
      return;
    }
    const auto [entry, is_new] = numbers_.try_emplace(name, cells_.size());
    if (is_new) {
      if (cells_.size() > kMaxFields + kMaxDimensions) reject(place(), "the file has too many different fields");
      add_column(name, kind_of(json));
      cells_.emplace_back();
    }
    if (cells_[entry->second]) reject(place(), std::format("'{}' comes twice", name));
    cells_[entry->second] = json;
  }

  Input input_;
  std::string_view rest_;
  std::size_t line_ = 0;
  simdjson::dom::parser parser_;
  std::vector<Json> elements_;
  std::unordered_map<std::string, std::size_t> numbers_;
  std::vector<std::optional<Json>> cells_;
};

}  // namespace

std::unique_ptr<Table> open_json_lines(const Input& input) { return std::make_unique<JsonLines>(input); }

std::optional<Value> parse_json_value(std::string_view text) {
  thread_local simdjson::dom::parser parser;
  Json json;
  const simdjson::padded_string padded(text);
  return parser.parse(padded).get(json) == simdjson::SUCCESS ? value_of(json) : std::nullopt;
}

}  // namespace whyvec::ingest

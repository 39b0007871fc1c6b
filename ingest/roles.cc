#include "ingest/roles.h"

#include <algorithm>
#include <format>
#include <functional>
#include <map>
#include <utility>

namespace whyvec::ingest {
namespace {

using Positions = std::vector<std::size_t>;

template <class Test>
Positions columns_where(const Table& table, const Test& test) {
  Positions positions;
  for (std::size_t i = 0; i < table.columns().size(); ++i) {
    if (test(table.columns()[i])) positions.push_back(i);
  }
  return positions;
}

// What pandas and R write for a table's row labels. A CSV column without a name is called column_N.
bool is_index(const Column& column) {
  const std::string name = lower_case(column.name);
  return column.counts_rows || name == "column_1" || name == "index" || name == "level_0" ||
         name.starts_with("unnamed: ") || name.starts_with("__index_level_");
}

// Groups columns such as d0, d1, d2 by their prefix, in numeric order.
std::map<std::string, Positions> numbered_runs(const Table& table) {
  std::map<std::string, std::map<std::pair<std::size_t, std::string>, std::size_t>> numbered;
  for (std::size_t i = 0; i < table.columns().size(); ++i) {
    const std::string name = lower_case(table.columns()[i].name);
    const std::size_t stem = name.find_last_not_of("0123456789") + 1;
    if (stem < name.size() && !name.starts_with("column_") && !name.starts_with("unnamed: "))
      numbered[name.substr(0, stem)][{name.size(), name}] = i;
  }
  std::map<std::string, Positions> runs;
  for (const auto& [stem, members] : numbered) {
    if (members.size() < 2) continue;
    for (const auto& [order, column] : members) runs[stem].push_back(column);
  }
  return runs;
}

}  // namespace

Purpose purpose_with_ids(const ReadOptions& options, bool vectors) {
  return {options, options.id_column.empty() ? std::vector<std::string>{"id", "ids"} : std::vector{options.id_column},
          vectors};
}

std::optional<std::size_t> find_id_column(const Table& table, const ReadOptions& options) {
  if (!options.id_column.empty()) return table.find(options.id_column);
  if (const auto column = table.find("id")) return column;
  const auto plural = table.find("ids");
  return plural && table.columns()[*plural].kind <= Column::Kind::kNumber ? plural : std::nullopt;
}

Positions find_vector_columns(const Table& table, const ReadOptions& options, std::optional<std::size_t> id) {
  const auto runs = numbered_runs(table);
  if (!options.vector_column.empty()) {
    const auto run = runs.find(lower_case(options.vector_column));
    return run != runs.end() && !table.find(options.vector_column) ? run->second
                                                                   : Positions{table.require(options.vector_column)};
  }
  if (!options.text_column.empty() && options.texts) {
    table.require(options.text_column);
    return {};
  }
  Positions lists = columns_where(table, [](const Column& column) {
    const std::string name = lower_case(column.name);
    return column.kind != Column::Kind::kNumber &&
           (name == "vector" || name == "vectors" || name == "embedding" || name == "embeddings");
  });
  const bool has_field = !options.embedded_field.empty() && table.find(options.embedded_field);
  if (lists.empty() && options.texts && table.find("text")) return {};
  if (lists.empty())
    lists = columns_where(table, [](const Column& column) { return column.kind == Column::Kind::kReals; });
  if (lists.empty())
    lists = columns_where(table, [](const Column& column) { return column.kind == Column::Kind::kIntegers; });
  if (lists.size() == 1) return lists;
  if (lists.empty() && runs.size() == 1) return runs.begin()->second;
  if (lists.empty() && options.texts && has_field) return {};
  Positions numbers = columns_where(table, std::not_fn(is_index));
  if (id) std::erase(numbers, *id);
  const bool only_numbers =
      std::ranges::all_of(numbers, [&](std::size_t i) { return table.columns()[i].kind == Column::Kind::kNumber; });
  std::erase_if(numbers, [&](std::size_t column) { return is_coordinate(table.columns()[column].name); });
  if (numbers.size() > 1 && only_numbers && runs.empty()) return numbers;
  reject(table.place(), std::format("{} of {} may be the vector: name it with `vector_column`, embed one with "
                                    "`text_column`, or give metadata alone with `meta`",
                                    lists.empty() && runs.empty() ? "none" : "more than one", table.column_names()));
}

Positions find_changed_vector(const Table& table, const ReadOptions& options) {
  const auto only = [](std::optional<std::size_t> column) { return column ? Positions{*column} : Positions{}; };
  if (!options.vector_column.empty()) {
    const auto column = table.find(options.vector_column);
    return column ? only(column) : numbered_runs(table)[lower_case(options.vector_column)];
  }
  const auto vector = table.find("vector");
  if (vector && table.mentions(*vector)) return only(vector);
  // An "embedding" that is no list of numbers, such as "clip", is a field.
  const auto embedding = table.find("embedding");
  if (embedding && table.columns()[*embedding].kind >= Column::Kind::kIntegers) return only(embedding);
  if (options.dimensions == 0) return only(vector);

  const auto is_new = [&](std::size_t i) {
    return !std::ranges::contains(options.fields, lower_case(table.columns()[i].name), lower_case);
  };
  for (const std::size_t i :
       columns_where(table, [](const Column& column) { return column.kind == Column::Kind::kReals; })) {
    std::vector<float> numbers;
    if (is_new(i) && table.value(i)) table.append_floats(i, numbers);
    if (numbers.size() == options.dimensions) return {i};
  }
  if (table.columns().size() <= options.dimensions) return only(vector);
  for (const auto& [stem, run] : numbered_runs(table)) {
    if (run.size() == options.dimensions && is_new(run[0])) return run;
  }
  return only(vector);
}

void Roles::reserve(std::size_t column) {
  reserved_.resize(std::max(reserved_.size(), column + 1));
  reserved_[column] = true;
}

Metadata Roles::metadata(const Table& table) const {
  Metadata meta;
  for (std::size_t i = 0; i < table.columns().size(); ++i) {
    if (!is_metadata(i)) continue;
    if (auto value = table.value(i)) meta.emplace(table.columns()[i].name, *std::move(value));
  }
  return meta;
}

std::string require_text(const Table& table, std::size_t column) {
  std::string text = table.text(column);
  if (text.empty()) reject(table.place(), std::format("'{}' is empty", table.columns()[column].name));
  return text;
}

}  // namespace whyvec::ingest

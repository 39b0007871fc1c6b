// Tables of names, pairs and changes.

#include <algorithm>
#include <charconv>
#include <format>
#include <ranges>
#include <utility>

#include "ingest/roles.h"
#include "whyvec/ingest.h"

namespace whyvec {
namespace ingest {
namespace {

float float_or(const Table& table, std::string_view name, float absent) {
  const auto column = table.find(name);
  if (!column || !table.value(*column)) return absent;
  std::vector<float> number;
  table.append_floats(*column, number);
  return number.empty() ? absent : number[0];
}

IdPair pair_in(const Table& table) {
  if (table.columns().size() == 2 && !table.find("a")) {
    reject(table.place(),
           std::format("pairs need a header line that names the columns a and b, not {}", table.column_names()));
  }
  return {require_text(table, table.require("a")), require_text(table, table.require("b"))};
}

// Rejects cells that the op does not use, because they may be an intended filter or a misspelling.
void check_only(const Table& table, std::string_view op, std::initializer_list<std::size_t> used) {
  for (const auto& [i, column] : std::views::enumerate(table.columns())) {
    const auto position = static_cast<std::size_t>(i);
    if (!std::ranges::contains(used, position) && table.value(position))
      reject(table.place(), std::format("{} has no use for '{}': leave it out, or empty", op, column.name));
  }
}

void add_change(const Table& table, const ReadOptions& options, Batch& batch) {
  const auto op_column = table.find("op");
  const std::string op = op_column ? lower_case(trim(require_text(table, *op_column))) : "update";
  if (op == "pair" || op == "unpair") {
    auto [a, b] = pair_in(table);
    check_only(table, op, {table.require("op"), table.require("a"), table.require("b")});
    (op == "pair" ? batch.pair(std::move(a), std::move(b)) : batch.unpair(std::move(a), std::move(b)));
    return;
  }
  if (op != "put" && op != "update" && op != "remove")
    reject(table.place(), std::format("op is put, update, remove, pair or unpair, not '{:.40}'", op));
  const std::size_t id = table.require(options.id_column.empty() ? "id" : options.id_column);
  if (op == "remove") {
    check_only(table, op, {table.require("op"), id});
    batch.remove(require_text(table, id));
    return;
  }
  const std::vector<std::size_t> vector = find_changed_vector(table, options);
  Roles roles;
  roles.reserve(id);
  if (op_column) roles.reserve(*op_column);
  for (const std::size_t column : vector) roles.reserve(column);
  if (op == "put") {
    Item item{require_text(table, id), {}, roles.metadata(table)};
    for (const std::size_t column : vector) table.append_floats(column, item.vector);
    batch.put(std::move(item), table.place());
    return;
  }
  Batch::Update update{.id = require_text(table, id), .set = roles.metadata(table)};
  for (std::size_t i = 0; i < table.columns().size(); ++i) {
    if (roles.is_metadata(i) && table.mentions(i) && !table.value(i)) update.unset.push_back(table.columns()[i].name);
  }
  if (std::ranges::any_of(vector, [&](std::size_t column) { return table.value(column).has_value(); })) {
    for (const std::size_t column : vector) table.append_floats(column, update.vector);
    if (update.vector.empty()) reject(table.place(), "the vector is empty");
  }
  batch.changes().emplace_back(std::move(update));
}

Batch batch_in(Table& table, const ReadOptions& options) {
  Batch batch;
  while (table.next()) add_change(table, options, batch);
  return batch;
}

}  // namespace
}  // namespace ingest

std::vector<ConceptName> read_names(const std::filesystem::path& file, const ReadOptions& options) {
  const auto table = ingest::open_table(ingest::Input::open(file), {options, {"concept", "name"}});
  std::vector<ConceptName> names;
  while (table->next()) {
    ConceptName& name = names.emplace_back();
    const std::string number(ingest::trim(ingest::require_text(*table, table->require("concept"))));
    const auto [end, error] = std::from_chars(number.data(), number.data() + number.size(), name.number);
    if (error != std::errc{} || *end != '\0')
      ingest::reject(table->place(), std::format("'{:.40}' is not a concept's number", number));
    name.name = table->text(table->require("name"));
    name.threshold = ingest::float_or(*table, "threshold", 0);
    name.strength = ingest::float_or(*table, "strength", 1);
    if (const auto column = table->find("origin")) {
      const auto* origin = std::ranges::find(kOriginNames, table->text(*column));
      if (origin != kOriginNames.end()) name.origin = static_cast<NameOrigin>(origin - kOriginNames.begin());
    }
  }
  return names;
}

std::vector<IdPair> read_pairs(const std::filesystem::path& file, const ReadOptions& options) {
  const auto table = ingest::open_table(ingest::Input::open(file), {options, {"a", "b"}});
  std::vector<IdPair> pairs;
  while (table->next()) pairs.push_back(ingest::pair_in(*table));
  return pairs;
}

Batch read_batch(const std::filesystem::path& file, const ReadOptions& options) {
  return ingest::batch_in(*ingest::open_table(ingest::Input::open(file), ingest::purpose_with_ids(options, false)),
                          options);
}

Batch parse_batch(std::string_view json) {
  return ingest::batch_in(*ingest::open_json_lines({"the changes", json}), {});
}

}  // namespace whyvec

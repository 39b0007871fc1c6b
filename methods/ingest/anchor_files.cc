
#include <format>

#include "ingest/roles.h"
#include "methods/ingest/study.h"
#include "whyvec/error.h"
#include "whyvec/methods.h"

namespace whyvec {
namespace ingest {
namespace {

std::string trimmed(const Table& table, std::string_view name) {
  const auto column = table.find(name);
  return column ? std::string(trim(table.text(*column))) : "";
}

void append_numbers(const Table& table, std::string_view name, std::string_view form, std::vector<float>& numbers) {
  const auto column = table.find(name);
  try {
    if (column && table.value(*column)) table.append_floats(*column, numbers);
  } catch (const Error&) {
    reject(table.place(), std::format("'{}' must be {}", name, form));
  }
}

std::optional<Region> box_in(const Table& table) {
  std::vector<float> sides;
  for (const char* name : {"left", "top", "right", "bottom"})
    append_numbers(table, name, "a number from 0 to 1", sides);
  if (sides.empty()) return std::nullopt;
  if (sides.size() != 4) reject(table.place(), "a box has left, top, right and bottom");
  return Region{sides[0], sides[1], sides[2], sides[3]};
}

}  // namespace
}  // namespace ingest

std::vector<Anchor> read_anchors(const std::filesystem::path& file, const ReadOptions& options) {
  using namespace ingest;
  const auto table = open_table(Input::open(file), {options, {"id", "word", "mask"}});
  std::vector<Anchor> anchors;
  while (table->next()) {
    Anchor& anchor = anchors.emplace_back(require_text(*table, table->require("id")),
                                          std::string(trim(table->text(table->require("word")))), box_in(*table));
    if (const std::string mask = trimmed(*table, "mask"); !mask.empty()) anchor.mask = file.parent_path() / mask;
    append_numbers(*table, "map", "a list of numbers, such as [0, 1, 1, 0]", anchor.map);
    // Reject unknown columns, or a box with other column names would be read as the whole photo.
    const bool whole = table->columns().size() == 2 || table->find("mask") || table->find("map") || table->find("left");
    if (!whole)
      reject(table->place(),
             std::format("beside id and word, anchors have mask, map, or left, top, right and bottom, not {}",
                         table->column_names()));
  }
  if (anchors.empty()) reject(file.string(), "there are no anchors");
  unify_case(anchors, &Anchor::word);
  return anchors;
}

std::vector<Term> read_terms(const std::filesystem::path& file, const ReadOptions& options) {
  using namespace ingest;
  const bool lines = lower_case(file.extension().string()) == ".txt";
  Purpose purpose{options, {"word", "label"}, lines};
  purpose.options.texts = lines;
  const auto table = open_table(Input::open(file), purpose);
  std::vector<Term> terms;
  while (table->next())
    terms.push_back(
        {std::string(trim(require_text(*table, table->require(lines ? "text" : "word")))), trimmed(*table, "label")});
  unify_case(terms, &Term::word);
  return terms;
}

}  // namespace whyvec

#include "index/documents.h"

#include <algorithm>
#include <ranges>
#include <string>
#include <utility>

#include "compute/text.h"

namespace whyvec::index {

Row Documents::first(Row row) const {
  if (!has_passages()) return row;
  const auto [document, number] = id(row);
  return number == 1 ? row : index_.require(document);
}

std::vector<Row> Documents::passages(Row row) const {
  std::vector<Row> rows = {first(row)};
  while (has_passages()) {
    const auto next = index_.find(compute::PassageId{index_.id(rows[0]), rows.size() + 1}.text());
    if (!next) break;
    rows.push_back(*next);
  }
  return rows;
}

std::vector<Row> Documents::firsts(std::vector<Row> rows) const {
  if (!has_passages() && std::ranges::is_sorted(rows, std::less_equal{})) return rows;
  Bits found(index_.rows());
  for (const Row row : std::exchange(rows, {})) found.set(first(row));
  for_each_bit(found.words(), [&](Row row) { rows.push_back(row); });
  return rows;
}

std::vector<Row> Documents::with_passages(std::vector<Row> rows) const {
  rows = firsts(std::move(rows));
  if (!has_passages()) return rows;
  for (const Row row : std::exchange(rows, {})) rows.append_range(passages(row));
  std::ranges::sort(rows);
  return rows;
}

Metadata Documents::meta(Row row) const {
  Metadata whole = index_.meta(row);
  if (!has_passages() || id(row).number > 1) return whole;
  const auto is_text = [&](const auto& field) {
    return compute::equal_ignoring_case(field.first, background_->model.text_field);
  };
  const auto field = std::ranges::find_if(whole, is_text);
  std::string* text = field == whole.end() ? nullptr : std::get_if<std::string>(&field->second);
  if (text == nullptr) return whole;
  for (const Row passage : passages(row) | std::views::drop(1)) {
    const Metadata part = index_.meta(passage);
    if (const auto* more = std::get_if<std::string>(compute::find_value(part, field->first))) *text += *more;
  }
  return whole;
}

std::size_t Documents::count() const {
  if (!has_passages()) return index_.items();
  const auto is_first = [&](Row row) { return index_.is_live(row) && id(row).number == 1; };
  return static_cast<std::size_t>(
      std::ranges::count_if(std::views::iota(Row{0}, static_cast<Row>(index_.rows())), is_first));
}

}  // namespace whyvec::index

#include "ingest/table.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <format>
#include <ranges>
#include <utility>

#include "compute/faiss_file.h"
#include "ingest/formats/arrays.h"

namespace whyvec::ingest {
namespace {

// Whether each of the first lines has a tab between two cells.
bool has_tabs(std::string_view text) {
  auto lines = text.substr(0, 1U << 16U) | std::views::split('\n') |
               std::views::transform([](auto line) { return trim(std::string_view(line)); }) |
               std::views::filter([](std::string_view line) { return !line.empty(); }) | std::views::take(50) |
               std::ranges::to<std::vector>();
  if (text.size() > 1U << 16U && !lines.empty()) lines.pop_back();
  return lines.size() > 1 && std::ranges::all_of(lines, [](std::string_view line) { return line.contains('\t'); });
}

// Whether the text looks like NumPy's or GloVe's vectors: only numbers, except for a header and each line's first cell.
bool holds_vectors(std::string_view text) {
  text = trim(text.substr(0, 1U << 16U));
  if (const std::size_t end = text.find('\n'); end != std::string_view::npos) text.remove_prefix(end + 1);
  std::size_t cells = 0;
  std::size_t lines = 0;
  for (const auto whole : std::views::split(text, '\n')) {
    std::string_view line = trim({whole.begin(), whole.end()});
    if (line.empty()) continue;
    line.remove_prefix(std::min(line.size(), line.find_first_of(",;| \t")));
    if (line.find_first_not_of("0123456789eE+-.,;| \t") != std::string_view::npos) return false;
    cells += static_cast<std::size_t>(
        std::ranges::count_if(line, [](char c) { return c == '.' || c == ',' || c == ' ' || c == '\t'; }));
    ++lines;
  }
  return lines > 0 && cells >= 2 * lines;
}

std::unique_ptr<Table> open_by_format(const Input& input, const Purpose& purpose) {
  const std::string_view bytes = input.bytes;
  const std::string extension = lower_case(std::filesystem::path(input.name).extension().string());
  if (compute::FaissFile::starts(bytes)) return open_faiss(input, purpose);
  // These three have no signature, and their first bytes may look like anything.
  if (extension == ".fvecs" || extension == ".bvecs")
    return open_arrays(input.name, {read_vecs(input, extension == ".bvecs")}, purpose);
  if (extension == ".safetensors") return open_arrays(input.name, read_safetensors(input), purpose);
  if (bytes.starts_with("\x93NUMPY") || extension == ".npy") return open_arrays(input.name, {read_npy(input)}, purpose);
  if (bytes.starts_with("PK\x03\x04") || extension == ".npz") return open_arrays(input.name, read_npz(input), purpose);
  if (bytes.starts_with("PAR1") || extension == ".parquet") return open_parquet(input, purpose);
  if (bytes.starts_with("ARROW1") || bytes.starts_with("\xFF\xFF\xFF\xFF")) return open_arrow(input, purpose);
  if (extension.empty() && bytes.size() > 8 && bytes.substr(2, 2) == std::string_view("\0\0", 2)) {
    return open_arrays(input.name,
                       bytes.substr(4, 5) == std::string_view("\0\0\0\0{", 5) ? read_safetensors(input)
                                                                              : std::vector{read_vecs(input, false)},
                       purpose);
  }

  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF"))
    reject(input.name, "this is UTF-16 text, which Excel calls Unicode Text: save it as UTF-8");
  Input text = input;
  if (bytes.starts_with("\xEF\xBB\xBF")) text.bytes.remove_prefix(3);
  if (text.bytes.substr(0, 4096).contains('\0')) {
    reject(input.name,
           "this is neither UTF-8 text (it may be UTF-16) nor .npy, .npz, .fvecs, .bvecs, safetensors, Parquet, Arrow "
           "or FAISS: save it as one of them");
  }
  if (purpose.vectors && purpose.options.texts && extension == ".txt" && !holds_vectors(text.bytes)) {
    if (has_tabs(text.bytes))
      reject(input.name,
             "each line holds a tab, so this looks like a table: name the file .tsv, or replace the tabs to embed "
             "whole lines");
    return open_lines(text, purpose);
  }
  const std::string_view start = trim(text.bytes.substr(0, 4096));
  const bool json = extension == ".jsonl" || extension == ".json" || extension == ".ndjson" ||
                    (extension != ".csv" && extension != ".tsv" && (start.starts_with('{') || start.starts_with('[')));
  return json ? open_json_lines(text) : open_csv(text, purpose);
}

}  // namespace

bool Table::next() {
  source_.check_whole();
  const bool more = advance();
  source_.check_whole();
  return more;
}

void Table::add_column(std::string name, Column::Kind kind, bool counts_rows) {
  columns_.push_back({std::move(name), kind, counts_rows});
}

std::string Table::text(std::size_t column) const {
  std::optional<Value> cell = value(column);
  if (!cell) return {};
  if (auto* held = std::get_if<std::string>(&*cell)) return std::move(*held);
  if (const auto* whole = std::get_if<std::int64_t>(&*cell)) return std::to_string(*whole);
  if (const auto* large = std::get_if<std::uint64_t>(&*cell)) return std::to_string(*large);
  // Data frames turn integers into floats. Beyond 2^53 those have lost digits.
  const auto* real = std::get_if<double>(&*cell);
  if (real != nullptr && std::abs(*real) < 0x1p53 && std::trunc(*real) == *real)
    return std::to_string(std::llround(*real));
  reject(place(), std::format("'{}' must be text or an integer", columns_[column].name));
}

void Table::append_floats(std::size_t column, std::vector<float>& out) const {
  const auto append = [&](const auto& number) {
    const std::optional<double> real = compute::as_real(number);
    if (!real)
      reject(place(),
             std::format("'{}' is part of the vector, and holds something other than numbers", columns_[column].name));
    out.push_back(static_cast<float>(*real));
  };
  const std::optional<Value> cell = value(column);
  if (!cell)
    reject(place(), std::format("'{}' is part of the vector, and is empty or not finite", columns_[column].name));
  if (const auto* list = std::get_if<List>(&*cell)) {
    std::ranges::for_each(*list, append);
  } else {
    append(*cell);
  }
}

std::optional<std::size_t> Table::find(std::string_view name) const {
  auto found = std::ranges::find(columns_, name, &Column::name);
  if (found == columns_.end())
    found = std::ranges::find(columns_, lower_case(name), [](const Column& c) { return lower_case(c.name); });
  return found == columns_.end() ? std::nullopt : std::optional<std::size_t>(found - columns_.begin());
}

std::size_t Table::require(std::string_view name) const {
  if (const auto column = find(name)) return *column;
  reject(place(), std::format("there is no column '{}': the columns are {}", name, column_names()));
}

std::string Table::column_names() const {
  std::string names;
  for (const Column& column : columns_) {
    if (names.size() > 200) return names + ", ...";
    names += std::format("{}'{}'", names.empty() ? "" : ", ", column.name);
  }
  return names;
}

std::unique_ptr<Table> open_table(const Input& input, const Purpose& purpose) {
  std::unique_ptr<Table> table = open_by_format(input, purpose);
  table->source_ = input;
  return table;
}

void append_scalar(Value value, List& list) {
  std::visit(
      [&]<class T>(T& held) {
        if constexpr (!std::is_same_v<T, List>) list.emplace_back(std::move(held));
      },
      value);
}

Value unsigned_value(std::uint64_t value) {
  return std::in_range<std::int64_t>(value) ? Value(static_cast<std::int64_t>(value)) : Value(value);
}

double as_written(float value) {
  const std::string digits = std::format("{}", value);
  double wide = value;
  std::from_chars(digits.data(), digits.data() + digits.size(), wide);
  return wide;
}

void notify(const ReadOptions& options, const std::string& message) {
  if (options.notice) options.notice(message);
}

}  // namespace whyvec::ingest

// Plain text as a table: each line that is not blank is a row of the column `text`.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "ingest/table.h"

namespace whyvec::ingest {
namespace {

class Lines final : public Table {
 public:
  explicit Lines(Input input) : input_(std::move(input)), rest_(input_.bytes) { add_column("text", Column::Kind::kOther); }

  bool next() override {
    for (line_ = {}; line_.empty() && !rest_.empty(); ++number_) {
      const std::size_t end = std::min(rest_.find_first_of("\r\n"), rest_.size());
      line_ = trim(rest_.substr(0, end));
      rest_.remove_prefix(std::min(rest_.size(), end + (rest_.substr(end).starts_with("\r\n") ? 2 : 1)));
    }
    return !line_.empty();
  }

  std::string place() const override { return fmt::format("{}, line {}", input_.name, number_); }
  std::optional<Value> value(std::size_t /*column*/) const override { return std::string(line_); }

 private:
  Input input_;
  std::string_view rest_;
  std::string_view line_;
  std::size_t number_ = 0;
};

}  // namespace

std::unique_ptr<Table> open_lines(const Input& input) { return std::make_unique<Lines>(input); }

}  // namespace whyvec::ingest

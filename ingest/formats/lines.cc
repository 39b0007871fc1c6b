// Plain text as a table: each line that is not blank is a row of the column `text`.

#include <algorithm>
#include <format>
#include <utility>

#include "ingest/table.h"

namespace whyvec::ingest {
namespace {

class Lines final : public Table {
 public:
  Lines(Input input, ReadOptions options)
      : input_(std::move(input)), options_(std::move(options)), rest_(input_.bytes) {
    add_column("text", Column::Kind::kOther);
  }

  bool advance() override {
    for (line_ = {}; line_.empty() && !rest_.empty(); ++number_) {
      const std::size_t end = std::min(rest_.find_first_of("\r\n"), rest_.size());
      line_ = trim(rest_.substr(0, end));
      rest_.remove_prefix(std::min(rest_.size(), end + (rest_.substr(end).starts_with("\r\n") ? 2 : 1)));
    }
    if (!line_.empty() && ++rows_ < number_ && !std::exchange(told_, true))
      notify(options_,
             std::format("{} follows a blank line: those are no rows, so rows and lines count differently", place()));
    return !line_.empty();
  }

  std::string place() const override { return std::format("{}, line {}", input_.name, number_); }
  std::optional<Value> value(std::size_t /*column*/) const override { return std::string(line_); }

 private:
  Input input_;
  ReadOptions options_;
  std::string_view rest_;
  std::string_view line_;
  std::size_t number_ = 0;
  std::size_t rows_ = 0;
  bool told_ = false;
};

}  // namespace

std::unique_ptr<Table> open_lines(const Input& input, const Purpose& purpose) {
  return std::make_unique<Lines>(input, purpose.options);
}

}  // namespace whyvec::ingest

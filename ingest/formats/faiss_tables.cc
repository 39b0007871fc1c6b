
#include <format>

#include "compute/faiss_file.h"
#include "ingest/table.h"

namespace whyvec::ingest {
namespace {

class FaissTable final : public Table {
 public:
  FaissTable(const Input& input, const Purpose& purpose) : name_(input.name), file_(input.bytes, input.name) {
    add_column("vector", Column::Kind::kReals);
    if (!file_.ids().empty()) add_column("id", Column::Kind::kNumber);
    if (file_.lossy())
      notify(purpose.options, name_ +
                                  ": this FAISS index is lossy, so its vectors only approximate those it was given: "
                                  "for exact scores, use the originals");
  }

  bool advance() override { return ++taken_ <= file_.size(); }
  std::string place() const override { return taken_ == 0 ? name_ : std::format("{}, row {}", name_, taken_ - 1); }
  std::uint64_t size() const override { return file_.size(); }

  std::optional<Value> value(std::size_t column) const override {
    return column == 0 ? std::nullopt : std::optional<Value>(file_.ids()[taken_ - 1]);
  }

  void append_floats(std::size_t /*column*/, std::vector<float>& out) const override {
    out.resize(out.size() + file_.dimensions());
    file_.read(taken_ - 1, std::span(out).last(file_.dimensions()));
  }

 private:
  std::string name_;
  compute::FaissFile file_;
  std::size_t taken_ = 0;
};

}  // namespace

std::unique_ptr<Table> open_faiss(const Input& input, const Purpose& purpose) {
  return std::make_unique<FaissTable>(input, purpose);
}

}  // namespace whyvec::ingest

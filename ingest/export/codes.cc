#include "ingest/export/codes.h"

#include <arrow/io/file.h>

#include <format>

#include "compute/job.h"
#include "compute/text.h"
#include "ingest/arrow_status.h"
#include "ingest/export/parquet_writing.h"

namespace whyvec::ingest {
namespace {

class CodeRows final : public ItemSource {
 public:
  explicit CodeRows(const Store& store) : items_(store.items()), explainer_(store.explainer()) {}

  bool next(Item& item) override {
    if (!items_->next(item)) return false;
    const Code code = explainer_.code(item.vector);
    List concepts;
    List activations;
    for (const std::uint32_t number : code.concepts) concepts.emplace_back(std::int64_t{number});
    for (const float activation : code.activations) activations.emplace_back(double{activation});
    item.meta = {
        {"concepts", concepts}, {"activations", activations}, {"names", List(code.names.begin(), code.names.end())}};
    return true;
  }
  std::string place() const override { return items_->place(); }
  std::uint64_t size() const override { return items_->size(); }

 private:
  std::unique_ptr<ItemSource> items_;
  Explainer explainer_;
};

// Replaces each character of `special` with a backslash and the corresponding character of `letters`.
std::string escaped(std::string_view text, std::string_view special, std::string_view letters) {
  std::string out;
  for (const char c : text) {
    const std::size_t at = special.find(c);
    out += at == std::string_view::npos ? std::string{c} : std::string{'\\', letters[at]};
  }
  return out;
}

// In the text format of PostgreSQL's COPY.
void write_copy(const Store& store, const std::filesystem::path& path, const compute::Job& job) {
  const ArrowCheck check{ErrorCode::kIo, "cannot write " + path.string()};
  const auto file = check(arrow::io::FileOutputStream::Open(path));
  const auto cell = [](std::string_view text) {
    if (!text.contains('\0')) return escaped(text, "\\\t\n\r", "\\tnr");
    throw Error(ErrorCode::kInvalidInput, std::format("PostgreSQL cannot hold the NUL in {:?}", text.substr(0, 200)));
  };
  const Explainer explainer = store.explainer();
  const auto items = store.items();
  std::string lines;
  std::uint64_t done = 0;
  for (Item item; items->next(item);) {
    Code code = explainer.code(item.vector);
    for (std::string& name : code.names) name = '"' + escaped(name, "\\\"", "\\\"") + '"';
    lines += std::format("{}\t{{{}}}\t{{{}}}\t{}\n", cell(item.id), compute::join(code.concepts, ","),
                         cell(compute::join(code.names, ",")), code.sparsevec());
    if (++done % 1024 != 0) continue;
    check(file->Write(std::exchange(lines, {})));
    job.report("exporting", done, items->size());
  }
  check(file->Write(lines));
  check(file->Close());
}

}  // namespace

void write_codes(const Store& store, const std::filesystem::path& folder, Codes format, const Progress& progress) {
  if (format == Codes::kPgvector) write_copy(store, folder / "codes.copy", compute::Job(1, progress));
  if (format == Codes::kLanceDb)
    write_parquet(folder / "codes.parquet", [&] { return std::make_unique<CodeRows>(store); }, {.id = "id"}, progress);
}

}  // namespace whyvec::ingest

#include "ingest/text_files.h"

#include <algorithm>
#include <array>
#include <format>
#include <optional>
#include <utility>

#include "ingest/folders.h"
#include "ingest/join.h"
#include "ingest/table.h"

namespace whyvec::ingest {
namespace {

namespace fs = std::filesystem;

bool is_text_file(const fs::path& file) {
  return std::ranges::contains(std::array{".txt", ".text", ".md", ".markdown", ".rst"},
                               lower_case(file.extension().string()));
}

class TextFiles final : public ItemSource {
 public:
  TextFiles(std::vector<fs::path> files, std::vector<std::string> ids, std::string field, ReadOptions options)
      : files_(std::move(files)), ids_(std::move(ids)), field_(std::move(field)), options_(std::move(options)) {
    if (Join::is_wanted(options_)) join_.emplace(options_);
  }

  bool next(Item& item) override {
    constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
    while (read_ < files_.size()) {
      const Input input = Input::open(files_[read_++]);
      const std::string_view text =
          input.bytes.substr(input.bytes.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
      if (trim(text).empty()) {
        notify(options_, place() + " is empty; it is left out");
        continue;
      }
      item = {.id = ids_[read_ - 1], .meta = {{field_, std::string(text)}}};
      input.check_whole();
      if (join_) join_->complete(item, [&] { return place(); });
      return true;
    }
    if (join_) join_->finish();
    join_.reset();
    return false;
  }

  std::string place() const override { return read_ == 0 ? "the input" : files_[read_ - 1].string(); }
  std::string fingerprint() const override { return fingerprint_of(files_, options_); }

 private:
  std::vector<fs::path> files_;
  std::vector<std::string> ids_;
  std::string field_;
  ReadOptions options_;
  std::optional<Join> join_;
  std::size_t read_ = 0;
};

}  // namespace

std::unique_ptr<ItemSource> open_text_files(const std::vector<fs::path>& inputs, const std::string& field,
                                            const ReadOptions& options) {
  std::vector<fs::path> files;
  std::vector<std::string> ids;
  std::vector<fs::path> others;
  for (const fs::path& input : inputs) {
    std::error_code ignored;
    const bool is_folder = fs::is_directory(input, ignored);
    for (const fs::path& file : is_folder ? files_under(input, options) : std::vector{input}) {
      (is_text_file(file) ? files : others).push_back(file);
      if (is_text_file(file)) ids.emplace_back(is_folder ? file.lexically_relative(input) : file.filename());
    }
  }
  // A folder of tables may hold a README.
  if (std::ssize(files) <= std::ranges::count_if(others, is_binary_table)) return nullptr;
  if (!others.empty())
    notify(options, std::format("only text files are read, and not {} other files such as {}", others.size(),
                                others[0].string()));
  return std::make_unique<TextFiles>(std::move(files), std::move(ids), field, options);
}

}  // namespace whyvec::ingest

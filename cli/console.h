#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>

#include "cli/arguments.h"
#include "render/text.h"
#include "whyvec/ingest.h"
#include "whyvec/json.h"
#include "whyvec/options.h"

namespace whyvec::cli {

// Results go to standard output. Progress and warnings go to standard error.
class Console {
 public:
  explicit Console(const Arguments& args);
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console() { clear_bar(); }

  // Prints a result as JSON, or as a table with at most this many reasons.
  template <class Result>
  void show(const Result& result, std::size_t reasons = kAll) {
    json_ ? print(to_json(result) + '\n') : print(render::to_text(result, layout(reasons)));
  }

  // Prints a line of JSON for each, or one table.
  template <class Result>
  void show_each(const std::vector<Result>& results) {
    if (!json_) return print(render::to_text(results, layout()));
    for (const Result& result : results) print(to_json(result) + '\n');
  }

  // Prints `facts` as JSON, or else the sentence.
  template <class Facts>
  void report(const Facts& facts, std::string_view sentence) {
    print((json_ ? to_json(facts) : std::string(sentence)) + '\n');
  }

  void print(std::string_view text);

  // The library names an option as `id_column` or `dates=dmy`. This prints them as --id-column and --dates dmy.
  void warn(std::string_view message);
  void finish();
  render::Layout layout(std::size_t reasons = kAll) const { return {width_, reasons}; }

  // Draws progress bars on a terminal. After this call, the first Ctrl-C cancels at the next progress report.
  Progress progress();

  ReadOptions with_warnings(ReadOptions options);

 private:
  void draw_bar(std::string_view stage, std::uint64_t done, std::uint64_t total);
  void clear_bar();

  bool json_;
  const std::map<std::string, std::string, std::less<>>& flags_;
  std::size_t width_ = kAll;
  std::string stage_;  // Of the bar on the screen.
  std::chrono::steady_clock::time_point drawn_;
};

}  // namespace whyvec::cli

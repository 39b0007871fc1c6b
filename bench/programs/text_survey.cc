#include <map>
#include <print>

#include "bench/programs/tasks.h"

namespace whyvec::bench {

// The operations of bench/text_survey.py. A line is an operation's name, a query's number, its text, a filter and a
// list of ids. Those that write go through their lines once, and the answer is the seconds of each.
void text_survey(const Setup& setup) {
  const Store& store = *setup.store;
  const auto search = [&](const SearchOptions& options) {
    return [&, options](const Fields& f) {
      SearchOptions asked = options;
      asked.query_text = f[2];
      asked.where = f[3];
      store.search(setup.queries[std::stoul(f[1])], asked);
    };
  };
  const auto list = [&store](const Fields& f) { store.list({f[3]}); };
  const std::map<std::string, std::function<void(const Fields&)>> reads = {
      {"keyword", search({.mode = SearchMode::kKeyword})},
      {"hybrid", search({.mode = SearchMode::kHybrid})},
      {"explained", search({.reasons = 3, .mode = SearchMode::kHybrid})},
      {"page", search({.offset = 40})},
      {"diverse", search({.diverse = 0.5})},
      {"matches", search({})},
      {"like", list},
      {"ilike", list},
      {"bound",
       [&](const Fields& f) {
         store.search(setup.queries[std::stoul(f[1])],
                      {.where = bind_filter(f[3], {{"ids", List(std::from_range, split(f[4], ','))}})});
       }},
      {"examples", [&store](const Fields& f) { store.search({.like = split(f[4], ','), .unlike = {f[1]}}); }},
      {"get", [&store](const Fields& f) { store.get_batch(split(f[4], ',')); }},
      {"ordered", [&store](const Fields& f) { store.list({.where = f[3], .order_by = "number"}); }},
      {"facets", [&store](const Fields& f) { store.facets({f[3]}); }},
      {"about",
       [&](const Fields& f) { store.facets(store.search(setup.queries[std::stoul(f[1])], {.k = 500}).hits); }}};

  for_each_case(setup, [&](const std::string& name, const std::vector<Fields>& lines) {
    if (const auto read = reads.find(lines[0][0]); read != reads.end())
      return time_calls(name, lines.size(), [lines, run = read->second](std::size_t i) { run(lines[i]); });
    Store writer = Store::open(setup.store_path, {.write = true});
    auto out = answers(setup, name);
    for (const Fields& f : lines) {
      const auto start = Clock::now();
      if (f[0] == "duplicates") writer.duplicates({f[3]});
      if (f[0] == "update") writer.write(Batch().update_where(f[3], {{"seen", true}}));
      if (f[0] == "remove") writer.write(Batch().remove_where(f[3]));
      std::print(out, "{}\n", seconds_since(start));
    }
  });
}

}  // namespace whyvec::bench

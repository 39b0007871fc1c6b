#include "bench/programs/tasks.h"

namespace whyvec::bench {

// The operations of bench/text_survey.py. A line is an operation's name, a query's number, its text, a filter and a
// list of ids.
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
  const Reads reads = {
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

  time_operations(setup, reads, [](Store& writer, const Fields& f) {
    if (f[0] == "duplicates") writer.duplicates({f[3]});
    if (f[0] == "update") writer.write(Batch().update_where(f[3], {{"seen", true}}));
    if (f[0] == "remove") writer.write(Batch().remove_where(f[3]));
  });
}

}  // namespace whyvec::bench

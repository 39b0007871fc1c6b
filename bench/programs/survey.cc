#include <benchmark/benchmark.h>

#include <print>

#include "bench/programs/tasks.h"

namespace whyvec::bench {

void time_operations(const Setup& setup, const Reads& reads, const std::function<void(Store&, const Fields&)>& once) {
  for_each_case(setup, [&](const std::string& name, const std::vector<Fields>& lines) {
    if (const auto read = reads.find(lines[0][0]); read != reads.end())
      return time_calls(name, lines.size(), [lines, run = read->second](std::size_t i) { run(lines[i]); });
    Store writer = Store::open(setup.store_path, {.write = true});
    auto out = answers(setup, name);
    for (const Fields& f : lines) {
      const auto start = Clock::now();
      once(writer, f);
      std::print(out, "{}\n", seconds_since(start));
    }
  });
}

// A line is an operation, a query's number, two ids, a filter, k and the number of reasons.
void survey(const Setup& setup) {
  const Store& store = *setup.store;
  const auto query = [&setup](const Fields& f) { return std::span(setup.queries[std::stoul(f[1])]); };
  const auto options = [](const Fields& f) {
    return SearchOptions{.k = std::stoul(f[5]), .where = f[4], .reasons = std::stoul(f[6])};
  };
  std::vector<float> batch;
  for (const auto& one : std::span(setup.queries).first(100)) batch.insert(batch.end(), one.begin(), one.end());
  const Reads reads = {{"open", [&setup](const Fields&) { Store::open(setup.store_path); }},
                       {"search", [=, &store](const Fields& f) { store.search(query(f), options(f)); }},
                       {"batch", [=, &store](const Fields& f) { store.search_batch(batch, options(f)); }},
                       {"list", [&store](const Fields& f) { store.list({.where = f[4], .limit = std::stoul(f[5])}); }},
                       {"get", [&store](const Fields& f) { store.get(f[2]); }},
                       {"explain", [&store](const Fields& f) { store.explain(f[2], f[3]); }},
                       {"exemplars", [&store](const Fields& f) { store.exemplars(f[2], f[3]); }}};

  time_operations(setup, reads, [&](Store& writer, const Fields& f) {
    writer.write(f[0] == "put" ? Batch().put({f[2], {query(f).begin(), query(f).end()}}) : Batch().remove(f[2]));
  });
}

}  // namespace whyvec::bench

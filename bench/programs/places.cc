// whyvec's side of the geographic benchmarks.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <print>

#include "bench/programs/matrix_file.h"
#include "bench/programs/tasks.h"

namespace whyvec::bench {

// The line is a file of places, and the size of a batch. The answers are each query's first place.
void locate(const Setup& setup) {
  for_each_case(setup, [&](const std::string& name, const std::vector<Fields>& lines) {
    const compute::Matrix table = read_matrix(lines[0][0]);
    std::vector<Location> places(table.rows());
    for (std::size_t i = 0; i < places.size(); ++i) places[i] = {table[i][0], table[i][1]};
    const LocateOptions options{.gallery = setup.store->geo().gallery(places)};
    const std::size_t size = std::stoul(lines[0][1]);
    std::vector<std::vector<float>> batches(setup.queries.size() / size);
    for (std::size_t i = 0; i < batches.size() * size; ++i)
      std::ranges::copy(setup.queries[i], std::back_inserter(batches[i / size]));
    const auto run = [&setup, batches, options](std::size_t i) {
      return setup.store->geo().locate_batch(batches[i], options);
    };
    auto out = answers(setup, name);
    for (std::size_t i = 0; i < batches.size(); ++i) {
      for (const Guesses& guesses : run(i)) {
        const Guess& first = guesses.places[0];
        std::print(out, "{} {} {}\n", first.location.lat, first.location.lon, first.probability);
      }
    }
    time_calls(name, batches.size(), [run](std::size_t i) { benchmark::DoNotOptimize(run(i)); });
  });
}

// A line is a latitude, a longitude and a filter. The answers are recalls.
void search_like(const Setup& setup) {
  for_each_case(setup, [&](const std::string& name, const std::vector<Fields>& lines) {
    const auto area = [lines](std::size_t i) { return Area{{std::stod(lines[i][0]), std::stod(lines[i][1])}}; };
    const auto run = [&setup, lines, area](std::size_t i, bool exact) {
      return setup.store->geo().search(area(i), {.where = lines[i][2], .exact = exact});
    };
    auto out = answers(setup, name);
    for (std::size_t i = 0; i < lines.size(); ++i) {
      const SearchResult truth = run(i, true);
      const auto good =
          std::ranges::count_if(run(i, false), [&](const Hit& hit) { return hit.score >= truth.hits.back().score; });
      std::print(out, "{}\n", static_cast<double>(good) / static_cast<double>(truth.size()));
    }
    time_calls(name, lines.size(), [run](std::size_t i) { benchmark::DoNotOptimize(run(i, false)); });
    time_calls("at" + name, lines.size(),
               [&setup, area](std::size_t i) { benchmark::DoNotOptimize(setup.store->geo().at(area(i), 0)); });
  });
}

}  // namespace whyvec::bench

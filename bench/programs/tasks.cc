// whyvec's side of each benchmark. All but encoding and training goes through the public API.

#include "bench/programs/tasks.h"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <filesystem>
#include <format>
#include <fstream>
#include <functional>
#include <map>
#include <numeric>
#include <print>
#include <ranges>
#include <sstream>
#include <thread>

#include "bench/programs/matrix_file.h"
#include "compute/random.h"
#include "concepts/batches.h"
#include "concepts/training/training.h"

namespace whyvec::bench {
namespace {

void dump_dictionary(const fs::path& stem, const Dictionary& dictionary) {
  dump(fs::path(stem) += "encoder", dictionary.encoder);
  dump(fs::path(stem) += "encoder_bias", dictionary.encoder_bias);
  dump(fs::path(stem) += "directions", dictionary.directions);
  dump(fs::path(stem) += "bias", dictionary.bias);
}

void print_result(std::ofstream& out, const SearchResult& result) {
  std::print(out, "{} {} {}", result.plan.cells_visited, result.plan.rows_scanned, result.plan.rows_rescored);
  for (const Hit& hit : result) std::print(out, " {}", hit.id);
  std::print(out, "\n");
}

void print_agreements(std::ofstream& out, const std::vector<Exemplar>& exemplars) {
  for (const Exemplar& exemplar : exemplars) std::print(out, "{} ", exemplar.agreement);
  std::print(out, "\n");
}

std::vector<IdPair> pairs_in(const std::vector<Fields>& lines) {
  std::vector<IdPair> pairs;
  pairs.reserve(lines.size());
  for (const Fields& line : lines) pairs.emplace_back(line[0], line[1]);
  return pairs;
}

// A line is the queries' numbers, a filter, the number of reasons, and the recall target or nothing.
void search(const Setup& setup) {
  for_each_case(setup, [&](const std::string& name, const std::vector<Fields>& lines) {
    std::vector<std::vector<float>> queries;
    for (const Fields& line : lines) {
      queries.emplace_back();
      for (const std::string& number : split(line[0], ' '))
        std::ranges::copy(setup.queries[std::stoul(number)], std::back_inserter(queries.back()));
    }
    const auto run = [&setup, lines, queries](std::size_t i) {
      SearchOptions options{.where = lines[i][1], .reasons = std::stoul(lines[i][2])};
      if (!lines[i][3].empty()) options.recall = std::stod(lines[i][3]);
      if (queries[i].size() > setup.queries[0].size()) return setup.store->search_batch(queries[i], options);
      std::vector<SearchResult> one;
      one.push_back(setup.store->search(queries[i], options));
      return one;
    };
    auto out = answers(setup, name);
    for (std::size_t i = 0; i < lines.size(); ++i) {
      for (const SearchResult& result : run(i)) print_result(out, result);
    }
    time_calls(name, lines.size(), [run](std::size_t i) { benchmark::DoNotOptimize(run(i)); });
  });
}

// A line is two ids, a filter, "anchor" or nothing, k and the number of reasons. The answers are default and exact
// agreements, in turn.
void exemplars(const Setup& setup) {
  for_each_case(setup, [&](const std::string& name, const std::vector<Fields>& lines) {
    const auto run = [&setup, lines](std::size_t i, bool exact) {
      return setup.store->exemplars(lines[i][0], lines[i][1],
                                    {.k = std::stoul(lines[i][4]),
                                     .where = lines[i][2],
                                     .reasons = std::stoul(lines[i][5]),
                                     .anchor = !lines[i][3].empty(),
                                     .exact = exact});
    };
    auto out = answers(setup, name);
    for (std::size_t i = 0; i < 2 * lines.size(); ++i) print_agreements(out, run(i / 2, i % 2 == 1));
    time_calls(name, lines.size(), [run](std::size_t i) { benchmark::DoNotOptimize(run(i, false)); });
  });
}

// A line is two ids, or one filter for a group.
void explain(const Setup& setup) {
  for_each_case(setup, [&](const std::string& name, const std::vector<Fields>& lines) {
    if (lines[0].size() == 1) {
      time_calls(name, lines.size(),
                 [&setup, lines](std::size_t i) { benchmark::DoNotOptimize(setup.store->explain_group(lines[i][0])); });
      return;
    }
    const std::vector<IdPair> pairs = pairs_in(lines);
    constexpr std::size_t kBatch = 100;
    time_calls(name, pairs.size() / kBatch, [&setup, pairs](std::size_t i) {
      benchmark::DoNotOptimize(setup.store->explain_batch(std::span(pairs).subspan(i * kBatch, kBatch)));
    });
  });
}

void encode(const Setup& setup) {
  const auto autoencoder = std::make_shared<concepts::Autoencoder>(setup.store->explainer().dictionary());
  const auto codes = std::make_shared<std::vector<compute::SparseVector>>(setup.queries.size());
  time_calls("encode", 1, [=, &setup](std::size_t /*call*/) {
    concepts::encode_each(*autoencoder, [&](std::size_t i) { return std::span(setup.queries[i]); }, *codes, setup.job);
  });
}

// The line is a file of vectors, and the numbers of concepts, active concepts and training rows. The answer is seconds.
void train(const Setup& setup) {
  for_each_case(setup, [&](const std::string& name, const std::vector<Fields>& lines) {
    const compute::Matrix data = read_matrix(lines[0][0]);
    const TrainingOptions options{std::stoul(lines[0][1]), std::stoul(lines[0][2]), std::stoul(lines[0][3])};
    if (setup.device != Device::kCpu)
      concepts::train(data.view().slice(0, 100), compute::Random(0).permutation(100), Metric::kCosine,
                      {options.concepts, options.active, 100}, setup.job);  // Loads the kernels.
    const auto start = Clock::now();
    const auto dictionary =
        concepts::train(data.view(), compute::Random(0).permutation(data.rows()), Metric::kCosine, options, setup.job);
    answers(setup, name) << std::format("{}\n", seconds_since(start));
    dump_dictionary(setup.folder / "trained.", dictionary);
  });
}

// The 99th percentile of the time of a search, over as long as `work` takes.
double p99_during(const Store& store, const Setup& setup, const std::function<void()>& work) {
  std::vector<double> seconds;
  std::jthread searcher([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const auto start = Clock::now();
      benchmark::DoNotOptimize(store.search(setup.queries[seconds.size() % setup.queries.size()]));
      seconds.push_back(seconds_since(start));
    }
  });
  work();
  searcher = {};
  std::ranges::sort(seconds);
  return seconds.at(seconds.size() * 99 / 100);
}

// The first line is a file of vectors, and the others are the rows to replace from it. The answers are the p99 when
// idle and beside paced writes, and the items written a second when paced and flat out.
void churn(const Setup& setup) {
  for_each_case(setup, [&](const std::string& name, const std::vector<Fields>& lines) {
    const compute::Matrix vectors = read_matrix(lines[0][0]);
    Store store = Store::open(setup.store_path, {.write = true, .threads = 1});
    std::size_t next = 1;
    const auto write_until = [&](std::size_t end, std::size_t batch_size, std::chrono::microseconds per_item) {
      const auto start = Clock::now();
      const std::size_t first = next;
      while (next < end) {
        Batch batch;
        for (; batch.changes().size() < batch_size && next < end; ++next) {
          const std::string& id = lines[next][0];
          const auto vector = vectors[std::stoul(id)];
          batch.put({id, {vector.begin(), vector.end()}, store.get(id).value_or(StoredItem{}).meta});
        }
        store.write(batch);
        std::this_thread::sleep_until(start + per_item * (next - first));
      }
      if (per_item.count() == 0) store.settle();
      return static_cast<double>(next - first) / seconds_since(start);
    };
    const auto rest = [] { std::this_thread::sleep_for(std::chrono::seconds(5)); };
    p99_during(store, setup, rest);
    const double idle = p99_during(store, setup, rest);
    double paced = 0;
    const double busy = p99_during(
        store, setup, [&] { paced = write_until(lines.size() * 2 / 5, 200, std::chrono::microseconds(500)); });
    const double flat_out = write_until(lines.size(), 2000, {});
    answers(setup, name) << std::format("{} {} {} {}\n", idle, busy, paced, flat_out);
  });
}

// A line is a file of new vectors, the size of a batch and the number of writing threads. The answers are the items a
// second until the last is acknowledged, and until the merges have ended too.
void add(const Setup& setup) {
  for_each_case(setup, [&](const std::string& name, const std::vector<Fields>& lines) {
    const compute::Matrix vectors = read_matrix(lines[0][0]);
    const std::size_t size = std::stoul(lines[0][1]);
    Store store = Store::open(setup.store_path, {.write = true, .threads = setup.job.threads()});
    std::atomic<std::size_t> next = 0;
    const auto write = [&] {
      for (std::size_t first = 0; (first = next.fetch_add(size)) < vectors.rows();) {
        Batch batch;
        for (std::size_t row = first; row < std::min(first + size, vectors.rows()); ++row) {
          batch.put({std::format("{}-{}", name, row),
                     {std::from_range, vectors[row]},
                     {{"number", static_cast<std::int64_t>(row)}}});
        }
        store.write(batch);
      }
    };
    const auto start = Clock::now();
    std::vector<std::jthread> writers(std::stoul(lines[0][2]));
    for (std::jthread& writer : writers) writer = std::jthread(write);
    writers.clear();
    const double acknowledged = seconds_since(start);
    store.settle();
    const auto count = static_cast<double>(vectors.rows());
    answers(setup, name) << std::format("{} {}\n", count / acknowledged, count / seconds_since(start));
  });
}

// Sparse rows for SciPy.
struct SparseRows {
  std::vector<std::int64_t> starts = {0};
  std::vector<std::int32_t> columns;
  std::vector<float> values;

  template <class Entries, class Value>
  void add(const Entries& entries, Value value) {
    for (const auto& entry : entries) {
      columns.push_back(static_cast<std::int32_t>(entry.number));
      values.push_back(static_cast<float>(entry.*value));
    }
    starts.push_back(std::ssize(columns));
  }

  void save(const fs::path& stem) const {
    dump(fs::path(stem) += ".starts", starts);
    dump(fs::path(stem) += ".columns", columns);
    dump(fs::path(stem) += ".values", values);
  }
};

void dump_codes(const Setup& setup) {
  const Explainer explainer = setup.store->explainer();
  SparseRows items;
  const std::size_t count = setup.store->info().items;
  for (std::size_t id = 0; id < count; ++id)
    items.add(setup.store->get(std::to_string(id)).value_or(StoredItem{}).concepts, &Activation::activation);
  items.save(setup.folder / "items");
  SparseRows queries;
  for (const auto& query : setup.queries) queries.add(explainer.encode(query), &Activation::activation);
  queries.save(setup.folder / "queries");
  dump_dictionary(setup.folder / "", explainer.dictionary());
}

void dump_pairs(const Setup& setup) {
  SparseRows explanations;
  std::vector<std::int32_t> ends;
  for (const auto& [a, b] : setup.store->neighbour_pairs()) {
    explanations.add(setup.store->explain(a, b, kAll).reasons, &Reason::importance);
    ends.insert(ends.end(), {std::stoi(a), std::stoi(b)});
  }
  explanations.save(setup.folder / "pairs");
  dump(setup.folder / "ends", ends);
}

// A line is a query's number and its filter, and all make one batch.
void search_each(const Setup& setup) {
  for_each_case(setup, [&](const std::string& name, const std::vector<Fields>& lines) {
    std::vector<float> queries;
    std::vector<std::string> filters;
    filters.reserve(lines.size());
    for (const Fields& line : lines) {
      std::ranges::copy(setup.queries[std::stoul(line[0])], std::back_inserter(queries));
      filters.push_back(line[1]);
    }
    const auto run = [&setup, queries, filters] { return setup.store->search_batch(queries, {}, filters); };
    auto out = answers(setup, name);
    for (const SearchResult& result : run()) print_result(out, result);
    time_calls(name, 1, [run](std::size_t /*call*/) { benchmark::DoNotOptimize(run()); });
  });
}

// A line is two ids. The cases "explain" and "exemplars" each make one batch of that kind.
void pair_batches(const Setup& setup) {
  for_each_case(setup, [&](const std::string& name, const std::vector<Fields>& lines) {
    const std::vector<IdPair> pairs = pairs_in(lines);
    if (name == "explain") {
      return time_calls(name, 1, [&setup, pairs](std::size_t /*call*/) {
        benchmark::DoNotOptimize(setup.store->explain_batch(pairs));
      });
    }
    auto out = answers(setup, name);
    for (const IdPair& pair : std::span(pairs).first(std::min<std::size_t>(50, pairs.size()))) {
      for (const bool exact : {false, true})
        print_agreements(out, setup.store->exemplars(pair.first, pair.second, {.exact = exact}));
    }
    time_calls(name, 1, [&setup, pairs](std::size_t /*call*/) {
      benchmark::DoNotOptimize(setup.store->exemplars_batch(pairs));
    });
  });
}

// The line is a file of vectors. Each item has its row as the field `number`. The answer is seconds.
void build(const Setup& setup) {
  for_each_case(setup, [&](const std::string& name, const std::vector<Fields>& lines) {
    const compute::Matrix vectors = read_matrix(lines[0][0]);
    std::vector<Item> items(vectors.rows());
    for (std::size_t row = 0; row < items.size(); ++row)
      items[row] = {"", {vectors[row].begin(), vectors[row].end()}, {{"number", static_cast<std::int64_t>(row)}}};
    const auto start = Clock::now();
    Store::build(setup.store_path, items, {.threads = setup.job.threads(), .device = setup.device});
    answers(setup, name) << std::format("{}\n", seconds_since(start));
  });
}

}  // namespace

Task find_task(const std::string& name) {
  const std::map<std::string, Task> tasks = {{"search", search},
                                             {"locate", locate},
                                             {"basis", fit_basis},
                                             {"like", search_like},
                                             {"search-each", search_each},
                                             {"exemplars", exemplars},
                                             {"explain", explain},
                                             {"pair-batches", pair_batches},
                                             {"encode", encode},
                                             {"train", train},
                                             {"build", build},
                                             {"churn", churn},
                                             {"add", add},
                                             {"codes", dump_codes},
                                             {"pairs", dump_pairs},
                                             {"over-fetch", over_fetch},
                                             {"survey", survey},
                                             {"text_survey", text_survey}};
  return tasks.at(name);
}

}  // namespace whyvec::bench

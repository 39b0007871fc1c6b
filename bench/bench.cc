// whyvec's side of the benchmarks. bench/ours.py prepares a task, runs this, and reads what it leaves.
//
//   whyvec_bench TASK STORE QUERIES.npy FOLDER THREADS [Google Benchmark's flags]
//
// FOLDER holds cases/*.tsv, one line a call, and receives the answers. Everything but the encoding and training
// tasks goes through the public API.

#include <benchmark/benchmark.h>
#include <fmt/format.h>
#include <fmt/os.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <numeric>
#include <ranges>
#include <sstream>
#include <thread>

#include "compute/random.h"
#include "concepts/autoencoder.h"
#include "concepts/training.h"
#include "whyvec/ingest.h"
#include "whyvec/whyvec.h"

namespace {

namespace fs = std::filesystem;
using whyvec::Store;
using Clock = std::chrono::steady_clock;
using Fields = std::vector<std::string>;

struct Setup {
  Store store;
  std::vector<std::vector<float>> queries;
  fs::path folder;
  fs::path store_path;
};

Fields split(const std::string& text, char separator) {
  Fields fields;
  std::istringstream stream(text);
  for (std::string field; std::getline(stream, field, separator);) fields.push_back(field);
  return fields;
}

template <class T>
void dump(const fs::path& path, const std::vector<T>& values) {
  std::ofstream(path, std::ios::binary)
      .write(reinterpret_cast<const char*>(values.data()), std::ssize(values) * std::streamsize{sizeof(T)});
}

double seconds_since(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

whyvec::compute::Matrix read_matrix(const fs::path& path) {
  const auto source = whyvec::read_items({path});
  whyvec::compute::Matrix matrix;
  whyvec::Item item;
  for (std::size_t row = 0; source->next(item); ++row) {
    if (row == 0) matrix = {source->size(), item.vector.size()};
    std::ranges::copy(item.vector, matrix[row].begin());
  }
  return matrix;
}

void dump(const fs::path& stem, const whyvec::Dictionary& dictionary) {
  dump(fs::path(stem) += "encoder", dictionary.encoder);
  dump(fs::path(stem) += "encoder_bias", dictionary.encoder_bias);
  dump(fs::path(stem) += "directions", dictionary.directions);
  dump(fs::path(stem) += "bias", dictionary.bias);
}

// Times passes over all the calls, after one that warms the store up.
void time_calls(const std::string& name, std::size_t count, const std::function<void(std::size_t)>& call) {
  benchmark::RegisterBenchmark(name,
                               [count, call](benchmark::State& state) {
                                 for ([[maybe_unused]] auto pass : state) {
                                   for (std::size_t i = 0; i < count; ++i) call(i);
                                 }
                               })
      ->UseRealTime()
      ->MinWarmUpTime(0.01)
      ->MinTime(0.2)
      ->Repetitions(3)
      ->Unit(benchmark::kSecond);
}

void for_each_case(const Setup& setup,
                   const std::function<void(const std::string&, const std::vector<Fields>&)>& visit) {
  for (const auto& entry : fs::directory_iterator(setup.folder / "cases")) {
    std::vector<Fields> lines;
    std::ifstream file(entry.path());
    for (std::string line; std::getline(file, line);) lines.push_back(split(line + '\t', '\t'));
    visit(entry.path().stem(), lines);
  }
}

// A line is the queries' numbers, a filter, the number of reasons, and "exact" or nothing.
void search(const Setup& setup) {
  for_each_case(setup, [&](const std::string& name, const std::vector<Fields>& lines) {
    std::vector<std::vector<float>> queries;
    for (const Fields& line : lines) {
      queries.emplace_back();
      for (const std::string& number : split(line[0], ' '))
        std::ranges::copy(setup.queries[std::stoul(number)], std::back_inserter(queries.back()));
    }
    const auto run = [&setup, lines, queries](std::size_t i) {
      const whyvec::SearchOptions options{
          .where = lines[i][1], .reasons = std::stoul(lines[i][2]), .exact = !lines[i][3].empty()};
      if (queries[i].size() > setup.queries[0].size()) return setup.store.search_batch(queries[i], options);
      std::vector<whyvec::SearchResult> one;
      one.push_back(setup.store.search(queries[i], options));
      return one;
    };
    auto out = fmt::output_file((setup.folder / (name + ".txt")).string());
    for (std::size_t i = 0; i < lines.size(); ++i) {
      for (const whyvec::SearchResult& result : run(i)) {
        out.print("{} {} {}", result.plan.cells_visited, result.plan.rows_scanned, result.plan.rows_rescored);
        for (const whyvec::Hit& hit : result) out.print(" {}", hit.id);
        out.print("\n");
      }
    }
    time_calls(name, lines.size(), [run](std::size_t i) { benchmark::DoNotOptimize(run(i)); });
  });
}

// A line is two ids, a filter, and "anchor" or nothing. The answers are default and exact agreements, in turn.
void exemplars(const Setup& setup) {
  for_each_case(setup, [&](const std::string& name, const std::vector<Fields>& lines) {
    const auto run = [&setup, lines](std::size_t i, bool exact) {
      return setup.store.exemplars(lines[i][0], lines[i][1],
                                   {.where = lines[i][2], .anchor = !lines[i][3].empty(), .exact = exact});
    };
    auto out = fmt::output_file((setup.folder / (name + ".txt")).string());
    for (std::size_t i = 0; i < 2 * lines.size(); ++i) {
      for (const whyvec::Exemplar& exemplar : run(i / 2, i % 2 == 1)) out.print("{} ", exemplar.agreement);
      out.print("\n");
    }
    time_calls(name, lines.size(), [run](std::size_t i) { benchmark::DoNotOptimize(run(i, false)); });
  });
}

// A line is two ids, or one filter for a group.
void explain(const Setup& setup) {
  for_each_case(setup, [&](const std::string& name, const std::vector<Fields>& lines) {
    if (lines[0].size() == 1) {
      time_calls(name, lines.size(),
                 [&setup, lines](std::size_t i) { benchmark::DoNotOptimize(setup.store.explain_group(lines[i][0])); });
      return;
    }
    std::vector<whyvec::IdPair> pairs;
    pairs.reserve(lines.size());
    for (const Fields& line : lines) pairs.emplace_back(line[0], line[1]);
    constexpr std::size_t kBatch = 100;
    time_calls(name, pairs.size() / kBatch, [&setup, pairs](std::size_t i) {
      benchmark::DoNotOptimize(setup.store.explain_batch(std::span(pairs).subspan(i * kBatch, kBatch)));
    });
  });
}

void encode(const Setup& setup) {
  const auto autoencoder = std::make_shared<whyvec::concepts::Autoencoder>(setup.store.explainer().dictionary());
  const auto rows = std::make_shared<std::vector<float>>();
  for (const auto& query : setup.queries) rows->insert(rows->end(), query.begin(), query.end());
  const auto codes = std::make_shared<std::vector<whyvec::compute::SparseVector>>(setup.queries.size());
  time_calls("encode", 1, [=](std::size_t /*call*/) {
    autoencoder->encode({rows->data(), codes->size(), rows->size() / codes->size()}, *codes);
  });
}

// The line is a file of vectors, and the numbers of concepts, active concepts and training rows. The answer is seconds.
void train(const Setup& setup) {
  for_each_case(setup, [&](const std::string& name, const std::vector<Fields>& lines) {
    const whyvec::compute::Matrix data = read_matrix(lines[0][0]);
    const whyvec::TrainingOptions options{std::stoul(lines[0][1]), std::stoul(lines[0][2]), std::stoul(lines[0][3])};
    const auto start = Clock::now();
    const auto dictionary = whyvec::concepts::train(data.view(), whyvec::compute::Random(0).permutation(data.rows()),
                                                    whyvec::Metric::kCosine, options, whyvec::compute::Job(0));
    fmt::output_file((setup.folder / (name + ".txt")).string()).print("{}\n", seconds_since(start));
    dump(setup.folder / "trained.", dictionary);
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
    const whyvec::compute::Matrix vectors = read_matrix(lines[0][0]);
    Store store = Store::open(setup.store_path, {.write = true, .threads = 1});
    std::size_t next = 1;
    const auto write_until = [&](std::size_t end, std::size_t batch_size, std::chrono::microseconds per_item) {
      const auto start = Clock::now();
      const std::size_t first = next;
      while (next < end) {
        whyvec::Batch batch;
        for (; batch.changes().size() < batch_size && next < end; ++next) {
          const std::string& id = lines[next][0];
          const auto vector = vectors[std::stoul(id)];
          batch.put({id, {vector.begin(), vector.end()}, store.get(id).value_or(whyvec::StoredItem{}).meta});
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
    fmt::output_file((setup.folder / (name + ".txt")).string()).print("{} {} {} {}\n", idle, busy, paced, flat_out);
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
  const whyvec::Explainer explainer = setup.store.explainer();
  SparseRows items;
  const std::size_t count = setup.store.info().items;
  for (std::size_t id = 0; id < count; ++id)
    items.add(setup.store.get(std::to_string(id)).value_or(whyvec::StoredItem{}).concepts,
              &whyvec::Activation::activation);
  items.save(setup.folder / "items");
  SparseRows queries;
  for (const auto& query : setup.queries) queries.add(explainer.encode(query), &whyvec::Activation::activation);
  queries.save(setup.folder / "queries");
  dump(setup.folder / "", explainer.dictionary());
}

void dump_pairs(const Setup& setup) {
  SparseRows explanations;
  std::vector<std::int32_t> ends;
  for (const auto& [a, b] : setup.store.neighbour_pairs()) {
    explanations.add(setup.store.explain(a, b).reasons, &whyvec::Reason::importance);
    ends.insert(ends.end(), {std::stoi(a), std::stoi(b)});
  }
  explanations.save(setup.folder / "pairs");
  dump(setup.folder / "ends", ends);
}

int run(int argc, char** argv) {
  const std::map<std::string, void (*)(const Setup&)> tasks = {
      {"search", search}, {"exemplars", exemplars}, {"explain", explain},  {"encode", encode},
      {"train", train},   {"churn", churn},         {"codes", dump_codes}, {"pairs", dump_pairs}};
  benchmark::Initialize(&argc, argv);
  if (argc != 6) throw std::invalid_argument("run ./dev bench instead");
  Setup setup{Store::open(argv[2], {.threads = std::stoi(argv[5])}), {}, argv[4], argv[2]};
  const whyvec::compute::Matrix queries = read_matrix(argv[3]);
  for (std::size_t i = 0; i < queries.rows(); ++i) setup.queries.emplace_back(queries[i].begin(), queries[i].end());
  tasks.at(argv[1])(setup);
  benchmark::RunSpecifiedBenchmarks();
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run(argc, argv);
  } catch (const std::exception& error) {
    static_cast<void>(std::fputs(error.what(), stderr));
    return 1;
  }
}

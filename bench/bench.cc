// whyvec's side of the benchmarks. bench/ours.py prepares a task, runs this, and reads what it leaves.
//
//   whyvec_bench TASK STORE QUERIES.npy FOLDER THREADS [Google Benchmark's flags]
//
// FOLDER holds cases/*.tsv, one line a call, and receives the answers. Everything but the encoding and training
// tasks goes through the public API.

#include <benchmark/benchmark.h>
#include <fmt/format.h>
#include <fmt/os.h>

#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <numeric>
#include <ranges>
#include <sstream>

#include "concepts/autoencoder.h"
#include "whyvec/ingest.h"
#include "whyvec/whyvec.h"

namespace {

namespace fs = std::filesystem;
using whyvec::Store;
using Fields = std::vector<std::string>;

struct Setup {
  Store store;
  std::vector<std::vector<float>> queries;
  fs::path folder;
};

Fields split(const std::string& text, char separator) {
  Fields fields;
  std::istringstream stream(text);
  for (std::string field; std::getline(stream, field, separator);) fields.push_back(field);
  return fields;
}

template <class T>
void dump(const fs::path& path, const std::vector<T>& values) {
  std::ofstream(path, std::ios::binary).write(reinterpret_cast<const char*>(values.data()), std::ssize(values) * std::streamsize{sizeof(T)});
}

// Times passes over all the calls, after one that warms the store up.
void time_calls(const std::string& name, std::size_t count, const std::function<void(std::size_t)>& call) {
  benchmark::RegisterBenchmark(name, [count, call](benchmark::State& state) {
    for ([[maybe_unused]] auto pass : state) {
      for (std::size_t i = 0; i < count; ++i) call(i);
    }
  })->UseRealTime()->MinWarmUpTime(0.01)->MinTime(0.2)->Repetitions(3)->Unit(benchmark::kSecond);
}

void for_each_case(const Setup& setup, const std::function<void(const std::string&, const std::vector<Fields>&)>& visit) {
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
      for (const std::string& number : split(line[0], ' ')) std::ranges::copy(setup.queries[std::stoul(number)], std::back_inserter(queries.back()));
    }
    const auto run = [&setup, lines, queries](std::size_t i) {
      const whyvec::SearchOptions options{.where = lines[i][1], .reasons = std::stoul(lines[i][2]), .exact = !lines[i][3].empty()};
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
      return setup.store.exemplars(lines[i][0], lines[i][1], {.where = lines[i][2], .anchor = !lines[i][3].empty(), .exact = exact});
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
      time_calls(name, lines.size(), [&setup, lines](std::size_t i) { benchmark::DoNotOptimize(setup.store.explain_group(lines[i][0])); });
      return;
    }
    std::vector<whyvec::IdPair> pairs;
    pairs.reserve(lines.size());
    for (const Fields& line : lines) pairs.emplace_back(line[0], line[1]);
    time_calls(name, 1, [&setup, pairs](std::size_t /*call*/) { benchmark::DoNotOptimize(setup.store.explain_batch(pairs)); });
  });
}

void encode(const Setup& setup) {
  const auto autoencoder = std::make_shared<whyvec::concepts::Autoencoder>(setup.store.explainer().dictionary());
  const auto rows = std::make_shared<std::vector<float>>();
  for (const auto& query : setup.queries) rows->insert(rows->end(), query.begin(), query.end());
  const auto codes = std::make_shared<std::vector<whyvec::compute::SparseVector>>(setup.queries.size());
  time_calls("encode", 1, [=](std::size_t /*call*/) { autoencoder->encode({rows->data(), codes->size(), rows->size() / codes->size()}, *codes); });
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
  const auto source = setup.store.items();
  for (whyvec::Item item; source->next(item);) items.add(setup.store.get(item.id).value_or(whyvec::StoredItem{}).concepts, &whyvec::Activation::activation);
  items.save(setup.folder / "items");
  SparseRows queries;
  for (const auto& query : setup.queries) queries.add(explainer.encode(query), &whyvec::Activation::activation);
  queries.save(setup.folder / "queries");
  dump(setup.folder / "encoder", explainer.dictionary().encoder);
  dump(setup.folder / "encoder_bias", explainer.dictionary().encoder_bias);
  dump(setup.folder / "directions", explainer.dictionary().directions);
  dump(setup.folder / "bias", explainer.dictionary().bias);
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
  const std::map<std::string, void (*)(const Setup&)> tasks = {{"search", search}, {"exemplars", exemplars}, {"explain", explain},
                                                               {"encode", encode}, {"codes", dump_codes},    {"pairs", dump_pairs}};
  benchmark::Initialize(&argc, argv);
  if (argc != 6) throw std::invalid_argument("run ./dev bench instead");
  Setup setup{Store::open(argv[2], {.threads = std::stoi(argv[5])}), {}, argv[4]};
  const auto source = whyvec::read_items({argv[3]});
  for (whyvec::Item item; source->next(item);) setup.queries.push_back(item.vector);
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

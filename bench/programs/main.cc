// The C++ side of the benchmarks. bench/ours.py prepares a task, runs this, and reads what it leaves.
//
//   whyvec_bench TASK STORE QUERIES.npy FOLDER THREADS cpu|cuda|timed [Google Benchmark's flags]
//
// FOLDER holds cases/*.tsv, one line a call, and receives the answers. Under "timed", kernels.txt receives the name and
// the seconds of each launch.

#include <benchmark/benchmark.h>

#include <fstream>
#include <print>
#include <sstream>

#include "bench/programs/matrix_file.h"
#include "bench/programs/tasks.h"
#include "engine/devices.h"

namespace whyvec::bench {

Fields split(const std::string& text, char separator) {
  Fields fields;
  std::istringstream stream(text);
  for (std::string field; std::getline(stream, field, separator);) fields.push_back(field);
  return fields;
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

namespace {

void run(const Fields& words) {
  if (words.size() != 7) throw std::invalid_argument("run ./dev bench instead");
  const Device device = words[6] == "cpu" ? Device::kCpu : Device::kCuda;
  const int threads = std::stoi(words[5]);
  Setup setup{words[2], words[4], device, compute::Job(threads, {}, engine::gpu_for(device))};
  if (fs::exists(setup.store_path))
    setup.store = std::make_unique<Store>(Store::open(setup.store_path, {.threads = threads, .device = device}));
  const compute::Matrix queries = read_matrix(words[3]);
  for (std::size_t i = 0; i < queries.rows(); ++i) setup.queries.emplace_back(queries[i].begin(), queries[i].end());
  std::ofstream launches = answers(setup, "kernels");
  if (words[6] == "timed") {
    setup.job.gpu()->observe(
        [&](std::string_view kernel, double seconds) { std::print(launches, "{} {}\n", seconds, kernel); });
  }
  find_task(words[1])(setup);
  benchmark::RunSpecifiedBenchmarks();
}

}  // namespace
}  // namespace whyvec::bench

int main(int argc, char** argv) {
  try {
    benchmark::Initialize(&argc, argv);
    whyvec::bench::run({argv, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    static_cast<void>(std::fputs(error.what(), stderr));
    return 1;
  }
}

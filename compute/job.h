#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "whyvec/options.h"

namespace whyvec::compute {

class Gpu;

// One call's threads, device and progress reports.
class Job {
 public:
  using Body = std::function<void(std::size_t first, std::size_t end)>;

  // 0 threads means all cores.
  explicit Job(int threads = 1, Progress progress = {}, std::shared_ptr<Gpu> gpu = nullptr);

  Job reporting_to(Progress progress) const;

  int threads() const { return threads_; }
  Gpu* gpu() const { return gpu_.get(); }  // Null on the CPU.

  // Throws kCancelled if the caller asks to stop.
  void report(std::string_view stage, std::uint64_t done, std::uint64_t total) const;

  // Runs `body` over [0, count) in pieces of `grain`, and rethrows the first exception. The pieces do not depend on
  // the number of threads. Reports progress if `stage` is given.
  void parallel_for(std::size_t count, std::size_t grain, const Body& body, std::string_view stage = {}) const;

 private:
  int threads_;
  Progress progress_;
  std::shared_ptr<Gpu> gpu_;
};

// Limits FAISS and OpenBLAS to a number of threads within a scope. The limit applies to the calling thread only.
class ThreadBudget {
 public:
  explicit ThreadBudget(int threads);
  ThreadBudget(const ThreadBudget&) = delete;
  ThreadBudget& operator=(const ThreadBudget&) = delete;
  ~ThreadBudget();

 private:
  int before_;
};

}  // namespace whyvec::compute

#include "compute/job.h"

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <cassert>
#include <exception>
#include <format>
#include <utility>

#include "compute/matrix.h"
#include "whyvec/error.h"

// Only LLVM's OpenMP has these.
extern "C" [[gnu::weak]] int kmp_get_blocktime();
extern "C" [[gnu::weak]] void kmp_set_blocktime(int milliseconds);

namespace whyvec::compute {

Job::Job(int threads, Progress progress, std::shared_ptr<Gpu> gpu)
    : threads_(threads), progress_(std::move(progress)), gpu_(std::move(gpu)) {
  if (threads < 0) throw Error(ErrorCode::kInvalidArgument, std::format("threads must be 0 or more, not {}", threads));
  constexpr int kMostThreadsPerCore = 4;
  threads_ = threads == 0 ? omp_get_max_threads() : threads;
  if (threads_ > 1) threads_ = std::min(threads_, kMostThreadsPerCore * omp_get_num_procs());
}

Job Job::reporting_to(Progress progress) const { return Job(threads_, std::move(progress), gpu_); }

void Job::report(std::string_view stage, std::uint64_t done, std::uint64_t total) const {
  if (progress_ && !progress_(stage, done, total)) {
    throw Error(ErrorCode::kCancelled, std::format("cancelled while {}", stage));
  }
}

void Job::parallel_for(std::size_t count, std::size_t grain, const Body& body, std::string_view stage) const {
  assert(grain > 0 || count == 0);
  std::atomic<std::size_t> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
  const auto work = [&](bool is_caller) {
    try {
      for (std::size_t first = 0; !failed && (first = next.fetch_add(grain)) < count;) {
        if (is_caller && !stage.empty()) report(stage, first, count);
        body(first, std::min(first + grain, count));
      }
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  };
  if (threads_ == 1 || count <= grain) {
    work(true);
  } else {
    // By default, idle threads spin for 200 ms, and take the cores from merges and from the host program.
    const int spin = kmp_get_blocktime != nullptr ? kmp_get_blocktime() : 0;
    if (spin > 1) kmp_set_blocktime(1);
#pragma omp parallel num_threads(threads_)
    work(omp_get_thread_num() == 0);
    if (spin > 1) kmp_set_blocktime(spin);
  }
  if (failure) std::rethrow_exception(failure);
  if (!stage.empty()) report(stage, count, count);
}

ThreadBudget::ThreadBudget(int threads) : before_(omp_get_max_threads()) { omp_set_num_threads(threads); }
ThreadBudget::~ThreadBudget() { omp_set_num_threads(before_); }

}  // namespace whyvec::compute

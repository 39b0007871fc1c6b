#include "compute/fork.h"

#include <omp.h>
#include <pthread.h>

namespace whyvec::compute {
namespace {

std::atomic<std::uint32_t> depth = 1;

// Stops OpenMP's workers before fork(), or the child would wait for them for ever. Both sides restart them on demand.
void end_openmp_workers() { omp_pause_resource_all(omp_pause_soft); }

[[maybe_unused]] const int kForkHandlers = ::pthread_atfork(end_openmp_workers, nullptr, [] { ++depth; });

}  // namespace

std::uint32_t fork_depth() { return depth.load(std::memory_order_relaxed); }

}  // namespace whyvec::compute

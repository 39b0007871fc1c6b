#include "ingest/media/vips_fork.h"

#include <pthread.h>
#include <vips/vips.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <string>

namespace whyvec::ingest {
namespace {

std::mutex forking;
std::atomic<int> parked = 0;
std::atomic<int> forks_done = 0;

int count_libvips_threads() {
  int count = 0;
  std::error_code error;
  for (std::filesystem::directory_iterator task("/proc/self/task", error), end; !error && task != end;
       task.increment(error)) {
    std::string name;
    std::getline(std::ifstream(task->path() / "comm"), name);
    if (name == "libvips worker") ++count;
  }
  return count;
}

void wait_for_fork(void* /*data*/, void* /*user*/) {
  const int earlier = forks_done;
  ++parked;
  parked.notify_one();
  forks_done.wait(earlier);
}

void park_libvips_threads() {
  forking.lock();
  parked = 0;
  for (int started = 0, threads = count_libvips_threads(); started < threads; ++started) {
    if (vips_thread_execute("whyvec", wait_for_fork, nullptr) != 0) return;
    parked.wait(started);
  }
}

void release_libvips_threads() {
  ++forks_done;
  forks_done.notify_all();
  forking.unlock();
}

}  // namespace

void make_libvips_fork_safe() {
  ::pthread_atfork(park_libvips_threads, release_libvips_threads, [] { forking.unlock(); });
}

}  // namespace whyvec::ingest

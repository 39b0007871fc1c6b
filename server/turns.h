#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>

#include "server/exchange.h"

namespace whyvec::server {

// Limits the number of concurrent calls. GCC 14's std::counting_semaphore can miss a release.
class Turns {
 public:
  explicit Turns(int count) : free_(count) {}

  // Runs `work` when a slot is free. Throws a Refusal if none is within `patience`.
  Response take(std::chrono::seconds patience, const std::function<Response()>& work) {
    std::unique_lock lock(mutex_);
    if (!freed_.wait_for(lock, patience, [this] { return free_ > 0; }))
      throw Refusal(503, "busy", "the server is too busy: try again");
    --free_;
    lock.unlock();
    const std::unique_ptr<Turns, void (*)(Turns*)> turn(this, [](Turns* turns) { turns->give_back(); });
    return work();
  }

 private:
  void give_back() {
    const std::scoped_lock lock(mutex_);
    ++free_;
    freed_.notify_one();
  }

  std::mutex mutex_;
  std::condition_variable freed_;
  int free_;
};

}  // namespace whyvec::server

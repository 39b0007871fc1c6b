#include "engine/write_queue.h"

#include <algorithm>
#include <utility>
#include <variant>
#include <vector>

namespace whyvec::engine {
namespace {

// A shared commit reports no progress and cannot be cancelled, so it must be short. Filters and pairs are left out,
// because they act differently within a batch than after it.
bool can_share(const Batch& batch) {
  constexpr std::size_t kMostChanges = 64;
  return batch.changes().size() <= kMostChanges &&
         std::ranges::all_of(batch.changes(), [](const Batch::Change& change) {
           const auto* put = std::get_if<Batch::Put>(&change);
           return put != nullptr
                      ? !put->item.id.contains(kPassageMark)
                      : std::holds_alternative<Batch::Update>(change) || std::holds_alternative<Batch::Remove>(change);
         });
}

}  // namespace

WriteResult WriteQueue::run(Write write, const Perform& perform) {
  std::unique_lock lock(mutex_);
  line_.push_back(&write);
  advanced_.wait(lock, [&] { return write.done || line_.front() == &write; });
  if (!write.done) {
    const auto shares = [&](const Write* other) {
      return other->text_field == write.text_field && can_share(other->batch);
    };
    const std::vector group(line_.begin(), std::max(line_.begin() + 1, std::ranges::find_if_not(line_, shares)));
    lock.unlock();
    try {
      perform(group);
    } catch (...) {
      for (Write* member : group) member->failure = member->failure ? member->failure : std::current_exception();
    }
    lock.lock();
    for (Write* member : group) member->done = true;
    line_.erase(line_.begin(), line_.begin() + std::ssize(group));
    advanced_.notify_all();
  }
  if (write.failure) std::rethrow_exception(write.failure);
  return std::move(write.result);
}

}  // namespace whyvec::engine

#pragma once

#include <deque>
#include <string>
#include <tuple>
#include <utility>

#include "whyvec/item.h"

namespace whyvec::ingest {

// An item source that reads ahead, to embed batches of the input in parallel.
class Embedding : public ItemSource {
 public:
  bool next(Item& item) final {
    while (ready_.empty() && !ended_) ended_ = !read_ahead();
    if (ready_.empty()) return false;
    std::tie(item, place_) = std::move(ready_.front());
    ready_.pop_front();
    return true;
  }

  std::string place() const final { return place_; }

 protected:
  // Returns false at the end.
  virtual bool read_ahead() = 0;

  std::deque<std::pair<Item, std::string>> ready_;

 private:
  std::string place_ = "the input";
  bool ended_ = false;
};

}  // namespace whyvec::ingest

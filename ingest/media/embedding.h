#pragma once

#include <algorithm>
#include <deque>
#include <optional>
#include <ranges>
#include <string>
#include <tuple>
#include <utility>

#include "whyvec/item.h"
#include "whyvec/location.h"

namespace whyvec::ingest {

// Gives an item its photo's location, unless it has coordinates of its own or no longer tracks the photo's.
inline void locate_by_photo(Item& item, const std::optional<Location>& location) {
  if (std::ranges::any_of(item.meta | std::views::keys, is_coordinate)) item.located_by_photo = false;
  if (location && item.located_by_photo) item.meta.insert({{"lat", location->lat}, {"lon", location->lon}});
}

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

#pragma once

#include <cassert>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shards/messages.h"
#include "whyvec/shards.h"

namespace whyvec {

class Shards::State {
 public:
  State(std::size_t count, Transport transport);

  // The description of all shards together.
  const engine::shard::Describe::Answer& whole() const { return whole_; }

  // A shard that is not asked gives an empty answer.
  template <class Asked>
  std::vector<typename Asked::Answer> ask_each(const std::vector<std::optional<Asked>>& requests) const {
    assert(requests.size() <= count_);
    std::vector<std::string> bytes(count_);
    for (std::size_t i = 0; i < requests.size(); ++i) {
      if (const auto& request = requests[i]) bytes[i] = encode(*request);
    }
    return exchange<Asked>(bytes);
  }

  template <class Asked>
  std::vector<typename Asked::Answer> ask_all(const Asked& request) const {
    return exchange<Asked>(std::vector(count_, encode(request)));
  }

  // Fetches the items in the order of `ids`. Throws kNotFound.
  std::vector<Item> require(const std::vector<std::string>& ids) const;

  // A shard treats a field that it lacks as NULL. These two throw if no shard has the field.
  void check_filter(std::string_view filter) const;
  std::string field(std::string_view name, ErrorCode code = ErrorCode::kInvalidArgument) const;

 private:
  template <class Asked>
  static std::string encode(const Asked& request) {
    storage::Encoder out;
    out.varint(engine::shard::Request(std::in_place_type<Asked>).index());
    engine::shard::transfer(out, request);
    return out.bytes();
  }

  template <class Asked>
  std::vector<typename Asked::Answer> exchange(const std::vector<std::string>& requests) const {
    const std::vector<std::string> replies = transport_(requests);
    std::vector<typename Asked::Answer> answers(count_);
    for (std::size_t i = 0; i < count_; ++i) {
      if (requests[i].empty()) continue;
      storage::Decoder in = opened(replies, i);
      engine::shard::transfer(in, answers[i]);
    }
    return answers;
  }

  // Throws the shard's error, if it sent one.
  static storage::Decoder opened(const std::vector<std::string>& replies, std::size_t shard);

  std::size_t count_;
  Transport transport_;
  engine::shard::Describe::Answer whole_;
};

}  // namespace whyvec

// A store as a few maps, and random batches for it.
#pragma once

#include <cstddef>
#include <map>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "whyvec/whyvec.h"

namespace whyvec::testing {

class Model {
 public:
  static constexpr std::size_t kDimensions = 16;

  // Ids come from a pool of this size.
  Model(unsigned seed, std::size_t pool) : random_(seed), pool_(pool) {}

  // Makes up the next batch, and applies it here. It also sets the field "step" of the item "marker" to steps().
  Batch step(std::size_t changes);

  std::size_t steps() const { return steps_; }
  std::vector<Item> items() const;
  const std::set<IdPair>& own_pairs() const { return own_pairs_; }

  // As the input of a rebuild does. No batch says so.
  void set_everywhere(const std::string& field, const Value& value);

  // How the store differs in its items and own pairs, or nothing.
  std::string difference(const Store& store) const;

 private:
  void change(Batch& batch);
  void put(Batch& batch, const std::string& id);
  std::string any_id() { return "id" + std::to_string(random_() % pool_); }

  std::mt19937 random_;
  std::size_t pool_;
  std::size_t steps_ = 0;
  std::map<std::string, Item> items_;
  std::set<IdPair> own_pairs_;  // Each sorted.
};

// The step that a store has reached.
std::size_t step_of(const Store& store);

}  // namespace whyvec::testing

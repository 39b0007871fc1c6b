#include "tests/model.h"

#include <algorithm>
#include <utility>

#include "tests/fixtures.h"

namespace whyvec::testing {

void Model::put(Batch& batch, const std::string& id) {
  Item item = planted_items(1, kDimensions, random_() % 1'000'000)[0];
  item.id = id;
  if (id == "marker") item.meta["step"] = static_cast<std::int64_t>(steps_);
  batch.put(item);
  items_[id] = std::move(item);
}

void Model::change(Batch& batch) {
  const std::string id = any_id();
  const std::string other = any_id();
  const auto choice = random_() % 10;
  if (!items_.contains(id) || choice < 3) return put(batch, id);
  if (choice == 3 && random_() % 2 == 0) {
    items_[id].vector = random_floats(kDimensions, static_cast<unsigned>(random_()));
    batch.update_vector(id, items_[id].vector);
  } else if (choice < 5) {
    const auto price = static_cast<double>(random_() % 100);
    batch.update(id, {{"price", price}}, {"colour"});
    items_[id].meta["price"] = price;
    items_[id].meta.erase("colour");
  } else if (choice < 7) {
    batch.remove(id);
    items_.erase(id);
    std::erase_if(own_pairs_, [&](const IdPair& pair) { return pair.first == id || pair.second == id; });
  } else if (choice < 9 && other != id && items_.contains(other)) {
    batch.pair(id, other);
    own_pairs_.emplace(std::minmax(id, other));
  } else if (!own_pairs_.empty()) {
    const auto pair = std::next(own_pairs_.begin(), static_cast<std::ptrdiff_t>(random_() % own_pairs_.size()));
    batch.unpair(pair->second, pair->first);
    own_pairs_.erase(pair);
  }
}

Batch Model::step(std::size_t changes) {
  ++steps_;
  Batch batch;
  for (std::size_t i = 0; i < changes; ++i) change(batch);
  put(batch, "marker");
  return batch;
}

void Model::set_everywhere(const std::string& field, const Value& value) {
  for (auto& [id, item] : items_) item.meta[field] = value;
}

std::vector<Item> Model::items() const {
  std::vector<Item> items;
  items.reserve(items_.size());
  for (const auto& [id, item] : items_) items.push_back(item);
  return items;
}

std::string Model::difference(const Store& store) const {
  if (store.info().items != items_.size() || store.list({}).matches != items_.size()) return "the number of items";
  for (const auto& [id, item] : items_) {
    const auto stored = store.get(id);
    if (!stored || stored->vector != item.vector || stored->meta != item.meta) return "the item " + id;
  }
  std::multiset<IdPair> own;
  for (const auto& [a, b] : store.own_pairs()) own.emplace(std::minmax(a, b));
  if (!std::ranges::equal(own, own_pairs_)) return "the own pairs";
  std::set<IdPair> all = own_pairs_;
  for (const auto& [a, b] : store.neighbour_pairs()) {
    if (!items_.contains(a) || !items_.contains(b) || a == b || !all.emplace(std::minmax(a, b)).second)
      return "the pair of " + a;
  }
  return all.size() == store.info().pairs ? "" : "the number of pairs";
}

std::size_t step_of(const Store& store) {
  const auto marker = store.get("marker");
  return marker ? static_cast<std::size_t>(std::get<std::int64_t>(marker->meta.at("step"))) : 0;
}

}  // namespace whyvec::testing

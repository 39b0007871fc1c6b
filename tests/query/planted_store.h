#pragma once

#include <map>
#include <span>

#include "tests/fixtures.h"
#include "tests/oracle.h"

namespace whyvec::testing {

// A store in its most awkward state: an index in files, later writes in memory, and removed items in both.
struct PlantedStore {
  explicit PlantedStore(std::size_t count, Metric kind = Metric::kCosine, std::size_t dimensions = 40)
      : metric(kind),
        items(planted_items(count, dimensions)),
        store(build(count - count / 10)),
        dictionary(store.explainer().dictionary()) {
    store.add(std::span(items).last(count / 10).first(count / 20));
    store.add(std::span(items).last(count / 10).subspan(count / 20));
    Batch batch;
    std::erase_if(items, [&](const Item& item) {
      const bool goes = std::get<std::int64_t>(item.meta.at("n")) % 41 == 40;
      if (goes) batch.remove(item.id);
      return goes;
    });
    store.write(batch);
    store.settle();
    for (const Item& item : items) {
      oracle::Sparse& code = codes[item.id];
      for (const Activation& a : store.get(item.id).value_or(StoredItem{}).concepts) code[a.number] = a.activation;
    }
  }

  Store build(std::size_t first) const {
    Store::build(folder / "s", std::span(items).first(first), quick_options(metric));
    return Store::open(folder / "s", {.write = true});
  }

  double activation(const Item& item, std::uint32_t k) const {
    const oracle::Sparse& code = codes.at(item.id);
    return code.contains(k) ? code.at(k) : 0;
  }

  oracle::Sparse importances(const Item& a, const Item& b) const {
    return oracle::importances(dictionary, metric, a.vector, codes.at(a.id), b.vector, codes.at(b.id));
  }

  TempFolder folder;
  Metric metric;
  std::vector<Item> items;  // The live ones.
  Store store;
  Dictionary dictionary;
  std::map<std::string, oracle::Sparse> codes;
};

// Nothing where the field is NULL.
template <class T>
std::optional<T> field(const Item& item, const char* name) {
  const auto value = item.meta.find(name);
  return value == item.meta.end() ? std::nullopt : std::optional(std::get<T>(value->second));
}

}  // namespace whyvec::testing

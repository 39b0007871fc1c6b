// A shop's search backend in small: it builds a store, takes a write, and answers a query with its reasons.

#include <whyvec/whyvec.h>

#include <iostream>
#include <random>
#include <string>
#include <vector>

namespace {

// Stands in for your embeddings: each is a kind of garment, a colour and some noise.
std::vector<whyvec::Item> catalogue() {
  const std::vector<std::string> kinds = {"shirt", "dress", "hat"};
  const std::vector<std::string> colours = {"red", "green", "blue", "black"};
  std::mt19937 random(0);
  std::normal_distribution<float> noise(0, 0.05F);
  std::vector<whyvec::Item> items;
  for (std::size_t i = 0; i < 1200; ++i) {
    std::vector<float> vector(16);
    for (float& value : vector) value = noise(random);
    vector[i % 3] += 1;
    vector[3 + i % 4] += 1;
    items.push_back(
        {kinds[i % 3] + '-' + std::to_string(i),
         vector,
         {{"kind", kinds[i % 3]}, {"colour", colours[i % 4]}, {"price", static_cast<double>(10 + i % 70)}}});
  }
  return items;
}

void serve(const std::string& path) {
  const std::vector<whyvec::Item> items = catalogue();
  whyvec::Store::build(path, items, {.training = {.concepts = 16, .active = 2}, .overwrite = true});
  auto store = whyvec::Store::open(path, {.write = true});
  store.learn_names({.values = {"kind", "colour"}});
  store.write(whyvec::Batch().update("shirt-0", {{"price", 9.5}}).remove("hat-2"));

  for (const auto& hit : store.search(items[0].vector, {.k = 3, .where = "price < 40", .reasons = 2})) {
    std::cout << hit.id << ' ' << hit.score << '\n';
    for (const auto& reason : hit.reasons)
      std::cout << "  concept " << reason.number << ' ' << reason.name << ' ' << reason.importance << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    serve(argc > 1 ? argv[1] : "shop.wv");
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}

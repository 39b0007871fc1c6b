#include "tests/planted_world.h"

#include <cmath>
#include <numbers>

#include "compute/dense.h"

namespace whyvec::testing {

std::vector<Location> random_places(std::size_t count, unsigned seed) {
  const std::vector<float> normal = random_floats(3 * count, seed);
  std::vector<Location> places(count);
  for (std::size_t i = 0; i < count; ++i) {
    const double x = normal[3 * i];
    const double y = normal[3 * i + 1];
    places[i] = {std::atan2(normal[3 * i + 2], std::hypot(x, y)) * 180 / std::numbers::pi,
                 std::atan2(y, x) * 180 / std::numbers::pi};
  }
  return places;
}

std::vector<Word> planted_words() {
  std::vector<Word> words;
  for (const Homeland& land : kHomelands) {
    std::vector<float> direction = random_floats(kWorldDimensions, 900 + static_cast<unsigned>(words.size()));
    compute::scale(direction, 1 / std::sqrt(compute::dot(direction, direction)));
    words.push_back({std::string(land.name), direction});
  }
  return words;
}

std::vector<Item> planted_world(std::size_t count, std::size_t first) {
  std::vector<Item> items = planted_items(count, kWorldDimensions, first);
  const std::vector<Location> places = random_places(count, static_cast<unsigned>(first));
  const std::vector<Word> words = planted_words();
  for (std::size_t i = 0; i < count; ++i) {
    Item& item = items[i];
    const double length = std::sqrt(compute::dot(item.vector, item.vector));
    for (std::size_t k = 0; k < words.size(); ++k) {
      const double km = distance_between(places[i], kHomelands[k].centre);
      compute::combine(1, item.vector, static_cast<float>(length * std::exp(-km / 3000)), words[k].vector, item.vector);
      if (km < 1200) item.meta["home"] = words[k].text;
    }
    if (i % 10 != 9) item.meta.insert({{"lat", places[i].lat}, {"lon", places[i].lon}});
  }
  return items;
}

}  // namespace whyvec::testing

// A made-up Earth, on which each of a few concepts belongs to one region.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>
#include <vector>

#include "tests/fixtures.h"

namespace whyvec::testing {

struct Homeland {
  std::string_view name;
  Location centre;
};

// One lies across 180°, and one around a pole.
inline constexpr std::array<Homeland, 6> kHomelands = {{{"forest", {60, 100}},
                                                        {"desert", {23, 10}},
                                                        {"reef", {-17, 180}},
                                                        {"ice", {-84, 0}},
                                                        {"prairie", {42, -100}},
                                                        {"jungle", {-5, -60}}}};
inline constexpr std::size_t kWorldDimensions = 40;

// As planted_items(), with each homeland's direction added the more, the nearer the item lies. The fields "lat" and
// "lon" say where that is, but every tenth item lacks them. "home" names the homeland within 1,200 km, if there is one.
std::vector<Item> planted_world(std::size_t count, std::size_t first = 0);

// The homelands' directions.
std::vector<Word> planted_words();

// Spread evenly over the Earth.
std::vector<Location> random_places(std::size_t count, unsigned seed);

}  // namespace whyvec::testing

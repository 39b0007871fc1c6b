
#include <algorithm>
#include <cmath>
#include <format>
#include <numbers>
#include <sstream>

#include "compute/earth.h"
#include "render/land.h"
#include "render/pictures/parts.h"

namespace whyvec {
namespace render {
namespace {

constexpr float kFullColour = 3;  // In standard deviations.
constexpr Colour kUnknown = {205, 208, 214};

Colour colour_of(float value) {
  if (std::isnan(value)) return kUnknown;
  const Colour full = value > 0 ? Colour{190, 70, 0} : Colour{20, 90, 180};
  const float share = std::min(1.0F, std::abs(value) / kFullColour);
  Colour colour{};
  for (std::size_t c = 0; c < 3; ++c) colour[c] = static_cast<std::uint8_t>(std::lerp(253, full[c], share));
  return colour;
}

void draw_coasts(Canvas& canvas, const Box& box, const Bounds& bounds) {
  const double across = static_cast<double>(box.width) / compute::width_of(bounds);
  const double down = static_cast<double>(box.height) / (bounds.north - bounds.south);
  if (across > 200) return;  // The coasts are far coarser than such a map.
  const auto draw = [&](Location a, Location b) {
    const auto steps = static_cast<int>(1 + std::hypot((b.lon - a.lon) * across, (b.lat - a.lat) * down));
    for (int step = 0; step < steps; ++step) {
      const double share = static_cast<double>(step) / steps;
      const double x = std::fmod(std::lerp(a.lon, b.lon, share) - bounds.west + 360, 360) * across;
      const double y = (bounds.north - std::lerp(a.lat, b.lat, share)) * down;
      if (y >= 0 && y < static_cast<double>(box.height) && x < static_cast<double>(box.width))
        canvas.fill({box.x + static_cast<std::size_t>(x), box.y + static_cast<std::size_t>(y), 1, 1}, kFaint);
    }
  };
  std::istringstream rings{std::string(kLand)};
  for (std::string ring; std::getline(rings, ring);) {
    std::istringstream numbers(ring);
    Location last;
    numbers >> last.lon >> last.lat;
    for (Location next; numbers >> next.lon >> next.lat; last = next) {
      if (std::abs(next.lon) < 180 || std::abs(last.lon) < 180) draw(last, next);
    }
  }
}

void draw_legend(Canvas& canvas, std::size_t y) {
  constexpr std::size_t kBar = 120;
  canvas.write({kGap, y, 30, kLine}, "−3", kFaint);
  for (std::size_t x = 0; x < kBar; ++x)
    canvas.fill({kGap + 24 + x, y + 2, 1, kLine - 6}, colour_of(kFullColour * (2 * static_cast<float>(x) / kBar - 1)));
  canvas.write({kGap + 30 + kBar, y, 280, kLine}, "+3 standard deviations among places", kFaint);
  canvas.fill({kGap + 320 + kBar, y + 2, 24, kLine - 6}, kUnknown);
  canvas.write({kGap + 350 + kBar, y, 240, kLine}, "unknown: far from all training data", kFaint);
}

}  // namespace
}  // namespace render

Photo draw_map(const ConceptMap& map) {
  using namespace render;
  constexpr double kMapSide = 1080;
  check_count(map.concepts.size(), 20, "maps");
  const Bounds& bounds = map.box;
  const double squeeze = std::cos((bounds.north + bounds.south) / 2 * std::numbers::pi / 180);
  const double shape = std::clamp(squeeze * compute::width_of(bounds) / (bounds.north - bounds.south), 0.1, 10.0);
  Box box{kGap, 0, static_cast<std::size_t>(kMapSide * std::min(1.0, shape)),
          static_cast<std::size_t>(kMapSide / std::max(1.0, shape))};
  const std::size_t each = kTitle + box.height;
  Canvas canvas(static_cast<std::size_t>(kMapSide) + 2 * kGap, map.concepts.size() * each + kLine + 2 * kGap);
  for (std::size_t i = 0; i < map.concepts.size(); ++i) {
    const auto& [name, values] = map.concepts[i];
    box.y = i * each + kTitle;
    canvas.write({kGap, i * each + kGap, 600, kLine + 4}, name, kInk, true);
    canvas.write({700, i * each + kGap + 3, 390, kLine},
                 std::format("latitude {:.5g} to {:.5g}, longitude {:.5g} to {:.5g}", bounds.south, bounds.north,
                             bounds.west, bounds.east),
                 kFaint);
    for (std::size_t pixel = 0; pixel < box.width * box.height; ++pixel) {
      const std::size_t x = pixel % box.width;
      const std::size_t y = pixel / box.width;
      canvas.fill({box.x + x, box.y + y, 1, 1},
                  colour_of(values[y * map.rows / box.height * map.columns + x * map.columns / box.width]));
    }
    draw_coasts(canvas, box, bounds);
  }
  draw_legend(canvas, map.concepts.size() * each + kGap);
  return std::move(canvas).finish();
}

}  // namespace whyvec

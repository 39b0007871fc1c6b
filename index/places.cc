#include "index/places.h"

#include <algorithm>
#include <cmath>

namespace whyvec::index {
namespace {

// Each pole has a band of its own, where longitude means nothing.
constexpr std::size_t kBands = 182;
std::size_t band_of(double lat) { return lat == -90 ? 0 : static_cast<std::size_t>(std::floor(lat) + 91); }

}  // namespace

void Places::write(std::span<const Location> by_row, IndexWriter& out) {
  std::vector<std::uint32_t> counts(kBands);
  for (const Location location : by_row) {
    if (!std::isnan(location.lat)) ++counts[band_of(location.lat)];
  }
  const auto bands = out.add_runs<Entry>("bands", counts);
  out.add("places", by_row.first(bands.values.empty() ? 0 : by_row.size()));
  for (Row row = 0; row < by_row.size(); ++row) {
    if (std::isnan(by_row[row].lat)) continue;
    const std::size_t band = band_of(by_row[row].lat);
    bands[band][--counts[band]] = {static_cast<float>(by_row[row].lon), row};
  }
  for (std::size_t band = 0; band < kBands; ++band) std::ranges::sort(bands[band], {}, &Entry::lon);
}

Places::Places(const IndexFile& file) : by_row_(file.array<Location>("places")), bands_(file.runs<Entry>("bands")) {}

std::vector<std::span<const Places::Entry>> Places::candidates(const Bounds& bounds) const {
  // Rounding to float preserves order. An edge on the 180° meridian is treated as just across it.
  const float west = bounds.west == -180 ? 180 : static_cast<float>(bounds.west);
  const float east = bounds.east == 180 ? -180 : static_cast<float>(bounds.east);
  const bool wraps = bounds.west > bounds.east || bounds.west == -180 || bounds.east == 180;
  const bool whole = (wraps && west <= east) || bounds.east - bounds.west == 360;
  std::vector<std::span<const Entry>> runs;
  for (std::size_t number = band_of(bounds.south); number <= band_of(bounds.north); ++number) {
    const std::span<const Entry> band = bands_[number];
    const auto first = std::ranges::lower_bound(band, west, {}, &Entry::lon);
    const auto end = std::ranges::upper_bound(band, east, {}, &Entry::lon);
    if (whole || number == 0 || number == kBands - 1) {
      runs.push_back(band);
    } else if (wraps) {
      runs.insert(runs.end(), {{first, band.end()}, {band.begin(), end}});
    } else {
      runs.emplace_back(first, end);
    }
  }
  return runs;
}

}  // namespace whyvec::index

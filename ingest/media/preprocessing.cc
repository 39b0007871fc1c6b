#include "ingest/media/preprocessing.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "whyvec/error.h"

namespace whyvec::ingest {
namespace {

// The source pixels and weights for one output pixel.
struct Taps {
  std::size_t first = 0;
  std::vector<float> weights;
};

float kernel(bool cubic, double distance) {
  const double x = std::abs(distance);
  if (!cubic) return static_cast<float>(std::max(0.0, 1 - x));
  if (x >= 2) return 0;
  return static_cast<float>(x < 1 ? (1.5 * x - 2.5) * x * x + 1 : ((2.5 - 0.5 * x) * x - 4) * x + 2);
}

// For the middle `kept` of `resized` pixels. A kernel widens as the photo shrinks, so that no pixel is skipped.
std::vector<Taps> taps_of(std::size_t source, std::size_t resized, std::size_t kept, bool cubic) {
  const double step = static_cast<double>(source) / static_cast<double>(resized);
  const double stretch = std::max(1.0, step);
  const double reach = (cubic ? 2 : 1) * stretch;
  const std::size_t skipped = (resized - kept) / 2;
  std::vector<Taps> all(kept);
  for (std::size_t i = 0; i < kept; ++i) {
    const double centre = (static_cast<double>(skipped + i) + 0.5) * step;
    auto& [first, weights] = all[i];
    first = static_cast<std::size_t>(std::max(0L, std::lround(centre - reach)));
    for (std::size_t j = first; j < std::min(source, static_cast<std::size_t>(std::lround(centre + reach))); ++j)
      weights.push_back(kernel(cubic, (static_cast<double>(j) + 0.5 - centre) / stretch));
    const float sum = std::accumulate(weights.begin(), weights.end(), 0.0F);
    for (float& weight : weights) weight /= sum;
  }
  return all;
}

std::uint8_t to_byte(float value) { return static_cast<std::uint8_t>(std::clamp(value + 0.5F, 0.0F, 255.0F)); }

std::size_t side_in(const Config& config, double absent) {
  const double side = config.number(absent);
  if (side < 1 || side > 4096) config.refuse("sides below 1 or above 4,096");
  return static_cast<std::size_t>(side);
}

}  // namespace

Preprocessing::Size Preprocessing::size_in(const Config& config, std::size_t absent) {
  const auto side = [&](const Config& value) { return side_in(value, static_cast<double>(absent)); };
  return config.is_number() ? Size{side(config), side(config)} : Size{side(config["width"]), side(config["height"])};
}

Preprocessing::Preprocessing(const Config& config, std::string_view model_type) {
  const bool stretches = model_type == "vit" || model_type == "siglip";
  const double filter = config["resample"].number(model_type == "vit" ? 2 : 3);
  if (filter != 2 && filter != 3) config.refuse("a `resample` other than 2 (bilinear) and 3 (bicubic)");
  if (!config["do_resize"].flag(true)) config.refuse("models that take photos at any size");
  cubic_ = filter == 3;

  const Config size = config["size"];
  if (size["height"] || (stretches && !size["shortest_edge"])) {
    stretched_ = crop_ = size_in(size, 224);
  } else {
    short_side_ = side_in(size.is_number() ? size : size["shortest_edge"], 224);
    crop_ = {short_side_, short_side_};
  }
  if (config["crop_pct"] && short_side_ >= 384) {
    stretched_ = crop_;
    short_side_ = 0;
  } else if (config["crop_pct"]) {
    short_side_ =
        static_cast<std::size_t>(static_cast<double>(short_side_) / std::max(0.1, config["crop_pct"].number()));
  } else if (config["do_center_crop"].flag(!stretches)) {
    crop_ = size_in(config["crop_size"], 224);
  } else if (short_side_ > 0) {
    config.refuse("a `shortest_edge` without a crop");
  }
  if (crop_.width > std::max(short_side_, stretched_.width) || crop_.height > std::max(short_side_, stretched_.height))
    config.refuse("a crop that is larger than the resized photo");

  const bool normalises = config["do_normalize"].flag(true);
  const double rescale = config["do_rescale"].flag(true) ? config["rescale_factor"].number(1.0 / 255) : 1;
  const auto of_channel = [&](const Config& values, std::size_t c, double absent) {
    if (!normalises) return absent;
    return values.list().size() == 3 ? values.list()[c].number() : values.number();
  };
  for (std::size_t c = 0; c < 3; ++c) {
    const double deviation = of_channel(config["image_std"], c, 1);
    factor_[c] = static_cast<float>(rescale / deviation);
    offset_[c] = static_cast<float>(-of_channel(config["image_mean"], c, 0) / deviation);
  }
}

std::size_t Preprocessing::enough_side() const {
  return 4 * std::max({short_side_, stretched_.width, stretched_.height});
}

Preprocessing::Size Preprocessing::resized(const Photo& photo) const {
  const std::size_t least = std::min(photo.width, photo.height);
  return short_side_ > 0 ? Size{photo.width * short_side_ / least, photo.height * short_side_ / least} : stretched_;
}

Region Preprocessing::crop_of(const Photo& photo) const {
  const auto margin = [](std::size_t kept, std::size_t all) {
    return 0.5 - static_cast<double>(kept) / static_cast<double>(2 * all);
  };
  const double left = margin(crop_.width, resized(photo).width);
  const double top = margin(crop_.height, resized(photo).height);
  return {left, top, 1 - left, 1 - top};
}

Region region_around(const Region& crop, std::size_t rows, std::size_t columns, std::size_t position, double side) {
  const auto start = [&](std::size_t cell, std::size_t cells) {
    return std::clamp((static_cast<double>(cell) + 0.5) / static_cast<double>(cells) - side / 2, 0.0, 1 - side);
  };
  const double x = start(position % columns, columns);
  const double y = start(position / columns, rows);
  return {std::lerp(crop.left, crop.right, x), std::lerp(crop.top, crop.bottom, y),
          std::lerp(crop.left, crop.right, x + side), std::lerp(crop.top, crop.bottom, y + side)};
}

Photo Preprocessing::view_of(const Photo& photo) const {
  if (photo.pixels.empty() || photo.pixels.size() != 3 * photo.width * photo.height)
    throw Error(ErrorCode::kInvalidInput, "the photo's pixels do not match its size");
  const Size size = resized(photo);
  const std::vector<Taps> across = taps_of(photo.width, size.width, crop_.width, cubic_);
  const std::vector<Taps> down = taps_of(photo.height, size.height, crop_.height, cubic_);

  const std::size_t line = 3 * crop_.width;
  const std::size_t top = down.front().first;
  std::vector<std::uint8_t> narrow((down.back().first + down.back().weights.size() - top) * line);
  for (std::size_t y = 0; y < narrow.size() / line; ++y) {
    for (std::size_t x = 0; x < crop_.width; ++x) {
      const std::uint8_t* source = &photo.pixels[3 * ((top + y) * photo.width + across[x].first)];
      std::array<float, 3> sum{};
      for (const float weight : across[x].weights) {
        for (float& channel : sum) channel += weight * static_cast<float>(*source++);
      }
      std::ranges::transform(sum, &narrow[y * line + 3 * x], to_byte);
    }
  }
  Photo view{crop_.width, crop_.height, std::vector<std::uint8_t>(crop_.height * line)};
  std::vector<float> sums(line);
  for (std::size_t y = 0; y < crop_.height; ++y) {
    std::ranges::fill(sums, 0.0F);
    const std::uint8_t* source = &narrow[(down[y].first - top) * line];
    for (const float weight : down[y].weights) {
      for (float& sum : sums) sum += weight * static_cast<float>(*source++);
    }
    std::ranges::transform(sums, &view.pixels[y * line], to_byte);
  }
  return view;
}

std::vector<float> Preprocessing::tensor_of(const Photo& view) const {
  const std::size_t area = view.width * view.height;
  std::vector<float> tensor(3 * area);
  for (std::size_t c = 0; c < 3; ++c) {
    for (std::size_t i = 0; i < area; ++i)
      tensor[c * area + i] = factor_[c] * static_cast<float>(view.pixels[3 * i + c]) + offset_[c];
  }
  return tensor;
}

}  // namespace whyvec::ingest

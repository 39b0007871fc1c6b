#include "render/pictures/parts.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "whyvec/error.h"

namespace whyvec::render {
namespace {

Box pixels_of(const Photo& photo, const Region& region) {
  const auto at = [](double share, std::size_t size) {
    return std::min(size - 1, static_cast<std::size_t>(share * static_cast<double>(size)));
  };
  const std::size_t x = at(region.left, photo.width);
  const std::size_t y = at(region.top, photo.height);
  return {x, y, at(region.right, photo.width) + 1 - x, at(region.bottom, photo.height) + 1 - y};
}

}  // namespace

Photo cropped(const Photo& photo, const Region& region) {
  const Box box = pixels_of(photo, region);
  Photo part{box.width, box.height};
  for (std::size_t y = box.y; y < box.y + box.height; ++y)
    part.pixels.append_range(std::span(photo.pixels).subspan(3 * (y * photo.width + box.x), 3 * box.width));
  return part;
}

Photo framed(Photo photo, const Region& region, Colour colour) {
  const Box box = pixels_of(photo, region);
  for (std::size_t i = 0; i < box.width * box.height; ++i) {
    const std::size_t x = i % box.width;
    const std::size_t y = i / box.width;
    if (std::min({x, y, box.width - 1 - x, box.height - 1 - y}) <= photo.width / 50)
      std::ranges::copy(colour, &photo.pixels[3 * ((box.y + y) * photo.width + box.x + x)]);
  }
  return photo;
}

std::filesystem::path photo_of(const Store& store, std::string_view id, const PictureOptions& options) {
  std::filesystem::path file = photo_file(store.at(id).meta, store);
  if (!options.photos.empty()) return options.photos / std::filesystem::path(id).relative_path();
  if (!file.empty()) return file;
  throw Error(ErrorCode::kInvalidArgument,
              std::format("'{:.200}' has no field {}: if its id is a photo's path, give the folder with `photos`", id,
                          kPhotoField));
}

void draw_item(Canvas& canvas, const Box& box, const Store& store, std::string_view id, const PictureOptions& options) {
  const std::filesystem::path file = photo_of(store, id, options);
  std::error_code ignored;
  try {
    if (std::filesystem::is_regular_file(file, ignored)) return canvas.paste(box, read_photo(file, box.width));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the square below says so.
  }
  canvas.fill(box, kBlank);
  canvas.write({box.x + kGap, box.y + box.height / 2 - kLine / 2, box.width - kGap, kLine}, "no photo", kFaint);
}

void draw_reason(Canvas& canvas, const Box& box, const Line& line, double largest) {
  constexpr std::size_t kFigure = 58;
  const Colour colour = line.importance < 0 ? kParts : kJoins;
  canvas.write({box.x, box.y, box.width - kFigure, kLine}, line.label());
  canvas.write({box.x + box.width - kFigure + 2, box.y, kFigure, kLine},
               largest < 10 ? std::format("{:+.3f}", line.importance) : std::format("{:+.3g}", line.importance),
               colour);
  const double share = largest > 0 ? std::abs(line.importance) / largest : 0;
  canvas.fill({box.x, box.y + kLine, box.width, 6}, kBlank);
  canvas.fill({box.x, box.y + kLine, static_cast<std::size_t>(share * static_cast<double>(box.width)), 6}, colour);
}

Canvas titled(std::size_t width, std::size_t height, std::string_view title) {
  Canvas canvas(width, kTitle + height);
  canvas.write({kGap, kGap, width - 2 * kGap, kLine + 4}, title, kInk, true);
  return canvas;
}

void check_count(std::size_t count, std::size_t most, std::string_view what) {
  if (count > most)
    throw Error(ErrorCode::kInvalidArgument, std::format("a picture shows at most {} {}, not {}", most, what, count));
}

}  // namespace whyvec::render

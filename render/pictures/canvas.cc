#include "render/pictures/canvas.h"

#include <algorithm>
#include <format>
#include <memory>
#include <vips/vips8>

#include "render/grid.h"

namespace whyvec::render {
namespace {

using vips::VImage;

struct Pixels {
  explicit Pixels(const VImage& image)
      : width(static_cast<std::size_t>(image.width())),
        height(static_cast<std::size_t>(image.height())),
        bytes(static_cast<std::uint8_t*>(image.write_to_memory(nullptr)), g_free) {}

  std::size_t width;
  std::size_t height;
  std::unique_ptr<std::uint8_t[], void (*)(void*)> bytes;
};

}  // namespace

Canvas::Canvas(std::size_t width, std::size_t height)
    : photo_{width, height, std::vector<std::uint8_t>(3 * width * height, 255)} {
  start_libvips();
}

void Canvas::blend(std::size_t x, std::size_t y, Colour colour, unsigned opacity) {
  if (x >= photo_.width || y >= photo_.height) return;
  std::uint8_t* pixel = &photo_.pixels[3 * (y * photo_.width + x)];
  for (std::size_t c = 0; c < 3; ++c)
    pixel[c] = static_cast<std::uint8_t>((colour[c] * opacity + pixel[c] * (255 - opacity)) / 255);
}

void Canvas::fill(const Box& box, Colour colour) {
  for (std::size_t i = 0; i < box.width * box.height; ++i)
    blend(box.x + i % box.width, box.y + i / box.width, colour, 255);
}

void Canvas::paste(const Box& box, const Photo& photo) {
  const Pixels fitted(
      VImage::new_from_memory_copy(photo.pixels.data(), photo.pixels.size(), static_cast<int>(photo.width),
                                   static_cast<int>(photo.height), 3, VIPS_FORMAT_UCHAR)
          .thumbnail_image(static_cast<int>(box.width), VImage::option()->set("height", static_cast<int>(box.height))));
  for (std::size_t i = 0; i < fitted.width * fitted.height; ++i) {
    blend(box.x + (box.width - fitted.width) / 2 + i % fitted.width,
          box.y + (box.height - fitted.height) / 2 + i / fitted.width,
          {fitted.bytes[3 * i], fitted.bytes[3 * i + 1], fitted.bytes[3 * i + 2]}, 255);
  }
}

void Canvas::write(const Box& box, std::string_view text, Colour colour, bool bold) {
  const std::string shown = printable(std::format("{:.200}", text));
  const std::unique_ptr<gchar, void (*)(void*)> escaped(g_markup_escape_text(shown.c_str(), -1), g_free);
  // libvips crops to the ink. A bar in front, which is then cut off, keeps all lines on one baseline.
  const std::string font = std::format("sans {} {}", bold ? "Bold" : "", box.height * 3 / 4);
  const auto draw = [&](const std::string& markup) {
    return Pixels(VImage::text(markup.c_str(), VImage::option()->set("font", font.c_str())));
  };
  const std::size_t lead = draw("|").width + 1;
  const Pixels ink = draw(std::string("|") + escaped.get());
  const bool cut = ink.width > lead + box.width;
  for (std::size_t y = 0; y < std::min(ink.height, box.height); ++y) {
    for (std::size_t x = 0; x < box.width && lead + x < ink.width; ++x) {
      const auto fade = static_cast<unsigned>(cut ? std::min<std::size_t>(16, box.width - x) : 16);
      blend(box.x + x, box.y + y, colour, ink.bytes[y * ink.width + lead + x] * fade / 16);
    }
  }
}

}  // namespace whyvec::render

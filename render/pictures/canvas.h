#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "whyvec/encoder.h"

namespace whyvec::render {

using Colour = std::array<std::uint8_t, 3>;

inline constexpr Colour kInk = {28, 32, 40};
inline constexpr Colour kFaint = {108, 114, 126};
inline constexpr Colour kBlank = {232, 234, 238};
inline constexpr Colour kJoins = {232, 118, 20};
inline constexpr Colour kParts = {44, 120, 210};

struct Box {
  std::size_t x = 0;
  std::size_t y = 0;
  std::size_t width = 0;
  std::size_t height = 0;
};

// A white picture. What falls outside it, or outside a box, is cut off.
class Canvas {
 public:
  Canvas(std::size_t width, std::size_t height);

  void fill(const Box& box, Colour colour);

  // Scales the photo to fit the box, and centres it.
  void paste(const Box& box, const Photo& photo);

  // One line, as high as the box. The text is never read as markup.
  void write(const Box& box, std::string_view text, Colour colour = kInk, bool bold = false);

  Photo finish() && { return std::move(photo_); }

 private:
  void blend(std::size_t x, std::size_t y, Colour colour, unsigned opacity);

  Photo photo_;
};

}  // namespace whyvec::render

// Building blocks shared by all pictures.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string_view>

#include "render/pictures/canvas.h"
#include "render/reason_lines.h"
#include "whyvec/pictures.h"

namespace whyvec::render {

inline constexpr std::size_t kGap = 12;
inline constexpr std::size_t kLine = 18;
inline constexpr std::size_t kTitle = 2 * kLine + kGap;
inline constexpr std::size_t kReason = kLine + 14;  // The height of draw_reason().

// The path of an item's photo. Throws if neither the item nor the options give one.
std::filesystem::path photo_of(const Store& store, std::string_view id, const PictureOptions& options);

// Draws an item's photo, or a grey placeholder if it cannot be read.
void draw_item(Canvas& canvas, const Box& box, const Store& store, std::string_view id, const PictureOptions& options);

// A photo that is to be cropped is read with this short side.
inline constexpr std::size_t kCropSide = 448;

Photo cropped(const Photo& photo, const Region& region);
Photo framed(Photo photo, const Region& region, Colour colour);

// Draws a reason's name and importance above a bar.
void draw_reason(Canvas& canvas, const Box& box, const Line& line, double largest);

Canvas titled(std::size_t width, std::size_t height, std::string_view title);

// Throws kInvalidArgument for more than a picture can hold.
void check_count(std::size_t count, std::size_t most, std::string_view what);

}  // namespace whyvec::render

#pragma once

#include <string_view>

namespace whyvec::render {

// Natural Earth's coasts at 1:110 million. Each line is a closed ring: "lon lat lon lat ...".
inline constexpr std::string_view kLand =
#include "land.txt.inc"
    ;

}  // namespace whyvec::render

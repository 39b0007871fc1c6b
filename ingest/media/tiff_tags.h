// The tags of a TIFF file that libvips does not pass on.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "whyvec/location.h"

namespace whyvec::ingest {

struct TiffTags {
  bool has_alpha = false;  // Any other extra band, such as near infrared, is no part of the picture.
  std::uint16_t bits = 1;  // Per sample.
  std::optional<Location> location;
};

// Returns nullopt if the file is not a TIFF.
std::optional<TiffTags> read_tiff_tags(std::string_view bytes);

}  // namespace whyvec::ingest

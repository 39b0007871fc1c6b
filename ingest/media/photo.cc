#include <dlfcn.h>
#include <gmodule.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <mutex>
#include <sstream>
#include <vips/vips8>

#include "compute/earth.h"
#include "ingest/input.h"
#include "ingest/media/tiff_tags.h"
#include "ingest/media/vips_fork.h"
#include "ingest/output.h"
#include "whyvec/encoder.h"
#include "whyvec/error.h"
#include "whyvec/limits.h"

namespace whyvec {
namespace {

using vips::VImage;

constexpr std::array kWhites = {1.0, 255.0, 65535.0};

// Allows only photo formats. libvips also loads PDF, SVG and more, which untrusted files must not trigger.
bool is_photo(std::string_view bytes) {
  const char* loader = vips_foreign_find_load_buffer(bytes.data(), bytes.size());
  constexpr std::array kKinds = {"Jpeg", "Uhdr", "Png", "Spng", "Webp", "Tiff", "Heif"};
  return loader != nullptr &&
         std::ranges::any_of(kKinds, [&](const char* kind) { return std::string_view(loader).find(kind) != ~0UL; });
}

// Returns NaN if the tag is absent. libvips gives three fractions, such as "43/1 28/1 2814/1000 (...)".
double exif_angle(const VImage& image, const std::string& tag, char negative) {
  const std::string field = "exif-ifd3-" + tag;
  const std::string side = field + "Ref";
  if (image.get_typeof(field.c_str()) == 0 || image.get_typeof(side.c_str()) == 0) return NAN;
  std::istringstream fractions(image.get_string(field.c_str()));
  double angle = 0;
  for (const double unit : {1, 60, 3600}) {
    double above = 0;
    double below = 0;
    char slash = 0;
    fractions >> above >> slash >> below;
    if (above != 0) angle += above / below / unit;
  }
  return image.get_string(side.c_str())[0] == negative ? -angle : angle;
}

// Rejects invalid locations, and the 0, 0 that a camera writes without a GPS fix.
std::optional<Location> checked(Location location) {
  location = {std::round(location.lat * 1e7) / 1e7, std::round(location.lon * 1e7) / 1e7};
  return compute::flaw_in(location).empty() && location != Location{} ? std::optional(location) : std::nullopt;
}

// Extracts a TIFF's colour and alpha bands, scaled to bytes. Returns nullopt if no conversion is needed.
std::optional<VImage> as_picture(VImage image, const ingest::TiffTags& tags) {
  const VipsInterpretation meaning = image.interpretation();
  if (meaning == VIPS_INTERPRETATION_CMYK || meaning == VIPS_INTERPRETATION_LAB ||
      meaning == VIPS_INTERPRETATION_LABS || meaning == VIPS_INTERPRETATION_LABQ || meaning == VIPS_INTERPRETATION_XYZ)
    return std::nullopt;
  const int colours = image.bands() >= 3 ? 3 : 1;
  const int bands = colours + (tags.has_alpha && image.bands() == colours + 1 ? 1 : 0);
  const bool is_plain = image.format() == VIPS_FORMAT_UCHAR || image.format() == VIPS_FORMAT_USHORT;
  if (is_plain && bands == image.bands() && image.has_alpha() == (bands > colours)) return std::nullopt;
  image = image.extract_band(0, VImage::option()->set("n", bands));
  // The file does not give the white level, so guess it. Allow for overshoot from resampling, and 1% of highlights.
  const auto* usual = std::ranges::find_if(kWhites, [&](double white) {
    return is_plain ? vips_image_get_format_max(image.format()) <= white : (image > 1.25 * white).avg() <= 0.01 * 255;
  });
  const double scale = 255 / (usual != kWhites.end() ? *usual : (image < INFINITY).ifthenelse(image, 0).max());
  return image.linear(scale, 0.5)
      .cast(VIPS_FORMAT_UCHAR)
      .copy(VImage::option()->set("interpretation", colours == 3 ? VIPS_INTERPRETATION_sRGB : VIPS_INTERPRETATION_B_W));
}

Photo decode(const ingest::Input& input, std::size_t side) {
  const std::optional<ingest::TiffTags> tags = ingest::read_tiff_tags(input.bytes);
  if (tags && tags->bits > 32)
    ingest::reject(input.name, "libvips cannot read 64-bit samples: save the TIFF with 32 bits");
  VImage image = VImage::new_from_buffer(input.bytes.data(), input.bytes.size(), "",
                                         VImage::option()->set("fail_on", VIPS_FAIL_ON_TRUNCATED));
  const auto [least, most] = std::minmax({image.width(), image.height()});
  if (static_cast<std::size_t>(least) * static_cast<std::size_t>(most) > kMaxPhotoPixels)
    ingest::reject(input.name,
                   std::format("a photo has at most {} pixels, not {} by {}", kMaxPhotoPixels, most, least));
  const std::optional<Location> location = checked(
      tags && tags->location ? *tags->location
                             : Location{exif_angle(image, "GPSLatitude", 'S'), exif_angle(image, "GPSLongitude", 'W')});
  if (side == 0) return {.location = location};
  const std::optional<VImage> converted = tags ? as_picture(image, *tags) : std::nullopt;
  image = converted.value_or(image);
  if (static_cast<std::size_t>(least) > side) {  // Shrinking while decoding makes JPEG several times faster.
    const auto box = static_cast<int>(std::lround(static_cast<double>(side) * most / least));
    auto* options = VImage::option()->set("height", box)->set("fail_on", VIPS_FAIL_ON_TRUNCATED);
    image = converted
                ? image.thumbnail_image(box, options)
                : VImage::thumbnail_buffer(const_cast<char*>(input.bytes.data()), input.bytes.size(), box, options);
  }
  image = image.autorot().colourspace(VIPS_INTERPRETATION_sRGB);
  if (image.has_alpha()) image = image.flatten(VImage::option()->set("background", 255.0));
  image = image.extract_band(0, VImage::option()->set("n", 3)).cast(VIPS_FORMAT_UCHAR);

  Photo photo{static_cast<std::size_t>(image.width()), static_cast<std::size_t>(image.height()), {}, location};
  photo.pixels.resize(3 * photo.width * photo.height);
  image.write(VImage::new_from_memory(photo.pixels.data(), photo.pixels.size(), image.width(), image.height(), 3,
                                      VIPS_FORMAT_UCHAR));
  input.check_whole();
  return photo;
}

Photo photo_in(const ingest::Input& input, std::size_t side) {
  start_libvips();
  try {
    if (!input.bytes.empty() && is_photo(input.bytes)) return decode(input, side);
  } catch (const vips::VError&) {  // Its message is shared between threads, and may be another photo's.
    vips_error_clear();
    ingest::reject(input.name, "the photo is damaged, or cut short");
  }
  vips_error_clear();
  ingest::reject(input.name, "this is no JPEG, PNG, WebP, TIFF or HEIF photo");
}

// Marks the PNGs that whyvec drew. It is a comment's keyword, which unlike the comment's text is not compressed.
constexpr std::string_view kMark = "DrawnByWhyvec";

std::string encode(const Photo& photo, const char* format) {
  start_libvips();
  if (photo.pixels.empty() || photo.pixels.size() != 3 * photo.width * photo.height)
    throw Error(ErrorCode::kInvalidInput, "the photo's pixels do not match its size");
  void* bytes = nullptr;
  std::size_t size = 0;
  VImage image = VImage::new_from_memory_copy(photo.pixels.data(), photo.pixels.size(), static_cast<int>(photo.width),
                                              static_cast<int>(photo.height), 3, VIPS_FORMAT_UCHAR)
                     .copy();
  image.set(std::format("png-comment-0-{}", kMark).c_str(), "1");
  image.write_to_buffer(format, &bytes, &size);
  const std::unique_ptr<void, void (*)(void*)> owner(bytes, g_free);
  return {static_cast<const char*>(bytes), size};
}

}  // namespace

void start_libvips() {
  static std::once_flag once;
  std::call_once(once, [] {
    g_log_set_handler("VIPS", G_LOG_LEVEL_MASK, [](const gchar*, GLogLevelFlags, const gchar*, gpointer) {}, nullptr);
    if (VIPS_INIT("whyvec") != 0) throw Error(ErrorCode::kIo, "libvips does not start");
    // In a package that has moved, libvips does not find its own module for HEIF, which lies beside it.
    if (Dl_info library{};
        vips_type_find("VipsOperation", "heifload") == 0 && dladdr(reinterpret_cast<void*>(vips_init), &library) != 0)
      g_module_open((std::filesystem::path(library.dli_fname).parent_path() / "vips-heif.so").c_str(),
                    G_MODULE_BIND_LAZY);
    vips_cache_set_max(0);  // It would keep pointers to files that are no longer mapped.
    ingest::make_libvips_fork_safe();
  });
}

Photo read_photo(const std::filesystem::path& file, std::size_t side) {
  return photo_in(ingest::Input::open(file), side);
}
Photo decode_photo(std::string_view bytes, std::size_t side) { return photo_in({"the photo", bytes}, side); }
std::string to_jpeg(const Photo& photo) { return encode(photo, ".jpg[Q=90]"); }
std::string to_png(const Photo& photo) { return encode(photo, ".png"); }

void write_png(const Photo& photo, const std::filesystem::path& file) {
  if (std::error_code ignored; std::filesystem::is_regular_file(file, ignored)) {
    const ingest::Input old = ingest::Input::open(file);
    if (!old.bytes.empty() && !old.bytes.contains(kMark)) {
      throw Error(ErrorCode::kAlreadyExists,
                  std::format("{} exists, and whyvec did not draw it: give the picture another name", file.string()));
    }
  }
  ingest::write_file(file, to_png(photo));
}

}  // namespace whyvec

#include "ingest/media/tiff_tags.h"

#include <tiffio.h>

#include <algorithm>
#include <cmath>
#include <memory>

namespace whyvec::ingest {
namespace {

struct TiffCursor {
  static TiffCursor& of(thandle_t handle) { return *static_cast<TiffCursor*>(handle); }

  static tmsize_t read(thandle_t handle, void* out, tmsize_t size) {
    auto& [bytes, position] = of(handle);
    const std::size_t count =
        bytes.copy(static_cast<char*>(out), static_cast<std::size_t>(size), std::min(position, bytes.size()));
    position += count;
    return static_cast<tmsize_t>(count);
  }

  static toff_t seek(thandle_t handle, toff_t offset, int whence) {
    auto& [bytes, position] = of(handle);
    if (whence != SEEK_CUR) position = whence == SEEK_END ? bytes.size() : 0;
    return position += offset;
  }

  std::string_view bytes;
  std::size_t position = 0;
};

// Returns NaN if the tag is absent.
double gps_angle(TIFF* tiff, std::uint32_t tag, std::uint32_t side_tag, char negative) {
  const double* parts = nullptr;
  const char* side = nullptr;
  if (TIFFGetField(tiff, tag, &parts) == 0 || TIFFGetField(tiff, side_tag, &side) == 0) return NAN;
  const double angle = parts[0] + parts[1] / 60 + parts[2] / 3600;
  return side[0] == negative ? -angle : angle;
}

}  // namespace

std::optional<TiffTags> read_tiff_tags(std::string_view bytes) {
  if (!bytes.starts_with("II") && !bytes.starts_with("MM")) return std::nullopt;
  const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                             TIFFOpenOptionsFree);
  const auto stay_silent = [](TIFF*, void*, const char*, const char*, va_list) { return 1; };
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), stay_silent, nullptr);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), stay_silent, nullptr);
  TiffCursor cursor{bytes};
  const std::unique_ptr<TIFF, void (*)(TIFF*)> tiff(
      TIFFClientOpenExt(
          "photo", "rm", &cursor, TiffCursor::read, TiffCursor::read, TiffCursor::seek, [](thandle_t) { return 0; },
          [](thandle_t handle) -> toff_t { return TiffCursor::of(handle).bytes.size(); }, nullptr, nullptr,
          options.get()),
      TIFFClose);
  if (!tiff) return std::nullopt;

  TiffTags tags;
  TIFFGetField(tiff.get(), TIFFTAG_BITSPERSAMPLE, &tags.bits);
  std::uint16_t extras = 0;
  const std::uint16_t* kinds = nullptr;
  if (TIFFGetField(tiff.get(), TIFFTAG_EXTRASAMPLES, &extras, &kinds) != 0 && extras == 1)
    tags.has_alpha = kinds[0] != EXTRASAMPLE_UNSPECIFIED;
  if (toff_t gps = 0;
      TIFFGetField(tiff.get(), TIFFTAG_GPSIFD, &gps) != 0 && TIFFReadGPSDirectory(tiff.get(), gps) != 0) {
    tags.location = {gps_angle(tiff.get(), GPSTAG_LATITUDE, GPSTAG_LATITUDEREF, 'S'),
                     gps_angle(tiff.get(), GPSTAG_LONGITUDE, GPSTAG_LONGITUDEREF, 'W')};
  }
  return tags;
}

}  // namespace whyvec::ingest

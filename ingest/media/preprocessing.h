#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "ingest/media/config.h"
#include "whyvec/encoder.h"

namespace whyvec::ingest {

// What a preprocessor_config.json asks for, done as transformers does it with Pillow.
class Preprocessing {
 public:
  // `model_type` supplies the defaults that old files leave out.
  Preprocessing(const Config& config, std::string_view model_type);

  // A photo that was shrunk to this short side still gives the same view.
  std::size_t enough_side() const;

  // Resized and cropped.
  Photo view_of(const Photo& photo) const;

  Region crop_of(const Photo& photo) const;

  // [3, height, width]
  std::vector<float> tensor_of(const Photo& view) const;

 private:
  struct Size {
    std::size_t width = 0;
    std::size_t height = 0;
  };

  static Size size_in(const Config& config, std::size_t absent);
  Size resized(const Photo& photo) const;

  std::size_t short_side_ = 0;  // If not 0, the photo keeps its shape. Else it is stretched to `stretched_`.
  Size stretched_;
  Size crop_;
  bool cubic_;
  std::array<float, 3> factor_{};
  std::array<float, 3> offset_{};
};

// A square around one position of a grid over `crop`, shifted to lie within it. `side` is a share of the crop's side.
Region region_around(const Region& crop, std::size_t rows, std::size_t columns, std::size_t position, double side);

}  // namespace whyvec::ingest

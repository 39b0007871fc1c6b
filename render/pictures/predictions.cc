
#include <algorithm>
#include <cmath>
#include <format>

#include "render/pictures/parts.h"

namespace whyvec {

Photo draw_prediction(const Store& store, const std::filesystem::path& photo, const Prediction& prediction) {
  using namespace render;
  constexpr std::size_t kPatchSide = 112;
  constexpr std::size_t kStep = kPatchSide + kGap;
  constexpr std::size_t kReasonsWidth = 230;
  std::size_t patches = 0;
  double largest = 0;
  for (const auto& evidence : prediction.prototypes) {
    patches = std::max(patches, evidence.resembles.size());
    largest = std::max(largest, std::abs(evidence.contribution));
  }
  const auto& [label, probability] = prediction.labels.at(0);
  Canvas canvas =
      titled(kReasonsWidth + (2 + patches) * kStep + 4 * kGap, prediction.prototypes.size() * (kStep + kLine),
             std::format("{}, at {:.0f}%", label, 100 * probability));
  const Photo query = read_photo(photo, kCropSide);
  std::size_t y = kTitle;
  for (const auto& evidence : prediction.prototypes) {
    draw_reason(canvas, {kGap, y + kPatchSide / 2 - kLine, kReasonsWidth},
                {evidence.prototype, {}, evidence.contribution}, largest);
    Box box{kReasonsWidth + 2 * kGap, y, kPatchSide, kPatchSide};
    const auto draw = [&](const Photo& part, std::string_view caption) {
      canvas.paste(box, part);
      canvas.write({box.x, y + kPatchSide + 3, kPatchSide, kLine - 3}, caption, kFaint);
      box.x += kStep;
    };
    draw(framed(query, evidence.region, evidence.contribution < 0 ? kParts : kJoins), "");
    draw(cropped(query, evidence.region), evidence.resembles.empty() ? "" : "this is like");
    box.x += kGap;
    for (const Patch& patch : evidence.resembles)
      draw(cropped(read_photo(whyvec::photo_of(store, patch.id), kCropSide), patch.region), patch.id);
    y += kStep + kLine;
  }
  return std::move(canvas).finish();
}

}  // namespace whyvec

#include "ingest/media/layers.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <numeric>

#include "compute/dense.h"
#include "whyvec/error.h"

namespace whyvec::ingest {

std::vector<float> LayerState::positions(std::size_t unit) const {
  std::vector<float> values(area());
  const float* first = &nodes().values[at(unit, 0)];
  const std::size_t stride = at(0, 1);
  for (std::size_t p = 0; p < values.size(); ++p) values[p] = first[p * stride];
  return values;
}

std::vector<float> LayerState::means() const {
  std::vector<float> sums(units());
  const std::span<const float> values = nodes().values;
  const std::vector<float> ones(area(), 1);
  if (is_grid()) {
    for (std::size_t unit = 0; unit < sums.size(); ++unit)
      sums[unit] = compute::dot(values.subspan(unit * ones.size(), ones.size()), ones);
  } else {
    for (std::size_t p = 0; p < ones.size(); ++p)
      compute::combine(1, sums, 1, values.subspan(p * sums.size(), sums.size()), sums);
  }
  compute::scale(sums, 1 / static_cast<float>(ones.size()));
  return sums;
}

void LayerState::scale(std::size_t unit, float gain) {
  float* first = &tensors.at("nodes").values[at(unit, 0)];
  for (std::size_t p = 0, stride = at(0, 1), end = area(); p < end; ++p) first[p * stride] *= gain;
}

Layers::Layers(const std::filesystem::path& folder, int threads)
    : preprocessing_(Config::open(folder / "preprocessor_config.json"),
                     Config::open(folder / "config.json")["model_type"].text("")) {
  const auto file = [&] { return folder / std::format("layers/{}.onnx", stages_.size()); };
  for (std::error_code ignored; std::filesystem::exists(file(), ignored);)
    stages_.push_back(std::make_unique<Network>(file(), threads));
  if (stages_.size() < 3 || !stages_.back()->gives("embedding")) {
    throw Error(
        ErrorCode::kNotFound,
        std::format("circuits need the layers of a ResNet, ViT or DINOv2: add them with `./dev model NAME {} --layers`",
                    folder.string()));
  }
  const auto names = Config::open(folder / "config.json")["id2label"];
  while (names[std::to_string(classes_.size())]) classes_.emplace_back(names[std::to_string(classes_.size())].text());
}

LayerState Layers::next(std::size_t layer, const LayerState& state) const {
  std::map<std::string, Network::Feed> feeds;
  for (const auto& [name, tensor] : state.tensors)
    feeds["last_" + name] = {tensor.shape, std::span<const float>(tensor.values)};
  return LayerState(stages_[layer + 1]->run(feeds));
}

LayerState Layers::run(const Photo& photo, const Visit& visit, std::size_t depth) const {
  const Photo view = preprocessing_.view_of(photo);
  const std::vector<float> pixels = preprocessing_.tensor_of(view);
  const std::vector<std::int64_t> shape = {1, 3, static_cast<std::int64_t>(view.height),
                                           static_cast<std::int64_t>(view.width)};
  LayerState state(stages_[0]->run({{"pixel_values", {shape, std::span<const float>(pixels)}}}));
  for (std::size_t layer = 0; layer < size(); ++layer) {
    visit(layer, state);
    if (layer + 1 == depth) break;
    state = next(layer, state);
  }
  return state;
}

std::vector<float> Layers::embed(const Photo& photo) const {
  return run(photo, [](std::size_t /*layer*/, LayerState& /*state*/) {}).tensors.at("embedding").values;
}

Region Layers::peak_of(const Photo& photo, std::size_t layer, const LayerState& state, std::size_t unit) const {
  const std::vector<float> all = state.positions(unit);
  const auto side = static_cast<std::size_t>(std::sqrt(all.size()));
  const auto grid = std::span(all).last(side * side);  // Class and register tokens come first.
  const auto peak = static_cast<std::size_t>(std::ranges::max_element(grid) - grid.begin());
  return region_around(preprocessing_.crop_of(photo), side, side, peak,
                       std::lerp(0.15, 0.5, static_cast<double>(layer) / static_cast<double>(size())));
}

}  // namespace whyvec::ingest

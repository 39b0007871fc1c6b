
#include <algorithm>
#include <cmath>
#include <format>
#include <utility>

#include "compute/dense.h"
#include "compute/linear_algebra.h"
#include "compute/random.h"
#include "concepts/autoencoder.h"
#include "ingest/media/towers.h"
#include "whyvec/error.h"

namespace whyvec::ingest {
namespace {

namespace fs = std::filesystem;

constexpr const char* kProjected = "image_embeds";
constexpr const char* kStates = "last_hidden_state";

std::string type_in(const fs::path& folder) {
  const Config config = Config::open(folder / "config.json");
  const std::string type(config["model_type"].text(""));
  if (!Config::open(folder / "preprocessor_config.json") && Config::open(folder / "tokenizer.json"))
    throw Error(ErrorCode::kInvalidArgument, "the model embeds only text, and no photos");
  if (type != "dinov2" && type != "dinov2_with_registers" && type != "resnet" && type != "vit" && type != "clip" &&
      !(type == "siglip" && has_transformer_weights(folder)))
    config.refuse(
        std::format("photos with a '{}' model: use SigLIP's safetensors file, DINOv2, ResNet, ViT or CLIP", type));
  return type;
}

std::size_t patch_in(const fs::path& folder) {
  const Config config = Config::open(folder / "config.json");
  const Config vision = config["vision_config"];
  return vision ? vision["patch_size"].count(config["model_type"].text("") == "clip" ? 32 : 16)
                : config["patch_size"].count(1);
}

Tensor as_batch(const compute::Matrix& tokens) {
  return {{1, static_cast<std::int64_t>(tokens.rows()), static_cast<std::int64_t>(tokens.columns())},
          std::vector(std::from_range, tokens.view().values())};
}

// SigLIP keeps facts about the whole photo in scattered patches of the background. Averaging each patch with the nearby
// ones of a similar colour dilutes those, and keeps the edges of things.
void smooth(Regions& regions, std::size_t patch) {
  constexpr float kReach = 2.5F;  // In patches.
  constexpr float kTint = 25;     // In levels of a colour.
  const std::size_t area = regions.rows * regions.columns;
  compute::Matrix points(area, 5);  // Row, column and mean colour, in those units.
  for (std::size_t i = 0; i < area; ++i) {
    const std::size_t row = i / regions.columns;
    const std::size_t column = i % regions.columns;
    points[i][0] = static_cast<float>(row) / kReach;
    points[i][1] = static_cast<float>(column) / kReach;
    for (std::size_t j = 0; j < 3 * patch * patch; ++j) {
      const std::size_t line = (row * patch + j / (3 * patch)) * regions.view.width + column * patch;
      points[i][2 + j % 3] += static_cast<float>(regions.view.pixels[3 * line + j % (3 * patch)]) /
                              (kTint * static_cast<float>(patch * patch));
    }
  }
  compute::Matrix weights(area, area);
  for (std::size_t i = 0; i < area; ++i) {
    for (std::size_t j = 0; j < area; ++j) weights[i][j] = compute::squared_distance(points[i], points[j]);
    compute::exponentiate(weights[i], -0.5F, 0);
    compute::scale(weights[i], 1 / std::ranges::fold_left(weights[i], 0.0F, std::plus{}));
  }
  const compute::MatrixView features{regions.features.data(), area, regions.features.size() / area};
  regions.features.assign_range(compute::product({weights.view()}, {features}, compute::Job()).values());
}

// Overlapping shaded discs of all sizes, whose edges and spectrum are like those of photos.
Photo dead_leaves() {
  constexpr std::size_t kSide = 224;
  constexpr int kDiscs = 300;
  Photo photo{kSide, kSide, std::vector<std::uint8_t>(3 * kSide * kSide, 128)};
  compute::Random random(0);
  for (int disc = 0; disc < kDiscs; ++disc) {
    const float radius = 0.5F / (1 + static_cast<float>(disc) / 6);
    std::array<float, 9> draws{};
    std::ranges::generate(draws, [&] { return random.symmetric(); });
    const auto [across, down, light, slope_x, slope_y, grain, red, green, blue] = draws;
    for (std::size_t i = 0; i < kSide * kSide; ++i) {
      const std::size_t row = i / kSide;
      const float x = (static_cast<float>(i % kSide) / kSide - (across + 1) / 2) / radius;
      const float y = (static_cast<float>(row) / kSide - (down + 1) / 2) / radius;
      if (x * x + y * y > 1) continue;
      const float grey = 128 + 100 * light + 40 * (slope_x * x + slope_y * y) + 8 * grain * grain * random.bell();
      std::ranges::transform(std::array{red, green, blue}, &photo.pixels[3 * i], [&](float tint) {
        return static_cast<std::uint8_t>(std::clamp(grey + 40 * tint, 0.0F, 255.0F));
      });
    }
  }
  return photo;
}

}  // namespace

fs::path find_network(const fs::path& folder, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    for (const fs::path& file : {folder / "onnx" / name, folder / name}) {
      if (std::error_code ignored; fs::exists(file, ignored)) return file;
    }
  }
  throw Error(ErrorCode::kNotFound, std::format("{} has neither onnx/model.onnx, nor a model.safetensors that whyvec "
                                                "can run: make one with `./dev model {} NEW_FOLDER`",
                                                folder.string(), folder.string()));
}

ImageTower::ImageTower(const fs::path& folder, int threads)
    : type_(type_in(folder)),
      patch_(patch_in(folder)),
      preprocessing_(Config::open(folder / "preprocessor_config.json"), type_) {
  if (has_transformer_weights(folder)) {
    const Photo sample = preprocessing_.view_of(dead_leaves());
    transformer_.emplace(folder, sample.height, sample.width, preprocessing_.tensor_of(sample), compute::Job(threads));
    return;
  }
  network_ = std::make_unique<Network>(find_network(folder, {"vision_model.onnx", "model.onnx"}), threads);
  const fs::path patches = folder / "layers/patches.onnx";
  if (std::error_code ignored; fs::exists(patches, ignored))
    clip_patches_ = std::make_unique<Network>(patches, threads);
}

Tensor ImageTower::run(const Photo& view, std::span<const float> tensor, const std::string& output) const {
  const std::vector<std::int64_t> shape = {1, 3, static_cast<std::int64_t>(view.height),
                                           static_cast<std::int64_t>(view.width)};
  Tensor result = (clip_patches_ && output == kStates ? *clip_patches_ : *network_)
                      .run({{"pixel_values", {shape, tensor}}}, output);
  if (output == kStates && result.shape.size() != (type_ == "resnet" ? 4 : 3))
    throw Error(ErrorCode::kInvalidInput, std::format("the model's output has not the shape of a {}'s", type_));
  return result;
}

// CLIP's projection, a ResNet's mean over positions, or a transformer's class token.
std::vector<float> ImageTower::embed(const Photo& view, std::span<const float> tensor, const compute::Job& job) const {
  if (transformer_) return transformer_->embed(tensor, job);
  Tensor result = run(view, tensor, type_ == "clip" ? kProjected : kStates);
  if (type_ != "resnet") {
    result.values.resize(static_cast<std::size_t>(result.shape.back()));
    result.values.shrink_to_fit();
    return std::move(result.values);
  }
  std::vector<float> mean(static_cast<std::size_t>(result.shape[1]));
  const std::size_t area = result.values.size() / mean.size();
  for (std::size_t i = 0; i < result.values.size(); ++i) mean[i / area] += result.values[i] / static_cast<float>(area);
  return mean;
}

std::vector<float> ImageTower::embed(const Photo& photo, const compute::Job& job) const {
  const Photo view = preprocessing_.view_of(photo);
  return embed(view, preprocessing_.tensor_of(view), job);
}

Regions ImageTower::by_patches(Photo view, const compute::Job& job) const {
  if (type_ == "clip" && !clip_patches_)
    throw Error(ErrorCode::kInvalidArgument,
                "CLIP's patches need its layers: add them with `./dev model NAME FOLDER --layers`");
  const std::vector<float> tensor = preprocessing_.tensor_of(view);
  const Tensor states = transformer_ ? as_batch(transformer_->patches(tensor, job)) : run(view, tensor, kStates);
  const auto size = [&](std::size_t axis) { return static_cast<std::size_t>(states.shape[axis]); };
  if (type_ == "resnet") {
    Regions regions{std::move(view), size(2), size(3), std::vector<float>(states.values.size())};
    const std::size_t area = size(2) * size(3);
    for (std::size_t i = 0; i < states.values.size(); ++i)
      regions.features[i % area * size(1) + i / area] = states.values[i];
    return regions;
  }
  Regions regions{.rows = view.height / patch_, .columns = view.width / patch_};
  const std::size_t area = regions.rows * regions.columns;
  if (area == 0 || area > size(1))
    throw Error(ErrorCode::kInvalidInput, "the model's patch_size is not that of its tokens");
  const auto patches = std::span(states.values).last(area * size(2));  // Class and register tokens come first.
  regions.features.assign(patches.begin(), patches.end());
  for (std::size_t i = 0; i < area; ++i) concepts::normalise(std::span(regions.features).subspan(i * size(2), size(2)));
  regions.view = std::move(view);
  if (type_ == "siglip") smooth(regions, patch_);
  return regions;
}

// A window of 2 by 2 regions slides over the photo. A region's feature is what the embedding loses while it is hidden.
Regions ImageTower::by_occlusion(Photo view, const compute::Job& job) const {
  constexpr std::size_t kSide = 6;
  constexpr std::size_t kPlaces = kSide - 1;
  const std::vector<float> tensor = preprocessing_.tensor_of(view);
  std::vector<std::vector<float>> embeddings(kPlaces * kPlaces + 1);  // The last hides nothing.
  job.parallel_for(embeddings.size(), 1, [&](std::size_t window, std::size_t /*end*/) {
    std::vector<float> hidden = tensor;
    const std::size_t row = window / kPlaces;
    const std::size_t column = window % kPlaces;
    for (std::size_t i = 0; row < kPlaces && i < hidden.size(); ++i) {
      if (i / view.width % view.height * kSide / view.height - row < 2 &&
          i % view.width * kSide / view.width - column < 2)
        hidden[i] = 0;
    }
    concepts::normalise(embeddings[window] = embed(view, hidden, compute::Job()));
  });
  const std::size_t d = embeddings.back().size();
  Regions regions{std::move(view), kSide, kSide, std::vector<float>(kSide * kSide * d)};
  for (std::size_t region = 0; region < kSide * kSide; ++region) {
    const auto feature = std::span(regions.features).subspan(region * d, d);
    float windows = 0;
    for (std::size_t window = 0; window < kPlaces * kPlaces; ++window) {
      if (region / kSide - window / kPlaces >= 2 || region % kSide - window % kPlaces >= 2) continue;
      compute::combine(1, feature, 1, embeddings[window], feature);
      ++windows;
    }
    compute::combine(1, embeddings.back(), -1 / windows, feature, feature);
  }
  return regions;
}

Regions ImageTower::regions(const Photo& photo, Locating how, const compute::Job& job) const {
  if (how == Locating::kByModel) how = type_ == "clip" ? Locating::kOcclusion : Locating::kPatches;
  Photo view = preprocessing_.view_of(photo);
  Regions regions = how == Locating::kPatches ? by_patches(std::move(view), job) : by_occlusion(std::move(view), job);
  regions.crop = preprocessing_.crop_of(photo);
  return regions;
}

}  // namespace whyvec::ingest

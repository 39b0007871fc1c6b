#include "whyvec/encoder.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <map>
#include <mutex>
#include <utility>

#include "compute/dense.h"
#include "ingest/media/encoder_state.h"
#include "whyvec/error.h"

namespace whyvec {
namespace {

namespace fs = std::filesystem;
using ingest::ImageTower;
using ingest::TextSettings;
using ingest::TextTower;

// A model is identified by its embeddings of a fixed photo and text, so that another export or copy still matches.
std::vector<float> probe(const auto& tower, const compute::Job& job) {
  Photo photo{301, 263};
  for (std::size_t i = 0; i < 3 * photo.width * photo.height; ++i) {
    const std::size_t x = i / 3 % photo.width;
    const std::size_t y = i / 3 / photo.width;
    photo.pixels.push_back(static_cast<std::uint8_t>((x * x + y * y) / 256 * (i % 3 + 1) + (x / 40 + y / 30) % 2 * 90));
  }
  if constexpr (requires { tower.embed(photo, job); }) return tower.embed(photo, job);
  return tower.embed(photo);
}

std::vector<float> probe(const TextTower& tower, const compute::Job& job) {
  const std::string text = "Why do these 2 match? A red dress, a Café and the sea.";
  return tower.embed({&text, 1}, TextTower::Role::kItem, job).vectors[0];
}

}  // namespace

bool ingest::are_alike(std::span<const float> a, std::span<const float> b) {
  return a.size() == b.size() && compute::squared_distance(a, b) <= 6e-3F * compute::dot(a, a);
}

Encoder::State::State(const fs::path& model, int threads, FetchOptions fetching)
    : job(threads), fetching_(std::move(fetching)) {
  if (!model.empty()) model_ = ingest::is_on_hub(model) ? model : fs::absolute(model).lexically_normal();
}

void Encoder::State::expect(ModelRecord record) {
  expected_ = std::move(record);
  has_text_items = !expected_.text_field.empty();
  if (!has_model()) model_ = expected_.folder;
}

void Encoder::State::default_to(std::string_view model, std::string_view content) {
  if (has_model() || !is_for_build) return;
  model_ = model;
  if (fetching_.notice)
    fetching_.notice(std::format("embedding the {} with {}. `model` chooses another", content, model));
}

const ingest::ModelFiles& Encoder::State::files() {
  if (!has_model()) throw Error(ErrorCode::kInvalidArgument, "photos and text need a model: give one with `model`");
  const std::scoped_lock lock(files_mutex_);
  if (files_) return *files_;
  if (model_.is_relative()) return files_.emplace(ingest::fetch_model(model_, fetching_));
  if (std::error_code ignored; fs::exists(model_ / "config.json", ignored)) return files_.emplace(model_, model_);
  throw Error(
      ErrorCode::kNotFound,
      std::format("{} is no model's folder, since it has no config.json: {}", model_.string(),
                  model_ == expected_.folder ? "if the store's model has moved, give its place with `model`"
                                             : "give a folder, or a name on the Hugging Face Hub as OWNER/MODEL"));
}

bool Encoder::State::is_at_hand() {
  const std::scoped_lock lock(files_mutex_);
  return has_model() && (files_ || model_.is_absolute() || ingest::is_in_cache(model_));
}

void Encoder::State::report(std::string_view stage, std::uint64_t done, std::uint64_t total) const {
  job.reporting_to(fetching_.progress).report(stage, done, total);
}

bool Encoder::State::has_file(std::string_view name) {
  std::error_code ignored;
  return has_model() && fs::exists((model_.is_relative() ? files().folder : model_) / name, ignored);
}

template <class Tower>
std::unique_ptr<Tower> Encoder::State::load(const fs::path& folder, int threads) const {
  auto made = std::make_unique<Tower>(folder, threads);
  if constexpr (std::is_same_v<Tower, TextTower>) {
    const TextSettings settings = TextSettings::in(folder);
    made->use(settings);
    if (expected_.folder.empty()) {
      ingest::check_modules_listed(folder);
      return made;
    }
    // Queries must be embedded as the store's items were, and those may have had no prompt.
    std::vector<float> found = probe(*made, job);
    if (settings != TextSettings()) {
      made->use({});
      const std::vector<float> plain = probe(*made, job);
      const auto gap = [&](std::span<const float> other) {
        return other.size() == expected_.text_probe.size() ? compute::squared_distance(expected_.text_probe, other)
                                                           : INFINITY;
      };
      gap(plain) < gap(found) ? found.assign_range(plain) : made->use(settings);
    }
    if (ingest::are_alike(expected_.text_probe, found)) return made;
  } else if (expected_.folder.empty() || ingest::are_alike(expected_.photo_probe, probe(*made, job))) {
    return made;
  }
  throw Error(ErrorCode::kConflict,
              std::format("the model {} is not the one that made the store's vectors, which was {}: use that one, or "
                          "build a new store",
                          model_.string(), expected_.folder));
}

template <class Tower>
const Tower& Encoder::State::tower(bool many) {
  const fs::path& folder = files().folder;
  const std::scoped_lock lock(mutex_);
  if (towers_.get() == nullptr) {
    towers_.reset(std::make_unique<Towers>());
    is_onnx_ = !ingest::has_transformer_weights(folder);
  }
  // ONNX Runtime fixes a run's threads when it loads a network. whyvec's own runner takes them with each call.
  const int threads = many && (is_onnx_ || std::is_same_v<Tower, ingest::Layers>) ? 1 : job.threads();
  auto& loaded = std::get<ByThreads<Tower>>(*towers_.get())[threads];
  if (!loaded) loaded = load<Tower>(folder, threads);
  return *loaded;
}

template const TextTower& Encoder::State::tower(bool many);
template const ImageTower& Encoder::State::tower(bool many);
template const ingest::Layers& Encoder::State::tower(bool many);

Encoder::Encoder(const fs::path& model, int threads, FetchOptions fetching)
    : state_(std::make_shared<State>(model, threads, std::move(fetching))) {}

Encoder Encoder::of(const Store& store, const fs::path& model, int threads, FetchOptions fetching) {
  ModelRecord remembered = store.model();
  const Encoder encoder(model, threads, std::move(fetching));
  encoder.state_->expect(std::move(remembered));
  return encoder;
}

fs::path Encoder::folder() const { return state_->files().folder; }
std::string Encoder::name() const { return state_->files().name; }
int Encoder::threads() const { return state_->job.threads(); }

ModelRecord Encoder::record() const {
  ModelRecord record{name()};
  const bool takes_photos = state_->has_file("preprocessor_config.json");
  if (takes_photos) record.photo_probe = probe(state_->tower<ImageTower>(true), state_->job);
  if (!takes_photos || state_->has_file("tokenizer.json"))
    record.text_probe = probe(state_->tower<TextTower>(true), state_->job);
  return record;
}

std::vector<float> Encoder::embed_photo(const fs::path& file) const {
  return embed_photo(state_->tower<ImageTower>(false).read(file));
}

std::vector<float> Encoder::embed_photo(const Photo& photo) const {
  return state_->tower<ImageTower>(false).embed(photo, state_->job);
}

std::vector<float> Encoder::embed_encoded_photo(std::string_view bytes) const {
  return embed_photo(decode_photo(bytes, state_->tower<ImageTower>(false).enough_side()));
}

std::vector<Encoder::Outcome> Encoder::embed_photos(std::span<const fs::path> files) const {
  const auto& tower = state_->tower<ImageTower>(true);
  std::vector<Outcome> outcomes(files.size());
  state_->job.parallel_for(files.size(), 1, [&](std::size_t i, std::size_t /*end*/) {
    Photo photo;
    try {
      photo = tower.read(files[i]);
    } catch (const Error& error) {
      outcomes[i].failure = error.what();
      return;
    }
    outcomes[i].vector = tower.embed(photo);
    outcomes[i].location = photo.location;
  });
  return outcomes;
}

std::vector<float> Encoder::embed_text(std::string_view text,
                                       const std::function<void(const std::string&)>& notice) const {
  const auto& tower = state_->tower<TextTower>(false);
  auto [vectors, cut] = tower.embed(std::array{std::string(text)}, TextTower::Role::kQuery, state_->job);
  if (notice && cut > 0)
    notice(std::format("the query is longer than the model's {} tokens, and was cut", tower.most_tokens()));
  if (notice && text.find_first_not_of(" \t\r\n") == std::string_view::npos) notice("the query is empty");
  return std::move(vectors[0]);
}

std::vector<std::vector<float>> Encoder::embed_texts(std::span<const std::string> texts) const {
  return state_->tower<TextTower>(true).embed(texts, TextTower::Role::kItem, state_->job).vectors;
}

std::vector<std::vector<float>> Encoder::embed_queries(std::span<const std::string> texts) const {
  return state_->tower<TextTower>(true).embed(texts, TextTower::Role::kQuery, state_->job).vectors;
}

std::vector<float> Encoder::direction_of(std::string_view phrase) const {
  std::vector<std::string> texts = {"a thing",  "a person", "an animal", "a place",   "a building", "some food",
                                    "a plant",  "a tool",   "a vehicle", "clothing",  "a colour",   "a pattern",
                                    "an event", "an idea",  "a feeling", "a material"};
  const auto neutral = static_cast<float>(texts.size());
  texts.emplace_back(phrase);
  const std::vector<std::vector<float>> vectors = embed_queries(texts);
  std::vector<float> direction(vectors[0].size());
  for (const std::vector<float>& vector : vectors) {
    const float weight = &vector == &vectors.back() ? 1 : -1 / neutral;
    compute::combine(1, direction, weight / std::sqrt(compute::dot(vector, vector)), vector, direction);
  }
  return direction;
}

Regions Encoder::regions(const fs::path& file, Locating how) const {
  return regions(state_->tower<ImageTower>(true).read(file), how);
}

Regions Encoder::regions(const Photo& photo, Locating how) const {
  return state_->tower<ImageTower>(true).regions(photo, how, state_->job);
}

}  // namespace whyvec

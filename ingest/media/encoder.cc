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
std::vector<float> probe(const auto& tower) {
  Photo photo{301, 263};
  for (std::size_t i = 0; i < 3 * photo.width * photo.height; ++i) {
    const std::size_t x = i / 3 % photo.width;
    const std::size_t y = i / 3 / photo.width;
    photo.pixels.push_back(static_cast<std::uint8_t>((x * x + y * y) / 256 * (i % 3 + 1) + (x / 40 + y / 30) % 2 * 90));
  }
  return tower.embed(photo);
}

std::vector<float> probe(const TextTower& tower) {
  const std::string text = "Why do these 2 match? A red dress, a Café and the sea.";
  return tower.embed({&text, 1}, TextTower::Role::kItem, compute::Job()).vectors[0];
}

bool alike(std::span<const float> a, std::span<const float> b) {
  return a.size() == b.size() && compute::squared_distance(a, b) <= 1e-4F * compute::dot(a, a);
}

}  // namespace

Encoder::State::State(const fs::path& folder, int threads) : job(threads) {
  if (!folder.empty()) folder_ = fs::absolute(folder).lexically_normal();
}

const fs::path& Encoder::State::folder() const {
  if (folder_.empty()) throw Error(ErrorCode::kInvalidArgument, "photos and text need a model: give one with `model`");
  if (std::error_code ignored; fs::exists(folder_ / "config.json", ignored)) return folder_;
  throw Error(ErrorCode::kNotFound,
              std::format("{} is no model's folder, since it has no config.json: {}", folder_.string(),
                          folder_ == expected.folder ? "if the store's model has moved, give its place with `model`"
                                                     : "fetch one with `./dev model NAME FOLDER`"));
}

bool Encoder::State::has_file(std::string_view name) const {
  std::error_code ignored;
  return !folder_.empty() && fs::exists(folder_ / name, ignored);
}

template <class Tower>
std::unique_ptr<Tower> Encoder::State::load(int threads) const {
  auto made = std::make_unique<Tower>(folder(), threads);
  if constexpr (std::is_same_v<Tower, TextTower>) {
    // Queries must be embedded as the store's items were, and those may have had no prompt.
    const auto is_expected = [&] { return alike(expected.text_probe, probe(*made)); };
    made->use(TextSettings::in(folder()));
    if (expected.folder.empty()) ingest::check_modules_listed(folder());
    if (expected.folder.empty() || is_expected()) return made;
    made->use({});
    if (is_expected()) return made;
  } else if (expected.folder.empty() || alike(expected.photo_probe, probe(*made))) {
    return made;
  }
  throw Error(ErrorCode::kConflict,
              std::format("the model in {} is not the one that made the store's vectors, which was in {}: use that "
                          "one, or build a new store",
                          folder_.string(), expected.folder));
}

template <class Tower>
const Tower& Encoder::State::tower(bool many) {
  const std::scoped_lock lock(mutex_);
  if (towers_.get() == nullptr) towers_.reset(std::make_unique<Towers>());
  const int threads = many ? 1 : job.threads();
  auto& loaded = std::get<ByThreads<Tower>>(*towers_.get())[threads];
  if (!loaded) loaded = load<Tower>(threads);
  return *loaded;
}

template const TextTower& Encoder::State::tower(bool many);
template const ImageTower& Encoder::State::tower(bool many);
template const ingest::Layers& Encoder::State::tower(bool many);

Encoder::Encoder(const fs::path& folder, int threads) : state_(std::make_shared<State>(folder, threads)) {}

Encoder Encoder::of(const Store& store, const fs::path& folder, int threads) {
  ModelRecord remembered = store.model();
  const Encoder encoder(folder.empty() ? fs::path(remembered.folder) : folder, threads);
  encoder.state_->expected = std::move(remembered);
  return encoder;
}

fs::path Encoder::folder() const { return state_->folder(); }
int Encoder::threads() const { return state_->job.threads(); }

ModelRecord Encoder::record() const {
  const fs::path& folder = state_->folder();
  const bool takes_photos = state_->has_file("preprocessor_config.json");
  ModelRecord record{folder.string()};
  if (takes_photos) record.photo_probe = probe(state_->tower<ImageTower>(true));
  if (!takes_photos || state_->has_file("tokenizer.json")) record.text_probe = probe(state_->tower<TextTower>(true));
  return record;
}

std::vector<float> Encoder::embed_photo(const fs::path& file) const {
  return embed_photo(state_->tower<ImageTower>(false).read(file));
}

std::vector<float> Encoder::embed_photo(const Photo& photo) const {
  return state_->tower<ImageTower>(false).embed(photo);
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
  auto [vectors, cut] = tower.embed(std::array{std::string(text)}, TextTower::Role::kQuery, compute::Job());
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

// Photos and text become vectors. Link whyvec::media, which brings in libvips and ONNX Runtime. docs/models.md has
// more.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "whyvec/ingest.h"
#include "whyvec/store.h"

namespace whyvec {

// Empty if the item names none.
std::filesystem::path photo_file(const Metadata& meta);

// Throws kInvalidArgument unless the item names one.
std::filesystem::path photo_of(const Store& store, std::string_view id);

// A part of a photo, in shares of its width and height.
struct Region {
  double left = 0;
  double top = 0;
  double right = 1;
  double bottom = 1;
};

struct Photo {
  std::size_t width = 0;
  std::size_t height = 0;
  std::vector<std::uint8_t> pixels;  // [height, width, 3]: sRGB, upright, and white where it was transparent.
  std::optional<Location> location;  // From EXIF.
};

// Starts libvips once, with its cache and its warnings off. Whatever reads or draws a picture calls it.
void start_libvips();

// JPEG, PNG, WebP, TIFF or HEIF. A larger photo is shrunk until its short side is `side`.
Photo read_photo(const std::filesystem::path& file, std::size_t side = kAll);

// The same from a file's bytes.
Photo decode_photo(std::string_view bytes, std::size_t side = kAll);

std::string to_jpeg(const Photo& photo);
std::string to_png(const Photo& photo);

// Replaces only a picture that whyvec made. Any other file may be a photo, so it throws kAlreadyExists.
void write_png(const Photo& photo, const std::filesystem::path& file);

// How a concept is found within a photo.
enum class Locating : std::uint8_t {
  kByModel,    // Whichever of these serves the model better.
  kPatches,    // From the features of its patches, in one pass.
  kOcclusion,  // By greying out each part in turn.
};

// The square parts of what a model sees of a photo. A concept lies where its direction has the largest products.
struct Regions {
  Photo view;
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::vector<float> features;  // [rows, columns, dimensions]
  Region crop;                  // The part of the photo that the view shows.
};

// A model in a Hugging Face style folder. Each part is loaded when it is first used. Cheap to copy, and safe to share
// between threads.
class Encoder {
 public:
  // 0 threads means all cores.
  explicit Encoder(const std::filesystem::path& folder, int threads = 0);

  // The model that a store remembers, from `folder` if it has moved. If it embeds otherwise than the store's did, its
  // calls throw kConflict.
  static Encoder of(const Store& store, const std::filesystem::path& folder = {}, int threads = 0);

  // What a store remembers of it. Give this to BuildOptions::model.
  ModelRecord record() const;

  std::vector<float> embed_photo(const std::filesystem::path& file) const;
  std::vector<float> embed_photo(const Photo& photo) const;
  std::vector<float> embed_encoded_photo(std::string_view bytes) const;  // Those of a file.

  // Some models put one prompt before queries, and another before items.
  // embed_text() takes a query, and tells `notice` if it is blank, or is cut to the model's length.
  std::vector<float> embed_text(std::string_view text,
                                const std::function<void(const std::string&)>& notice = {}) const;
  std::vector<std::vector<float>> embed_queries(std::span<const std::string> texts) const;
  std::vector<std::vector<float>> embed_texts(std::span<const std::string> texts) const;  // Items.

  struct Outcome {
    std::vector<float> vector;
    std::string failure;  // Why there is no vector.
    std::optional<Location> location;
  };
  std::vector<Outcome> embed_photos(std::span<const std::filesystem::path> files) const;

  // The way from texts at large to this phrase, for Definition::direction.
  std::vector<float> direction_of(std::string_view phrase) const;

  Regions regions(const std::filesystem::path& file, Locating how = Locating::kByModel) const;
  Regions regions(const Photo& photo, Locating how = Locating::kByModel) const;

  std::filesystem::path folder() const;
  int threads() const;

  class State;

 private:
  std::shared_ptr<State> state_;
};

// As read_items(), and also reads photos, folders of them, .txt files and tables of text. Only those need the model.
// A photo that cannot be read is left out, and options.notice is told.
std::unique_ptr<ItemSource> read_items(const std::vector<std::filesystem::path>& inputs, const ReadOptions& options,
                                       const Encoder& encoder);
std::unique_ptr<ItemSource> read_items(ArrowArrayStream& table, const ReadOptions& options, const Encoder& encoder);

// The same, for Store::add(). A photo that is stored keeps its metadata unless options.meta has some for it. One whose
// id belongs to another file throws kConflict. Items get their codes in the spaces of <whyvec/methods.h>.
std::unique_ptr<ItemSource> read_additions(const Store& store, const std::vector<std::filesystem::path>& inputs,
                                           const ReadOptions& options, const Encoder& encoder);

// Gives a new vector to each update that changes the text which its item's vector was made of.
Batch with_embeddings(Batch batch, const Store& store, const Encoder& encoder, const ReadOptions& options = {});

// Embeds the lines of a text file, or a table's column `text`, for NamingOptions::vocabulary.
std::vector<Word> read_vocabulary(const std::filesystem::path& file, const ReadOptions& options,
                                  const Encoder& encoder);

// Embeds about 300 words for landscapes, buildings and life in them, for GeoOptions::vocabulary.
std::vector<Word> geographic_words(const Encoder& encoder);

}  // namespace whyvec

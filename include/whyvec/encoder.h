// Embeds photos and text. Link whyvec::media, which depends on libvips and ONNX Runtime. See docs/models.md.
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

// Returns the path of an item's photo, or an empty path if it has none.
std::filesystem::path photo_file(const Metadata& meta);

// The same for an item of this store. It finds an uploaded photo even if the store has been moved or restored.
std::filesystem::path photo_file(const Metadata& meta, const Store& store);

// Returns the path of a stored item's photo. Throws kInvalidArgument if it has none.
std::filesystem::path photo_of(const Store& store, std::string_view id);

// A rectangle within a photo, in fractions of its width and height.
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

// Initialises libvips once, with its cache and warnings off. Every function that reads or draws a picture calls this.
void start_libvips();

// Reads JPEG, PNG, WebP, TIFF or HEIF. A larger photo is scaled down until its short side is `side` pixels. With a side
// of 0, only the location is read.
Photo read_photo(const std::filesystem::path& file, std::size_t side = kAll);

// Like read_photo(), for a file's contents in memory.
Photo decode_photo(std::string_view bytes, std::size_t side = kAll);

std::string to_jpeg(const Photo& photo);
std::string to_png(const Photo& photo);

// Overwrites only pictures that whyvec made. Throws kAlreadyExists for any other file, since it may be a user's photo.
void write_png(const Photo& photo, const std::filesystem::path& file);

// How a concept is found within a photo.
enum class Locating : std::uint8_t {
  kByModel,    // Whichever of these serves the model better.
  kPatches,    // From the features of its patches, in one pass.
  kOcclusion,  // By greying out each part in turn.
};

// Features for a grid over the model's view of a photo. A concept lies where they best match its direction.
struct Regions {
  Photo view;
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::vector<float> features;  // The photo as the model sees it.
  Region crop;                  // The part of the photo that the view shows.
};

// The models that `whyvec build` takes if it is given none. Both are under the Apache 2.0 licence.
inline constexpr std::string_view kDefaultPhotoModel = "google/siglip2-base-patch16-224";
inline constexpr std::string_view kDefaultTextModel = "sentence-transformers/all-MiniLM-L6-v2";

// These are called on the thread that first needs the model.
struct FetchOptions {
  std::function<void(const std::string& message)> notice;  // Told before a model is downloaded.
  Progress progress;  // Reports on a download, and on embedding the built-in words.
};

// An embedding model. Each part of it is fetched and loaded on first use. Cheap to copy, and safe to share between
// threads.
class Encoder {
 public:
  // `model` is a folder in Hugging Face's layout, or a name on the Hub: OWNER/MODEL, or OWNER/MODEL@REVISION. 0 threads
  // means all cores.
  explicit Encoder(const std::filesystem::path& model, int threads = 0, FetchOptions fetching = {});

  // Returns the model that the store recorded. Pass `model` if it has moved. If its embeddings differ from
  // those of the recorded model, its calls throw kConflict.
  static Encoder of(const Store& store, const std::filesystem::path& model = {}, int threads = 0,
                    FetchOptions fetching = {});

  // Returns the record that identifies this model, for BuildOptions::model.
  ModelRecord record() const;

  std::vector<float> embed_photo(const std::filesystem::path& file) const;
  std::vector<float> embed_photo(const Photo& photo) const;
  std::vector<float> embed_encoded_photo(std::string_view bytes) const;  // Takes a file's contents.

  // Some models use different prompts for queries and for items. embed_text() embeds a query, and calls `notice` if the
  // text is blank or is truncated to the model's length.
  std::vector<float> embed_text(std::string_view text,
                                const std::function<void(const std::string&)>& notice = {}) const;
  std::vector<std::vector<float>> embed_queries(std::span<const std::string> texts) const;
  std::vector<std::vector<float>> embed_texts(std::span<const std::string> texts) const;  // For items.

  struct Outcome {
    std::vector<float> vector;
    std::string failure;  // The error message, if there is no vector.
    std::optional<Location> location;
  };
  std::vector<Outcome> embed_photos(std::span<const std::filesystem::path> files) const;

  // Returns this model for naming concepts and for steering by words, with a built-in vocabulary of English words.
  // Their vectors are cached in $XDG_CACHE_HOME/whyvec. The result is empty unless the model is at hand and takes text.
  PhraseEncoder phrases() const;

  // Like phrases(), to name the concepts of photos that another model has embedded. This model must take both.
  PhraseEncoder lent_phrases() const;

  // Returns the direction from generic text to this phrase, for Definition::direction.
  std::vector<float> direction_of(std::string_view phrase) const;

  Regions regions(const std::filesystem::path& file, Locating how = Locating::kByModel) const;
  Regions regions(const Photo& photo, Locating how = Locating::kByModel) const;

  std::filesystem::path folder() const;  // Fetches the model if need be.
  std::string name() const;              // As ModelRecord::folder. Likewise.
  int threads() const;

  class State;

 private:
  std::shared_ptr<State> state_;
};

// Extends read_items() to photos, folders of photos, .txt files and tables of text. The model is used only for those. A
// photo that cannot be read is skipped, and reported to options.notice. A photo or text is not embedded again if its
// vector is in options.earlier or options.journal.
std::unique_ptr<ItemSource> read_items(const std::vector<std::filesystem::path>& inputs, const ReadOptions& options,
                                       const Encoder& encoder);
std::unique_ptr<ItemSource> read_items(ArrowArrayStream& table, const ReadOptions& options, const Encoder& encoder);

// Embeds the text of each item that has no vector. One that has neither is an error.
std::unique_ptr<ItemSource> read_items(std::unique_ptr<ItemSource> rows, const ReadOptions& options,
                                       const Encoder& encoder);

// Like read_items(), for Store::add(). A stored photo keeps its metadata, unless options.meta has some for it. Throws
// kConflict if its id belongs to another file. Also computes codes for the spaces of <whyvec/methods.h>.
std::unique_ptr<ItemSource> read_additions(const Store& store, const std::vector<std::filesystem::path>& inputs,
                                           const ReadOptions& options, const Encoder& encoder);

// Embeds the text or photo of each put that has no vector, and the text of each update that changes it. In a store of
// documents, it splits those texts into passages.
Batch with_embeddings(Batch batch, const Store& store, const Encoder& encoder, const ReadOptions& options = {});

// Embeds the lines of a text file, or a table's column `text`, for NamingOptions::vocabulary.
std::vector<Word> read_vocabulary(const std::filesystem::path& file, const ReadOptions& options,
                                  const Encoder& encoder);

// Embeds about 300 built-in words for landscapes, buildings and life in them, for GeoOptions::vocabulary.
std::vector<Word> geographic_words(const Encoder& encoder);

}  // namespace whyvec

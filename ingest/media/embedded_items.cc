// Photos and texts as a stream of items.

#include <algorithm>
#include <array>
#include <format>
#include <optional>
#include <ranges>
#include <utility>

#include "compute/text.h"
#include "ingest/folders.h"
#include "ingest/join.h"
#include "ingest/media/embedding.h"
#include "ingest/media/encoder_state.h"
#include "ingest/media/known_vectors.h"
#include "ingest/media/text/passages.h"
#include "ingest/media/text/text_embedder.h"
#include "ingest/text_files.h"
#include "storage/files.h"
#include "whyvec/error.h"
#include "whyvec/methods.h"

namespace whyvec {
namespace ingest {
namespace {

namespace fs = std::filesystem;

bool is_photo(const fs::path& file) {
  constexpr std::array kKinds = {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".tif", ".tiff", ".heic", ".heif", ".avif"};
  return std::ranges::count(kKinds, lower_case(file.extension().string())) > 0;
}

struct PhotoFile {
  fs::path path;
  std::string id;
};

// Returns the metadata stored under the photo's id. Cameras reuse file names, so it throws if the id is another file's.
Item stored_item(const Store& store, const PhotoFile& file) {
  const auto found = store.get(file.id);
  if (!found) return {.located_by_photo = true};
  Item stored{.meta = found->meta, .located_by_photo = found->located_by_photo};
  Metadata& meta = stored.meta;
  if (stored.located_by_photo) std::erase_if(meta, [](const auto& field) { return is_coordinate(field.first); });
  const fs::path path = photo_file(meta, store);
  std::error_code ignored;
  if (fs::exists(path, ignored) && !fs::equivalent(path, file.path, ignored)) {
    throw Error(ErrorCode::kConflict,
                std::format("{} would take the id '{}' from {}: add the folder above it, or remove that item first",
                            file.path.string(), file.id, path.string()));
  }
  return stored;
}

class Photos final : public Embedding {
 public:
  // `store` is the one that they are added to, or null.
  Photos(std::vector<PhotoFile> files, ReadOptions options, Encoder encoder, const Store* store)
      : files_(std::move(files)),
        options_(std::move(options)),
        encoder_(std::move(encoder)),
        known_(options_, encoder_) {
    for (const PhotoFile& file : files_)
      items_.push_back(store != nullptr ? stored_item(*store, file) : Item{.located_by_photo = true});
    if (!options_.vector_column.empty() || !options_.text_column.empty())
      notify(options_, "`vector_column` and `text_column` are not used, since the input is photos");
    Encoder::State::of(encoder_).default_to(kDefaultPhotoModel, "photos");
    if (!Join::is_wanted(options_)) return;
    // Join first, so that a mismatched table is reported before the slow embedding.
    Join join(options_);
    bool names_photos = false;
    for (std::size_t i = 0; i < files_.size(); ++i) {
      Item item{files_[i].id};
      join.complete(item, [&] { return files_[i].path.string(); });
      names_photos = names_photos || item.meta.contains(kPhotoField);
      if (!item.meta.empty()) items_[i].meta = std::move(item.meta);
    }
    if (names_photos) notify(options_, std::format("the column {} gives way to each photo's own path", kPhotoField));
    join.finish();
  }

  std::uint64_t size() const override { return files_.size() - failures_; }

  std::string fingerprint() const override {
    return fingerprint_of(files_ | std::views::transform(&PhotoFile::path) | std::ranges::to<std::vector>(), options_);
  }

 private:
  struct Embedded {
    Encoder::Outcome outcome;
    ContentHash content = 0;
  };

  // Runs the model only on the photos whose vectors are not known.
  std::vector<Embedded> embed(std::span<const PhotoFile> files) {
    std::vector<Embedded> all(files.size());
    const auto each = [&](const std::function<void(std::size_t)>& step) {
      Encoder::State::of(encoder_).job.parallel_for(files.size(), 1, [&](std::size_t i, std::size_t /*end*/) {
        try {
          step(i);
        } catch (const Error& error) {
          all[i].outcome.failure = error.what();
        }
      });
    };
    each([&](std::size_t i) { all[i].content = hash_of_content(Input::open(files[i].path).bytes); });
    std::vector<fs::path> paths;
    std::vector<Embedded*> unknown;
    for (auto&& [file, one] : std::views::zip(files, all)) {
      if (one.outcome.failure.empty()) one.outcome.vector = known_.find(file.id, one.content);
      if (!one.outcome.vector.empty() || !one.outcome.failure.empty()) continue;
      paths.push_back(file.path);
      unknown.push_back(&one);
    }
    each([&](std::size_t i) {
      if (!all[i].outcome.vector.empty()) all[i].outcome.location = read_photo(files[i].path, 0).location;
    });
    if (paths.empty()) return all;
    for (auto&& [one, outcome] : std::views::zip(unknown, encoder_.embed_photos(paths))) {
      one->outcome = std::move(outcome);
      if (one->outcome.failure.empty()) known_.add(one->content, one->outcome.vector);
    }
    return all;
  }

  bool read_ahead() override {
    const auto batch = std::span(files_).subspan(
        done_, std::min(files_.size() - done_, 16 * static_cast<std::size_t>(encoder_.threads())));
    for (auto& [outcome, content] : embed(batch)) {
      const auto& [path, id] = files_[done_];
      Item item = std::move(items_[done_++]);
      item.id = id;
      item.vector = std::move(outcome.vector);
      KnownVectors::sign(item, content);
      const std::string absolute = fs::absolute(path).lexically_normal();
      if (!compute::is_utf8(absolute)) outcome.failure = path.string() + ": its path is not UTF-8";
      if (!outcome.failure.empty()) {
        ++failures_;
        notify(options_, outcome.failure + "; it is left out");
        continue;
      }
      item.meta.insert_or_assign(std::string(kPhotoField), absolute);
      locate_by_photo(item, outcome.location);
      ready_.emplace_back(std::move(item), path.string());
    }
    if (done_ < files_.size() || batch.size() < files_.size()) known_.keep();
    if (done_ < files_.size()) return true;
    known_.finish(files_.size(), "photos");
    if (failures_ == files_.size()) throw Error(ErrorCode::kInvalidInput, "none of the photos could be read");
    if (failures_ > 0) notify(options_, std::format("{} of {} photos could not be read", failures_, files_.size()));
    return false;
  }

  std::vector<PhotoFile> files_;
  ReadOptions options_;
  Encoder encoder_;
  KnownVectors known_;
  std::vector<Item> items_;  // For each file, without id and vector.
  std::size_t done_ = 0;
  std::size_t failures_ = 0;
};

// Embeds the text of each row that has no vector.
class Texts final : public Embedding {
 public:
  template <class Inputs>
  Texts(Inputs& inputs, ReadOptions options, const Encoder& encoder)
      : options_(std::move(options)), encoder_(encoder), embedder_(encoder, options_), known_(options_, encoder) {
    options_.texts = true;
    if (!options_.text_column.empty()) {
      columns_ = {options_.text_column};
    } else if (!options_.embedded_field.empty()) {
      columns_.insert(columns_.begin(), options_.embedded_field);
    }
    options_.text_columns.append_range(columns_);
    options_.passages &= !options_.are_queries;
    if constexpr (std::is_same_v<Inputs, std::unique_ptr<ItemSource>>) {
      rows_ = std::move(inputs);
      skips_rows_ = false;
    } else if constexpr (std::is_same_v<Inputs, ArrowArrayStream>) {
      rows_ = read_items(inputs, options_);
    } else {
      if (options_.passages) rows_ = open_text_files(inputs, columns_[0], options_);
      if (!rows_) rows_ = read_items(inputs, options_);
    }
    Encoder::State& state = Encoder::State::of(encoder);
    if (!state.is_for_build) return;
    // Rows that bring their own vectors are another model's, so only the first row can call for the default.
    if (Item item; rows_->next(item)) first_ = std::move(item);
    if (!first_ || !first_->vector.empty() || text_of(*first_) == nullptr) return;
    state.has_text_items = true;
    state.default_to(kDefaultTextModel, "text");
  }

  std::uint64_t size() const override { return options_.passages ? 0 : rows_->size(); }
  std::string fingerprint() const override { return rows_->fingerprint(); }
  std::string text_field() const override { return embedded_; }

 private:
  bool read_ahead() override {
    constexpr std::size_t kPiece = 1024;
    std::vector<std::string> texts;
    bool more = true;
    for (Item item; ready_.size() < kPiece; item = {}) {
      more = first_ || rows_->next(item);
      if (first_) item = *std::move(first_);
      first_.reset();
      if (!more) break;
      const std::string* text = item.vector.empty() ? text_of(item) : nullptr;
      if (item.vector.empty() && text == nullptr) {
        // Without ids, leaving it out would renumber the rest.
        const std::string problem = std::format("the row has no vector, and no text in '{}'", columns_[0]);
        if (item.id.empty() || !skips_rows_) reject(rows_->place(), problem);
        notify(options_, std::format("{}: {}; it is left out", rows_->place(), problem));
        continue;
      }
      if (text == nullptr) {
        ready_.emplace_back(std::move(item), rows_->place());
      } else if (!options_.passages) {
        add_text(std::move(item), texts);
      } else {
        for (Item& passage : passages_of(std::move(item), embedded_, encoder_)) add_text(std::move(passage), texts);
      }
      if (texts.empty()) return true;
    }
    auto vectors = embedder_.embed(texts);
    for (std::size_t i = 0; auto& [item, place] : ready_) {
      if (!item.vector.empty()) continue;
      const ContentHash content = hash_of_content(texts[i]);
      known_.add(content, item.vector = std::move(vectors[i++]));
      KnownVectors::sign(item, content);
    }
    if (more || texts_ > texts.size()) known_.keep();
    if (more) return true;
    embedder_.finish();
    known_.finish(texts_, "texts");
    return false;
  }

  // Its text is added to `unknown` unless its vector is known.
  void add_text(Item item, std::vector<std::string>& unknown) {
    const auto& text = std::get<std::string>(*compute::find_value(item.meta, embedded_));
    ++texts_;
    item.vector = known_.find(item.id, hash_of_content(text));
    item.vector.empty() ? unknown.push_back(text) : KnownVectors::sign(item, hash_of_content(text));
    ready_.emplace_back(std::move(item), rows_->place());
  }

  const std::string* text_of(const Item& item) {
    for (const std::string& column : columns_) {
      const auto* text = std::get_if<std::string>(compute::find_value(item.meta, column));
      if (text == nullptr) continue;
      if (!compute::is_utf8(*text) || text->contains('\0'))
        reject(rows_->place(), "the text is not UTF-8, or holds a NUL");
      embedded_ = column;
      return text;
    }
    return nullptr;
  }

  ReadOptions options_;
  Encoder encoder_;
  TextEmbedder embedder_;
  KnownVectors known_;
  std::size_t texts_ = 0;
  bool skips_rows_ = true;                       // Those with an id, and with nothing to embed.
  std::optional<Item> first_;                    // A row that has been read ahead.
  std::vector<std::string> columns_ = {"text"};  // The first of these that a row has is embedded.
  std::string embedded_;
  std::unique_ptr<ItemSource> rows_;
};

// Empty if the input is no photo, or a folder with none.
std::vector<PhotoFile> photos_in(const fs::path& input, const ReadOptions& options) {
  std::vector<PhotoFile> photos;
  if (std::error_code ignored; !fs::is_directory(input, ignored)) {
    if (is_photo(input)) photos.push_back({input, input.filename()});
    return photos;
  }
  std::vector<fs::path> others;
  std::vector<std::string> warnings;  // Held back, because a folder of tables is listed again and would warn twice.
  ReadOptions listing = options;
  listing.notice = [&](const std::string& warning) { warnings.push_back(warning); };
  for (const fs::path& file : files_under(input, listing)) {
    if (is_photo(file)) {
      photos.push_back({file, file.lexically_relative(input)});
    } else {
      others.push_back(file);
    }
  }
  // Decide by majority: a folder of vector files may hold a plot, and a folder of photos may hold a table.
  if (std::ssize(photos) <= std::ranges::count_if(others, is_binary_table)) return {};
  for (const std::string& warning : warnings) notify(options, warning);
  if (!others.empty()) {
    notify(options, std::format("only the photos of {} are read, and not {} other files such as {}", input.string(),
                                others.size(), others[0].string()));
  }
  return photos;
}

std::unique_ptr<ItemSource> open_items(const std::vector<fs::path>& inputs, const ReadOptions& options,
                                       const Encoder& encoder, const Store* store) {
  std::vector<PhotoFile> photos;
  const fs::path* other = nullptr;
  for (const fs::path& input : inputs) {
    const auto found = photos_in(input, options);
    photos.append_range(found);
    if (found.empty()) other = &input;
  }
  if (photos.empty()) return std::make_unique<Texts>(inputs, options, encoder);
  if (other != nullptr) reject(other->string(), "this is no photo, and other inputs are: give metadata with `meta`");
  return std::make_unique<Photos>(std::move(photos), options, encoder, store);
}

}  // namespace
}  // namespace ingest

std::filesystem::path photo_file(const Metadata& meta) {
  const auto field = meta.find(kPhotoField);
  const auto* path = field == meta.end() ? nullptr : std::get_if<std::string>(&field->second);
  return path == nullptr ? "" : *path;
}

std::filesystem::path photo_file(const Metadata& meta, const Store& store) {
  const std::filesystem::path file = photo_file(meta);
  return file.extension() == storage::kUploadEnding ? store.path() / storage::kUploadsFolder / file.filename() : file;
}

std::filesystem::path photo_of(const Store& store, std::string_view id) {
  std::filesystem::path file = photo_file(store.at(id).meta, store);
  if (!file.empty()) return file;
  throw Error(ErrorCode::kInvalidArgument, std::format("'{:.200}' names no photo in the field {}", id, kPhotoField));
}

std::unique_ptr<ItemSource> read_items(const std::vector<std::filesystem::path>& inputs, const ReadOptions& options,
                                       const Encoder& encoder) {
  return ingest::open_items(inputs, options, encoder, nullptr);
}

std::unique_ptr<ItemSource> read_items(ArrowArrayStream& table, const ReadOptions& options, const Encoder& encoder) {
  return std::make_unique<ingest::Texts>(table, options, encoder);
}

std::unique_ptr<ItemSource> read_items(std::unique_ptr<ItemSource> rows, const ReadOptions& options,
                                       const Encoder& encoder) {
  return std::make_unique<ingest::Texts>(rows, options, encoder);
}

std::unique_ptr<ItemSource> read_additions(const Store& store, const std::vector<std::filesystem::path>& inputs,
                                           const ReadOptions& options, const Encoder& encoder) {
  ReadOptions adding = options;
  adding.earlier = &store;
  adding.passages = store.has_passages();
  return with_codes(ingest::open_items(inputs, adding, encoder, &store), store, encoder, options);
}

std::vector<Word> read_vocabulary(const std::filesystem::path& file, const ReadOptions& options,
                                  const Encoder& encoder) {
  ReadOptions as_queries = options;
  as_queries.are_queries = true;
  const auto items = read_items({file}, as_queries, encoder);
  std::vector<Word> words;
  for (Item item; items->next(item);) {
    const auto* text = std::get_if<std::string>(compute::find_value(item.meta, "text"));
    if (item.id.empty() && text == nullptr) ingest::reject(items->place(), "a word needs an id or a text");
    words.push_back({item.id.empty() ? *text : item.id, std::move(item.vector)});
  }
  return words;
}

}  // namespace whyvec


#include "ingest/media/hub/model_files.h"
#include "python/parts.h"

namespace whyvec::python {
namespace {

using std::string;
using Path = std::filesystem::path;

struct Loading {
  Path folder;
  int threads = 0;
};

void add_pictures(nb::module_& m) {
  auto photo = record(m, "Photo", "Pixels in sRGB. A notebook shows them.", MEMBERS(Photo, width, height, location), {},
                      hidden_bytes(&Photo::pixels));
  photo
      .def_prop_ro(
          "pixels",
          [](const Photo& self) {
            return nb::ndarray<nb::numpy, const std::uint8_t>(self.pixels.data(), {self.height, self.width, 3});
          },
          nb::rv_policy::reference_internal, nb::sig("def pixels(self, /) -> numpy.typing.NDArray[numpy.uint8]"))
      .def("_repr_png_", [](const Photo& self) {
        const string png = to_png(self);
        return nb::bytes(png.data(), png.size());
      });
  define(
      m, "read_photo", {"file"}, "JPEG, PNG, WebP, TIFF or HEIF, upright.",
      +[](const Path& file) { return read_photo(file); });
  define(
      m, "write_png", {"photo", "file"}, "Saves a picture.",
      +[](const Photo& picture, const Path& file) { write_png(picture, file); });
  record(m, "Heat", "Where a reason lies in one photo, row by row.", MEMBERS(Heat, activation, rows, columns, values));
  record(m, "Heatmap", "Where a reason lies in both.", MEMBERS(Heatmap, name, concepts, importance, a, b));
  record(m, "PairPicture", "A pair's picture, and its heatmaps.", MEMBERS(PairPicture, picture, heatmaps));
}

void add_drawing(nb::module_& m) {
  using Options = const PictureOptions&;
  const auto options = MEMBERS(PictureOptions, reasons, locating, photos, space);
  define(
      m, "draw_pair", {"store", "encoder", "a", "b"}, options, "Both photos, and where each reason lies in each.",
      +[](const OpenStore& store, const Encoder& encoder, const string& a, const string& b, Options o) {
        return draw_pair(*store, encoder, a, b, o);
      });
  define(
      m, "draw_concepts", {"store", "concepts"}, options, "A contact sheet of what inspect() returned.",
      +[](const OpenStore& store, const std::vector<ConceptDetail>& concepts, Options o) {
        return draw_concepts(*store, concepts, o);
      });
  define(
      m, "draw_exemplars", {"store", "query", "exemplars"}, options, "The query pair, and each exemplar.",
      +[](const OpenStore& store, const IdPair& query, const std::vector<Exemplar>& found, Options o) {
        return draw_exemplars(*store, query, found, o);
      });
  define(
      m, "draw_group", {"store", "group", "explanation"}, options, "The reasons that join a group, beside its items.",
      +[](const OpenStore& store, const string& group, const GroupExplanation& why, Options o) {
        return draw_group(*store, group, why, o);
      });
  define(
      m, "draw_hits", {"store", "encoder", "hits", "title"}, options, "Each hit's photo, and where its reasons lie.",
      +[](const OpenStore& store, const Encoder& encoder, const std::vector<Hit>& hits, const string& title,
          Options o) { return draw_hits(*store, encoder, hits, title, o); });
  define(m, "draw_map", {"map"}, "Each concept's map.", +[](const ConceptMap& map) { return draw_map(map); });
}

template <auto kEmbed>
std::vector<std::vector<float>> embed_texts(const Encoder& self, const std::vector<string>& texts,
                                            const Reporting& options) {
  constexpr std::size_t kPiece = 1024;
  std::vector<std::vector<float>> all;
  while (all.size() < texts.size()) {
    if (!options.progress("embedding", all.size(), texts.size())) throw Error(ErrorCode::kCancelled, "cancelled");
    std::ranges::move((self.*kEmbed)(std::span(texts).subspan(all.size(), std::min(kPiece, texts.size() - all.size()))),
                      std::back_inserter(all));
  }
  return all;
}

}  // namespace

void add_media(nb::module_& module) {
  add_pictures(module);
  nb::class_<Encoder> type(module, "Encoder",
                           "A model, from a folder or the Hugging Face Hub. It turns photos and text into vectors.");
  type.def(
      "__init__",
      [](Encoder* self, nb::handle folder, int threads, nb::handle progress) {
        const Path model = Py<Path>::read(folder);
        const FetchOptions fetching = announcing(Py<Progress>::read(progress));
        const nb::gil_scoped_release released;
        if (ingest::is_on_hub(model))
          Encoder(model, threads, fetching).folder();  // The progress bar ends with this call.
        new (self) Encoder(model, threads, announcing());
      },
      nb::arg("folder"), nb::arg("threads") = 0, nb::arg("progress").none() = nb::none(),
      nb::sig("def __init__(self, folder: str | os.PathLike[str], threads: int = 0, progress: bool | "
              "collections.abc.Callable[[str, int, int], object] | None = None) -> None"));
  define(
      type, "of", {"store"}, MEMBERS(Loading, folder, threads),
      "The model that a store remembers, from `folder` if it has moved.",
      +[](const OpenStore& store, const Loading& o) { return Encoder::of(*store, o.folder, o.threads, announcing()); });
  define(type, "record", {"self"}, "What a store remembers of it.", +[](const Encoder& self) { return self.record(); });
  define(
      type, "embed_photo", {"self", "file"}, "One photo's vector. read_items() takes many.",
      +[](const Encoder& self, const Path& file) { return self.embed_photo(file); });
  define(
      type, "embed_text", {"self", "text"}, "A query's vector.", +[](const Encoder& self, const string& text) {
        return self.embed_text(text, with_warnings(ReadOptions()).notice);
      });
  define(type, "embed_texts", {"self", "texts"}, MEMBERS(Reporting, progress), "Many items' vectors, on all threads.",
         +embed_texts<&Encoder::embed_texts>);
  define(type, "embed_queries", {"self", "texts"}, MEMBERS(Reporting, progress), "Many queries' vectors.",
         +embed_texts<&Encoder::embed_queries>);
  define(
      type, "direction_of", {"self", "phrase"}, "For Store.define(direction=...).",
      +[](const Encoder& self, const string& phrase) { return self.direction_of(phrase); });
  define(
      module, "read_vocabulary", {"file", "encoder"}, "Embeds a file's lines, for a vocabulary.",
      +[](const Path& file, const Encoder& encoder) { return read_vocabulary(file, with_warnings({}), encoder); });
  define(
      module, "geographic_words", {"encoder"}, "A vocabulary for fit_geo().",
      +[](const Encoder& encoder) { return geographic_words(encoder); });
  add_drawing(module);
}

}  // namespace whyvec::python

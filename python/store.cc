// Store's queries, and opening and closing it.

#include "app/queries.h"
#include "python/parts.h"

namespace whyvec::python {

void add_writes(nb::module_& module, nb::handle type);

namespace {

using std::string;
using Path = std::filesystem::path;
using Self = const OpenStore&;
using Pairs = std::vector<IdPair>;

struct Searches : SearchOptions {
  std::vector<string> filters;
  std::vector<string> texts;
};
struct Changed : SearchOptions {
  std::optional<string> text;
};
struct Counting {
  FacetOptions options;
  Changed search{{.k = app::kCountedHits}};
  std::optional<string> id;
};
struct Explanations : Reasons, Reporting {};
struct Exemplars : ExemplarOptions, Reporting {};
struct Count {
  std::size_t k = 10;
};
struct Few {
  std::size_t k = 5;
};

struct InSpace : Reasons {
  string space = "sae";
};
struct Plane {
  string other;
  std::size_t k = 300;
};

struct Items {
  std::shared_ptr<ItemSource> source;
  std::vector<GivenItems> kept;
};

// Answers in batches, to check for Ctrl-C between them.
template <class Answer>
auto in_pieces(const Store& store, const Pairs& pairs, const Progress& progress, const Answer& answer) {
  constexpr std::size_t kPiece = 4096;
  const Store state = store.snapshot();
  decltype(answer(state, std::span(pairs))) all;
  for (std::size_t first = 0; first < pairs.size(); first += kPiece) {
    if (!progress("answering", first, pairs.size())) throw Error(ErrorCode::kCancelled, "cancelled");
    std::ranges::move(answer(state, std::span(pairs).subspan(first, std::min(kPiece, pairs.size() - first))),
                      std::back_inserter(all));
  }
  return all;
}

app::Query query_of(Self self, std::optional<string> text, std::optional<string> id = {},
                    std::span<const float> vector = {}) {
  return {std::move(id),           vector, {}, std::move(text), [&self] { return self.encoder->of(*self); },
          with_warnings({}).notice};
}

// An empty array would count as no query at all.
std::span<const float> vector_of(const std::optional<Floats>& query) {
  if (query && query->vector().empty()) throw Error(ErrorCode::kInvalidInput, "the query has 0 dimensions");
  return query ? query->vector() : std::span<const float>();
}

void add_life(nb::class_<OpenStore>& type) {
  define(
      type, "open", {"path"}, MEMBERS(OpenOptions, write, threads, device, bypass_damaged_index),
      "One process at a time may write. Reading takes no lock.",
      +[](const Path& path, const OpenOptions& options) { return opened(Store::open(path, options), path); });
  const auto close = [](nb::handle self) {
    std::shared_ptr<Store> store = std::move(nb::cast<OpenStore&>(self).store);
    const nb::gil_scoped_release released;
    store.reset();
  };
  type.def("close", close, "A writer finishes its merges, and lets another in.")
      .def(
          "__enter__", [](nb::handle self) { return self; }, nb::sig("def __enter__(self) -> Store"))
      .def("__exit__", [close](nb::handle self, const nb::args& /*exception*/) { close(self); });
  define(
      type, "refresh", {"self"}, "Catches up with other processes' writes, and says whether there were any.",
      +[](Self self) { return self->refresh(); });
  define(
      type, "snapshot", {"self"}, "An unchanging store, for calls that must agree.",
      +[](Self self) { return OpenStore{std::make_shared<Store>(self->snapshot()), self.path, self.encoder}; });
}

void add_searches(nb::handle type) {
  const auto change = MEMBERS(Changed, text);
  const auto of_vector = MEMBERS(SearchOptions, query_text);
  const auto searching = Members<Changed>().include(keywords_of<SearchOptions>()).include(change);
  define(
      type, "search", {"self", "query?"}, searching.include(of_vector),
      "The nearest items that pass the filter, with reasons if you ask for some. The query is a vector, `text` or "
      "`like`. "
      "Beside another query, `text` changes it, or else gives the keywords.",
      +[](Self self, const std::optional<Floats>& query, const Changed& o) {
        return app::search(*self, query_of(self, o.text, {}, vector_of(query)), o);
      });
  define(
      type, "search_id", {"self", "id"}, searching,
      "Searches with an item's vector, and leaves that item out. With `text`: like this, but blue.",
      +[](Self self, const string& id, const Changed& o) { return app::search(*self, query_of(self, o.text, id), o); });
  define(
      type, "search_text", {"self", "text"}, keywords_of<SearchOptions>(),
      "Searches with words, which the store's model embeds.",
      +[](Self self, const string& text, const SearchOptions& o) {
        return app::search(*self, query_of(self, text), o);
      });
  define(
      type, "search_batch", {"self", "queries"},
      Members<Searches>().include(keywords_of<SearchOptions>()).include(MEMBERS(Searches, filters, texts, progress)),
      "Searches on the store's threads and device. `filters` has one for each query, and so has `texts` for keywords.",
      +[](Self self, const Floats& queries, const Searches& o) {
        return self->search_batch(queries.rows(self->dimensions()), app::with_words(o, query_of(self, {}).encoder),
                                  o.filters, o.texts);
      });
  define(
      type, "search_concepts", {"self"}, keywords_of<SearchOptions>(),
      "Ranks the items by `boost` alone, with no query.", +[](Self self, const SearchOptions& o) {
        return self->search_concepts(app::with_words(o, query_of(self, {}).encoder));
      });
  const auto asking =
      (MEMBERS(SearchOptions, where, reasons, dictionary)).include(keywords_of<SearchOptions>(app::kScoring));
  const auto explaining = Members<Changed>().include(asking).include(change);
  define(
      type, "explain_query", {"self", "query", "id"}, explaining.include(of_vector),
      "Why search() does or does not return an item: its rank, what it lacks, and the conditions that it fails.",
      +[](Self self, const std::optional<Floats>& query, const string& id, const Changed& o) {
        return app::explain(*self, query_of(self, o.text, {}, vector_of(query)), id, o);
      });
  define(
      type, "explain_query_id", {"self", "query", "id"}, explaining, "The same for search_id().",
      +[](Self self, const string& query, const string& id, const Changed& o) {
        return app::explain(*self, query_of(self, o.text, query), id, o);
      });
  define(
      type, "explain_query_text", {"self", "text", "id"}, asking, "The same for search_text().",
      +[](Self self, const string& text, const string& id, const SearchOptions& o) {
        return app::explain(*self, query_of(self, text), id, o);
      });
  const auto counting = change.include(MEMBERS(SearchOptions, k))
                            .include(keywords_of<SearchOptions>(app::kScoring))
                            .include(keywords_of<SearchOptions>(app::kCounting));
  define(
      type, "facets", {"self", "query?"},
      (MEMBERS(Counting, id))
          .include(keywords_of<FacetOptions>(), &Counting::options)
          .include(counting, &Counting::search),
      "Counts the values and concepts of the items that pass the filter. With a vector, `id`, `text` or `like`, it "
      "counts the k hits.",
      +[](Self self, const std::optional<Floats>& query, const Counting& o) {
        return app::facets(*self, query_of(self, o.search.text, o.id, vector_of(query)), o.search, o.options);
      });
  define(
      type, "duplicates", {"self"}, keywords_of<DuplicateOptions>().include(MEMBERS(DuplicateOptions, progress)),
      "Groups of near-copies, the largest first.",
      +[](Self self, const DuplicateOptions& o) { return self->duplicates(o); });
  define(
      type, "at", {"self", "id"}, "As get(), but an absent id raises NotFoundError.",
      +[](Self self, const string& id) { return self->at(id); });
  define(
      type, "list", {"self"}, keywords_of<ListOptions>(),
      "Counts the items that pass a filter, and returns a page of them.",
      +[](Self self, const ListOptions& o) { return self->list(o); });
  define(
      type, "explain", {"self", "a", "b"}, MEMBERS(InSpace, reasons, space), "Why two items score as they do.",
      +[](Self self, const string& a, const string& b, const InSpace& o) {
        return self->explain(a, b, o.reasons, o.space);
      });
  define(
      type, "explain_batch", {"self", "pairs"}, MEMBERS(Explanations, reasons, progress), "The same for many.",
      +[](Self self, const Pairs& pairs, const Explanations& o) {
        return in_pieces(*self, pairs, o.progress,
                         [&](const Store& s, auto piece) { return s.explain_batch(piece, o.reasons); });
      });
  define(
      type, "explain_group", {"self", "group"}, keywords_of<GroupOptions>(),
      "The mean explanation over the pairs of items that pass a filter.",
      +[](Self self, const string& group, const GroupOptions& o) { return self->explain_group(group, o); });
  define(
      type, "layout", {"self", "group"}, MEMBERS(Plane, other, k),
      "Some of a group's items, and of another's, on a plane.",
      +[](Self self, const string& group, const Plane& o) { return self->layout(group, o.other, o.k); });
  define(
      type, "exemplars", {"self", "a", "b"}, keywords_of<ExemplarOptions>(),
      "Other pairs that are alike for the same reasons.",
      +[](Self self, const string& a, const string& b, const ExemplarOptions& o) { return self->exemplars(a, b, o); });
  define(
      type, "exemplars_batch", {"self", "pairs"},
      Members<Exemplars>().include(keywords_of<ExemplarOptions>()).include(MEMBERS(Exemplars, progress)),
      "The same for many.", +[](Self self, const Pairs& pairs, const Exemplars& o) {
        return in_pieces(*self, pairs, o.progress,
                         [&](const Store& s, auto piece) { return s.exemplars_batch(piece, o); });
      });
}

void add_contents(nb::module_& module, nb::handle type) {
  nb::class_<Items>(module, "Items", "A stream of items, read once.")
      .def(
          "__iter__", [](nb::handle self) { return self; }, nb::sig("def __iter__(self) -> Items"))
      .def("__next__",
           [](const Items& self) {
             Item item;
             if (!self.source->next(item)) throw nb::stop_iteration();
             return item;
           })
      .def("__length_hint__", [](const Items& self) { return self.source->size(); });
  define(
      module, "read_items", {"items"}, reading_keywords(), "Streams whatever Store.build() takes.",
      +[](const Any& items, const Reading& o) {
        Items result{.kept = {{items, o}}};
        result.source = result.kept[0].input().open(model_of(o.model).encoder(nullptr), nullptr);
        return result;
      });
  define(type, "items", {"self"}, "Every item, oldest write first.", +[](Self self) { return Items{self->items()}; });
  define(
      type, "get_batch", {"self", "ids"}, "Items and their concepts, with None for an absent one.",
      +[](Self self, const std::vector<string>& ids) { return self->get_batch(ids); });
  const auto get_many = [](nb::handle self, const nb::list& ids) { return self.attr("get_batch")(ids); };
  nb::cpp_function_def(get_many, nb::scope(type), nb::name("get"), nb::is_method(),
                       nb::sig("def get(self, ids: list[str], /) -> list[whyvec._core.StoredItem | None]"),
                       "The same as get_batch().");
  define(
      type, "get", {"self", "id"}, "An item and its concepts, or None.",
      +[](Self self, const string& id) { return self->get(id); });
  define(
      type, "concepts", {"self"}, "Every concept, with how many items have it.",
      +[](Self self) { return self->concepts(); });
  define(
      type, "inspect", {"self", "name"}, MEMBERS(Count, k),
      "The concepts of a name or a number, with their strongest items.",
      +[](Self self, const string& name, const Count& o) { return self->inspect(name, o.k); });
  define(
      type, "concepts_by", {"self", "field"}, MEMBERS(Few, k), "The concepts that go with each of a field's values.",
      +[](Self self, const string& field, const Few& o) { return self->concepts_by(field, o.k); });
  define(
      type, "explainer", {"self"}, "Explains any vectors with this store's concepts.",
      +[](Self self) { return self->explainer(); });
  define(type, "geo", {"self"}, "The geographic queries, after fit_geo().", +[](Self self) { return self->geo(); });
  define(type, "own_pairs", {"self"}, "Those that you added.", +[](Self self) { return self->own_pairs(); });
  define(
      type, "neighbour_pairs", {"self"}, "Those that the store made.",
      +[](Self self) { return self->neighbour_pairs(); });
  define(type, "own_concepts", {"self"}, "Those that you defined.", +[](Self self) { return self->own_concepts(); });
  define(
      type, "given_spaces", {"self"}, "Words, prototypes and the like.",
      +[](Self self) { return self->given_spaces(); });
  define(
      type, "preload", {"self"}, MEMBERS(Reporting, progress), "Reads the whole index now.",
      +[](Self self, const Reporting& o) { self->preload(o.progress); });
  define(type, "model", {"self"}, "What the store remembers of it.", +[](Self self) { return self->model(); });
  define(type, "query_sample", {"self"}, "As the build was given it.", +[](Self self) { return self->query_sample(); });
  define(type, "dimensions", {"self"}, "The vectors' width.", +[](Self self) { return self->dimensions(); });
  define(
      type, "has_passages", {"self"}, "Whether it holds documents.", +[](Self self) { return self->has_passages(); });
  define(type, "health", {"self"}, "As in info(), in microseconds.", +[](Self self) { return self->health(); });
  define(type, "path", {"self"}, "The store's folder.", +[](Self self) { return self->path(); });
  define(type, "info", {"self"}, "Sizes and quality.", +[](Self self) { return self->info(); });
  define(
      type, "evaluate", {"self"}, keywords_of<EvaluationOptions>().include(MEMBERS(EvaluationOptions, progress)),
      "Measures how far the reasons can be trusted.",
      +[](Self self, const EvaluationOptions& o) { return self->evaluate(o); });
  define(type, "dictionary", {"self"}, "The dictionary's fingerprint.", +[](Self self) { return self->dictionary(); });
  define(
      type, "require_dictionary", {"self", "fingerprint"}, "Raises ConflictError under another dictionary.",
      +[](Self self, const string& fingerprint) { self->require_dictionary(fingerprint); });
}

}  // namespace

OpenStore opened(Store store, const Path& path) {
  return {std::make_shared<Store>(std::move(store)), std::filesystem::absolute(path),
          std::make_shared<app::KeptEncoder>(model_of({}))};
}

app::Model OpenStore::model(const Any& given) const {
  return given.object ? model_of(given) : app::Model{.loaded = encoder->of(*store)};
}

OpenStore Py<OpenStore>::read(nb::handle value) {
  if (!nb::isinstance<OpenStore>(value)) reject_type(value, "a Store");
  if (const auto& open = nb::cast<const OpenStore&>(value); open.store) return open;
  throw Error(ErrorCode::kInvalidArgument, "the store is closed");
}

nb::object Py<OpenStore>::write(const OpenStore& value) { return nb::cast(value, nb::rv_policy::copy); }

void add_store(nb::module_& module) {
  nb::class_<OpenStore> type(module, "Store",
                             "A folder of items, their concepts and their pairs. Threads may share it.");
  add_life(type);
  add_searches(type);
  add_contents(module, type);
  add_writes(module, type);
  define(
      module, "device_name", {"device"}, "The GPU's name. Raises DeviceError if it cannot be used.",
      +[](Device device) { return device_name(device); });
}

}  // namespace whyvec::python

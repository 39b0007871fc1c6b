
#include "python/parts.h"

namespace whyvec::python {
namespace {

using std::string;
using Path = std::filesystem::path;
using Self = const OpenStore&;

struct Building : BuildOptions {
  Reading reading;
  Path names_model;
};
struct Adding : Reading, Reporting {};
struct Writing : Reporting {
  Any model;
};
struct Renaming {
  std::optional<float> threshold;
};
struct Removing {
  std::optional<string> where;
};
struct Defining : Definition {
  std::optional<string> phrase;
};
struct Ignoring {
  bool undo = false;
};
struct Operating : Reporting {
  int threads = 0;
  bool salvage = false;
};
struct Giving : Reporting {
  std::vector<string> dropped;
};
struct Exporting : Reporting {
  Codes codes = Codes::kNone;
};

struct FittingGeo : GeoOptions {
  bool store_concepts = false;
  Any model;
};

Members<BuildOptions> training_keywords() {
  return Members<BuildOptions>().include(keywords_of<TrainingOptions>().include(MEMBERS(TrainingOptions, dictionary)),
                                         &BuildOptions::training);
}

Info build(const Path& path, const Any& items, const Building& asked) {
  app::Model model = model_of(asked.reading.model, asked.threads);
  model.fetching.progress = asked.progress;
  return app::build(path, GivenItems(items, asked.reading).input(), asked, model, asked.names_model);
}

WriteResult add(Self self, const Any& items, const Adding& asked) {
  return app::add(*self, self.path, GivenItems(items, asked).input(), self.model(asked.model), asked.progress);
}

Batch::Update update_of(nb::handle set, nb::handle unset) {
  const nb::object parts = helper("fields_and_vector")(set);
  Batch::Update update{.set = Py<Metadata>::read(parts[0]), .unset = Py<std::vector<string>>::read(unset)};
  for (string& field : Py<std::vector<string>>::read(parts[0])) {
    if (!update.set.contains(field)) update.unset.push_back(std::move(field));
  }
  if (!parts[1].is_none()) update.vector = Py<std::vector<float>>::read(parts[1]);
  return update;
}

Batch::UpdateWhere update_where(std::string where, nb::handle set) {
  Batch::Update update = update_of(set, nb::tuple());
  require(update.vector.empty(), "an update by filter changes fields, and neither ids nor vectors");
  return {std::move(where), std::move(update.set), std::move(update.unset)};
}

string bound_filter(nb::handle where, nb::handle params) {
  return bind_filter(Py<string>::read(where), Py<std::optional<Metadata>>::read(params).value_or(Metadata()));
}

void add_batch(nb::module_& module) {
  nb::class_<Batch> type(
      module, "Batch", "Changes that Store.write() makes in order, all of them or none. Each call returns the batch.");
  type.def(nb::init<>()).def("__len__", [](const Batch& self) { return self.changes().size(); });
  const auto text = Py<string>::read;
  type.def(
          "put",
          [](nb::handle self, nb::handle item) {
            Py<Batch>::read(self).put(Py<Item>::read(item));
            return self;
          },
          nb::arg("item"), nb::sig("def put(self, item: Item) -> Batch"),
          "Inserts an item, or replaces the one with its id.")
      .def(
          "update",
          [text](nb::handle self, nb::handle id, nb::handle set, nb::handle unset) {
            Batch::Update update = update_of(set, unset);
            update.id = text(id);
            Py<Batch>::read(self).changes().emplace_back(std::move(update));
            return self;
          },
          nb::arg("id"), nb::arg("set"), nb::arg("unset") = nb::tuple(),
          nb::sig("def update(self, id: str, set: collections.abc.Mapping[str, typing.Any], unset: "
                  "collections.abc.Iterable[str] = ()) -> Batch"),
          "Sets and unsets fields. None unsets too, and the key 'vector' replaces the vector.")
      .def(
          "remove",
          [text](nb::handle self, nb::handle id) {
            Py<Batch>::read(self).remove(text(id));
            return self;
          },
          nb::arg("id"), nb::sig("def remove(self, id: str) -> Batch"), "Removes an item with its pairs.")
      .def(
          "update_where",
          [](nb::handle self, nb::handle where, nb::handle set, nb::handle params) {
            Py<Batch>::read(self).changes().emplace_back(update_where(bound_filter(where, params), set));
            return self;
          },
          nb::arg("where"), nb::arg("set"), nb::arg("params") = nb::none(),
          nb::sig("def update_where(self, where: str, set: collections.abc.Mapping[str, typing.Any], params: "
                  "collections.abc.Mapping[str, typing.Any] | None = None) -> Batch"),
          "Sets fields in the items that passed the filter before the batch. None unsets one.")
      .def(
          "remove_where",
          [](nb::handle self, nb::handle where, nb::handle params) {
            Py<Batch>::read(self).remove_where(bound_filter(where, params));
            return self;
          },
          nb::arg("where"), nb::arg("params") = nb::none(),
          nb::sig("def remove_where(self, where: str, params: collections.abc.Mapping[str, typing.Any] | None = None) "
                  "-> Batch"),
          "Removes the items that passed the filter before the batch.")
      .def(
          "pair",
          [text](nb::handle self, nb::handle a, nb::handle b) {
            Py<Batch>::read(self).pair(text(a), text(b));
            return self;
          },
          nb::arg("a"), nb::arg("b"), nb::sig("def pair(self, a: str, b: str) -> Batch"), "Adds a pair of your own.")
      .def(
          "unpair",
          [text](nb::handle self, nb::handle a, nb::handle b) {
            Py<Batch>::read(self).unpair(text(a), text(b));
            return self;
          },
          nb::arg("a"), nb::arg("b"), nb::sig("def unpair(self, a: str, b: str) -> Batch"), "Removes a pair.");
}

void add_builds(nb::handle type) {
  const auto settings =
      Members<Building>()
          .include(keywords_of<BuildOptions>().include(MEMBERS(BuildOptions, names, own_concepts, queries, geo)))
          .include(training_keywords());
  const auto resources = MEMBERS(BuildOptions, threads, device, progress);
  define(type, "build", {"path", "items"},
         Members<Building>()
             .include(reading_keywords(), &Building::reading)
             .include(settings)
             .include(MEMBERS(BuildOptions, own_pairs, neighbour_pairs))
             .include(MEMBERS(Building, names_model))
             .include(resources),
         "Builds a store from an array, a table, files, or an iterable of items. It appears whole or not at all.",
         +build);
  define(
      type, "create", {"path", "dimensions?"},
      settings.include(MEMBERS(Reading, model), &Building::reading).include(resources),
      "Makes an empty store, and opens it for writing.",
      +[](const Path& path, std::optional<std::size_t> dimensions, const Building& o) {
        return opened(app::create(path, dimensions.value_or(0), o, model_of(o.reading.model, o.threads)), path);
      });
  define(
      type, "retrain", {"path"}, training_keywords().include(MEMBERS(BuildOptions, threads, device, progress)),
      "Swaps in a new dictionary, and carries names over.",
      +[](const Path& path, const BuildOptions& o) { return app::retrain(path, o, with_warnings({})); });
  define(
      type, "backup", {"path", "copy"}, MEMBERS(Operating, threads, progress),
      "Copies one state of a store, even beside a writer.",
      +[](const Path& path, const Path& copy, const Operating& o) {
        Store::backup(path, copy, o.threads, o.progress);
      });
  define(
      type, "verify", {"path"}, MEMBERS(Reporting, progress), "Reads every byte, and returns what is wrong.",
      +[](const Path& path, const Reporting& o) { return Store::verify(path, o.progress); });
  define(
      type, "repair", {"path"}, MEMBERS(Operating, salvage, threads, progress), "Rebuilds a damaged index.",
      +[](const Path& path, const Operating& o) { return Store::repair(path, o.salvage, o.threads, o.progress); });
}

}  // namespace

void add_writes(nb::module_& module, nb::handle type) {
  add_batch(module);
  add_builds(type);
  const auto reporting = MEMBERS(Reporting, progress);
  define(
      type, "write", {"self", "batch"}, MEMBERS(Writing, model, progress),
      "Makes a batch's changes, and returns once they are synced.",
      +[](Self self, const Batch& batch, const Writing& o) {
        return app::write(*self, batch, self.model(o.model).encoder(&*self), with_warnings({}), o.progress);
      });
  define(type, "add", {"self", "items"}, Members<Adding>().include(reading_keywords()).include(reporting),
         "Inserts or replaces whatever build() takes.", +add);
  define(
      type, "remove", {"self", "ids?"}, MEMBERS(Removing, where),
      "Removes items with their pairs, by their ids or by a filter. It reports absent ids.",
      +[](Self self, const std::optional<std::vector<string>>& ids, const Removing& o) {
        require(ids.has_value() != o.where.has_value(), "remove takes either ids or `where`");
        return app::remove(*self, ids.value_or(std::vector<string>()), o.where);
      });
  define(
      type, "update", {"self", "where", "set"}, reporting,
      "Sets fields in the items that pass a filter. None unsets one.",
      +[](Self self, const string& where, const Any& set, const Reporting& o) {
        Batch batch;
        {
          const nb::gil_scoped_acquire gil;
          batch.changes().emplace_back(update_where(where, Py<Any>::write(set)));
        }
        return self->write(batch, o.progress);
      });
  define(
      module, "bind_filter", {"filter", "values"},
      "The filter with each :name replaced by its value, as `params` does it.",
      +[](const string& filter, const Metadata& values) { return bind_filter(filter, values); });
  define(
      type, "name", {"self", "names"}, "Names concepts.",
      +[](Self self, const std::vector<ConceptName>& names) { self->name(names); });
  define(
      type, "rename", {"self", "concepts", "name"}, MEMBERS(Renaming, threshold),
      "Gives one name to these numbers and names.",
      +[](Self self, const std::vector<string>& concepts, const string& name, const Renaming& o) {
        return self->rename(concepts, name, o.threshold);
      });
  define(
      type, "learn_names", {"self"}, keywords_of<NamingOptions>().include(MEMBERS(NamingOptions, vocabulary, progress)),
      "Names concepts after fields' values or words, or a vocabulary.",
      +[](Self self, const NamingOptions& o) { return self->learn_names(o); });
  define(
      type, "remember", {"self", "model"}, "Remembers a model, unless the store has one.",
      +[](Self self, const ModelRecord& model) { self->remember(model); });
  define(
      type, "define", {"self", "name"},
      Members<Defining>().include(keywords_of<Definition>()).include(MEMBERS(Defining, examples, direction, phrase)),
      "Makes a concept of your own.", +[](Self self, const string& name, Defining& definition) {
        definition.name = name;
        app::define(*self, definition, definition.phrase, self.model({}));
      });
  define(
      type, "set_phrase_encoder", {"self", "model"},
      "Embeds new phrases with this Encoder or model folder. A store that has a model uses that by itself.",
      +[](Self self, const Any& model) { self->set_phrase_encoder(model_of(model).encoder(&*self).phrases()); });
  define(
      type, "ignore", {"self", "name"}, MEMBERS(Ignoring, undo),
      "Leaves a concept out of all scores and reasons, and returns its numbers.",
      +[](Self self, const string& name, const Ignoring& o) { return self->ignore(name, o.undo); });
  define(
      type, "undefine", {"self", "name"}, "Removes one.", +[](Self self, const string& name) { self->undefine(name); });
  define(
      type, "fit_geo", {"self"},
      Members<FittingGeo>()
          .include(keywords_of<GeoOptions>())
          .include(MEMBERS(FittingGeo, vocabulary, concepts, start, store_concepts, model, progress)),
      "Fits geographic concepts to the items that have a location.",
      +[](Self self, const FittingGeo& o) { return app::fit_geo(*self, o, o.store_concepts, model_of(o.model)); });
  define(
      type, "give", {"self", "spaces", "codes"}, MEMBERS(Giving, dropped, progress),
      "Adds or replaces given spaces. `codes` has a list of GivenCode by id.",
      +[](Self self, const std::vector<GivenSpace>& spaces, const CodesById& codes, const Giving& o) {
        self->give(spaces, codes, o.dropped, o.progress);
      });
  define(type, "settle", {"self"}, "Waits for the index's background work.", +[](Self self) { self->settle(); });
  define(
      type, "compact", {"self"}, reporting, "Purges what was removed from all files.",
      +[](Self self, const Reporting& o) { return app::compact(*self, o.progress); });

  define(
      module, "export_store", {"store", "folder"}, reporting,
      "Writes Parquet tables and the dictionary to a new folder.",
      +[](Self store, const Path& folder, const Reporting& o) { export_store(*store, folder, o.progress); });
  define(
      module, "export_concepts", {"store", "folder"}, MEMBERS(Exporting, codes, progress),
      "Writes what read_explainer() needs, and the items' codes for a database.",
      +[](Self store, const Path& folder, const Exporting& o) {
        export_concepts(*store, folder, o.codes, o.progress);
      });
  define(
      module, "read_names", {"file"}, "Reads a table with the columns concept and name.",
      +[](const Path& file) { return read_names(file, with_warnings({})); });
  define(
      module, "read_pairs", {"file"}, "Reads a table with the columns a and b.",
      +[](const Path& file) { return read_pairs(file, with_warnings({})); });
  define(
      module, "read_batch", {"file"}, MEMBERS(ReadOptions, id_column, vector_column, dates, decimal, text_columns),
      "Reads a table of changes. To keep a CSV column as text, name it in `text_columns`.",
      +[](const Path& file, const ReadOptions& o) { return read_batch(file, with_warnings(o)); });
}

}  // namespace whyvec::python

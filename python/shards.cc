#include "python/parts.h"

namespace whyvec::python {
namespace {

using std::string;
using Path = std::filesystem::path;
using Cluster = const Shards&;

Transport transport_of(nb::handle function) {
  return [target = shared(function)](const std::vector<string>& requests) {
    const nb::gil_scoped_acquire gil;
    nb::list asked;
    for (const string& request : requests) asked.append(nb::bytes(request.data(), request.size()));
    std::vector<string> answers;
    for (const nb::handle answer : (*target)(asked)) {
      const nb::bytes bytes(answer);
      answers.emplace_back(bytes.c_str(), bytes.size());
    }
    return answers;
  };
}

}  // namespace

void add_shards(nb::module_& module) {
  nb::class_<Shard>(module, "Shard", "Answers for one store of a sharded collection.")
      .def(
          "__init__",
          [](Shard* self, nb::handle items, nb::handle pairs, std::size_t number, std::size_t count) {
            new (self) Shard(*Py<OpenStore>::read(items),
                             pairs.is_none() ? nullptr : Py<OpenStore>::read(pairs).store.get(), number, count);
          },
          nb::arg("items"), nb::arg("pairs").none(), nb::arg("number"), nb::arg("count"),
          nb::sig("def __init__(self, items: Store, pairs: Store | None, number: int, count: int) -> None"))
      .def(
          "answer",
          [](const Shard& self, const nb::bytes& request) {
            const std::string_view asked(request.c_str(), request.size());
            const string answer = (nb::gil_scoped_release(), self.answer(asked));
            return nb::bytes(answer.data(), answer.size());
          },
          nb::arg("request"), "An error is an answer too.");

  nb::class_<Shards> type(
      module, "Shards",
      "Store's queries across shards. transport(requests) gives each that is not empty to its shard.");
  type.def(
      "__init__",
      [](Shards* self, std::size_t count, nb::handle transport) { new (self) Shards(count, transport_of(transport)); },
      nb::arg("count"), nb::arg("transport"),
      nb::sig("def __init__(self, count: int, transport: collections.abc.Callable[[builtins.list[bytes]], "
              "builtins.list[bytes]]) -> None"));
  define(type, "items", {"self"}, "How many there are in all.", +[](Cluster self) { return self.items(); });
  define(type, "dimensions", {"self"}, "The vectors' width.", +[](Cluster self) { return self.dimensions(); });
  define(
      type, "search", {"self", "query"}, keywords_of<SearchOptions>(), "As Store's.",
      +[](Cluster self, const Floats& query, const SearchOptions& o) { return self.search(query.vector(), o); });
  define(
      type, "search_id", {"self", "id"}, keywords_of<SearchOptions>(), "As Store's.",
      +[](Cluster self, const string& id, const SearchOptions& o) { return self.search_id(id, o); });
  define(
      type, "search_batch", {"self", "queries"}, keywords_of<SearchOptions>(), "As Store's.",
      +[](Cluster self, const Floats& queries, const SearchOptions& o) {
        return self.search_batch(queries.rows(self.dimensions()), o);
      });
  define(
      type, "list", {"self"}, keywords_of<ListOptions>(), "As Store's.",
      +[](Cluster self, const ListOptions& o) { return self.list(o); });
  define(
      type, "get", {"self", "id"}, "An item, or None.", +[](Cluster self, const string& id) { return self.get(id); });
  define(
      type, "explain", {"self", "a", "b"}, MEMBERS(Reasons, reasons), "As Store's.",
      +[](Cluster self, const string& a, const string& b, const Reasons& o) { return self.explain(a, b, o.reasons); });
  define(
      type, "explain_group", {"self", "group"}, keywords_of<GroupOptions>(), "As Store's.",
      +[](Cluster self, const string& group, const GroupOptions& o) { return self.explain_group(group, o); });
  define(
      type, "exemplars", {"self", "a", "b"}, keywords_of<ExemplarOptions>(), "As Store's.",
      +[](Cluster self, const string& a, const string& b, const ExemplarOptions& o) {
        return self.exemplars(a, b, o);
      });
  define(
      type, "check_ids", {"self", "shard"}, MEMBERS(Reporting, progress),
      "Raises InvalidInputError if another shard has an id of this one.",
      +[](Cluster self, const OpenStore& shard, const Reporting& o) { self.check_ids(*shard, o.progress); });
  define(
      type, "build_pairs", {"self", "shard", "path"},
      MEMBERS(BuildOptions, pairs, distinct, overwrite, threads, progress),
      "Builds the store of a shard's pairs, with its items' neighbours in all shards.",
      +[](Cluster self, const Path& shard, const Path& path, const BuildOptions& o) {
        return self.build_pairs(shard, path, o);
      });
}

}  // namespace whyvec::python

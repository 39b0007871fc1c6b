// The values that calls take and return.

#include <ranges>

#include "python/parts.h"
#include "render/html.h"
#include "whyvec/json.h"

namespace whyvec::python {
namespace {

using std::string;

template <class T>
nb::class_<T> with_bars(nb::class_<T> type) {
  define(type, "_repr_html_", {"self"}, "Bars, for a notebook.", +[](const T& self) { return render::to_html(self); });
  return type;
}

template <class T>
nb::class_<T> with_tables(nb::class_<T> type) {
  for (const char* name : {"to_pandas", "to_arrow"}) {
    type.def(
        name, [name](nb::handle self) { return nb::module_::import_("whyvec._tables").attr(name)(self); },
        nb::sig(std::format("def {}(self) -> typing.Any", name).c_str()),
        "A table with a row for each hit, item, count or reason.");
  }
  return type;
}

template <class T>
std::vector<T> column(const SearchResult& result, T Hit::* member) {
  return result.hits | std::views::transform(member) | std::ranges::to<std::vector>();
}

void add_results(nb::module_& m) {
  record(
      m, "Reason", "A concept's part in a score: the drop without it, and its share.",
      MEMBERS(Reason, space, number, name, importance, contribution, phrase, examples, activations, shared, evidence));
  const auto explanation = MEMBERS(Explanation, score, remainder, baseline, reasons, weak, summary);
  with_tables(with_bars(shown(
      record(m, "Explanation", "Why two items score as they do. Contributions and the remainder add up to the score.",
             explanation))));
  with_tables(with_bars(
      shown(record(m, "GroupExplanation", "Means over a group's pairs.",
                   (MEMBERS(GroupExplanation, items, other_items, sampled, standard_error)).include(explanation)))));
  with_tables(shown(record(m, "QueryExplanation", "Why a search does or does not return an item.",
                           (MEMBERS(QueryExplanation, rank, matches, failed, lacks, passage)).include(explanation))));
  record(m, "ValueConcept", "A concept that goes with a value.",
         MEMBERS(ValueConcepts::Concept, number, name, examples, correlation, share, share_elsewhere));
  shown(record(m, "ValueConcepts", "The concepts that go with one value of a field.",
               MEMBERS(ValueConcepts, value, items, concepts)));
  record(m, "Hit", "An item that a search found. Its score is exact.",
         MEMBERS(Hit, id, score, meta, reasons, summary, vector, passage));
  with_tables(shown(record(m, "DuplicateGroup", "An item and its near-copies.", MEMBERS(DuplicateGroup, items))));
  record(m, "FacetValue", "How many items have a value.", MEMBERS(Facets::Count, value, items));
  record(m, "FacetField", "A field's most common values.", MEMBERS(Facets::Field, name, values, distinct, missing));
  record(m, "FacetConcept", "How many items have a concept, and its share of the whole store.",
         MEMBERS(Facets::Concept, name, examples, items, frequency));
  with_tables(shown(record(m, "Facets", "What a set of items holds.", MEMBERS(Facets, items, fields, concepts))));
  record(m, "Plan", "How a search ran.",
         MEMBERS(Plan, strategy, most_matches, cells, cells_visited, rows_scanned, rows_rescored));
  auto result = with_bars(shown(
      record(m, "SearchResult", "Hits, best first. It is a sequence of them.", MEMBERS(SearchResult, hits, plan))));
  with_tables(result)
      .def("__len__", &SearchResult::size)
      .def(
          "__iter__", [](const SearchResult& self) { return nb::iter(Py<std::vector<Hit>>::write(self.hits)); },
          nb::sig("def __iter__(self) -> collections.abc.Iterator[Hit]"))
      .def("__getitem__",
           [](const SearchResult& self, std::ptrdiff_t i) {
             if (i < -std::ssize(self) || i >= std::ssize(self)) throw nb::index_error("there is no such hit");
             return self[static_cast<std::size_t>(i < 0 ? i + std::ssize(self) : i)];
           })
      .def(
          "__getitem__",
          [](const SearchResult& self, const nb::slice& part) {
            return nb::object(Py<std::vector<Hit>>::write(self.hits)[part]);
          },
          nb::sig("def __getitem__(self, part: slice, /) -> list[Hit]"))
      .def_prop_ro(
          "ids", [](const SearchResult& self) { return Py<std::vector<string>>::write(column(self, &Hit::id)); },
          nb::sig("def ids(self, /) -> list[str]"))
      .def_prop_ro(
          "scores", [](const SearchResult& self) { return Py<std::vector<float>>::write(column(self, &Hit::score)); },
          nb::sig("def scores(self, /) -> whyvec._inputs.Vector"));
  record(m, "Point", "An item on a plane.", MEMBERS(Point, id, x, y, other));
  record(m, "Entry", "An item of a listing.", MEMBERS(Listing::Entry, id, meta, vector));
  with_tables(
      shown(record(m, "Listing", "The number of matches, and one page of them.", MEMBERS(Listing, matches, items))));
  with_bars(shown(record(m, "Exemplar", "A pair that is alike for the same reasons.",
                         MEMBERS(Exemplar, a, b, agreement, score, reasons))));
  shown(record(m, "WriteResult", "What a write did.",
               MEMBERS(WriteResult, ids, replaced, unpaired, mixed_fields, updated, removed, absent)));
  shown(record(m, "CompactionResult", "The names and own concepts that held something of removed items.",
               MEMBERS(CompactionResult, names_dropped, concepts_redefined, concepts_dropped)));
  record(m, "RepairResult", "What a repair did.", MEMBERS(RepairResult, rebuilt, writes_lost, items_lost));
}

void add_concepts(nb::module_& m) {
  record(m, "Dictionary", "A sparse autoencoder. Its matrices are [concepts, dimensions], and come back flat.",
         MEMBERS(Dictionary, dimensions, encoder, encoder_bias, directions, bias, active, grouped, input_length,
                 first_number, threshold, gain, shift),
         5);
  const auto name = MEMBERS(ConceptName, number, name, threshold, origin, strength);
  record(m, "ConceptName", "A concept's name. An empty one takes the name away.", name, 2);
  record(m, "OwnConcept", "A concept that you have defined.",
         MEMBERS(OwnConcept, name, encoder, direction, bias, threshold, examples, counter_examples, odds, share), 3);
  record(m, "GivenSpace", "Concepts whose codes come with the items.",
         MEMBERS(GivenSpace, title, version, size, names, directions, bias), 3, hidden_bytes(&GivenSpace::model))
      .def_prop_rw(
          "model", [](const GivenSpace& self) { return nb::bytes(self.model.data(), self.model.size()); },
          [](GivenSpace& self, const nb::bytes& bytes) { self.model.assign(bytes.c_str(), bytes.size()); });
  record(m, "GivenCode", "An item's code in a given space.", MEMBERS(GivenCode, space, version, concepts, activations),
         4);
  record(m, "Activation", "How strongly an item has a concept.",
         MEMBERS(Activation, number, name, activation, examples));
  auto code = record(m, "Code", "An item's concepts, and the names that it passes, for another database.",
                     MEMBERS(Code, concepts, activations, names, end));
  define(
      code, "sparsevec", {"self"}, "As pgvector reads it. Concept k is at k + 1.",
      +[](const Code& self) { return self.sparsevec(); });
  const auto summary = Members<ConceptSummary>().include(name).include(
      MEMBERS(ConceptSummary, items, frequency, mean_activation, space, aliases, examples, ignored));
  shown(record(m, "ConceptSummary", "A concept, and how many items have it.", summary));
  record(m, "Member", "An item that has a concept.", MEMBERS(ConceptDetail::Member, id, activation, meta));
  record(m, "Companion", "A concept that occurs with another.",
         MEMBERS(ConceptDetail::Companion, number, name, items, overlap));
  shown(record(m, "ConceptDetail", "A concept's strongest items and companions.",
               Members<ConceptDetail>().include(summary).include(
                   MEMBERS(ConceptDetail, strongest, co_occurring, largest, histogram))));
}

void add_figures(nb::module_& m) {
  record(m, "Quality", "Measured at the build.",
         MEMBERS(Quality, variance_explained, dead_share, recall, filtered_recall));
  record(m, "Drift", "How well the dictionary fits later items.", MEMBERS(Drift, items, variance_explained, worse));
  record(m, "Health", "What an operator should know.", MEMBERS(Health, merge_failure, outdated_index));
  shown(record(m, "Info", "A store's sizes and quality.",
               (MEMBERS(Info, items, dimensions, metric, concepts, active, named, pairs, own_pairs, pairs_per_item,
                        distinct, dictionary, model, fields, text_fields, next_number, cells, located, geo_concepts,
                        given_spaces, quality, drift, declared_fields, health, phrases, ignored))
                   .include(MEMBERS(Info, keywords, language, documents))));
  record(m, "PairFigures", "Of one kind of pairs.",
         MEMBERS(Evaluation::Pairs, pairs, score, remainder_share, unexplained_share, recoverability, top_drop,
                 random_drop, top_share, named_share, fitting_share));
  shown(record(m, "Evaluation", "How far the reasons can be trusted.",
               MEMBERS(Evaluation, variance_explained, reasons, random, stored)));
  record(m, "ModelRecord", "What a store remembers of its model.",
         MEMBERS(ModelRecord, folder, photo_probe, text_probe, text_field), 0);
}

}  // namespace

void add_records(nb::module_& module) {
  add_results(module);
  add_concepts(module);
  add_figures(module);
  const auto item = MEMBERS(Item, id, vector, meta, codes, located_by_photo);
  record(module, "Item", "An id, a vector and metadata. With an empty id, the store numbers it.", item, 2);
  shown(record(module, "StoredItem", "An item with its concepts.",
               Members<StoredItem>().include(item).include(MEMBERS(StoredItem, concepts, other_concepts))));
}

}  // namespace whyvec::python

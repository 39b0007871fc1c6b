
#include <algorithm>
#include <format>
#include <ranges>
#include <utility>

#include "ingest/export/codes.h"
#include "ingest/export/export_files.h"
#include "ingest/export/parquet_writing.h"
#include "ingest/output.h"
#include "ingest/table.h"
#include "storage/files.h"
#include "whyvec/error.h"
#include "whyvec/ingest.h"
#include "whyvec/json.h"

namespace whyvec {
namespace ingest {
namespace {

namespace fs = std::filesystem;

// A table whose cells are all metadata.
template <class Row, class Cells>
class Rows final : public ItemSource {
 public:
  Rows(const std::vector<Row>& rows, Cells cells) : rows_(rows), cells_(cells) {}

  bool next(Item& item) override {
    if (taken_ == rows_.size()) return false;
    item.meta = cells_(rows_[taken_++]);
    return true;
  }
  std::string place() const override { return {}; }

 private:
  const std::vector<Row>& rows_;
  Cells cells_;
  std::size_t taken_ = 0;
};

template <class Row, class Cells>
void write_rows(const fs::path& path, const std::vector<Row>& rows, Cells cells) {
  if (!rows.empty()) write_parquet(path, [&] { return std::make_unique<Rows<Row, Cells>>(rows, cells); }, {});
}

void write_given(const Store& store, const fs::path& path) {
  GivenSpacesFile file{store.given_spaces()};
  const auto items = store.items();
  for (Item item; items->next(item);) file.codes[item.id] = item.codes;
  write_file(path, to_bytes(file));
}

std::string unused_name(std::string name, const std::vector<std::string>& fields) {
  while (std::ranges::count(fields, name, lower_case) > 0) name.insert(0, "_");
  return name;
}

List list_of(const std::vector<float>& values) {
  List list;
  list.reserve(values.size());
  for (const float value : values) list.emplace_back(double{value});
  return list;
}

void write_background(const Store& store, const fs::path& folder) {
  write_rows(folder / kOwnConcepts, store.own_concepts(), [](const OwnConcept& own) {
    return Metadata{{"name", own.name},
                    {"encoder", list_of(own.encoder)},
                    {"direction", list_of(own.direction)},
                    {"bias", double{own.bias}},
                    {"threshold", double{own.threshold}},
                    {"examples", List(own.examples.begin(), own.examples.end())},
                    {"counter_examples", List(own.counter_examples.begin(), own.counter_examples.end())},
                    {"odds", own.odds},
                    {"share", own.share}};
  });
  write_rows(folder / kQueries, store.query_sample(),
             [](const auto& query) { return Metadata{{"vector", list_of(query)}}; });
  if (store.model().folder.empty() && store.model().text_field.empty()) return;
  write_rows(folder / kModel, std::vector{store.model()}, [](const ModelRecord& model) {
    Metadata row{{"folder", model.folder}, {"text_field", model.text_field}};
    if (!model.photo_probe.empty()) row["photo_probe"] = list_of(model.photo_probe);
    if (!model.text_probe.empty()) row["text_probe"] = list_of(model.text_probe);
    return row;
  });
}

// With `codes`, the items' codes are written instead of the items and the pairs.
void write_export(const Store& store, const fs::path& folder, std::optional<Codes> codes, const Progress& progress) {
  const Info info = store.info();
  const ItemColumns columns{unused_name("id", info.fields), unused_name("vector", info.fields), info.dimensions};
  if (codes) {
    store.explainer();
    write_codes(store, folder, *codes, progress);
  } else {
    write_parquet(folder / kItems, [&] { return store.items(); }, columns, progress);
    const auto ends = [](const IdPair& pair) { return Metadata{{"a", pair.first}, {"b", pair.second}}; };
    write_rows(folder / kOwnPairs, store.own_pairs(), ends);
    write_rows(folder / kNeighbourPairs, store.neighbour_pairs(), ends);
  }
  if (!info.dictionary.empty()) {
    write_dictionary(store.explainer().dictionary(), folder / kSae);
    std::vector<ConceptSummary> named = store.concepts();
    std::erase_if(named,
                  [](const ConceptSummary& summary) { return summary.space != "sae" && summary.space != "own"; });
    write_rows(folder / kMeans, named, [](const ConceptSummary& c) {
      return Metadata{{"space", c.space}, {"concept", std::int64_t{c.number}}, {"mean_activation", c.mean_activation}};
    });
    std::vector<ConceptName> names;
    for (const ConceptSummary& summary : named) {
      if (summary.name.empty() || summary.space != "sae") continue;
      names.push_back(summary);
      names.append_range(summary.aliases);
    }
    write_rows(folder / kNames, names, [](const ConceptName& name) {
      return Metadata{{"concept", std::int64_t{name.number}},
                      {"name", name.name},
                      {"threshold", double{name.threshold}},
                      {"origin", std::string(kOriginNames[static_cast<std::size_t>(name.origin)])},
                      {"strength", double{name.strength}}};
    });
  }
  write_background(store, folder);
  if (info.geo_concepts > 0 && !codes) write_file(folder / kGeo, to_bytes(store.geo().model()));
  if (!info.given_spaces.empty() && !codes) write_given(store, folder / kGiven);
  if (!codes) storage::copy_uploads(store.path(), folder);
  // The manifest is written last, because it marks the export as complete.
  write_file(
      folder / kManifest,
      to_json(Metadata{{"metric", std::string(kMetricNames[static_cast<std::size_t>(info.metric)])},
                       {"pairs", static_cast<std::int64_t>(info.pairs_per_item)},
                       {"distinct", info.distinct},
                       {"fields", List(info.declared_fields.begin(), info.declared_fields.end())},
                       {"ignored", List(std::from_range, info.ignored | std::views::transform(
                                                                            [](std::int64_t k) { return Scalar(k); }))},
                       {"next_number", static_cast<std::int64_t>(info.next_number.value_or(0))},
                       {"variance_explained", std::format("{}", info.quality.variance_explained)},
                       {"keywords", List(info.keywords.begin(), info.keywords.end())},
                       {"language", info.language},
                       {"passages", info.documents.has_value()},
                       {"id_column", columns.id},
                       {"vector_column", columns.vector}}) +
          '\n');
}

void export_whole_or_nothing(const Store& store, const fs::path& folder, std::optional<Codes> codes,
                             const Progress& progress) {
  make_folder(folder, store.path());
  try {
    write_export(store.snapshot(), folder, codes, progress);
  } catch (...) {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
    throw;
  }
}

}  // namespace
}  // namespace ingest

void export_store(const Store& store, const std::filesystem::path& folder, const Progress& progress) {
  ingest::export_whole_or_nothing(store, folder, std::nullopt, progress);
}

void export_concepts(const Store& store, const std::filesystem::path& folder, Codes codes, const Progress& progress) {
  ingest::export_whole_or_nothing(store, folder, codes, progress);
}

}  // namespace whyvec

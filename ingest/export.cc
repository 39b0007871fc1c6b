// An export's folder, written and read.

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "compute/faiss_file.h"
#include "ingest/checkpoints.h"
#include "ingest/codes.h"
#include "ingest/parquet_writing.h"
#include "ingest/table.h"
#include "whyvec/error.h"
#include "whyvec/ingest.h"
#include "whyvec/json.h"

namespace whyvec {
namespace ingest {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kManifest = "whyvec.json";
constexpr std::string_view kItems = "items.parquet";
constexpr std::string_view kOwnPairs = "own_pairs.parquet";
constexpr std::string_view kNeighbourPairs = "neighbour_pairs.parquet";
constexpr std::string_view kNames = "names.parquet";
constexpr std::string_view kOwnConcepts = "own_concepts.parquet";
constexpr std::string_view kQueries = "queries.parquet";
constexpr std::string_view kModel = "model.parquet";
constexpr std::string_view kMeans = "means.parquet";
constexpr std::string_view kGeo = "geo.model";
constexpr std::string_view kGiven = "given.spaces";
constexpr std::string_view kSae = "sae";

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

class WithCodes final : public ItemSource {
 public:
  WithCodes(ItemSource& items, const CodesById& codes) : items_(items), codes_(codes) {}

  bool next(Item& item) override {
    if (!items_.next(item)) return false;
    const auto found = codes_.find(item.id);
    item.codes = found == codes_.end() ? std::vector<GivenCode>() : found->second;
    return true;
  }
  std::string place() const override { return items_.place(); }
  std::uint64_t size() const override { return items_.size(); }
  std::string fingerprint() const override { return items_.fingerprint(); }

 private:
  ItemSource& items_;
  const CodesById& codes_;
};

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
                    {"threshold", double{own.threshold}}};
  });
  write_rows(folder / kQueries, store.query_sample(),
             [](const auto& query) { return Metadata{{"vector", list_of(query)}}; });
  if (store.model().folder.empty()) return;
  write_rows(folder / kModel, std::vector{store.model()}, [](const ModelRecord& model) {
    Metadata row{{"folder", model.folder}};
    if (!model.photo_probe.empty()) row["photo_probe"] = list_of(model.photo_probe);
    if (!model.text_probe.empty()) row["text_probe"] = list_of(model.text_probe);
    return row;
  });
}

void read_background(const fs::path& folder, BuildOptions& options) {
  const auto for_each_row = [&](std::string_view name, const auto& take) {
    if (std::error_code ignored; !fs::exists(folder / name, ignored)) return;
    const auto table = open_table(Input::open(folder / name), {});
    const auto floats = [&](std::string_view column) {
      std::vector<float> values;
      if (const auto found = table->find(column)) table->append_floats(*found, values);
      return values;
    };
    while (table->next()) take(*table, floats);
  };
  for_each_row(kOwnConcepts, [&](const Table& table, const auto& floats) {
    options.own_concepts.push_back({table.text(table.require("name")), floats("encoder"), floats("direction"),
                                    floats("bias").at(0), floats("threshold").at(0)});
  });
  if (options.queries.empty())
    for_each_row(kQueries,
                 [&](const Table& /*table*/, const auto& floats) { options.queries.push_back(floats("vector")); });
  for_each_row(kModel, [&](const Table& table, const auto& floats) {
    if (options.model.folder.empty())
      options.model = {table.text(table.require("folder")), floats("photo_probe"), floats("text_probe")};
  });
}

// With `codes`, those take the place of the items and the pairs.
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
    std::erase_if(named, [](const ConceptSummary& summary) { return summary.name.empty() || summary.space != "sae"; });
    write_rows(folder / kNames, named, [](const ConceptName& name) {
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
  // Last, since it marks the export as whole.
  write_file(folder / kManifest,
             to_json(Metadata{{"metric", std::string(kMetricNames[static_cast<std::size_t>(info.metric)])},
                              {"pairs", static_cast<std::int64_t>(info.pairs_per_item)},
                              {"distinct", info.distinct},
                              {"next_number", static_cast<std::int64_t>(info.next_number.value_or(0))},
                              {"variance_explained", fmt::format("{}", info.quality.variance_explained)},
                              {"id_column", columns.id},
                              {"vector_column", columns.vector}}) +
                 '\n');
}

void export_whole_or_nothing(const Store& store, const fs::path& folder, std::optional<Codes> codes,
                             const Progress& progress) {
  make_folder(folder);
  try {
    write_export(store.snapshot(), folder, codes, progress);
  } catch (...) {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
    throw;
  }
}

// The caller's own choices come first.
void read_export(const fs::path& folder, ReadOptions& reading, BuildOptions& options) {
  const auto manifest = open_table(Input::open(folder / kManifest), {});
  manifest->next();
  const auto text = [&](std::string_view name) { return manifest->text(manifest->require(name)); };
  const auto has = [&](std::string_view name) {
    std::error_code ignored;
    return fs::exists(folder / name, ignored);
  };
  reading.id_column = text("id_column");
  reading.vector_column = text("vector_column");
  if (has(kOwnPairs)) options.own_pairs = read_pairs(folder / kOwnPairs);
  if (!options.metric && !options.pairs && !options.distinct && has(kNeighbourPairs))
    options.neighbour_pairs = read_pairs(folder / kNeighbourPairs);
  const auto* metric = std::ranges::find(kMetricNames, text("metric"));
  if (metric == kMetricNames.end()) reject(manifest->place(), "the metric is unknown");
  read_background(folder, options);
  if (has(kGeo) && !options.geo) options.geo = geo_model_from(Input::open(folder / kGeo).bytes);
  if (!options.own_concepts.empty() && options.metric && (*options.metric == Metric::kCosine) != (*metric == "cosine"))
    reject(folder.string(), "own concepts do not carry over to or from cosine: keep the metric, or remove their file");
  if (!options.metric) options.metric = static_cast<Metric>(metric - kMetricNames.begin());
  if (!options.pairs) options.pairs = std::strtoull(text("pairs").c_str(), nullptr, 10);
  if (!options.distinct) options.distinct = text("distinct");

  options.next_number = std::strtoull(text("next_number").c_str(), nullptr, 10);

  TrainingOptions& training = options.training;
  if (!has(kSae) || training.dictionary || training.concepts + training.active + training.rows > 0 ||
      !options.like.empty())
    return;
  training.dictionary = read_dictionary(folder / kSae);
  training.accept_poor_fit = true;
  const std::string digits = text("variance_explained");
  std::from_chars(digits.data(), digits.data() + digits.size(), training.variance_explained.emplace());
  if (has(kNames)) options.names = read_names(folder / kNames);
}

}  // namespace
}  // namespace ingest

void export_store(const Store& store, const std::filesystem::path& folder, const Progress& progress) {
  ingest::export_whole_or_nothing(store, folder, std::nullopt, progress);
}

void export_concepts(const Store& store, const std::filesystem::path& folder, Codes codes, const Progress& progress) {
  ingest::export_whole_or_nothing(store, folder, codes, progress);
}

Explainer read_explainer(const std::filesystem::path& path, std::optional<Metric> metric) {
  std::error_code ignored;
  if (std::filesystem::exists(path / "WHYVEC", ignored)) {
    const Store store = Store::open(path);
    if (!metric || metric == store.info().metric) return store.explainer();
    throw Error(ErrorCode::kInvalidArgument, "a store's explainer has the store's metric");
  }
  if (!is_export(path)) return {read_dictionary(path), metric.value_or(Metric::kCosine)};
  ReadOptions reading;
  BuildOptions options{.metric = metric, .pairs = 0};
  ingest::read_export(path, reading, options);
  if (!options.training.dictionary) ingest::reject(path.string(), "the export has no dictionary");
  std::vector<float> means;
  const auto table = ingest::open_table(ingest::Input::open(path / ingest::kMeans), {});
  while (table->next()) table->append_floats(table->require("mean_activation"), means);
  return {*options.training.dictionary, options.metric.value_or(Metric::kCosine), options.names, options.own_concepts,
          means};
}

bool is_export(const std::filesystem::path& folder) {
  std::error_code ignored;
  return std::filesystem::exists(folder / ingest::kManifest, ignored);
}

Info build_from_files(const std::filesystem::path& store, const std::vector<std::filesystem::path>& inputs,
                      const ReadOptions& reading, BuildOptions options, const Reader& read) {
  if (inputs.size() != 1 || !is_export(inputs[0])) {
    if (std::error_code ignored; !options.metric && options.like.empty() && !inputs.empty() &&
                                 std::filesystem::is_regular_file(inputs[0], ignored))
      options.metric = compute::FaissFile::metric_in(ingest::Input::open(inputs[0]).bytes);
    return Store::build(store, *(read ? read(inputs, reading) : read_items(inputs, reading)), options);
  }
  ReadOptions of_export = reading;
  ingest::read_export(inputs[0], of_export, options);
  GivenSpacesFile given;
  if (std::error_code ignored; std::filesystem::exists(inputs[0] / ingest::kGiven, ignored))
    given = given_spaces_from(ingest::Input::open(inputs[0] / ingest::kGiven).bytes);
  if (options.given_spaces.empty()) options.given_spaces = std::move(given.spaces);
  const auto items = read_items({inputs[0] / ingest::kItems}, of_export);
  ingest::WithCodes coded(*items, given.codes);
  return Store::build(store, coded, options);
}

}  // namespace whyvec

#include <algorithm>
#include <charconv>
#include <utility>

#include "compute/faiss_file.h"
#include "ingest/export/export_files.h"
#include "ingest/table.h"
#include "storage/files.h"
#include "whyvec/error.h"
#include "whyvec/ingest.h"

namespace whyvec {
namespace ingest {
namespace {

namespace fs = std::filesystem;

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

// These three return an empty value for a column that an earlier version did not write.
std::vector<std::string> texts_in(const Table& table, std::string_view name) {
  std::vector<std::string> texts;
  if (const auto cell = table.find(name).and_then([&](std::size_t column) { return table.value(column); })) {
    compute::for_each_scalar(*cell, [&]<class T>(const T& held) {
      if constexpr (std::is_same_v<T, std::string>) texts.push_back(held);
    });
  }
  return texts;
}

std::string text_in(const Table& table, std::string_view name) {
  return table.find(name).transform([&](std::size_t column) { return table.text(column); }).value_or("");
}

std::optional<double> real_in(const Table& table, std::string_view name) {
  return table.find(name)
      .and_then([&](std::size_t column) { return table.value(column); })
      .and_then(compute::as_real<Value>);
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
                                    floats("bias").at(0), floats("threshold").at(0), texts_in(table, "examples"),
                                    texts_in(table, "counter_examples"), real_in(table, "odds").value_or(1),
                                    real_in(table, "share").value_or(0)});
  });
  if (options.queries.empty())
    for_each_row(kQueries,
                 [&](const Table& /*table*/, const auto& floats) { options.queries.push_back(floats("vector")); });
  for_each_row(kModel, [&](const Table& table, const auto& floats) {
    if (options.model.folder.empty())
      options.model = {table.text(table.require("folder")), floats("photo_probe"), floats("text_probe")};
    options.model.text_field = text_in(table, "text_field");
  });
}

// Fills in the options from an export. Options that the caller has set take precedence.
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

  options.fields.append_range(texts_in(*manifest, "fields"));
  if (options.keywords.empty()) options.keywords = texts_in(*manifest, "keywords");
  if (options.language.empty()) options.language = text_in(*manifest, "language");
  if (const auto column = manifest->find("passages")) options.passages |= manifest->value(*column) == Value(true);
  options.next_number = std::strtoull(text("next_number").c_str(), nullptr, 10);

  TrainingOptions& training = options.training;
  if (!has(kSae) || training.dictionary || training.concepts + training.active + training.rows > 0 ||
      !options.like.empty())
    return;
  training.dictionary = read_dictionary(folder / kSae);
  training.accept_poor_fit = true;
  const std::string digits = text("variance_explained");
  std::from_chars(digits.data(), digits.data() + digits.size(), training.variance_explained.emplace());
  if (const auto column = manifest->find("ignored"); column && manifest->value(*column)) {
    compute::for_each_scalar(manifest->value(*column).value_or(List()), [&]<class T>(const T& number) {
      if constexpr (std::is_arithmetic_v<T>) options.ignored.push_back(static_cast<std::uint32_t>(number));
    });
  }
  if (has(kNames)) options.names = read_names(folder / kNames);
}

}  // namespace
}  // namespace ingest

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
  return {*options.training.dictionary,
          options.metric.value_or(Metric::kCosine),
          options.names,
          options.own_concepts,
          means,
          options.ignored};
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
    ReadOptions splitting = reading;
    splitting.passages |= options.passages;
    return Store::build(store, *(read ? read(inputs, splitting) : read_items(inputs, splitting)), options);
  }
  ReadOptions of_export = reading;
  ingest::read_export(inputs[0], of_export, options);
  GivenSpacesFile given;
  if (std::error_code ignored; std::filesystem::exists(inputs[0] / ingest::kGiven, ignored))
    given = given_spaces_from(ingest::Input::open(inputs[0] / ingest::kGiven).bytes);
  if (options.given_spaces.empty()) options.given_spaces = std::move(given.spaces);
  const auto items = read_items({inputs[0] / ingest::kItems}, of_export);
  ingest::WithCodes coded(*items, given.codes);
  Info info = Store::build(store, coded, options);
  storage::copy_uploads(inputs[0], store);
  return info;
}

}  // namespace whyvec

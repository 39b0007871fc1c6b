#include "whyvec/store.h"

#include <algorithm>
#include <format>
#include <mutex>
#include <ranges>
#include <utility>

#include "engine/build/build.h"
#include "engine/contents.h"
#include "engine/devices.h"
#include "engine/explainer_state.h"
#include "engine/store_state.h"
#include "geo/engine/geo_state.h"
#include "geo/query/fit.h"
#include "index/documents.h"
#include "index/segments.h"
#include "query/concept_listing.h"
#include "query/concepts_by_value.h"
#include "query/defining.h"
#include "query/duplicates.h"
#include "query/exemplars/exemplars.h"
#include "query/explain/evaluation.h"
#include "query/explain/explain.h"
#include "query/explain/layout.h"
#include "query/explain/ranks.h"
#include "query/facets.h"
#include "query/gpu/gpu_search.h"
#include "query/name_learning.h"
#include "query/names.h"
#include "query/renaming.h"
#include "query/search/concept_search.h"
#include "query/search/listing.h"
#include "query/search/search.h"

namespace whyvec {
namespace {

using engine::SharedSnapshot;
using index::Snapshot;

class ItemsInMemory final : public ItemSource {
 public:
  explicit ItemsInMemory(std::span<const Item> items) : items_(items) {}

  bool next(Item& item) override {
    if (taken_ == items_.size()) return false;
    item = items_[taken_++];
    return true;
  }
  std::string place() const override { return std::format("item {}", taken_ - 1); }
  std::uint64_t size() const override { return items_.size(); }

 private:
  std::span<const Item> items_;
  std::size_t taken_ = 0;
};

// Every query must have a filter, so that a misspelt field name is not mistaken for "no filter".
std::string filter_of(const Item& query, std::string_view field, const ItemSource& source) {
  if (const auto* text = std::get_if<std::string>(compute::find_value(query.meta, field))) return *text;
  engine::reject([&] { return source.place(); },
                 std::format("the query has no filter in '{}': write one, such as id IS NOT NULL", field));
}

std::optional<std::string> text_of_query(const Item& query, std::string_view embedded) {
  for (const std::string_view field : {embedded, std::string_view("text")}) {
    if (const auto* text = std::get_if<std::string>(compute::find_value(query.meta, field))) return *text;
  }
  return std::nullopt;
}

std::optional<StoredItem> stored_item(const Snapshot& snapshot, std::string_view id) {
  const auto row = snapshot.find(id);
  if (!row) return std::nullopt;
  StoredItem item{engine::item_at(snapshot, *row)};
  if (const index::Documents documents(snapshot); documents.has_passages()) item.meta = documents.meta(*row);
  if (!snapshot.spaces.empty()) item.concepts = query::concepts_of_item(snapshot, *row);
  item.other_concepts = query::other_concepts(snapshot, *row);
  return item;
}

}  // namespace

Store::Store(std::unique_ptr<State> state) : state_(std::move(state)) {}
Store::Store(Store&&) noexcept = default;
Store& Store::operator=(Store&&) noexcept = default;
Store::~Store() = default;

Info Store::build(const std::filesystem::path& path, ItemSource& items, const BuildOptions& options) {
  return engine::build(storage::StoreFolder(path), items, options);
}

Info Store::build(const std::filesystem::path& path, std::span<const Item> items, const BuildOptions& options) {
  ItemsInMemory source(items);
  return build(path, source, options);
}

Store Store::create(const std::filesystem::path& path, std::size_t dimensions, const BuildOptions& options) {
  engine::check_dimensions(dimensions, [&] { return path.string(); });
  ItemsInMemory nothing({});
  engine::build(storage::StoreFolder(path), nothing, options, dimensions);
  return open(path, {.write = true, .threads = options.threads, .device = options.device});
}

Store Store::open(const std::filesystem::path& path, const OpenOptions& options) {
  const storage::StoreFolder folder(path);
  auto state = std::make_unique<State>(folder, compute::Job(options.threads, {}, engine::gpu_for(options.device)));
  if (options.write) {
    state->writer.reset(std::make_unique<engine::Writer>(folder, state->published, state->job));
  } else {
    const auto source = options.bypass_damaged_index ? engine::IndexFrom::kFilesOrRecords : engine::IndexFrom::kFiles;
    state->published.set(engine::read_store(folder, state->on_cpu(), nullptr, source).snapshot);
  }
  return Store(std::move(state));
}

bool Store::refresh() {
  if (engine::Writer* writer = state_->writer.get()) return writer->refresh();
  const std::scoped_lock lock(state_->refreshing);
  const SharedSnapshot known = state_->published.get();
  const auto& folder = state_->folder;
  if (!folder || !engine::is_stale(*folder, *known)) return false;
  const SharedSnapshot latest = engine::read_store(*folder, state_->on_cpu(), known.get()).snapshot;
  state_->published.set(latest);
  return latest->generation.id != known->generation.id || latest->manifest.writes != known->manifest.writes;
}

void Store::preload(const Progress& progress) const {
  index::check_files(*state_->current(), state_->job.reporting_to(progress));
}

Store Store::snapshot() const {
  auto state = std::make_unique<State>(std::nullopt, state_->job);
  state->published.set(state_->current());
  return Store(std::move(state));
}

SearchResult Store::search(std::span<const float> query, const SearchOptions& options) const {
  const SharedSnapshot snapshot = state_->current(options.dictionary);
  engine::check_query(snapshot->manifest, query, [] { return "the query"; });
  return query::Search(*snapshot, options).run(query);
}

SearchResult Store::search(const SearchOptions& options) const {
  const SharedSnapshot snapshot = state_->current(options.dictionary);
  return query::Search(*snapshot, options).run(std::span<const float>());
}

SearchResult Store::search_id(std::string_view id, const SearchOptions& options) const {
  const SharedSnapshot snapshot = state_->current(options.dictionary);
  const query::Search search(*snapshot, options);
  const index::Row row = snapshot->require(id);
  return search.run(snapshot->vector(row), row);
}

std::vector<SearchResult> Store::search_batch(std::span<const float> queries, const SearchOptions& options,
                                              std::span<const std::string> filters,
                                              std::span<const std::string> texts) const {
  const SharedSnapshot snapshot = state_->current(options.dictionary);
  const compute::MatrixView rows = engine::check_queries(snapshot->manifest, queries);
  for (const auto& [count, what] : {std::pair(filters.size(), "filters"), {texts.size(), "texts"}}) {
    if (count > 0 && count != rows.rows)
      throw Error(ErrorCode::kInvalidArgument, std::format("there are {} {} for {} queries", count, what, rows.rows));
  }
  query::Search search(*snapshot, options);
  if (filters.empty()) search.prepare_for(rows.rows, state_->job);
  return search.run(rows, filters, 0, state_->job.reporting_to(options.progress), texts);
}

void Store::search_batch(ItemSource& queries, const SearchOptions& options,
                         const std::function<void(SearchResult)>& take, std::string_view filter_field) const {
  const SharedSnapshot snapshot = state_->current(options.dictionary);
  query::Search search(*snapshot, options);
  const std::size_t most = state_->job.gpu() != nullptr ? query::kGpuBatch : 0;
  compute::Matrix waiting(std::max<std::size_t>(256, std::min(most, 100 * most / (options.k + 1))),
                          snapshot->manifest.dimensions);
  if (filter_field.empty()) search.prepare_for(queries.size() > 0 ? queries.size() : waiting.rows(), state_->job);
  Item item;
  for (std::size_t done = 0, count = waiting.rows(); count == waiting.rows(); done += count) {
    std::vector<std::string> filters;
    std::vector<std::string> ids;
    std::vector<std::string> texts;
    for (count = 0; count < waiting.rows() && queries.next(item); ++count) {
      engine::check_query(snapshot->manifest, item.vector, [&] { return queries.place(); });
      std::ranges::copy(item.vector, waiting[count].begin());
      ids.push_back(item.id);
      texts.push_back(text_of_query(item, snapshot->background->model.text_field).value_or(options.query_text));
      if (!filter_field.empty()) filters.push_back(filter_of(item, filter_field, queries));
    }
    for (auto&& [result, id] :
         std::views::zip(search.run(waiting.view().slice(0, count), filters, done, state_->job, texts), ids)) {
      result.query_id = std::move(id);
      take(std::move(result));
    }
  }
}

SearchResult Store::search_concepts(const SearchOptions& options) const {
  return query::search_concepts(*state_->current(options.dictionary), options);
}

QueryExplanation Store::explain_query(std::span<const float> query, std::string_view id,
                                      const SearchOptions& options) const {
  const SharedSnapshot snapshot = state_->current(options.dictionary);
  if (!query.empty()) engine::check_query(snapshot->manifest, query, [] { return "the query"; });
  return query::explain_rank(*snapshot, query, std::nullopt, snapshot->require(id), options);
}

QueryExplanation Store::explain_query_id(std::string_view query, std::string_view id,
                                         const SearchOptions& options) const {
  const SharedSnapshot snapshot = state_->current(options.dictionary);
  const index::Row row = snapshot->require(query);
  return query::explain_rank(*snapshot, snapshot->vector(row), row, snapshot->require(id), options);
}

Listing Store::list(const ListOptions& options) const {
  return query::list(*state_->current(options.dictionary), options);
}

Facets Store::facets(const FacetOptions& options) const {
  const SharedSnapshot snapshot = state_->current(options.dictionary);
  return query::count_facets(*snapshot, query::Selection(*snapshot, options.where).rows(), options);
}

Facets Store::facets(std::span<const Hit> hits, const FacetOptions& options) const {
  const SharedSnapshot snapshot = state_->current(options.dictionary);
  const query::Selection selection(*snapshot, options.where);
  std::vector<index::Row> rows;
  for (const Hit& hit : hits) {
    const auto row = snapshot->find(compute::PassageId{hit.id, hit.passage}.text());
    if (row && selection.contains(*row)) rows.push_back(*row);
  }
  return query::count_facets(*snapshot, std::move(rows), options);
}

std::vector<DuplicateGroup> Store::duplicates(const DuplicateOptions& options) const {
  return query::find_duplicates(*state_->current(), options, state_->on_cpu().reporting_to(options.progress));
}

Explanation Store::explain(std::string_view a, std::string_view b, std::size_t reasons, std::string_view space) const {
  if (space != concepts::kDefaultSpace) return query::explain_in_space(*state_->current(), space, a, b, reasons);
  return std::move(query::explain_pairs(*state_->current(), std::array{IdPair(a, b)}, reasons, compute::Job())[0]);
}

std::vector<Explanation> Store::explain_batch(std::span<const IdPair> pairs, std::size_t reasons) const {
  return query::explain_pairs(*state_->current(), pairs, reasons, state_->job);
}

GroupExplanation Store::explain_group(std::string_view group, const GroupOptions& options) const {
  return query::explain_group(*state_->current(options.dictionary), group, options, state_->job);
}

std::vector<Point> Store::layout(std::string_view group, std::string_view other, std::size_t k) const {
  return query::lay_out(*state_->current(), group, other, k);
}

std::vector<Exemplar> Store::exemplars(std::string_view a, std::string_view b, const ExemplarOptions& options) const {
  return std::move(exemplars_batch(std::array{IdPair(a, b)}, options)[0]);
}

std::vector<std::vector<Exemplar>> Store::exemplars_batch(std::span<const IdPair> pairs,
                                                          const ExemplarOptions& options) const {
  constexpr std::size_t kAtOnce = 1024;
  const SharedSnapshot snapshot = state_->current(options.dictionary);
  std::vector<std::vector<Exemplar>> results(pairs.size());
  for (std::size_t first = 0; first < pairs.size(); first += kAtOnce) {
    query::exemplars(*snapshot, pairs.subspan(first, std::min(kAtOnce, pairs.size() - first)), options, state_->job,
                     std::span(results).subspan(first));
  }
  return results;
}

Explainer Store::explainer() const {
  const SharedSnapshot snapshot = state_->current();
  snapshot->sae();
  const auto state = std::make_shared<Explainer::State>();
  state->concepts.manifest = snapshot->manifest;
  for (const auto& space : snapshot->spaces.all()) {
    if (space->traits().encodes_vectors) state->concepts.spaces.add(space);
  }
  state->concepts.spaces.lexicon = snapshot->spaces.lexicon;
  state->concepts.spaces.ignored = snapshot->spaces.ignored;
  state->mean_of = [snapshot](const index::ConceptSpace& space, compute::ConceptNumber k) {
    return query::mean_activation(*snapshot, space, k);
  };
  return Explainer(state);
}

Geo Store::geo() const {
  const SharedSnapshot snapshot = state_->current();
  snapshot->subspace();
  return Geo(std::make_shared<Geo::State>(snapshot, state_->job));
}

std::vector<ConceptSummary> Store::concepts() const { return query::list_concepts(*state_->current()); }

std::vector<ConceptDetail> Store::inspect(std::string_view name, std::size_t k) const {
  return query::inspect(*state_->current(), name, k);
}

std::vector<ValueConcepts> Store::concepts_by(std::string_view field, std::size_t k) const {
  return query::concepts_by_value(*state_->current(), field, k);
}

StoredItem Store::at(std::string_view id) const {
  if (auto item = get(id)) return *std::move(item);
  index::reject_id(id);
}

std::optional<StoredItem> Store::get(std::string_view id) const { return stored_item(*state_->current(), id); }

std::vector<std::optional<StoredItem>> Store::get_batch(std::span<const std::string> ids) const {
  const SharedSnapshot snapshot = state_->current();
  return {std::from_range,
          ids | std::views::transform([&](const std::string& id) { return stored_item(*snapshot, id); })};
}

std::unique_ptr<ItemSource> Store::items() const { return engine::items_of(state_->current()); }
std::vector<IdPair> Store::own_pairs() const { return engine::pairs_of(*state_->current(), true); }
std::vector<IdPair> Store::neighbour_pairs() const { return engine::pairs_of(*state_->current(), false); }
std::vector<OwnConcept> Store::own_concepts() const { return state_->current()->own_concepts(); }
std::vector<GivenSpace> Store::given_spaces() const { return state_->current()->given_spaces(); }
ModelRecord Store::model() const { return state_->current()->background->model; }
std::vector<std::vector<float>> Store::query_sample() const { return state_->current()->background->queries; }
std::size_t Store::dimensions() const { return state_->current()->manifest.dimensions; }
bool Store::has_passages() const { return state_->current()->background->passages; }
Health Store::health() const { return state_->health_of(*state_->current()); }
std::filesystem::path Store::path() const { return state_->published.get()->generation.folder.parent_path(); }

Info Store::info() const {
  const SharedSnapshot snapshot = state_->current();
  Info info = engine::info_of(*snapshot);
  info.health = state_->health_of(*snapshot);
  return info;
}

Evaluation Store::evaluate(const EvaluationOptions& options) const {
  const SharedSnapshot snapshot = state_->current();
  Evaluation result = query::evaluate(*snapshot, options, state_->job.reporting_to(options.progress));
  result.variance_explained = engine::variance_explained(snapshot->manifest.error, snapshot->manifest.variance);
  return result;
}

std::string Store::dictionary() const { return state_->current()->manifest.dictionary; }
void Store::require_dictionary(std::string_view fingerprint) const { state_->current(fingerprint); }

WriteResult Store::write(const Batch& batch, const Progress& progress) {
  return state_->writing().write(batch, progress);
}

WriteResult Store::add(ItemSource& items, const Progress& progress) {
  engine::Writer& writer = state_->writing();
  const compute::Job job(1, progress);
  engine::RepeatedIds repeated;
  Batch batch;
  for (Item item; items.next(item); item = {}) {
    if (!item.id.starts_with(kPassageMark)) repeated.check(item.id, [&] { return items.place(); });
    batch.put(std::move(item), items.place());
    if (batch.changes().size() % 16 == 0) job.report("reading", batch.changes().size(), items.size());
  }
  return writer.write(batch, progress, items.text_field());
}

WriteResult Store::add(std::span<const Item> items, const Progress& progress) {
  ItemsInMemory source(items);
  return add(source, progress);
}

WriteResult Store::remove(std::span<const std::string> ids) {
  Batch batch;
  for (const std::string& id : std::set(ids.begin(), ids.end())) batch.remove(id);
  return write(batch);
}

void Store::name(std::span<const ConceptName> names) {
  state_->writing().rename([&](const Snapshot& snapshot) { return query::replacing_first(snapshot.sae(), names); });
}

std::vector<ConceptName> Store::rename(std::span<const std::string> concepts, std::string_view name,
                                       std::optional<float> threshold) {
  query::Renaming renaming;
  state_->writing().rename([&](const Snapshot& snapshot) {
    return (renaming = query::rename(snapshot, concepts, name, threshold)).changes;
  });
  return renaming.given;
}

std::vector<ConceptName> Store::learn_names(const NamingOptions& options) {
  std::vector<ConceptName> names;
  state_->writing().rename([&](const Snapshot& snapshot) {
    names = query::suggest_names(snapshot, options, compute::Job(state_->job.threads(), options.progress));
    return query::adding(snapshot.sae(), names);
  });
  return names;
}

void Store::set_phrase_encoder(PhraseEncoder encoder) { state_->writing().set_phrase_encoder(std::move(encoder)); }

std::vector<std::uint32_t> Store::ignore(std::string_view name, bool undo) {
  std::vector<std::uint32_t> numbers;
  state_->writing().change_concepts([&](Snapshot& snapshot, storage::Sink& sink) {
    numbers = query::set_ignored(snapshot.spaces, name, !undo);
    storage::put_ignored(sink, snapshot.spaces.ignored);
  });
  return numbers;
}

void Store::remember(const ModelRecord& model) { state_->writing().remember(model); }

void Store::define(const Definition& definition) {
  state_->writing().redefine([&](const Snapshot& snapshot) {
    std::vector<OwnConcept> own = snapshot.own_concepts();
    std::erase_if(own, [&](const OwnConcept& old) { return old.name == definition.name; });
    own.push_back(query::define(snapshot, definition));
    return own;
  });
}

void Store::undefine(std::string_view name) {
  state_->writing().redefine([&](const Snapshot& snapshot) {
    std::vector<OwnConcept> own = snapshot.own_concepts();
    if (std::erase_if(own, [&](const OwnConcept& old) { return old.name == name; }) > 0) return own;
    throw Error(ErrorCode::kNotFound, std::format("you have defined no concept '{:.200}'", name));
  });
}

void Store::give(std::span<const GivenSpace> spaces, const CodesById& codes, std::span<const std::string> dropped,
                 const Progress& progress) {
  state_->writing().give({spaces, codes, dropped}, progress);
}

GeoReport Store::fit_geo(const GeoOptions& options) {
  engine::Writer& writer = state_->writing();
  const auto [model, report] = query::fit_geo(*state_->current(), options, state_->job.reporting_to(options.progress));
  writer.set_geo_model(to_bytes(model), options.progress);
  return report;
}

void Store::settle() { state_->writing().settle(); }
CompactionResult Store::compact(const Progress& progress) { return state_->writing().compact(progress); }

}  // namespace whyvec

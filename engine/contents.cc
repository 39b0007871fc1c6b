#include "engine/contents.h"

#include <algorithm>
#include <cassert>
#include <format>
#include <utility>

#include "index/documents.h"
#include "index/spaces/external_space.h"
#include "query/names.h"
#include "storage/coding.h"

namespace whyvec::engine {
namespace {

using index::PairNumber;
using index::Row;
using index::Segment;
using index::Snapshot;

class StoredItems final : public ItemSource {
 public:
  explicit StoredItems(SharedSnapshot snapshot) : snapshot_(std::move(snapshot)) {}

  bool next(Item& item) override {
    while (position_ < snapshot_->rows()) {
      const Segment& segment = snapshot_->segment_of(position_);
      row_ = segment.first_row + segment.rows->by_sequence()[position_++ - segment.first_row];
      if (!snapshot_->is_live(row_)) continue;
      item = item_at(*snapshot_, row_);
      return true;
    }
    return false;
  }

  std::string place() const override { return std::format("the item '{}'", snapshot_->id(row_)); }
  std::uint64_t size() const override { return snapshot_->items(); }
  std::string fingerprint() const override {
    return std::format("{} {}", snapshot_->generation.id, snapshot_->manifest.next_sequence);
  }

 private:
  SharedSnapshot snapshot_;
  Row position_ = 0;
  Row row_ = 0;
};

void count_pairs(const Snapshot& snapshot, Info& info) {
  for (const Segment& segment : snapshot.segments) {
    const auto is_live = [&](PairNumber pair) { return snapshot.is_live(segment, pair); };
    const auto all = std::views::iota(PairNumber{0}, static_cast<PairNumber>(segment.pairs->size()));
    const bool whole = info.items == snapshot.rows() && !segment.dead_pairs;
    info.pairs += whole ? all.size() : static_cast<std::size_t>(std::ranges::count_if(all, is_live));
    info.own_pairs += static_cast<std::size_t>(std::ranges::count_if(segment.pairs->own(), is_live));
  }
}

}  // namespace

Item item_at(const Snapshot& snapshot, Row row) {
  assert(row < snapshot.rows());
  Item item = storage::decode_item(snapshot.record(row));
  item.vector.assign_range(snapshot.vector(row));
  if (!item.codes.empty() && !snapshot.spaces.get<index::ExternalSpace>()) item.codes.clear();
  return item;
}

std::unique_ptr<ItemSource> items_of(SharedSnapshot snapshot) {
  return std::make_unique<StoredItems>(std::move(snapshot));
}

std::vector<IdPair> pairs_of(const Snapshot& snapshot, bool own) {
  std::vector<IdPair> pairs;
  for (const Segment& segment : snapshot.segments) {
    const auto add = [&](PairNumber pair) {
      const auto [a, b] = segment.pairs->ends()[pair];
      if (snapshot.is_live(segment, pair)) pairs.emplace_back(snapshot.id(a), snapshot.id(b));
    };
    const auto users = segment.pairs->own();
    if (own) std::ranges::for_each(users, add);
    for (PairNumber pair = 0; !own && pair < segment.pairs->size(); ++pair) {
      if (!std::ranges::binary_search(users, pair)) add(pair);
    }
  }
  return pairs;
}

double variance_explained(double error, double variance) { return variance > 0 ? 1 - error / variance : 0; }

Info info_of(const Snapshot& snapshot) {
  const storage::Manifest& s = snapshot.manifest;
  constexpr std::size_t kEnoughToJudge = 20;
  Info info{.items = snapshot.items(),
            .dimensions = s.dimensions,
            .metric = s.metric,
            .pairs_per_item = s.pairs_per_item,
            .distinct = s.distinct,
            .dictionary = s.dictionary,
            .model = snapshot.background->model.folder,
            .fields = snapshot.fields(),
            .cells = snapshot.cells->size(),
            .quality = {variance_explained(s.error, s.variance), s.dead_share, s.recall, s.filtered_recall},
            .drift = {s.new_items, s.new_items > 0 ? variance_explained(s.new_error, s.variance) : 0,
                      s.new_items >= kEnoughToJudge && s.variance > 0 && s.new_error > 1.25 * s.error}};
  if (!snapshot.spaces.empty()) {
    info.concepts = snapshot.sae().size();
    info.phrases = snapshot.spaces.lexicon ? snapshot.spaces.lexicon->size() : 0;
    for (const auto k : snapshot.spaces.ignored) info.ignored.push_back(snapshot.sae().describe(k).number);
    info.active = snapshot.sae().autoencoder().dictionary().active;
    for (std::size_t k = 0; k < info.concepts; ++k)
      info.named += snapshot.sae().describe(static_cast<compute::ConceptNumber>(k)).name.empty() ? 0 : 1;
  }
  std::ranges::copy_if(info.fields, std::back_inserter(info.text_fields), [&](const std::string& field) {
    return snapshot.kinds(field) == std::string(1, static_cast<char>(index::Kind::kText));
  });
  for (const Segment& segment : snapshot.segments) info.located += segment.rows->places().count();
  if (info.items < snapshot.rows()) {
    info.located = 0;
    snapshot.for_each_located([&](Row /*row*/, Location /*location*/) { ++info.located; });
  }
  if (snapshot.geo()) info.geo_concepts = snapshot.geo_cells->geometry().centre().size();
  for (const auto& space : snapshot.spaces.all_of<index::ExternalSpace>()) info.given_spaces.push_back(space->title());
  if (s.numbered) info.next_number = s.next_number;
  info.declared_fields = snapshot.background->declared_fields;
  info.keywords = query::default_keyword_fields(snapshot);
  info.language = snapshot.background->language.empty() ? "english" : snapshot.background->language;
  if (snapshot.background->passages) info.documents = index::Documents(snapshot).count();
  count_pairs(snapshot, info);
  return info;
}

}  // namespace whyvec::engine

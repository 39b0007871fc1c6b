#include "engine/changes.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <utility>

#include "engine/validation.h"
#include "query/sameness.h"
#include "storage/coding.h"

namespace whyvec::engine {
namespace {

using index::PairNumber;
using index::Row;
using index::Segment;

IdPair sorted(IdPair ids) {
  if (ids.second < ids.first) std::swap(ids.first, ids.second);
  return ids;
}

// Codes are of the photo, so they hold as long as the item names the same one.
std::vector<GivenCode> codes_left(std::string_view record, const Metadata& now) {
  std::vector<GivenCode> codes = storage::decode_codes(record);
  if (codes.empty()) return codes;
  const auto photo = [](const Metadata& meta) { return query::value_in(meta, kPhotoField); };
  if (photo(storage::decode_metadata(record)) != photo(now)) codes.clear();
  return codes;
}

class Resolver {
 public:
  Resolver(const index::Snapshot& snapshot, storage::Settings& settings)
      : snapshot_(snapshot), admission_(settings, snapshot.fields()) {}

  Changes run(const Batch& batch) && {
    for (const Batch::Change& change : batch.changes()) {
      std::visit([&](const auto& one) { apply(one); }, change);
      ++position_;
    }
    for (Touched* item : order_) settle_item(*item);
    for (const auto& [key, wish] : wishes_) settle_pair(key, wish);
    return std::move(changes_);
  }

 private:
  struct Touched {
    std::optional<Row> stored;
    std::optional<Changes::Written> now;  // None: removed.
    bool new_vector = false;
    std::optional<std::size_t> removed_at;  // The position of its last removal, which ended its pairs.
  };
  struct Wish {
    Batch::Pair change;
    std::size_t position = 0;
  };

  std::string here() const { return fmt::format("change {} of the batch", position_); }

  Touched& touch(const std::string& id) {
    const auto [entry, is_new] = touched_.try_emplace(id);
    Touched& item = entry->second;
    if (!is_new) return item;
    order_.push_back(&item);
    item.stored = snapshot_.find(id);
    if (item.stored) item.now = {std::string(snapshot_.record(*item.stored)), snapshot_.vector(*item.stored)};
    return item;
  }

  void require(const std::string& id) const {
    const auto item = touched_.find(id);
    if (item == touched_.end()) {
      snapshot_.require(id);
    } else if (!item->second.now) {
      throw Error(ErrorCode::kNotFound, fmt::format("{}: the item '{:.200}' is removed by then", here(), id));
    }
  }

  void apply(const Batch::Put& put) {
    const Place place = [&] { return put.place.empty() ? here() : put.place; };
    const std::string& id = changes_.result.ids.emplace_back(admission_.identify(put.item, place));
    Touched& item = touch(id);
    if (item.now) ++changes_.result.replaced;
    const bool keeps = put.item.codes.empty() && item.now && std::ranges::equal(item.now->vector, put.item.vector);
    const auto codes = keeps ? codes_left(item.now->record, put.item.meta) : put.item.codes;
    item.now = {admission_.record(id, put.item.meta, codes, place), put.item.vector};
    item.new_vector = true;
  }

  void apply(const Batch::Update& update) {
    require(update.id);
    auto& now = touch(update.id).now;
    if (!now) return;
    Metadata meta = storage::decode_metadata(now->record);
    for (const std::string& field : update.unset) meta.erase(admission_.spelling(field));
    for (const auto& [field, value] : update.set) meta[admission_.spelling(field)] = value;
    now->record = admission_.record(update.id, meta, update.codes.value_or(codes_left(now->record, meta)),
                                    [&] { return fmt::format("the item '{:.200}'", update.id); });
  }

  void apply(const Batch::Remove& removal) {
    require(removal.id);
    Touched& item = touch(removal.id);
    item.now.reset();
    item.removed_at = position_;
  }

  void apply(const Batch::Pair& pair) {
    require(pair.ids.first);
    require(pair.ids.second);
    if (pair.ids.first == pair.ids.second) {
      reject([&] { return here(); }, fmt::format("'{:.200}' cannot be paired with itself", pair.ids.first));
    }
    wishes_[sorted(pair.ids)] = {pair, position_};
  }

  // Calls visit(segment, pair) for the row's live pairs.
  template <class Visit>
  void for_each_pair(Row row, const Visit& visit) const {
    for (const Segment& segment : snapshot_.segments) {
      for (const PairNumber pair : segment.pairs->touching(row)) {
        if (snapshot_.is_live(segment, pair)) visit(segment, pair);
      }
    }
  }

  void settle_item(Touched& item) {
    if (item.now) (item.new_vector ? changes_.fresh : changes_.updated).push_back(*std::move(item.now));
    if (!item.stored) return;
    changes_.removed_items.push_back(snapshot_.serial(*item.stored));
    for_each_pair(*item.stored, [&](const Segment& segment, PairNumber pair) {
      changes_.erased_pairs.insert(segment.pairs->serial(pair));
      const auto [a, b] = segment.pairs->ends()[pair];
      const IdPair ids(snapshot_.id(a), snapshot_.id(b));
      const bool own = std::ranges::binary_search(segment.pairs->own(), pair);
      const auto keeps_it = [&](const std::string& id) {
        const auto end = touched_.find(id);
        return end == touched_.end() || (!end->second.removed_at && (own || !end->second.new_vector));
      };
      if (keeps_it(ids.first) && keeps_it(ids.second)) changes_.pairs[sorted(ids)] = {ids, own};
    });
  }

  void settle_pair(const IdPair& key, const Wish& wish) {
    const auto removed_since = [&](const std::string& id) {
      const auto end = touched_.find(id);
      return end != touched_.end() && end->second.removed_at > wish.position;
    };
    if (removed_since(key.first) || removed_since(key.second)) return;
    const auto a = snapshot_.find(key.first);
    const auto b = snapshot_.find(key.second);
    if (a && b) {
      for_each_pair(*a, [&](const Segment& segment, PairNumber pair) {
        if (std::ranges::count(segment.pairs->ends()[pair], *b) == 0) return;
        changes_.erased_pairs.insert(segment.pairs->serial(pair));
        changes_.removed_pairs.push_back(segment.pairs->serial(pair));
        if (!wish.change.wanted) ++changes_.result.unpaired;
      });
    }
    changes_.pairs.erase(key);
    if (wish.change.wanted) changes_.pairs[key] = {wish.change.ids, true};
  }

  const index::Snapshot& snapshot_;
  Admission admission_;
  std::size_t position_ = 0;
  std::unordered_map<std::string, Touched> touched_;
  std::vector<Touched*> order_;
  std::map<IdPair, Wish> wishes_;
  Changes changes_;
};

}  // namespace

Changes resolve(const Batch& batch, const index::Snapshot& snapshot, storage::Settings& settings) {
  return Resolver(snapshot, settings).run(batch);
}

}  // namespace whyvec::engine

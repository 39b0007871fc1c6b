#include "engine/changes.h"

#include <algorithm>
#include <format>
#include <optional>
#include <unordered_map>
#include <utility>

#include "compute/misuse.h"
#include "engine/validation.h"
#include "index/documents.h"
#include "query/filter/selection.h"
#include "query/sameness.h"
#include "storage/coding.h"
#include "whyvec/location.h"

namespace whyvec::engine {
namespace {

using index::PairNumber;
using index::Row;
using index::Segment;

IdPair sorted(const IdPair& ids) { return std::minmax(ids.first, ids.second); }

// External codes are computed from the photo, so they stay valid while the item's photo path is unchanged.
std::vector<GivenCode> codes_left(std::string_view record, const Metadata& now) {
  std::vector<GivenCode> codes = storage::decode_codes(record);
  if (codes.empty()) return codes;
  const auto photo = [](const Metadata& meta) { return query::value_in(meta, kPhotoField); };
  if (photo(storage::decode_metadata(record)) != photo(now)) codes.clear();
  return codes;
}

class Resolver {
 public:
  Resolver(const index::Snapshot& snapshot, storage::Manifest& manifest)
      : snapshot_(snapshot), documents_(snapshot), admission_(manifest, snapshot.fields(), documents_.has_passages()) {}

  Changes run(std::span<const Batch* const> batches) && {
    for (const Batch* batch : batches) {
      changes_.results.emplace_back();
      batch_start_ = position_;
      for (const Batch::Change& change : batch->changes()) {
        std::visit([&](const auto& one) { apply(one); }, change);
        ++position_;
      }
    }
    for (Touched* item : order_) settle_item(*item);
    for (const auto& [key, last] : pair_changes_) settle_pair(key, last);
    return std::move(changes_);
  }

 private:
  struct Touched {
    std::optional<Row> stored;
    std::optional<Changes::Written> now;  // Empty if the item is absent or removed.
    bool new_vector = false;
    storage::ItemChange change;
    std::optional<std::size_t> removed_at;  // The batch position of its last removal, which also drops its pairs.
  };
  struct PairChange {
    Batch::Pair change;
    std::size_t position = 0;
  };

  WriteResult& result() { return changes_.results.back(); }
  std::string here() const { return std::format("change {} of the batch", position_ - batch_start_); }

  Touched& touch(const std::string& id) {
    const auto [entry, is_new] = touched_.try_emplace(id);
    Touched& item = entry->second;
    if (!is_new) return item;
    order_.push_back(&item);
    item.change.id = id;
    item.stored = snapshot_.find(id);
    if (item.stored) item.now = {std::string(snapshot_.record(*item.stored)), snapshot_.vector(*item.stored)};
    return item;
  }

  void require(const std::string& id) const {
    const auto item = touched_.find(id);
    if (item == touched_.end()) {
      snapshot_.require(id);
    } else if (!item->second.now) {
      throw Error(ErrorCode::kNotFound, std::format("{}: the item '{:.200}' is removed by then", here(), id));
    }
  }

  bool exists(const std::string& id) const {
    const auto item = touched_.find(id);
    return item == touched_.end() ? snapshot_.find(id).has_value() : item->second.now.has_value();
  }

  // The ids of the passages that follow this one in its document, by now.
  std::vector<std::string> passages_after(const std::string& id) const {
    std::vector<std::string> ids;
    for (compute::PassageId next = documents_.parse(id); documents_.has_passages(); ids.push_back(next.text())) {
      ++next.number;
      if (!exists(next.text())) break;
    }
    return ids;
  }

  void require_document(const std::string& id) const {
    if (const auto [document, number] = documents_.parse(id); number > 1)
      reject([&] { return here(); },
             std::format("'{:.200}' is a passage: change its document, '{:.200}'", id, document));
  }

  void drop(const std::string& id) {
    Touched& item = touch(id);
    item.now.reset();
    item.removed_at = position_;
    item.change.whole = true;
  }

  // A later passage has the fields of the first one, and its own text.
  Metadata fields_of_passage(const std::string& id, const Metadata& own) {
    const auto [document, number] = documents_.parse(id);
    const auto first = touched_.find(std::string(document));
    if (first == touched_.end()) reject_stray_passage(id);
    const auto& written = first->second.now;
    if (!written || !exists(compute::PassageId{document, number - 1}.text())) reject_stray_passage(id);
    Metadata meta = storage::decode_metadata(written->record);
    for (const auto& [field, value] : own) meta[admission_.spelling(field)] = value;
    return meta;
  }

  void apply(const Batch::Put& put) {
    const Place place = [&] { return put.place.empty() ? here() : put.place; };
    const std::string id = admission_.identify(put.item, place);
    const bool is_first = documents_.parse(id).number == 1;
    Metadata meta = is_first ? put.item.meta : fields_of_passage(id, put.item.meta);
    Touched& item = touch(id);
    if (is_first) {
      result().ids.push_back(id);
      if (item.now) ++result().replaced;
      for (const std::string& passage : passages_after(id)) drop(passage);
    }
    const bool keeps = put.item.codes.empty() && item.now && std::ranges::equal(item.now->vector, put.item.vector);
    const auto codes = keeps ? codes_left(item.now->record, meta) : put.item.codes;
    item.now = {admission_.record({id, {}, std::move(meta), codes, put.item.located_by_photo, put.item.digest}, place),
                put.item.vector};
    item.new_vector = item.change.whole = true;
  }

  void apply(const Batch::Update& update) {
    require(update.id);
    require_document(update.id);
    ++result().updated;
    const std::string& text = snapshot_.background->model.text_field;
    const bool has_new_text =
        (!update.vector.empty() && compute::find_value(update.set, text) != nullptr) ||
        (!text.empty() && compute::find_value(update.set, text) == nullptr &&
         std::ranges::any_of(update.unset, [&](const std::string& field) { return compute::is_part_of(text, field); }));
    for (const std::string& passage : passages_after(update.id)) {
      if (has_new_text) {
        drop(passage);
      } else if (!update.set.empty() || !update.unset.empty()) {
        change_item({passage, update.set, update.unset});
      }
    }
    change_item(update);
  }

  // The documents that passed the filter before the batch, and that it has neither replaced nor removed.
  std::vector<std::string> ids_passing(const std::string& where) const {
    const query::Selection selection(snapshot_, where);
    if (!selection.filtered()) misuse("the filter is empty: to change every item, write id IS NOT NULL");
    std::vector<std::string> ids;
    for (const Row row : documents_.firsts(selection.rows())) {
      const auto item = touched_.find(ids.emplace_back(snapshot_.id(row)));
      if (item != touched_.end() && item->second.change.whole) ids.pop_back();
    }
    return ids;
  }

  void apply(const Batch::UpdateWhere& change) {
    if (change.set.empty() && change.unset.empty()) misuse("the update changes no field: give it `set` or `unset`");
    if (compute::find_value(change.set, "id") != nullptr || compute::find_value(change.set, "vector") != nullptr)
      misuse("an update by filter changes fields, and neither ids nor vectors");
    const std::string& text = snapshot_.background->model.text_field;
    if (compute::find_value(change.set, text) != nullptr && !snapshot_.holds(kPhotoField, ""))
      misuse(std::format("an update by filter cannot set '{}', which the vectors are made of: update the items by id",
                         text));
    for (std::string& id : ids_passing(change.where)) apply(Batch::Update{std::move(id), change.set, change.unset});
  }

  void apply(const Batch::RemoveWhere& removal) {
    for (std::string& id : ids_passing(removal.where)) apply(Batch::Remove{std::move(id)});
  }

  void change_item(const Batch::Update& update) {
    Touched& touched = touch(update.id);
    if (!touched.now) return;
    const Place place = [&] { return std::format("the item '{:.200}'", update.id); };
    Item item = storage::decode_item(touched.now->record);
    const Metadata before = item.meta;
    std::vector<std::string>& fields = touched.change.fields;
    for (const std::string& field : update.unset) {
      std::erase_if(item.meta, [&](const auto& held) { return compute::is_part_of(held.first, field); });
      fields.push_back(field);
    }
    for (const auto& [field, value] : update.set) {
      item.meta[admission_.spelling(field)] = value;
      fields.push_back(field);
    }
    if (std::ranges::any_of(fields, is_coordinate)) item.located_by_photo = false;
    item.codes = update.codes.value_or(codes_left(touched.now->record, item.meta));
    touched.change.codes = touched.change.codes || update.codes;

    if (update.vector.empty()) {
      check_embedded_text(before, item.meta, place);
    } else {
      check_vector(update.vector, snapshot_.manifest.dimensions, snapshot_.manifest.metric, place);
      if (!std::ranges::equal(touched.now->vector, update.vector)) {
        if (!update.codes) item.codes.clear();
        touched.new_vector = true;
      }
      touched.now->vector = update.vector;
      touched.change.vector = true;
    }
    touched.now->record = admission_.record(std::move(item), place);
  }

  // The engine cannot embed text, so it rejects an update that changes the embedded text but not the vector.
  void check_embedded_text(const Metadata& before, const Metadata& after, const Place& place) const {
    const std::string& field = snapshot_.background->model.text_field;
    const auto text = query::value_in(after, field);
    if (!text || text == query::value_in(before, field) || after.contains(kPhotoField)) return;
    reject(place, std::format("its vector is made of its '{}', so a new text needs a new vector: give one, or the "
                              "store's model",
                              field));
  }

  void apply(const Batch::Remove& removal) {
    require_document(removal.id);
    if (!exists(removal.id)) return result().absent.push_back(removal.id);
    ++result().removed;
    for (const std::string& passage : passages_after(removal.id)) drop(passage);
    drop(removal.id);
  }

  void apply(const Batch::Pair& pair) {
    require(pair.ids.first);
    require(pair.ids.second);
    if (pair.ids.first == pair.ids.second) {
      reject([&] { return here(); }, std::format("'{:.200}' cannot be paired with itself", pair.ids.first));
    }
    pair_changes_[sorted(pair.ids)] = {pair, position_};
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
    changes_.journal.push_back(std::move(item.change));
    if (item.now) (item.new_vector ? changes_.fresh : changes_.updated).push_back(*std::move(item.now));
    if (!item.stored) return;
    changes_.removed_items.push_back(snapshot_.sequence(*item.stored));
    for_each_pair(*item.stored, [&](const Segment& segment, PairNumber pair) {
      changes_.erased_pairs.insert(segment.pairs->sequence(pair));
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

  void settle_pair(const IdPair& key, const PairChange& last) {
    const auto removed_since = [&](const std::string& id) {
      const auto end = touched_.find(id);
      return end != touched_.end() && end->second.removed_at > last.position;
    };
    if (removed_since(key.first) || removed_since(key.second)) return;
    const auto a = snapshot_.find(key.first);
    const auto b = snapshot_.find(key.second);
    if (a && b) {
      for_each_pair(*a, [&](const Segment& segment, PairNumber pair) {
        if (!std::ranges::contains(segment.pairs->ends()[pair], *b)) return;
        changes_.erased_pairs.insert(segment.pairs->sequence(pair));
        changes_.removed_pairs.push_back(segment.pairs->sequence(pair));
        if (!last.change.wanted) ++result().unpaired;
      });
    }
    changes_.pairs.erase(key);
    if (last.change.wanted) changes_.pairs[key] = {last.change.ids, true};
  }

  const index::Snapshot& snapshot_;
  index::Documents documents_;
  Admission admission_;
  std::size_t position_ = 0;
  std::size_t batch_start_ = 0;
  std::unordered_map<std::string, Touched> touched_;
  std::vector<Touched*> order_;
  std::map<IdPair, PairChange> pair_changes_;
  Changes changes_;
};

}  // namespace

bool sets_field(const Batch& batch, std::string_view field) {
  const auto sets_it = [&]<class Change>(const Change& change) {
    if constexpr (std::is_same_v<Change, Batch::Put>) return compute::find_value(change.item.meta, field) != nullptr;
    if constexpr (requires { change.set; }) return compute::find_value(change.set, field) != nullptr;
    return false;
  };
  return std::ranges::any_of(batch.changes(), [&](const Batch::Change& change) { return std::visit(sets_it, change); });
}

Changes resolve(std::span<const Batch* const> batches, const index::Snapshot& snapshot, storage::Manifest& manifest) {
  return Resolver(snapshot, manifest).run(batches);
}

}  // namespace whyvec::engine

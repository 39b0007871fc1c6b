#include "shards/foreign_items.h"

#include <map>
#include <set>
#include <string>

#include "index/segments.h"
#include "indexing/derivation.h"
#include "storage/coding.h"

namespace whyvec::engine {
namespace {

class RecordsInMemory final : public storage::Sink {
 public:
  void put(std::string_view key, std::string_view value) override { records_[std::string(key)] = value; }
  void flush() override {}

  void scan(std::string_view first, std::string_view end, const Visit& visit) const override {
    for (auto at = records_.lower_bound(first); at != records_.end() && (end.empty() || at->first < end); ++at)
      visit(at->first, at->second);
  }

 private:
  std::map<std::string, std::string, std::less<>> records_;
};

}  // namespace

index::Snapshot with_foreign_items(const index::Snapshot& snapshot, std::span<const Item> items) {
  index::Snapshot wider = snapshot;
  RecordsInMemory records;
  const storage::SequenceNumber first = snapshot.end_sequence();
  storage::SequenceNumber end = first;
  std::set<std::string_view> seen;
  for (const Item& item : items) {
    if (!snapshot.find(item.id) && seen.insert(item.id).second)
      storage::put_item(records, end++, storage::encode_item({.id = item.id, .meta = item.meta}), item.vector);
  }
  if (end == first) return wider;
  const compute::Job job;
  index::add_rows(wider, records, end, 0, job);
  indexing::put_codes(wider, first, records, job);
  index::add_codes(wider, records, job);
  index::add_pairs(wider, records, end, job);
  return wider;
}

}  // namespace whyvec::engine

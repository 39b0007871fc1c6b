// The steps of a sharded build that need the other shards.

#include <algorithm>
#include <format>
#include <set>
#include <utility>

#include "compute/job.h"
#include "shards/shards_state.h"

namespace whyvec {
namespace {

constexpr std::size_t kPiece = 4096;

template <class Visit>
void for_each_piece(const Store& store, std::string_view stage, const Progress& progress, const Visit& visit) {
  const auto source = store.items();
  std::vector<Item> piece;
  for (std::size_t done = 0; done < source->size(); done += piece.size()) {
    compute::Job(1, progress).report(stage, done, source->size());
    piece.resize(std::min<std::size_t>(kPiece, source->size() - done));
    for (Item& item : piece) source->next(item);
    visit(piece);
  }
}

// Yields the items of other shards, fetched in batches, and then the store's own items.
class ForeignItemsFirst final : public ItemSource {
 public:
  using Fetch = std::function<std::vector<Item>(const std::vector<std::string>&)>;

  ForeignItemsFirst(std::set<std::string> foreign_items, Fetch fetch, const Store& store)
      : foreign_items_(std::move(foreign_items)),
        fetch_(std::move(fetch)),
        own_(store.items()),
        size_(foreign_items_.size() + own_->size()) {}

  bool next(Item& item) override {
    if (waiting_.empty() && !foreign_items_.empty()) {
      std::vector<std::string> ids;
      while (ids.size() < kPiece && !foreign_items_.empty())
        ids.push_back(std::move(foreign_items_.extract(foreign_items_.begin()).value()));
      waiting_ = fetch_(ids);
    }
    if (waiting_.empty()) return own_->next(item);
    item = std::move(waiting_.back());
    waiting_.pop_back();
    return true;
  }
  std::string place() const override { return "an item of a shard"; }
  std::uint64_t size() const override { return size_; }

 private:
  std::set<std::string> foreign_items_;
  Fetch fetch_;
  std::unique_ptr<ItemSource> own_;
  std::uint64_t size_;
  std::vector<Item> waiting_;
};

}  // namespace

void Shards::check_ids(const Store& shard, const Progress& progress) const {
  for_each_piece(shard, "checking ids", progress, [&](const std::vector<Item>& piece) {
    engine::shard::Find request{.ids_only = true};
    for (const Item& item : piece) request.ids.push_back(item.id);
    std::set<std::string> seen;
    for (const auto& answer : state_->ask_all(request)) {
      for (const Item& item : answer) {
        if (seen.insert(item.id).second) continue;
        throw Error(ErrorCode::kInvalidInput,
                    std::format("the id '{:.200}' is in two shards: ids must differ{}", item.id,
                                shard.info().next_number ? ", so give the files a column id" : ""));
      }
    }
  });
}

Info Shards::build_pairs(const std::filesystem::path& shard, const std::filesystem::path& path,
                         const BuildOptions& options) const {
  const Store store = Store::open(shard, {.threads = options.threads});
  const std::size_t pairs = options.pairs.value_or(5);
  const std::string distinct =
      options.distinct.value_or("").empty() ? "" : state_->field(options.distinct.value_or(""));
  std::set<std::string> foreign_items;
  for_each_piece(store, "finding neighbours in all shards", options.progress, [&](const std::vector<Item>& piece) {
    std::vector<float> vectors;
    for (const Item& item : piece) vectors.append_range(item.vector);
    // Two extra hits allow for the item itself and one copy of it.
    for (const SearchResult& result : search_batch(vectors, {.k = pairs + 2, .distinct = distinct})) {
      for (const Hit& hit : result) {
        if (!foreign_items.contains(hit.id) && !store.get(hit.id)) foreign_items.insert(hit.id);
      }
    }
  });
  const BuildOptions of_pairs{.pairs = pairs,
                              .distinct = distinct,
                              .training = {.skip_naming = true},
                              .like = shard,
                              .foreign_items = foreign_items.size(),
                              .overwrite = options.overwrite,
                              .threads = options.threads,
                              .progress = options.progress};
  ForeignItemsFirst items(std::move(foreign_items), [&](const auto& ids) { return state_->require(ids); }, store);
  return Store::build(path, items, of_pairs);
}

}  // namespace whyvec

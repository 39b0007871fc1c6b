// Computes the word, prototype and circuit codes of items that are added or updated.

#include <algorithm>
#include <map>
#include <utility>

#include "ingest/media/embedding.h"
#include "ingest/table.h"
#include "methods/ingest/study.h"
#include "whyvec/error.h"

namespace whyvec {
namespace ingest {
namespace {

class Coding {
 public:
  Coding(Store store, Encoder encoder, ReadOptions options)
      : store_(std::move(store)), encoder_(std::move(encoder)), options_(std::move(options)) {
    const std::vector<GivenSpace> spaces = store_.given_spaces();
    for (const auto make : {word_coder, prototype_coder, circuit_coder}) {
      if (Coder coder = make(spaces, encoder_)) coders_.push_back(std::move(coder));
    }
  }

  int threads() const { return compute::Job(encoder_.threads()).threads(); }

  void complete(std::size_t count, const std::function<Item&(std::size_t)>& item_at) const {
    std::vector<std::string> failures(count);
    compute::Job(threads()).parallel_for(
        count, 1, [&](std::size_t i, std::size_t /*end*/) { failures[i] = complete(item_at(i)); });
    for (const std::string& failure : failures) {
      if (!failure.empty()) notify(options_, failure + "; it gets no words, prototypes or circuits");
    }
  }

 private:
  // Returns an error message if the photo cannot be read. An item without a vector keeps the stored one.
  std::string complete(Item& item) const {
    if (!item.codes.empty()) return {};
    auto stored = store_.get(item.id);
    if (stored && (item.vector.empty() || stored->vector == item.vector) &&
        photo_file(stored->meta) == photo_file(item.meta))
      item.codes = std::move(stored->codes);
    if (!item.codes.empty() || coders_.empty() || photo_file(item.meta).empty()) return {};
    const std::size_t side = enough_side(encoder_);
    Photo photo;
    try {
      photo = read_photo(photo_file(item.meta, store_), side);
    } catch (const Error& error) {
      return error.what();
    }
    for (const Coder& coder : coders_) std::ranges::move(coder(photo), std::back_inserter(item.codes));
    return {};
  }

  Store store_;
  Encoder encoder_;
  ReadOptions options_;
  std::vector<Coder> coders_;
};

class CodedItems final : public Embedding {
 public:
  CodedItems(std::unique_ptr<ItemSource> items, Coding coding) : items_(std::move(items)), coding_(std::move(coding)) {}

  std::uint64_t size() const override { return items_->size(); }
  std::string text_field() const override { return items_->text_field(); }

 private:
  bool read_ahead() override {
    bool more = true;
    while (more && std::ssize(ready_) < std::ptrdiff_t{16} * coding_.threads()) {
      Item item;
      more = items_->next(item);
      if (more) ready_.emplace_back(std::move(item), items_->place());
    }
    coding_.complete(ready_.size(), [&](std::size_t i) -> Item& { return ready_[i].first; });
    return more;
  }

  std::unique_ptr<ItemSource> items_;
  Coding coding_;
};

}  // namespace
}  // namespace ingest

std::unique_ptr<ItemSource> with_codes(std::unique_ptr<ItemSource> items, const Store& store, const Encoder& encoder,
                                       const ReadOptions& options) {
  if (store.given_spaces().empty()) return items;
  return std::make_unique<ingest::CodedItems>(std::move(items), ingest::Coding(store.snapshot(), encoder, options));
}

Batch with_codes(Batch batch, const Store& store, const Encoder& encoder, const ReadOptions& options) {
  if (store.given_spaces().empty()) return batch;
  std::vector<Item*> items;
  std::map<Batch::Update*, Item> moved;
  for (Batch::Change& change : batch.changes()) {
    if (auto* put = std::get_if<Batch::Put>(&change)) items.push_back(&put->item);
    if (auto* update = std::get_if<Batch::Update>(&change);
        update && !update->codes && !photo_file(update->set).empty())
      items.push_back(&(moved[update] = {.id = update->id, .vector = update->vector, .meta = update->set}));
  }
  ingest::Coding(store.snapshot(), encoder, options).complete(items.size(), [&](std::size_t i) -> Item& {
    return *items[i];
  });
  for (auto& [update, item] : moved) update->codes = std::move(item.codes);
  return batch;
}

}  // namespace whyvec

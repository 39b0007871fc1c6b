// Keeps the methods' spaces current as items come in.

#include <algorithm>
#include <utility>

#include "ingest/media/embedding.h"
#include "ingest/methods/study.h"
#include "ingest/table.h"
#include "whyvec/error.h"

namespace whyvec {
namespace ingest {
namespace {

class CodedItems final : public Embedding {
 public:
  CodedItems(std::unique_ptr<ItemSource> items, Store store, Encoder encoder, ReadOptions options)
      : items_(std::move(items)), store_(std::move(store)), encoder_(std::move(encoder)), options_(std::move(options)) {
    const std::vector<GivenSpace> spaces = store_.given_spaces();
    for (const auto make : {word_coder, prototype_coder, circuit_coder}) {
      if (Coder coder = make(spaces, encoder_)) coders_.push_back(std::move(coder));
    }
  }

  std::uint64_t size() const override { return items_->size(); }

 private:
  bool read_ahead() override {
    const compute::Job job(encoder_.threads());
    bool more = true;
    while (more && std::ssize(ready_) < std::ptrdiff_t{16} * job.threads()) {
      Item item;
      more = items_->next(item);
      if (more) ready_.emplace_back(std::move(item), items_->place());
    }
    std::vector<std::string> failures(ready_.size());
    job.parallel_for(ready_.size(), 1,
                     [&](std::size_t i, std::size_t /*end*/) { failures[i] = complete(ready_[i].first); });
    for (const std::string& failure : failures) {
      if (!failure.empty()) notify(options_, failure + "; it gets no words, prototypes or circuits");
    }
    return more;
  }

  // Returns why its photo cannot be read.
  std::string complete(Item& item) const {
    if (!item.codes.empty()) return {};
    if (auto stored = store_.get(item.id); stored && stored->vector == item.vector)
      item.codes = std::move(stored->codes);
    if (!item.codes.empty() || coders_.empty() || photo_file(item.meta).empty()) return {};
    const std::size_t side = enough_side(encoder_);
    Photo photo;
    try {
      photo = read_photo(photo_file(item.meta), side);
    } catch (const Error& error) {
      return error.what();
    }
    for (const Coder& coder : coders_) std::ranges::move(coder(photo), std::back_inserter(item.codes));
    return {};
  }

  std::unique_ptr<ItemSource> items_;
  Store store_;
  Encoder encoder_;
  ReadOptions options_;
  std::vector<Coder> coders_;
};

}  // namespace
}  // namespace ingest

std::unique_ptr<ItemSource> with_codes(std::unique_ptr<ItemSource> items, const Store& store, const Encoder& encoder,
                                       const ReadOptions& options) {
  if (store.given_spaces().empty()) return items;
  return std::make_unique<ingest::CodedItems>(std::move(items), store.snapshot(), encoder, options);
}

}  // namespace whyvec

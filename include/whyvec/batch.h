#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "whyvec/item.h"

namespace whyvec {

// A list of changes that Store::write() applies in order and atomically. An update or a pair that names an absent id
// fails the whole batch. Only one thread at a time may add to a batch.
class Batch {
 public:
  struct Put {
    Item item;
    std::string place;  // Identifies the item in error messages. Default: its position in the batch.
  };
  struct Update {
    std::string id;
    Metadata set;
    std::vector<std::string> unset;
    std::optional<std::vector<GivenCode>> codes;
    std::vector<float> vector;  // Empty: the vector is unchanged.
  };
  struct Remove {
    std::string id;
  };
  struct Pair {
    IdPair ids;
    bool wanted = true;
  };
  struct UpdateWhere {
    std::string where;
    Metadata set;
    std::vector<std::string> unset;
  };
  struct RemoveWhere {
    std::string where;
  };
  using Change = std::variant<Put, Update, Remove, Pair, UpdateWhere, RemoveWhere>;

  // Inserts an item or replaces the one with its id, and pairs it with its neighbours. User-added pairs are kept.
  Batch& put(Item item, std::string place = {}) { return add(Put{std::move(item), std::move(place)}); }

  // Sets and unsets metadata fields; unsetting "maker" also unsets "maker.name". Other fields, the vector and the pairs
  // are kept. Changing the text that was embedded requires a new vector: see with_embeddings().
  Batch& update(std::string id, Metadata set, std::vector<std::string> unset = {}) {
    return add(Update{std::move(id), std::move(set), std::move(unset)});
  }

  // Replaces an item's vector, and pairs it with its new neighbours. Other fields and user-added pairs are kept.
  Batch& update_vector(std::string id, std::vector<float> vector, Metadata set = {}) {
    return add(Update{.id = std::move(id), .set = std::move(set), .vector = std::move(vector)});
  }

  // Replaces all of an item's codes in external spaces.
  Batch& recode(std::string id, std::vector<GivenCode> codes) {
    return add(Update{std::move(id), {}, {}, std::move(codes)});
  }

  // Removes an item with all its pairs. An absent id is only reported, so that a retry is safe.
  Batch& remove(std::string id) { return add(Remove{std::move(id)}); }

  // These two change every item that passed the filter before the batch, unless the batch has replaced or removed it
  // since. The filter must not be empty.
  Batch& update_where(std::string where, Metadata set, std::vector<std::string> unset = {}) {
    return add(UpdateWhere{std::move(where), std::move(set), std::move(unset)});
  }
  Batch& remove_where(std::string where) { return add(RemoveWhere{std::move(where)}); }

  // Adds a pair of your own, such as a click or a match, as an exemplar. It survives rebuilds and item replacement.
  Batch& pair(std::string a, std::string b) { return add(Pair{{std::move(a), std::move(b)}}); }

  // Removes a pair if it exists, whether a user or the store added it.
  Batch& unpair(std::string a, std::string b) { return add(Pair{{std::move(a), std::move(b)}, false}); }

  const std::vector<Change>& changes() const { return changes_; }
  std::vector<Change>& changes() { return changes_; }

 private:
  Batch& add(Change&& change) {
    changes_.push_back(std::move(change));
    return *this;
  }

  std::vector<Change> changes_;
};

}  // namespace whyvec

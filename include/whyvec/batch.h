#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "whyvec/item.h"

namespace whyvec {

// Changes that Store::write() makes in order, all of them or none: an update, a removal or a pair that names an absent
// id fails them all. One thread at a time may add to it.
class Batch {
 public:
  struct Put {
    Item item;
    std::string place;  // Names the item in error messages. Empty: its position in the batch does.
  };
  struct Update {
    std::string id;
    Metadata set;
    std::vector<std::string> unset;
    std::optional<std::vector<GivenCode>> codes;
    std::vector<float> vector;  // Empty: it stays.
  };
  struct Remove {
    std::string id;
  };
  struct Pair {
    IdPair ids;
    bool wanted = true;
  };
  using Change = std::variant<Put, Update, Remove, Pair>;

  // Inserts an item or replaces the one with its id, and pairs it with its neighbours. Users' pairs stay.
  Batch& put(Item item, std::string place = {}) { return add(Put{std::move(item), std::move(place)}); }

  // Sets and unsets metadata fields, and with "maker" unsets "maker.name" too. The other fields, the vector and the
  // pairs stay. A new text for the field that was embedded needs a new vector: see with_embeddings().
  Batch& update(std::string id, Metadata set, std::vector<std::string> unset = {}) {
    return add(Update{std::move(id), std::move(set), std::move(unset)});
  }

  // Replaces an item's vector, and pairs it with its new neighbours. The other fields and users' pairs stay.
  Batch& update_vector(std::string id, std::vector<float> vector, Metadata set = {}) {
    return add(Update{.id = std::move(id), .set = std::move(set), .vector = std::move(vector)});
  }

  // Replaces all of an item's codes in external spaces.
  Batch& recode(std::string id, std::vector<GivenCode> codes) {
    return add(Update{std::move(id), {}, {}, std::move(codes)});
  }

  // Removes an item with all its pairs.
  Batch& remove(std::string id) { return add(Remove{std::move(id)}); }

  // Adds a pair of your own, such as a click or a match, as an exemplar. Rebuilds and replacements keep it.
  Batch& pair(std::string a, std::string b) { return add(Pair{{std::move(a), std::move(b)}}); }

  // Removes a pair, whoever made it, if there is one.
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

// Brings a new store up to date with the one that it is like, and with the one that it replaces.
#pragma once

#include <optional>
#include <vector>

#include "engine/build/build.h"
#include "storage/folder.h"

namespace whyvec::engine {

class Handover {
 public:
  // Call it before the build reads its items. If the new store is like the one that it replaces, that one's writer
  // keeps a journal from now on, or from the start of an interrupted attempt on the same input. Throws kConflict if
  // writes since that attempt cannot be carried over. Both arguments must outlive this.
  Handover(const storage::StoreFolder& target, const Recipe& recipe);

  // `staged` holds the new store. If the target is a store, hold its generation from here to the swap. Throws kConflict
  // rather than lose a write.
  Info finish(const storage::StoreFolder& staged) const;

 private:
  std::vector<storage::ItemChange> changes_up_to(const Reading& latest) const;
  [[noreturn]] void refuse(std::string_view reason) const;

  const storage::StoreFolder& target_;
  const Recipe& recipe_;
  std::optional<storage::SequenceNumber> journal_start_;
  std::optional<std::uint64_t> acknowledged_;  // By a target whose records cannot be read.
};

}  // namespace whyvec::engine

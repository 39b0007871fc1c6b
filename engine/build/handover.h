// Carries state and concurrent writes over to a new store, from the `like` store and from the store it replaces.
#pragma once

#include <optional>
#include <vector>

#include "engine/build/build.h"
#include "storage/folder.h"

namespace whyvec::engine {

class Handover {
 public:
  // Construct it before the build reads its items. If `like` is the store being replaced, that store's writer keeps a
  // journal from now on, or from the start of an interrupted attempt. Throws kConflict if writes since that attempt
  // cannot be carried over. Both arguments must outlive this object.
  Handover(const storage::StoreFolder& target, const Recipe& recipe);

  // `staged` holds the new store. If the target exists, the caller must hold its generation lock from this call until
  // the swap. Throws kConflict rather than lose a write.
  Info finish(const storage::StoreFolder& staged) const;

 private:
  std::vector<storage::ItemChange> changes_up_to(const Reading& latest) const;
  [[noreturn]] void refuse(std::string_view reason) const;

  const storage::StoreFolder& target_;
  const Recipe& recipe_;
  std::optional<storage::SequenceNumber> journal_start_;
  std::optional<std::uint64_t> acknowledged_;  // The target's write count, if its records cannot be read.
};

}  // namespace whyvec::engine

#pragma once

#include <span>
#include <string>
#include <vector>

#include "index/snapshot.h"

namespace whyvec::query {

// The fields that results keep, as SearchOptions::fields describes them. The names must outlive it.
class FieldChoice {
 public:
  // Throws kInvalidArgument for a field that the store has never had.
  FieldChoice(const index::Snapshot& snapshot, std::span<const std::string> fields);

  void apply(Metadata& meta) const;

 private:
  std::span<const std::string> fields_;
};

}  // namespace whyvec::query

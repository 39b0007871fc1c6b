// These throw kInvalidArgument, for calls that do not fit the store or whose options are out of range.
#pragma once

#include <string>

#include "whyvec/error.h"

namespace whyvec {

[[noreturn]] inline void misuse(const std::string& message) { throw Error(ErrorCode::kInvalidArgument, message); }

inline void require(bool holds, const std::string& otherwise) {
  if (!holds) misuse(otherwise);
}

}  // namespace whyvec

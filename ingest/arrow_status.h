#pragma once

#include <arrow/result.h>
#include <arrow/status.h>

#include <format>
#include <string_view>
#include <utility>

#include "whyvec/error.h"

namespace whyvec::ingest {

// Turns Arrow's statuses into errors about one file.
struct ArrowCheck {
  ErrorCode code;
  std::string problem;

  void operator()(const arrow::Status& status) const {
    if (!status.ok()) throw Error(code, std::format("{} ({})", problem, status.message()));
  }

  template <class T>
  T operator()(arrow::Result<T> result) const {
    (*this)(result.status());
    return std::move(result).ValueUnsafe();
  }
};

}  // namespace whyvec::ingest

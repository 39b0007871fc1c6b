#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "compute/text.h"
#include "compute/truncation.h"

namespace whyvec::ingest {

// Throws kInvalidInput.
[[noreturn]] void reject(std::string_view place, std::string_view problem);

// A file's bytes, mapped. Copies share them.
struct Input {
  std::string name;
  std::string_view bytes;
  std::shared_ptr<const compute::TruncationGuard> owner;  // Null for bytes in memory.

  // Throws if the file has been truncated since it was mapped, in which case reads may have returned zeros.
  void check_whole() const;

  // Standard input and pipes are copied to a temporary file first.
  static Input open(const std::filesystem::path& path);

  // Calls `read` until it returns 0, and copies the bytes to an anonymous temporary file.
  static Input spool(std::string name, const std::function<std::size_t(std::span<char>)>& read);
};

using compute::lower_case;

std::string_view trim(std::string_view text);

}  // namespace whyvec::ingest

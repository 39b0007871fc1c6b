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

  // Throws if the file has been cut short since it was mapped. What was read of it may then be zeros.
  void check_whole() const;

  // Standard input and pipes are copied to a temporary file first.
  static Input open(const std::filesystem::path& path);

  // Copies what `read` gives, until it gives 0 bytes, to a temporary file that has no name.
  static Input spool(std::string name, const std::function<std::size_t(std::span<char>)>& read);
};

using compute::lower_case;

std::string_view trim(std::string_view text);

}  // namespace whyvec::ingest

// Faults in the C library's file calls, for this program and for RocksDB within it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>

namespace whyvec::testing {

enum class Fault : std::uint8_t {
  kNone,
  kFailOnce,  // One call fails with EIO.
  kFullDisk,  // Calls that need space fail with ENOSPC, until mend().
  kPowerCut,  // What was not synced is undone, and the process ends with kPowerCutStatus.
};

inline constexpr int kPowerCutStatus = 77;

// The fault strikes at the nth call from now that touches a file under `folder`.
void arm(Fault fault, std::size_t nth, const std::filesystem::path& folder);

bool has_struck();
void mend();

}  // namespace whyvec::testing

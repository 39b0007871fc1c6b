// Reading a mapped file past its end raises SIGBUS, which would kill the host program. While a guard exists, a mapping
// whose file was truncated reads as zeros instead. The first guard installs a SIGBUS handler, which forwards all other
// faults to the previous handler.
#pragma once

#include <cstddef>
#include <span>

namespace whyvec::compute {

// While this lives, a mapping whose file has been cut short reads as zeros. The first guard installs a handler of
// SIGBUS, which passes every other fault on to the handler that it found.
class TruncationGuard {
 public:
  // The mapping must outlive this.
  explicit TruncationGuard(std::span<const std::byte> mapping);
  TruncationGuard(const TruncationGuard&) = delete;
  TruncationGuard& operator=(const TruncationGuard&) = delete;
  ~TruncationGuard();

  // Whether the file's last bytes are still present and unchanged. Costs one memory read.
  bool is_whole() const;

  struct Slot;

 private:
  Slot* slot_;
  std::span<const std::byte> tail_;
  std::size_t tail_digest_;
};

}  // namespace whyvec::compute

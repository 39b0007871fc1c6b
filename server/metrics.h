#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

namespace whyvec::server {

// Counts requests for Prometheus. Safe to share between threads.
class Metrics {
 public:
  // `route` must come from a small fixed set, and must outlive this.
  void count(std::string_view route, int status, double seconds);
  std::string text(bool merges_fail) const;

 private:
  static constexpr std::array kBounds = {0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0};

  struct Tally {
    std::map<int, std::uint64_t> by_status;
    std::array<std::uint64_t, kBounds.size()> within{};
    std::uint64_t count = 0;
    double seconds = 0;
  };

  mutable std::mutex mutex_;
  std::map<std::string_view, Tally> by_route_;
};

}  // namespace whyvec::server

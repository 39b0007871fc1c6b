#include "server/metrics.h"

#include <format>

namespace whyvec::server {

void Metrics::count(std::string_view route, int status, double seconds) {
  const std::scoped_lock lock(mutex_);
  Tally& tally = by_route_[route];
  ++tally.by_status[status];
  ++tally.count;
  tally.seconds += seconds;
  for (std::size_t i = 0; i < kBounds.size(); ++i) tally.within[i] += seconds <= kBounds[i] ? 1 : 0;
}

std::string Metrics::text(bool merges_fail) const {
  const std::scoped_lock lock(mutex_);
  std::string counts = "# TYPE whyvec_requests_total counter\n";
  std::string times = "# TYPE whyvec_request_seconds histogram\n";
  for (const auto& [route, tally] : by_route_) {
    for (const auto& [status, count] : tally.by_status)
      counts += std::format("whyvec_requests_total{{route=\"{}\",status=\"{}\"}} {}\n", route, status, count);
    for (std::size_t i = 0; i < kBounds.size(); ++i)
      times += std::format("whyvec_request_seconds_bucket{{route=\"{}\",le=\"{}\"}} {}\n", route, kBounds[i],
                           tally.within[i]);
    times += std::format(
        "whyvec_request_seconds_bucket{{route=\"{0}\",le=\"+Inf\"}} {1}\n"
        "whyvec_request_seconds_sum{{route=\"{0}\"}} {2}\nwhyvec_request_seconds_count{{route=\"{0}\"}} {1}\n",
        route, tally.count, tally.seconds);
  }
  return counts + times + std::format("# TYPE whyvec_merge_failing gauge\nwhyvec_merge_failing {:d}\n", merges_fail);
}

}  // namespace whyvec::server

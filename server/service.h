#pragma once

#include <chrono>

#include "app/recipes.h"
#include "server/exchange.h"
#include "server/metrics.h"
#include "server/server.h"
#include "server/turns.h"
#include "whyvec/encoder.h"

namespace whyvec::server {

inline constexpr std::size_t kMostBodyBytes = 32U << 20U;
inline constexpr std::chrono::seconds kPatience{10};     // Timeout for socket I/O, and for waiting to compute.
inline constexpr std::chrono::seconds kLongestCall{30};  // For a request to arrive, and for work that can be cancelled.

// Answers requests. Safe to share between threads.
class Service {
 public:
  explicit Service(const Options& options);

  // fetch_body() is called only after the request has passed the access checks.
  Response answer(Request request, const std::function<std::string()>& fetch_body);

  void preload(const Progress& progress) const { store_.preload(progress); }
  void refresh() { store_.refresh(); }

 private:
  Encoder encoder();
  Response dispatch(Request& request, const std::function<std::string()>& fetch_body, std::string_view& label);

  Options options_;
  Store store_;
  app::KeptEncoder encoder_;
  Turns turns_;
  Turns turn_to_write_{1};
  Metrics metrics_;
};

}  // namespace whyvec::server

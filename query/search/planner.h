#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "query/filter/selection.h"
#include "query/search/ranking.h"
#include "whyvec/options.h"
#include "whyvec/results.h"

namespace whyvec::query {

// Up to this many matches, ordering the cells costs more than scanning every match.
inline constexpr std::size_t kFewMatches = 1000;

struct Request {
  std::size_t k = 10;
  double recall = 0.95;  // 1: exact.
  std::size_t most_rows = kAll;
  std::span<const std::uint32_t> cells;  // If set, the nearest cells. The CPU then ranks only these.
};

// A search is exact if the request or the stop rule says so.
bool is_exact(const index::VectorIndex& index, const Request& request);

// The margin of quantisation error that a recall target needs, in standard deviations.
float margin_for(double recall);

// How a search is to run, on either device.
struct Route {
  Plan::Strategy strategy = Plan::Strategy::kExact;
  float margin = 0;
  index::StopRule::Test stop;
  bool follows_pairs = false;  // Never on a GPU.
};

Route route_for(const Selection& selection, const Request& request, Device device = Device::kCpu);

// Replaces `plan` with that of a further search for the same query, and accumulates the row counts.
void follow_with(Plan& plan, const Plan& next);

// The min(k, matches) selected rows nearest to the query, best first. Adds its work to `plan`.
std::vector<Scored> nearest(const Selection& selection, std::span<const float> query, const Request& request,
                            Plan& plan);

}  // namespace whyvec::query

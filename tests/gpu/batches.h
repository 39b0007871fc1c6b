#pragma once

#include <algorithm>
#include <iterator>
#include <span>
#include <string>
#include <vector>

#include "tests/fixtures.h"

namespace whyvec::testing {

inline std::vector<float> joined(std::span<const Item> items) {
  std::vector<float> values;
  for (const Item& item : items) std::ranges::copy(item.vector, std::back_inserter(values));
  return values;
}

// For planted items: every kind of condition, on common and on rare values.
inline std::vector<std::string> varied_filters(std::size_t count) {
  const std::vector<std::string> patterns = {"",
                                             "concept(#)",
                                             "concept(#) > p70",
                                             "NOT concept(#) AND NOT concept(1#) OR sale",
                                             "concept(#) AND price BETWEEN 5 AND 50",
                                             "family IN (#, 1#, 2#, 31)",
                                             "rare = 1 OR concept(#) > 0.2 AND concept(2#) <= 0.1",
                                             "sizes CONTAINS 'XL' AND colour != 'red'",
                                             "colour IS NULL AND NOT (n < #00)",
                                             "n < 0",
                                             "concept(#) >= 0"};
  std::vector<std::string> filters;
  for (std::size_t i = 0; i < count; ++i) {
    std::string& filter = filters.emplace_back(patterns[i % patterns.size()]);
    std::ranges::replace(filter, '#', static_cast<char>('0' + i % 10));
  }
  return filters;
}

inline void expect_same_reasons(std::span<const Reason> found, std::span<const Reason> expected, double scale) {
  ASSERT_EQ(found.size(), expected.size());
  for (const Reason& reason : expected) {
    const auto same = std::ranges::find(found, reason.number, &Reason::number);
    ASSERT_NE(same, found.end());
    EXPECT_NEAR(same->importance, reason.importance, 2e-5 * (1 + std::abs(scale)));
    EXPECT_NEAR(same->contribution, reason.contribution, 2e-5 * (1 + std::abs(scale)));
  }
}

}  // namespace whyvec::testing

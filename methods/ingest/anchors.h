// Where words lie in a photo, on the grid of its regions: [positions, words].
#pragma once

#include <span>
#include <string>
#include <vector>

#include "compute/matrix.h"
#include "whyvec/methods.h"

namespace whyvec::ingest {

// Throws kInvalidInput for a box or a map that is out of range.
void check_anchor(const Anchor& anchor);

// Sets the word's column to the share of each region that the anchor covers, where that is larger.
void paint(const Anchor& anchor, const Regions& regions, std::size_t word, compute::Matrix& anchors);

// Safe to share between threads.
class ClipAnchors {
 public:
  ClipAnchors(const WordOptions& options, std::span<const std::string> words, int threads);

  compute::Matrix cosines(const Regions& regions) const;

 private:
  Regions by_red_circles(const Regions& regions) const;

  Encoder clip_;
  bool one_pass_;
  compute::Matrix words_;
};

}  // namespace whyvec::ingest

// Language-anchored decomposition (arXiv 2607.07264). A photo's features A are [positions, channels], and its anchors S
// [positions, words] say how well each word fits each position. The basis W minimises |A - S W|^2.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "compute/job.h"
#include "compute/matrix.h"

namespace whyvec::concepts {

struct Anchored {
  compute::MatrixView features;
  compute::MatrixView anchors;  // From 0 to 1.
};

// Returns directions in feature space: a row for each word, and a last one for what no word covers. They are
// non-negative unless a feature is negative.
compute::Matrix fit_directions(std::span<const Anchored> photos, const compute::Job& job);

// The precision matrix of the fit's residuals. Their covariance is shrunk towards the identity before inversion.
compute::Matrix precision_of(std::span<const Anchored> photos, compute::MatrixView directions, const compute::Job& job);

// Finds words in a photo by non-negative least squares. Residuals are weighted by the precision matrix, so that
// variation unrelated to the words has little effect.
class Basis {
 public:
  // `readers` are the directions times the precision.
  Basis(compute::Matrix directions, compute::Matrix readers);
  static Basis weighed(compute::Matrix directions, compute::MatrixView precision);

  compute::MatrixView directions() const { return directions_.view(); }
  compute::MatrixView readers() const { return readers_.view(); }
  std::size_t words() const { return directions_.rows() - 1; }

  // The coefficient of each direction at each position: [directions, positions].
  compute::Matrix maps(compute::MatrixView features) const;

 private:
  compute::Matrix directions_;
  compute::Matrix readers_;
  compute::Matrix gram_;
};

// For each word, the correlation between its anchors and its maps, on photos that its direction was not fitted to.
std::vector<double> evidence_for_words(std::span<const Anchored> photos, compute::MatrixView precision,
                                       const compute::Job& job);

// Turns the cosines between positions and words, which are strongly correlated, into anchors. It subtracts the
// position's mean and the word's, divides by three standard deviations, and clamps to [0, 1]. NaN becomes 0.
void sharpen(std::span<compute::Matrix> cosines);

// Regresses the embeddings on the activations. Returns the intercept, and then a row for each concept.
compute::Matrix directions_for(compute::MatrixView activations, compute::MatrixView embeddings,
                               const compute::Job& job);

}  // namespace whyvec::concepts

// Finds which of a vocabulary's words are true of each photo. They then stand in for the words of a text.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "compute/job.h"
#include "compute/matrix.h"
#include "concepts/phrase_vectors.h"

namespace whyvec::indexing {

// Returns, for each word, the positions of the photos that it is among the best few words for, in ascending order.
// `photos` has at most 65,536 embeddings, centred on `mean`. `words` has unit directions, centred on the words' mean.
std::vector<std::vector<std::uint16_t>> tag_photos(compute::MatrixView photos, std::span<const float> mean,
                                                   compute::MatrixView words, const compute::Job& job);

// The same from embeddings as a model gives them, of which a photo's may be empty. Rare words are left out.
std::vector<concepts::CountedPhrase> tags_of(std::span<const std::vector<float>> photos, std::span<const Word> words,
                                             const compute::Job& job);

}  // namespace whyvec::indexing

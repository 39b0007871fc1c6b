// Finds the phrases of a set of texts, and infers their directions from the texts' embeddings.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "compute/job.h"
#include "compute/matrix.h"
#include "concepts/words.h"

namespace whyvec::concepts {

struct CountedPhrase {
  PhraseKey key = 0;
  std::string text;                  // Its most common spelling, with ASCII letters in lower case.
  std::vector<std::uint16_t> items;  // The positions of the texts that have it, in ascending order.
};

// Returns up to `most` phrases that recur in the texts, but not in nearly all, the most common first. There are at most
// 65,536 texts.
std::vector<CountedPhrase> recurring_phrases(std::span<const std::string> texts, std::size_t most);

// In both calls, `items` holds the texts' centred embeddings, scaled to a mean squared length of 1.

// Removes the phrases whose items are no more alike than others. Such a phrase says nothing about an embedding.
void keep_predictable(std::vector<CountedPhrase>& phrases, compute::MatrixView items, const compute::Job& job);

// Returns a direction for each phrase, such that an item is about the sum of its phrases' directions. This ridge
// regression separates phrases that occur together better than the mean of each phrase's items does.
compute::Matrix inferred_directions(std::span<const CountedPhrase> phrases, compute::MatrixView items,
                                    const compute::Job& job);

}  // namespace whyvec::concepts

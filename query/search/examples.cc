#include "query/search/examples.h"

#include <format>

#include "compute/dense.h"
#include "compute/misuse.h"
#include "whyvec/limits.h"

namespace whyvec::query {

Examples::Examples(const index::Snapshot& snapshot, const SearchOptions& options)
    : snapshot_(snapshot), liked_(options.like.size()) {
  if (liked_ + options.unlike.size() > kMaxExamples)
    misuse(std::format("`like` and `unlike` take at most {} ids", kMaxExamples));
  for (const std::string& id : options.like) rows_.push_back(snapshot.require(id));
  for (const std::string& id : options.unlike) rows_.push_back(snapshot.require(id));
}

std::vector<float> Examples::operator()(std::span<const float> query) const {
  constexpr float kAversion = 0.5F;
  const bool cosine = snapshot_.manifest.metric == Metric::kCosine;
  std::vector<float> result(snapshot_.manifest.dimensions);
  const auto add = [&](std::span<const float> vector, float weight) {
    compute::combine(1, result, weight * concepts::input_scale(vector, cosine ? 1 : 0), vector, result);
  };

  // Words score far lower against photos than photos do. So they get a small push, and it starts from the photos' mean.
  const index::Lexicon* lexicon = snapshot_.spaces.lexicon.get();
  const bool is_words = !query.empty() && lexicon != nullptr && lexicon->is_across_gap(query);
  const float aversion = rows_.size() == liked_ ? 0 : is_words ? kAversion / 3 : kAversion;
  const float each = (is_words ? 1 : 1 + aversion) / static_cast<float>(liked_ + (query.empty() ? 0 : 1));
  if (!query.empty()) add(query, each);
  if (is_words) compute::combine(1, result, aversion, lexicon->record().item_mean, result);
  for (std::size_t i = 0; i < rows_.size(); ++i)
    add(snapshot_.vector(rows_[i]), i < liked_ ? each : -aversion / static_cast<float>(rows_.size() - liked_));
  if (cosine && compute::dot(result, result) < 1e-12F) misuse("the examples cancel each other out");
  return result;
}

}  // namespace whyvec::query

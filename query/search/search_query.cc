// Scores and explains items for one query of a Search.
#include <algorithm>
#include <cmath>
#include <utility>

#include "compute/dense.h"
#include "compute/misuse.h"
#include "query/keywords/hybrid.h"
#include "query/search/search.h"

namespace whyvec::query {

using index::Row;

Search::Query::Query(const Search& search, const Selection& selection, std::span<const float> vector,
                     std::optional<Row> self, std::string_view text)
    : search_(search), selection_(selection), self_(self), text_(text) {
  const SearchOptions& options = search.options_;
  if (options.mode != SearchMode::kKeyword) {
    if (vector.empty() && options.like.empty())
      misuse("the search has no query: give it a vector, a text, an id or `like`");
    vector_ = vector;
    place_vector();
  }
  if (options.mode == SearchMode::kVector) return;
  if (text.empty()) misuse("a search by keywords needs a text");
  const KeywordQuery& keywords = keywords_.emplace(search.snapshot_, search.keyword_fields_, text);
  matches_ = keywords.matches(selection);
  if (vector_.empty()) return;
  keyword_scale_ = options.keyword_weight * keyword_scale(search.snapshot_, vector_, keywords);
  for (Scored& match : matches_) match.score *= static_cast<float>(keyword_scale_);
}

void Search::Query::place_vector() {
  const std::span<const float> given = vector_;
  if (!search_.examples_.empty()) vector_ = moved_ = search_.examples_(vector_);
  if (search_.steers()) vector_ = moved_ = search_.steering_(vector_);
  const index::Snapshot& snapshot = search_.snapshot_;
  const index::Lexicon* lexicon = &search_.index_ == &snapshot ? snapshot.spaces.lexicon.get() : nullptr;
  if (const std::string& change = search_.options_.change; !change.empty()) {
    const bool has_mean = snapshot.manifest.metric == Metric::kL2;
    directed_.emplace(snapshot, vector_,
                      has_mean ? snapshot.spaces.lexicon->record().item_mean : std::span<const float>(), change);
  } else if (lexicon != nullptr && !given.empty() && search_.options_.like.empty() && lexicon->is_across_gap(given)) {
    std::vector<float> origin = lexicon->record().model_mean;
    compute::scale(origin, std::sqrt(compute::dot(given, given)));
    directed_.emplace(snapshot, vector_, origin, text_);
  } else if (search_.ignores()) {
    vector_ = subject().encoded().embedding;
  }
}

const Subject& Search::Query::subject() const {
  const index::Snapshot& snapshot = search_.snapshot_;
  if (subject_) return *subject_;
  if (self_ && moved_.empty()) return subject_.emplace(snapshot, *self_);
  code_ = snapshot.sae().autoencoder().encode(vector_);
  std::string text = self_ ? text_of(snapshot, *self_) : std::string(text_);
  for (const Row row : search_.examples_.rows().first(search_.options_.like.size())) {
    if (text.size() < concepts::kMostTextBytes) text += '\n' + text_of(snapshot, row);
  }
  return subject_.emplace(snapshot, concepts::Encoded{vector_, code_.view()}, std::move(text));
}

std::vector<Row> Search::Query::excluded() const {
  std::vector rows(std::from_range, search_.examples_.rows());
  if (self_) rows.push_back(*self_);
  return rows;
}

float Search::Query::vector_score(Row row) const {
  const ExactScore score(search_.index_.metric(), vector_);
  return search_.ignores() ? score(Stripped(search_.snapshot_, row).get().embedding)
                           : score(search_.index_.vector(row));
}

std::vector<Scored> Search::Query::rank(std::size_t n, Plan& plan) const {
  if (vector_.empty()) {
    plan = {.strategy = Plan::Strategy::kKeywords, .most_matches = matches_.size(), .rows_rescored = matches_.size()};
    BestRows best(n, {&search_.index_});
    for (const Scored& match : matches_) best.offer(match);
    return std::move(best).sorted();
  }
  const auto find = search_.ignores() ? nearest_ignoring : nearest;
  if (matches_.empty()) return find(selection_, vector_, search_.request(n), plan);
  // The further the vector search reaches, the fewer of the keywords' matches need to be scored.
  return fuse(search_.index_, find(selection_, vector_, search_.request(3 * n), plan), matches_, n, [&](Row row) {
    ++plan.rows_rescored;
    return vector_score(row);
  });
}

std::optional<float> Search::Query::score(Row row) const {
  const float of_keywords = score_among(matches_, row);
  if (!vector_.empty()) return vector_score(row) + of_keywords;
  return of_keywords > 0 ? std::optional(of_keywords) : std::nullopt;
}

void Search::Query::add_reasons_to(Hit& hit, Row row, std::size_t count) const {
  const index::Snapshot& snapshot = search_.snapshot_;
  Explanation explanation;
  if (directed_) {
    explanation = directed_->explain({snapshot, row, hit}, count);
  } else if (has_concepts()) {
    const Subject found(snapshot, row, hit);
    add_reasons(snapshot, subject(), found, break_down(snapshot, subject(), found), count, hit);
    if (!keywords_) return;
    explanation = {.reasons = std::move(hit.reasons), .summary = std::move(hit.summary)};
  }
  if (keywords_ && keyword_scale_ > 0) add_keyword_reasons(keywords_->reasons(row, keyword_scale_), count, explanation);
  hit.reasons = std::move(explanation.reasons);
  hit.summary = std::move(explanation.summary);
}

QueryExplanation Search::Query::explain(Row row, std::size_t count) const {
  const index::Snapshot& snapshot = search_.snapshot_;
  if (!keywords_) snapshot.sae();
  QueryExplanation result;
  if (directed_) {
    const Subject item(snapshot, row);
    result = {directed_->explain(item, count)};
    result.lacks = directed_->lacking(item);
  } else if (has_concepts()) {
    const Subject item(snapshot, row);
    const concepts::Breakdown breakdown = break_down(snapshot, subject(), item);
    result = {explanation_of(snapshot, subject(), item, breakdown, count)};
    result.lacks = lacking(snapshot, subject(), item, breakdown);
  } else if (!vector_.empty()) {
    result.score = result.remainder = vector_score(row);
  }
  if (!keywords_) return result;
  const std::vector<Reason> words = keywords_->reasons(row, keyword_scale_);
  std::erase_if(result.lacks, [&](const Reason& lack) {
    return std::ranges::contains(words, compute::fold_case(lack.phrase), &Reason::name);
  });
  if (keyword_scale_ > 0) add_keyword_reasons(words, count, result);
  result.lacks.append_range(keywords_->lacking(row));
  return result;
}

}  // namespace whyvec::query

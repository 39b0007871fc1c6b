#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "index/snapshot.h"
#include "query/filter/selection.h"
#include "query/search/ranking.h"
#include "whyvec/results.h"

namespace whyvec::query {

// The words of a query, which score items by BM25. Each field is scored apart, and the scores are added up. The
// arguments must outlive it.
class KeywordQuery {
 public:
  // Throws kInvalidArgument past kMaxKeywords.
  KeywordQuery(const index::Snapshot& snapshot, std::span<const std::string> fields, std::string_view text);

  // The score of an item of average length that has each word once. 0 if no item has any of them.
  double full_score() const { return full_score_; }

  // The selected rows that have any of the words, in ascending order.
  std::vector<Scored> matches(const Selection& selection) const;

  // A reason for each word that the row has. Their contributions add up to `scale` times its score.
  std::vector<Reason> reasons(index::Row row, double scale) const;

  // The words that the row lacks.
  std::vector<Reason> lacking(index::Row row) const;

 private:
  struct Word {
    std::string_view spelling;
    std::string term;
    std::size_t code = 0;  // The position of the code that it is a part of, or else its own.
  };

  // One word's occurrences in one field.
  struct List {
    std::size_t word = 0;
    float idf = 0;
    float mean_length = 0;
    std::vector<index::TermIndex::Occurrences> occurrences;  // For each segment.
    std::vector<std::span<const std::uint32_t>> lengths;     // Likewise.

    float score(std::size_t segment, std::size_t position) const;
  };

  void read_words(std::string_view text);
  void add_lists(const std::string& field);
  std::vector<double> word_scores(index::Row row) const;
  Reason reason_for(std::size_t word) const;
  void add_evidence(index::Row row, std::span<Reason> reasons) const;

  const index::Snapshot& snapshot_;
  std::span<const std::string> fields_;
  mutable compute::Analyzer analyzer_;
  std::vector<Word> words_;
  std::vector<List> lists_;
  double full_score_ = 0;
};

// Puts keyword reasons among an explanation's own, adds them to its score and its summary, and keeps `count` reasons.
void add_keyword_reasons(std::vector<Reason> keywords, std::size_t count, Explanation& explanation);

}  // namespace whyvec::query

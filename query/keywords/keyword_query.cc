#include "query/keywords/keyword_query.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <ranges>
#include <utility>

#include "compute/misuse.h"
#include "compute/text.h"
#include "query/explain/wording.h"
#include "whyvec/limits.h"

namespace whyvec::query {
namespace {

using index::Row;

// BM25's usual k1 and b.
constexpr float kSaturation = 1.2F;
constexpr float kLengthWeight = 0.75F;

}  // namespace

float KeywordQuery::List::score(std::size_t segment, std::size_t position) const {
  const float count = occurrences[segment].counts[position];
  const auto length = static_cast<float>(lengths[segment][occurrences[segment].rows[position]]);
  return idf * (kSaturation + 1) * count /
         (count + kSaturation * (1 - kLengthWeight) + kSaturation * kLengthWeight / mean_length * length);
}

KeywordQuery::KeywordQuery(const index::Snapshot& snapshot, std::span<const std::string> fields, std::string_view text)
    : snapshot_(snapshot), fields_(fields), analyzer_(snapshot.background->language) {
  if (!compute::is_utf8(text)) throw Error(ErrorCode::kInvalidInput, "the keywords are not UTF-8 text");
  read_words(text);
  for (const std::string& field : fields) add_lists(field);
  for (List& list : lists_) {
    // If an item has the whole code, its parts together count for less than it does.
    const std::size_t code = words_[list.word].code;
    if (code != list.word && std::ranges::contains(lists_, code, &List::word))
      list.idf /= static_cast<float>(std::ranges::count(words_, code, &Word::code));
    full_score_ += list.idf;
  }
}

void KeywordQuery::read_words(std::string_view text) {
  // Stop words count only if the query has no others, as in "to be or not to be".
  for (const bool takes_stop_words : {false, true}) {
    compute::for_each_word(text, [&](std::string_view word, bool is_code) {
      if (!takes_stop_words && analyzer_.is_stop_word(word)) return true;
      std::string term = analyzer_.term_of(word);
      if (std::ranges::contains(words_, term, &Word::term)) return true;
      for (Word& part : words_) {
        if (is_code && part.spelling.data() >= word.data()) part.code = words_.size();
      }
      words_.push_back({word, std::move(term), words_.size()});
      return words_.size() <= kMaxKeywords;
    });
    if (!words_.empty()) break;
  }
  if (words_.size() > kMaxKeywords) misuse(std::format("a query has at most {} different words", kMaxKeywords));
}

// The statistics leave out removed rows, so that a score does not depend on when the index was last merged.
void KeywordQuery::add_lists(const std::string& field) {
  std::vector<const index::TermIndex*> indexes;
  std::vector<std::span<const std::uint32_t>> lengths;
  index::TermIndex::Totals totals;
  for (const index::Segment& segment : snapshot_.segments) {
    const index::TermIndex* terms = indexes.emplace_back(&segment.rows->terms(field, snapshot_.background->language));
    lengths.push_back(terms->lengths());
    totals = {totals.rows + terms->totals().rows, totals.words + terms->totals().words};
    if (!segment.dead_rows) continue;
    index::for_each_bit(segment.dead_rows->words(), [&](Row row) {
      totals = {totals.rows - std::min(lengths.back()[row], 1U), totals.words - lengths.back()[row]};
    });
  }
  for (std::size_t word = 0; word < words_.size(); ++word) {
    List list{.word = word};
    double having = 0;
    for (const auto& [segment, terms] : std::views::zip(snapshot_.segments, indexes)) {
      const std::span<const Row> rows = list.occurrences.emplace_back(terms->find(words_[word].term)).rows;
      having += static_cast<double>(segment.dead_rows
                                        ? std::ranges::count_if(rows, [&](Row row) { return segment.is_live(row); })
                                        : std::ssize(rows));
    }
    if (having == 0) continue;
    const auto rows = static_cast<double>(totals.rows);
    list.idf = static_cast<float>(std::log1p((rows - having + 0.5) / (having + 0.5)));
    list.mean_length = static_cast<float>(static_cast<double>(totals.words) / rows);
    list.lengths = lengths;
    lists_.push_back(std::move(list));
  }
}

std::vector<Scored> KeywordQuery::matches(const Selection& selection) const {
  thread_local std::vector<float> sums;  // Only the rows in `touched` mean anything.
  std::vector<Scored> found;
  for (std::size_t s = 0; s < snapshot_.segments.size(); ++s) {
    const index::Segment& segment = snapshot_.segments[s];
    sums.resize(std::max(sums.size(), segment.rows->size()));
    index::Bits touched(segment.rows->size());
    std::size_t most = 0;
    for (const List& list : lists_) {
      const std::span<const Row> rows = list.occurrences[s].rows;
      for (std::size_t i = 0; i < rows.size(); ++i) {
        sums[rows[i]] = (touched.test(rows[i]) ? sums[rows[i]] : 0) + list.score(s, i);
        touched.set(rows[i]);
      }
      most += rows.size();
    }
    found.reserve(found.size() + std::min(most, segment.rows->size()));
    index::Block block;
    index::Mask selected{};
    index::for_each_bit(touched.words(), [&](Row row) {
      if (selection.filtered() && row >= block.first + block.rows)
        selected = selection.mask(s, block = segment.rows->block_of(row));
      if (selection.filtered() ? index::test_bit(selected, row - block.first) : segment.is_live(row))
        found.push_back({sums[row], segment.first_row + row});
    });
  }
  return found;
}

std::vector<double> KeywordQuery::word_scores(Row row) const {
  const index::Segment& segment = snapshot_.segment_of(row);
  const auto s = static_cast<std::size_t>(&segment - snapshot_.segments.data());
  std::vector<double> scores(words_.size());
  for (const List& list : lists_) {
    const std::span<const Row> rows = list.occurrences[s].rows;
    const auto found = std::ranges::lower_bound(rows, row - segment.first_row);
    if (found != rows.end() && *found == row - segment.first_row)
      scores[list.word] += list.score(s, static_cast<std::size_t>(found - rows.begin()));
  }
  return scores;
}

Reason KeywordQuery::reason_for(std::size_t word) const {
  const std::string spelling(words_[word].spelling);
  return {.space = "keyword",
          .number = static_cast<std::uint32_t>(word),
          .name = compute::fold_case(spelling),
          .phrase = spelling,
          .activations = {1, 0},
          .evidence = {{{spelling}, {}}}};
}

std::vector<Reason> KeywordQuery::reasons(Row row, double scale) const {
  std::vector<double> scores = word_scores(row);
  std::vector<Reason> reasons;
  for (std::size_t word = 0; word < words_.size(); ++word) {
    // If the item has the whole code, that is one reason.
    if (const std::size_t code = words_[word].code; code != word && scores[code] > 0)
      scores[code] += std::exchange(scores[word], 0);
    if (scores[word] == 0) continue;
    Reason& reason = reasons.emplace_back(reason_for(word));
    reason.importance = reason.contribution = scale * scores[word];
    reason.activations[1] = 1;
    reason.shared = true;
  }
  add_evidence(row, reasons);
  return reasons;
}

void KeywordQuery::add_evidence(Row row, std::span<Reason> reasons) const {
  if (reasons.empty()) return;
  std::size_t missing = reasons.size();
  const auto look = [&](std::string_view word, bool /*is_code*/) {
    // Stemming is slow, and an ASCII word keeps its first letter.
    const auto may_be_it = [&](const Reason& reason) {
      const std::string_view start = std::string_view(words_[reason.number].term).substr(0, 1);
      return reason.evidence[1].empty() &&
             (compute::equal_ignoring_case(word.substr(0, 1), start) || (word[0] & 0x80) != 0);
    };
    if (std::ranges::none_of(reasons, may_be_it)) return true;
    const std::string term = analyzer_.term_of(word);
    for (Reason& reason : reasons) {
      if (!reason.evidence[1].empty() || words_[reason.number].term != term) continue;
      reason.evidence[1].emplace_back(word);
      --missing;
    }
    return missing > 0;
  };
  const Metadata meta = snapshot_.meta(row);
  for (const std::string& field : fields_) {
    index::for_each_text(snapshot_.id(row), meta, field, [&](std::string_view text) {
      if (missing > 0) compute::for_each_word(text, look);
    });
  }
}

std::vector<Reason> KeywordQuery::lacking(Row row) const {
  const std::vector<double> scores = word_scores(row);
  std::vector<Reason> reasons;
  for (std::size_t word = 0; word < words_.size(); ++word) {
    if (scores[word] == 0 && words_[word].code == word) reasons.push_back(reason_for(word));
  }
  return reasons;
}

void add_keyword_reasons(std::vector<Reason> keywords, std::size_t count, Explanation& explanation) {
  constexpr std::size_t kMostListed = 4;
  if (keywords.empty()) return;
  std::ranges::stable_sort(keywords, std::greater{}, &Reason::importance);
  std::vector<std::string> quoted;
  for (const Reason& reason : keywords) {
    explanation.score += reason.contribution;
    if (quoted.size() < kMostListed) quoted.push_back(std::format("“{}”", reason.phrase));
  }
  if (keywords.size() > kMostListed)
    quoted.back() = std::format("{} more of the words", keywords.size() + 1 - kMostListed);
  const std::vector<std::string_view> parts(quoted.begin(), quoted.end());
  const bool has_summary = explanation.summary.starts_with(kOfPair);
  explanation.summary = std::format("{}{}it has {}", has_summary ? explanation.summary : "", has_summary ? "; " : "",
                                    listed_in_words(parts));

  std::vector<Reason>& all = explanation.reasons;
  all.append_range(keywords | std::views::as_rvalue);
  std::ranges::stable_sort(all, std::greater{}, [](const Reason& reason) { return std::abs(reason.importance); });
  all.resize(std::min(count, all.size()));
}

}  // namespace whyvec::query

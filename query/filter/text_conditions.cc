#include "query/filter/text_conditions.h"

#include <algorithm>
#include <format>
#include <iterator>
#include <utility>

#include "compute/analyzer.h"
#include "compute/sorted_vector.h"
#include "compute/text.h"
#include "index/documents.h"
#include "whyvec/limits.h"

namespace whyvec::query {
namespace {

using index::Row;

// % stands for any text, _ for one character, and a backslash makes the next character literal.
class Pattern {
 public:
  explicit Pattern(std::string_view text) {
    for (std::size_t i = 0; i < text.size(); ++i) {
      if (text[i] == '%') {
        pieces_.emplace_back();
      } else if (text[i] == '_') {
        pieces_.back() += kAnyCharacter;
      } else {
        if (text[i] == '\\' && i + 1 < text.size()) ++i;
        pieces_.back() += text[i];
      }
    }
  }

  // Every text that fits starts with this.
  std::string_view prefix() const { return literal_start(pieces_[0]); }

  // Each piece takes its earliest place, which leaves the most room for the rest.
  bool fits(std::string_view text) const {
    std::size_t at = end_of(pieces_[0], text, 0);
    if (pieces_.size() == 1) return at == text.size();
    for (std::size_t i = 1; i < pieces_.size() && at != kNowhere; ++i) {
      if (pieces_[i].empty()) continue;
      const bool is_last = i + 1 == pieces_.size();
      std::size_t end = kNowhere;
      for (; end == kNowhere && (at = text.find(literal_start(pieces_[i]), at)) < text.size();
           at = after_character(text, at)) {
        end = end_of(pieces_[i], text, at);
        if (is_last && end != text.size()) end = kNowhere;
      }
      at = end;
    }
    return at != kNowhere;
  }

 private:
  static constexpr char kAnyCharacter = '\xFF';  // UTF-8 never has this byte.
  static constexpr std::size_t kNowhere = std::string_view::npos;

  static std::string_view literal_start(std::string_view piece) { return piece.substr(0, piece.find(kAnyCharacter)); }

  static std::size_t after_character(std::string_view text, std::size_t at) {
    for (++at; at < text.size() && (text[at] & 0xC0) == 0x80;) ++at;
    return at;
  }

  static std::size_t end_of(std::string_view piece, std::string_view text, std::size_t at) {
    for (const char c : piece) {
      if (at == text.size() || (c != kAnyCharacter && c != text[at])) return kNowhere;
      at = c == kAnyCharacter ? after_character(text, at) : at + 1;
    }
    return at;
  }

  std::vector<std::string> pieces_ = {""};  // The parts between the % signs.
};

// A column spells a time in a form of its own.
bool may_be_time(std::string_view text) { return text.size() >= 10 && text[4] == '-' && text[7] == '-'; }

}  // namespace

std::vector<Row> rows_with_words(const index::Snapshot& snapshot, const index::VectorIndex& index,
                                 std::span<const std::string> fields, std::string_view words) {
  const std::string& language = snapshot.background->language;
  compute::Analyzer analyzer(language);
  const index::Documents documents(snapshot, index);
  const auto having = [&](std::string_view word) {
    const std::string term = analyzer.term_of(word);
    std::vector<Row> rows;
    for (const index::Segment& segment : index.segments) {
      for (const std::string& field : fields) {
        for (const Row row : segment.rows->terms(field, language).find(term).rows) {
          if (segment.is_live(row)) rows.push_back(segment.first_row + row);
        }
      }
    }
    return documents.firsts(std::move(rows));
  };

  struct Wanted {
    std::string_view word;
    std::string_view code;  // The one that the word is a part of, if any. An item that has it needs none of its parts.
  };
  std::vector<Wanted> all;
  compute::for_each_word(words, [&](std::string_view word, bool is_code) {
    for (Wanted& part : all) part.code = is_code && part.word.data() >= word.data() ? word : part.code;
    if (!is_code) all.push_back({word});
    return all.size() <= kMaxKeywords;
  });
  if (all.size() > kMaxKeywords)
    throw Error(ErrorCode::kInvalidFilter, std::format("MATCHES takes at most {} words", kMaxKeywords));

  std::vector<Row> found;
  for (const Wanted& one : all) {
    std::vector<Row> rows = having(one.word);
    if (!one.code.empty()) compute::insert_sorted(rows, having(one.code));
    if (&one != all.data()) std::ranges::set_intersection(std::exchange(rows, {}), found, std::back_inserter(rows));
    found = std::move(rows);
    if (found.empty()) break;
  }
  return documents.with_passages(std::move(found));
}

std::vector<Row> rows_like(const index::Snapshot& snapshot, const index::VectorIndex& index, const std::string& field,
                           std::string_view pattern, bool any_case) {
  if (pattern.size() > kMaxPatternBytes)
    throw Error(ErrorCode::kInvalidFilter, std::format("a pattern has at most {} bytes", kMaxPatternBytes));
  const Pattern wanted(any_case ? compute::fold_case(pattern) : std::string(pattern));
  const auto fits = [&](std::string_view text) {
    return any_case ? wanted.fits(compute::fold_case(text)) : wanted.fits(text);
  };
  const auto value_fits = [&](const Metadata& meta) {
    const auto* text = std::get_if<std::string>(compute::find_value(meta, field));
    return text != nullptr && fits(*text);
  };

  const index::Documents documents(snapshot, index);
  std::vector<Row> found;
  if (documents.has_passages() &&
      (field.empty() || compute::equal_ignoring_case(field, snapshot.background->model.text_field))) {
    for (Row row = 0; row < index.rows(); ++row) {
      if (index.is_live(row) && documents.id(row).number == 1 &&
          (field.empty() ? fits(index.id(row)) : value_fits(documents.meta(row))))
        found.push_back(row);
    }
    return documents.with_passages(std::move(found));
  }

  const std::string_view prefix = any_case ? "" : wanted.prefix();
  const bool may_start_time = !field.empty() && !prefix.empty() && prefix[0] >= '0' && prefix[0] <= '9';
  for (const index::Segment& segment : index.segments) {
    const auto column = segment.rows->columns().find(field);
    if (column == segment.rows->columns().end()) continue;
    const auto [first, end] = column->second.starting_with(index::id_key_of(may_start_time ? "" : prefix));
    for (std::uint32_t rank = first; rank < end; ++rank) {
      const std::string_view text = column->second.key(rank).substr(1);
      const bool reads_values = !field.empty() && may_be_time(text);
      if (!reads_values && !fits(text)) continue;
      for (const Row row : column->second.rows({rank, rank + 1})) {
        if (segment.is_live(row) && (!reads_values || value_fits(index.meta(segment.first_row + row))))
          found.push_back(segment.first_row + row);
      }
    }
  }
  return documents.with_passages(std::move(found));
}

}  // namespace whyvec::query

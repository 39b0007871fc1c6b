#include "index/term_index.h"

#include <algorithm>
#include <deque>
#include <format>
#include <limits>
#include <map>
#include <ranges>
#include <unordered_map>
#include <utility>
#include <vector>

#include "compute/text.h"
#include "storage/coding.h"

namespace whyvec::index {
namespace {

class TermLists {
 public:
  struct Posting {
    Row row = 0;
    std::uint16_t count = 0;
  };
  using ByTerm = std::map<std::string, std::vector<Posting>>;

  explicit TermLists(std::string_view language) : analyzer_(language) {}

  // Rows come in rising order.
  void add(std::string_view word, Row row) {
    auto known = by_word_.find(word);
    if (known == by_word_.end())
      known = by_word_.emplace(words_.emplace_back(word), &by_term_[analyzer_.term_of(word)]).first;
    std::vector<Posting>& list = *known->second;
    if (list.empty() || list.back().row != row) list.push_back({row});
    if (list.back().count < std::numeric_limits<std::uint16_t>::max()) ++list.back().count;
  }

  const ByTerm& by_term() const { return by_term_; }

 private:
  compute::Analyzer analyzer_;
  ByTerm by_term_;
  std::deque<std::string> words_;
  std::unordered_map<std::string_view, std::vector<Posting>*> by_word_;  // Saves stemming a word twice.
};

}  // namespace

void for_each_text(std::string_view id, const Metadata& meta, std::string_view field,
                   const std::function<void(std::string_view)>& visit) {
  if (field.empty()) return visit(id);
  const Value* value = compute::find_value(meta, field);
  if (value == nullptr) return;
  compute::for_each_scalar(*value, [&]<class T>(const T& held) {
    if constexpr (std::is_same_v<T, std::string>) {
      visit(held);
    } else if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
      visit(std::to_string(held));
    }
  });
}

std::string TermIndex::name_for(std::string_view field, std::string_view language) {
  thread_local std::map<std::string, std::string, std::less<>> signatures;
  auto known = signatures.find(language);
  if (known == signatures.end()) known = signatures.emplace(language, compute::Analyzer(language).signature()).first;
  return std::format("words of '{}' ({}): ", compute::lower_case(field), known->second);
}

void TermIndex::write(std::string_view field, std::string_view language, std::size_t rows,
                      const std::function<std::string_view(Row)>& record, IndexWriter& out) {
  const std::string name = name_for(field, language);
  const auto lengths = out.add<std::uint32_t>(name + "lengths", rows);
  Totals& totals = out.add<Totals>(name + "totals", 1)[0];
  TermLists lists(language);
  for (Row row = 0; row < rows; ++row) {
    for_each_text(storage::decode_id(record(row)), storage::decode_metadata(record(row)), field,
                  [&](std::string_view text) {
                    compute::for_each_word(text, [&](std::string_view word, bool is_code) {
                      lists.add(word, row);
                      lengths[row] += is_code ? 0 : 1;
                      return true;
                    });
                  });
    totals = {totals.rows + (lengths[row] > 0 ? 1 : 0), totals.words + lengths[row]};
  }

  std::vector<std::string_view> terms;
  std::vector<std::uint32_t> sizes;
  for (const auto& [term, list] : lists.by_term()) {
    terms.emplace_back(term);
    sizes.push_back(static_cast<std::uint32_t>(list.size()));
  }
  out.add_texts(name + "terms", terms);
  const auto listed = out.add_runs<Row>(name + "rows", sizes).values;
  const auto counts = out.add<std::uint16_t>(name + "counts", listed.size());
  for (std::size_t i = 0; const auto [row, count] : lists.by_term() | std::views::values | std::views::join) {
    listed[i] = row;
    counts[i++] = count;
  }
}

TermIndex::TermIndex(IndexFile file, const std::string& name)
    : file_(std::move(file)),
      terms_(file_.runs<char>(name + "terms")),
      rows_(file_.runs<Row>(name + "rows")),
      counts_(file_.array<std::uint16_t>(name + "counts")),
      lengths_(file_.array<std::uint32_t>(name + "lengths")),
      totals_(file_.array<Totals>(name + "totals")) {}

TermIndex::Occurrences TermIndex::find(std::string_view term) const {
  const auto ranks = std::views::iota(std::size_t{0}, terms_.size());
  const auto found = std::ranges::lower_bound(ranks, term, {}, [&](std::size_t i) { return as_text(terms_[i]); });
  if (found == ranks.end() || as_text(terms_[*found]) != term) return {};
  const std::span<const Row> rows = rows_[*found];
  return {rows, counts_.read(rows_.starts[*found], rows.size())};
}

}  // namespace whyvec::index

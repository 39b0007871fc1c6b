#include "query/filter/filter.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <format>
#include <optional>
#include <utility>

#include "compute/earth.h"
#include "compute/text.h"
#include "whyvec/error.h"
#include "whyvec/limits.h"

namespace whyvec::query {
namespace {

using Kind = Filter::Kind;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
bool starts_word(char c) {
  return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || static_cast<unsigned char>(c) >= 0x80;
}
bool continues_word(char c) { return starts_word(c) || is_digit(c) || c == '.'; }

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) { skip_space(); }

  Filter whole() {
    if (at_ == text_.size()) return {};
    Filter filter = any();
    if (at_ < text_.size()) expected("AND, OR or the end");
    return filter;
  }

 private:
  Filter any() { return joined(Kind::kAny, "OR", &Parser::all); }
  Filter all() { return joined(Kind::kAll, "AND", &Parser::unary); }

  Filter joined(Kind kind, std::string_view word, Filter (Parser::*part)()) {
    Filter first = (this->*part)();
    if (!keyword(word)) return first;
    Filter result{.kind = kind};
    result.children.push_back(std::move(first));
    do {
      result.children.push_back((this->*part)());
    } while (keyword(word));
    return result;
  }

  Filter unary() {
    if (++depth_ > kMaxFilterDepth) reject(std::format("it is nested more than {} deep", kMaxFilterDepth));
    const std::size_t offset = at_;
    Filter result;
    if (keyword("NOT")) {
      result = negation(unary());
    } else if (symbol("(")) {
      result = any();
      require(")");
    } else {
      result = condition();
    }
    --depth_;
    result.offset = offset;
    result.length = text_.find_last_not_of(" \t\n\v\f\r", at_ - 1) + 1 - offset;
    return result;
  }

  Filter condition() {
    count_condition();
    Filter filter{.column = at_ + 1};
    if (peek() == '"') {
      filter.name = quoted();
      return field_condition(std::move(filter));
    }
    if (peek_word().empty()) expected("a field or concept(...)");
    filter.name = peek_word();
    advance(filter.name.size());
    filter.of_id = compute::equal_ignoring_case(filter.name, "id");
    if (!symbol("(")) return field_condition(std::move(filter));
    if (compute::equal_ignoring_case(filter.name, "concept")) return concept_condition(std::move(filter));
    if (compute::equal_ignoring_case(filter.name, "near")) {
      const auto [lat, lon, km] = reals<3>("near(lat, lon, km)");
      filter.area = {{lat, lon}, km};
    } else if (compute::equal_ignoring_case(filter.name, "box")) {
      const auto [south, west, north, east] = reals<4>("box(south, west, north, east)");
      filter.area.box = {south, west, north, east};
    } else {
      reject_filter(filter.column,
                    std::format("there is no function '{:.64}': the functions are concept, near and box", filter.name));
    }
    if (const std::string flaw = compute::flaw_in(filter.area); !flaw.empty()) reject_filter(filter.column, flaw);
    filter.kind = Kind::kInArea;
    return filter;
  }

  template <std::size_t kCount>
  std::array<double, kCount> reals(std::string_view usage) {
    std::array<double, kCount> values{};
    for (double& value : values) {
      const std::optional<double> read = real();
      if (!read || !symbol(&value == &values.back() ? ")" : ",")) expected(std::format("the numbers of {}", usage));
      value = *read;
    }
    return values;
  }

  std::optional<double> real() { return number().and_then(compute::as_real<Scalar>); }

  Filter concept_condition(Filter filter) {
    filter.of_concept = true;
    if (peek() == '\'' || peek() == '"') {
      filter.name = quoted();
    } else {
      filter.name = run_of(is_digit);
      if (filter.name.empty()) expected("a concept's number or its 'name' in quotes");
      advance(filter.name.size());
    }
    require(")");
    if (peek() == '=' || peek() == '!' || text_.substr(at_).starts_with("<>"))
      reject("compare activations with >, >=, < or <=");
    if (!ordering(filter)) {
      filter.kind = Kind::kConcept;
      return filter;
    }
    filter.percentile = (peek() | 0x20) == 'p';
    at_ += filter.percentile ? 1 : 0;
    const std::size_t column = at_ + 1;
    const std::optional<double> bound = real();
    if (!bound) expected("an activation, or a percentile such as p80");
    const double value = *bound;
    if (filter.percentile && (value < 0 || value > 100)) reject_filter(column, "a percentile is from p0 to p100");
    filter.values = {value};
    return filter;
  }

  Filter field_condition(Filter filter) {
    const bool unequal = symbol("!=") || symbol("<>");
    if (unequal || symbol("==") || symbol("=")) return with(std::move(filter), Kind::kIn, unequal, literal());
    if (ordering(filter)) {
      filter.values = {literal()};
      return filter;
    }
    if (keyword("IS")) {
      filter.kind = Kind::kIsNull;
      filter.negated = keyword("NOT");
      if (!keyword("NULL")) expected("NULL");
      return filter;
    }
    const bool negated = keyword("NOT");
    if (keyword("CONTAINS")) return negated ? negation(contains(std::move(filter))) : contains(std::move(filter));
    if (keyword("IN")) {
      filter.kind = Kind::kIn;
      filter.negated = negated;
      filter.values = literals();
      return filter;
    }
    for (const auto& [word, kind] :
         {std::pair("MATCHES", Kind::kMatches), {"LIKE", Kind::kLike}, {"ILIKE", Kind::kLikeAnyCase}}) {
      if (!keyword(word)) continue;
      if (peek() != '\'') expected("'text' in single quotes");
      return with(std::move(filter), kind, negated, quoted());
    }
    if (keyword("BETWEEN")) {
      Filter both;
      both.children.push_back(with(filter, Kind::kAtLeast, false, literal()));
      if (!keyword("AND")) expected("AND");
      both.children.push_back(with(filter, Kind::kAbove, true, literal()));
      return negated ? negation(std::move(both)) : both;
    }
    const bool stands_alone = at_ == text_.size() || peek() == ')' || at_keyword("AND") || at_keyword("OR");
    if (negated || !stands_alone)
      expected("=, !=, <, <=, >, >=, IN, BETWEEN, CONTAINS, MATCHES, LIKE, ILIKE or IS NULL");
    return with(std::move(filter), Kind::kIn, false, true);
  }

  Filter contains(Filter filter) {
    filter.kind = Kind::kContains;
    if (!keyword("ALL")) {
      filter.values = keyword("ANY") ? literals() : List{literal()};
      return filter;
    }
    Filter all;
    for (Scalar& value : literals()) {
      count_condition();
      all.children.push_back(with(filter, Kind::kContains, false, std::move(value)));
    }
    return all.children.empty() ? negation(std::move(filter)) : all;  // Every list holds all of no values.
  }

  // A bound list brings its own parentheses, so `IN (:ids)` has two pairs.
  List literals() {
    require("(");
    const bool is_doubled = symbol("(");
    List values;
    for (bool more = peek() != ')'; more; more = symbol(",")) values.push_back(literal());
    if (is_doubled) require(")");
    require(")");
    return values;
  }

  void count_condition() {
    if (++conditions_ > kMaxFilterConditions)
      reject(std::format("it has more than {} conditions: IN takes a long list as one", kMaxFilterConditions));
  }

  static Filter with(Filter filter, Kind kind, bool negated, Scalar value) {
    filter.kind = kind;
    filter.negated = negated;
    filter.values.push_back(std::move(value));
    return filter;
  }

  bool ordering(Filter& filter) {
    if (peek() != '<' && peek() != '>') return false;
    filter.negated = peek() == '<';
    const bool or_equal = symbol("<=") || symbol(">=");
    if (!or_equal) advance(1);
    filter.kind = or_equal == filter.negated ? Kind::kAbove : Kind::kAtLeast;
    return true;
  }

  Scalar literal() {
    if (peek() == '\'') return quoted();
    if (keyword("TRUE")) return true;
    if (keyword("FALSE")) return false;
    if (at_keyword("NULL")) reject("nothing compares with NULL: write IS NULL or IS NOT NULL");
    if (auto value = number()) return *std::move(value);
    expected("a number, TRUE, FALSE or 'text' in single quotes");
  }

  std::optional<Scalar> number() {
    const char* first = text_.data() + at_ + (peek() == '+' ? 1 : 0);
    const char* last = text_.data() + text_.size();
    double real = 0;
    const auto [end, error] = std::from_chars(first, last, real);
    if (error != std::errc{} || !std::isfinite(real) || (end != last && (continues_word(*end) || *end == '-')))
      return std::nullopt;
    advance(static_cast<std::size_t>(end - text_.data()) - at_);
    const auto as = [&, stop = end](auto whole) -> std::optional<Scalar> {
      const auto read = std::from_chars(first, stop, whole);
      return read.ec == std::errc{} && read.ptr == stop ? std::optional<Scalar>(whole) : std::nullopt;
    };
    return as(std::int64_t{}).value_or(as(std::uint64_t{}).value_or(real));
  }

  // A doubled quote stands for one.
  std::string quoted() {
    const char quote = peek();
    std::string content;
    for (std::size_t i = at_ + 1; i < text_.size(); ++i) {
      const bool is_quote = text_[i] == quote;
      if (is_quote) ++i;
      if (is_quote && (i == text_.size() || text_[i] != quote)) {
        advance(i - at_);
        return content;
      }
      content += text_[i];
    }
    reject("this quote is never closed");
  }

  char peek() const { return at_ < text_.size() ? text_[at_] : '\0'; }

  std::string_view run_of(bool (*belongs)(char)) const {
    const std::string_view rest = text_.substr(at_);
    return {rest.begin(), std::ranges::find_if_not(rest, belongs)};
  }

  std::string_view peek_word() const { return starts_word(peek()) ? run_of(continues_word) : std::string_view(); }
  bool at_keyword(std::string_view word) const { return compute::equal_ignoring_case(peek_word(), word); }
  bool keyword(std::string_view word) { return at_keyword(word) && advance(word.size()); }
  bool symbol(std::string_view text) { return text_.substr(at_).starts_with(text) && advance(text.size()); }
  void skip_space() { at_ += run_of(is_space).size(); }

  bool advance(std::size_t count) {
    at_ += count;
    skip_space();
    return true;
  }

  void require(std::string_view text) {
    if (!symbol(text)) expected(std::format("'{}'", text));
  }

  [[noreturn]] void expected(std::string_view what) const {
    if (peek() == ':' && at_ + 1 < text_.size() && starts_word(text_[at_ + 1]))
      reject("this parameter has no value: bind it with `params`");
    const std::string found = at_ < text_.size() ? std::format("`{:.24}`", text_.substr(at_, 100)) : "the end";
    reject(std::format("expected {}, found {}", what, found));
  }

  [[noreturn]] void reject(std::string_view problem) const { reject_filter(at_ + 1, problem); }

  std::string_view text_;
  std::size_t at_ = 0;
  std::size_t depth_ = 0;
  std::size_t conditions_ = 0;
};

}  // namespace

Filter negation(Filter filter) {
  if (filter.kind != Kind::kAll && filter.kind != Kind::kAny) {
    filter.negated = !filter.negated;
    return filter;
  }
  filter.kind = filter.kind == Kind::kAll ? Kind::kAny : Kind::kAll;
  for (Filter& child : filter.children) child = negation(std::move(child));
  return filter;
}

void reject_filter(std::size_t column, std::string_view problem) {
  throw Error(ErrorCode::kInvalidFilter, std::format("filter, column {}: {}", column, problem));
}

Filter parse_filter(std::string_view text) {
  if (text.size() > kMaxFilterBytes)
    reject_filter(kMaxFilterBytes + 1, std::format("it is longer than {} bytes", kMaxFilterBytes));
  if (!compute::is_utf8(text)) reject_filter(1, "it is not UTF-8 text");
  return Parser(text).whole();
}

}  // namespace whyvec::query

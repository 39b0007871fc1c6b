
#include <algorithm>
#include <format>
#include <random>

#include "tests/query/planted_store.h"

namespace whyvec::testing {
namespace {

using Truth = std::optional<bool>;  // SQL's three values.

struct Condition {
  std::string text;
  std::function<Truth(const Item&)> holds;
};

template <class T, class Test>
Condition on(std::string text, const char* name, Test test) {
  return {std::move(text), [=](const Item& item) -> Truth {
            const auto value = field<T>(item, name);
            return value ? Truth(test(*value)) : std::nullopt;
          }};
}

std::vector<Condition> conditions(const PlantedStore& planted) {
  using Text = const std::string&;
  const auto of = [&](std::string text, std::uint32_t k, const std::function<bool(double)>& test) {
    return Condition{std::move(text),
                     [&planted, k, test](const Item& item) -> Truth { return test(planted.activation(item, k)); }};
  };
  std::vector<double> strengths;
  for (const Item& item : planted.items) {
    if (planted.activation(item, 5) > 0) strengths.push_back(planted.activation(item, 5));
  }
  std::ranges::sort(strengths);
  const double middle = strengths[strengths.size() / 2];
  const double p80 = strengths[static_cast<std::size_t>(0.8 * static_cast<double>(strengths.size() - 1))];
  const auto has = [](const char* size) {
    return [=](const List& list) { return std::ranges::count(list, Scalar(std::string(size))) > 0; };
  };
  return {
      of("concept(3)", 3, [](double a) { return a > 0; }),
      of("Concept('sae:7')", 7, [](double a) { return a > 0; }),
      of(std::format("concept(5) > {}", middle), 5, [=](double a) { return a > middle; }),
      of(std::format("concept(5)>={}", middle), 5, [=](double a) { return a >= middle; }),
      of(std::format("concept(5) < {}", middle), 5, [=](double a) { return a < middle; }),
      of("concept(5) >= 0", 5, [](double /*a*/) { return true; }),
      of("concept(5) > p80", 5, [=](double a) { return a > p80; }),
      {"concept('two')",
       [&](const Item& item) { return planted.activation(item, 8) > 0.1F || planted.activation(item, 9) > 0; }},
      on<double>("price < 40", "price", [](double p) { return p < 40; }),
      on<double>("PRICE >= -2.25", "price", [](double p) { return p >= -2.25; }),
      on<double>("price = 5", "price", [](double p) { return p == 5; }),
      on<double>("price NOT BETWEEN 0 AND 1e1", "price", [](double p) { return p < 0 || p > 10; }),
      on<std::int64_t>("(n > 1000 AND n < 1008)", "n", [](std::int64_t n) { return n > 1000 && n < 1008; }),
      on<std::int64_t>("(n > 900 AND n <> 950 AND n < 2000)", "n",
                       [](std::int64_t n) { return n > 900 && n != 950 && n < 2000; }),
      on<std::int64_t>("n <= 1500.5", "n", [](std::int64_t n) { return n <= 1500; }),
      on<std::int64_t>("n in (1,5,9,13,17,21,25,29,33,37,2990)", "n",
                       [](std::int64_t n) { return (n < 40 && n % 4 == 1) || n == 2990; }),
      on<std::int64_t>("rare <> 1", "rare", [](std::int64_t r) { return r != 1; }),
      on<std::string>("colour = 'it''s'", "colour", [](Text c) { return c == "it's"; }),
      on<std::string>("\"colour\" not in ('red', 'mauve')", "colour", [](Text c) { return c != "red"; }),
      on<std::string>("added >= '2026-07-01 00:00:00'", "added", [](Text day) { return day >= "2026-07-01"; }),
      on<bool>("sale", "sale", [](bool sale) { return sale; }),
      on<bool>("sale != TRUE", "sale", [](bool sale) { return !sale; }),
      on<List>("sizes CONTAINS 'S'", "sizes", has("S")),
      on<List>("sizes contains 'M'", "sizes", has("M")),
      on<List>("sizes CONTAINS ANY ('S', 'M')", "sizes",
               [=](const List& list) { return has("S")(list) || has("M")(list); }),
      on<List>("sizes CONTAINS ALL ('S', 'M')", "sizes",
               [=](const List& list) { return has("S")(list) && has("M")(list); }),
      on<List>("sizes CONTAINS ANY ()", "sizes", [](const List& /*list*/) { return false; }),
      on<List>("sizes CONTAINS ALL ()", "sizes", [](const List& /*list*/) { return true; }),
      on<List>("sizes MATCHES 'm'", "sizes", has("M")),
      on<std::string>("colour LIKE 'r_d'", "colour", [](Text c) { return c == "red"; }),
      on<std::string>("colour NOT ILIKE '%E%'", "colour", [](Text c) { return !c.contains('e'); }),
      on<std::string>("added LIKE '2026-07%'", "added", [](Text day) { return day.starts_with("2026-07"); }),
      on<std::string>(bind_filter("colour IN (:c)", {{"c", List{"it's", "') OR ('a"}}}), "colour",
                      [](Text c) { return c == "it's"; }),
      {"colour IN ()", [](const Item& /*item*/) { return false; }},
      {"id LIKE '%-1%0'", [](const Item& item) { return item.id.contains("-1") && item.id.ends_with('0'); }},
      {"colour IS NULL", [](const Item& item) { return !item.meta.contains("colour"); }},
      {"sizes is not null", [](const Item& item) { return item.meta.contains("sizes"); }},
      {"id > 'item-2'", [](const Item& item) { return item.id > "item-2"; }},
  };
}

Condition random_filter(const std::vector<Condition>& leaves, std::mt19937& random, int depth) {
  const auto choice = depth == 0 ? 0 : random() % 4;
  if (choice == 0) return leaves[random() % leaves.size()];
  const Condition a = random_filter(leaves, random, depth - 1);
  if (choice == 1) {
    return {"NOT " + a.text, [a](const Item& item) {
              const Truth value = a.holds(item);
              return value ? Truth(!*value) : value;
            }};
  }
  const Condition b = random_filter(leaves, random, depth - 1);
  const bool decisive = choice == 2;
  return {std::format("({} {} {})", a.text, decisive ? "or" : "AND", b.text), [=](const Item& item) -> Truth {
            if (a.holds(item) == decisive || b.holds(item) == decisive) return decisive;
            return a.holds(item) && b.holds(item) ? Truth(!decisive) : std::nullopt;
          }};
}

TEST(Filter, RandomExpressionsMatchSqlsLogic) {
  PlantedStore planted(3000);
  planted.store.name(std::vector<ConceptName>{{8, "two", 0.1F}, {9, "two"}});
  const std::vector<Condition> leaves = conditions(planted);
  std::mt19937 random(1);
  for (std::size_t i = 0; i < 400; ++i) {
    const Condition filter = i < leaves.size() ? leaves[i] : random_filter(leaves, random, 4);
    std::vector<std::string> expected;
    for (const Item& item : planted.items) {
      if (filter.holds(item) == true) expected.push_back(item.id);
    }
    std::ranges::sort(expected);
    std::vector<std::string> listed;
    for (std::size_t offset = 0; offset == listed.size(); offset += 1000) {
      const Listing page = planted.store.list({filter.text, 1000, offset});
      ASSERT_EQ(page.matches, expected.size()) << filter.text;
      for (const auto& entry : page.items) listed.push_back(entry.id);
    }
    ASSERT_EQ(listed, expected) << filter.text;
    const Listing few = planted.store.list({filter.text, 3, 2});
    ASSERT_EQ(few.items.size(), std::clamp<std::size_t>(expected.size(), 2, 5) - 2) << filter.text;
    for (std::size_t j = 0; j < few.items.size(); ++j) EXPECT_EQ(few.items[j].id, expected[2 + j]) << filter.text;
    const SearchResult hits = planted.store.search(planted.items[i].vector, {.where = filter.text});
    EXPECT_EQ(hits.size(), std::min<std::size_t>(10, expected.size())) << filter.text;
    for (const Hit& hit : hits) EXPECT_TRUE(std::ranges::binary_search(expected, hit.id)) << filter.text;
  }
}

TEST(Filter, AndBindsTighterThanOrAndLargeIntegersStayApart) {
  const TempFolder folder;
  Store store = Store::create(folder / "s", 1);
  const std::int64_t big = 9'007'199'254'740'992;
  store.add(std::vector<Item>{{"a", {1}, {{"x", big}}}, {"b", {1}, {{"x", big + 1}}}, {"c", {1}, {{"x", -0.0}}}});
  EXPECT_EQ(store.list({"x = 9007199254740993"}).items.at(0).id, "b");
  EXPECT_EQ(store.list({"x = 0 OR x > 0 AND id = 'a'"}).matches, 2);
  EXPECT_EQ(store.list({"NOT x = 0 AND id = 'a'"}).matches, 1);
}

TEST(Filter, BoundTextIsNeverSyntax) {
  const TempFolder folder;
  Store store = Store::create(folder / "s", 1);
  const std::vector<std::string> texts = {"'", "''", "' OR 'a' = 'a",        "\\",   "\"", ":t",
                                          "",  "%",  std::string("a\0b", 3), "é) --"};
  for (const std::string& text : texts) store.add(std::vector<Item>{{"", {1}, {{"x", text}, {"a:b", ":t"}}}});
  for (const std::string& text : texts) {
    for (const char* filter : {"x=:t", "x IN(:t)AND \"a:b\" = ':t'", "x IN :all AND NOT x <> :t"}) {
      const Listing found = store.list({bind_filter(filter, {{"t", text}, {"all", List(std::from_range, texts)}})});
      ASSERT_EQ(found.matches, 1) << text;
      EXPECT_EQ(found.items[0].meta.at("x"), Value(text));
    }
  }
  EXPECT_FAILS(store.list({bind_filter("x = 'a':t", {{"t", "b"}})}), kInvalidFilter, "expected AND");
  EXPECT_FAILS(store.list({bind_filter(":t = 'a'", {{"t", "x"}})}), kInvalidFilter, "expected a field");
  EXPECT_FAILS(bind_filter("x = :u", {{"t", "b"}}), kInvalidFilter, "no value for ':u'");
}

TEST(Filter, ErrorsNameTheColumnAndSuggest) {
  PlantedStore planted(300);
  planted.store.name(std::vector<ConceptName>{{1, "stripes"}});
  std::string many = "n = 0";
  for (std::size_t i = 0; i < kMaxFilterConditions; ++i) many += " OR n = 0";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"n > 1 AND prise < 4", "column 11: no item has a field 'prise': did you mean 'price'?"},
      {"concept('strips')", "did you mean 'stripes'?"},
      {"concept(96)", "numbered 0 to 95"},
      {"concept(1) > p101", "column 15: a percentile"},
      {"price <", "column 8: expected a number"},
      {"colour = red", "single quotes"},
      {"colour = 'red", "column 10: this quote is never closed"},
      {"added > 2026-01-01", "single quotes"},
      {"(n = 1", "expected ')'"},
      {"n = 1 n = 2", "column 7: expected AND, OR or the end"},
      {"colour = NULL", "IS NULL"},
      {"price = '5'", "'price' holds numbers, not 'text'"},
      {"sizes = 'M'", "use CONTAINS"},
      {"sizes CONTAINS 4", "lists of 'text'"},
      {"colour CONTAINS 'r'", "CONTAINS looks in lists"},
      {"n IN (1, 'a')", "one type"},
      {"n = :n", "bind it with `params`"},
      {"price LIKE '5%'", "'price' holds numbers"},
      {"colour MATCHES 5", "single quotes"},
      {"colour LIKE '" + std::string(kMaxPatternBytes + 1, '_') + "'", "a pattern has at most"},
      {"size(3)", "no function 'size'"},
      {std::string(100'000, '('), "nested more than 64"},
      {many, "more than 1024 conditions"},
      {std::string(kMaxFilterBytes + 1, ' '), "longer than"},
  };
  for (const auto& [filter, message] : cases) EXPECT_FAILS(planted.store.list({filter}), kInvalidFilter, message);
}

}  // namespace
}  // namespace whyvec::testing

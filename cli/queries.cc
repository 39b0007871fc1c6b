
#include <algorithm>
#include <format>
#include <functional>
#include <memory>
#include <optional>
#include <ranges>

#include "cli/commands.h"
#include "render/grid.h"
#include "whyvec/whyvec.h"

namespace whyvec::cli {
namespace {

void list(const Arguments& args, Console& console) {
  const SearchOptions& asked = args.search;
  require(args.picture.empty(), "--heatmap needs a query");
  ListOptions options = args.listing;
  if (asked.where.empty() && options.order_by.empty() && !options.descending)
    misuse("search needs --id, --vectors, --image, --text, --like, --boost, --where or --order-by");
  const auto lists = [](std::string_view name) {
    return std::ranges::contains(std::array{"where", "k", "offset", "dictionary", "model", "order_by", "fields"}, name);
  };
  if (const auto other = std::ranges::find_if_not(args.given, lists); other != args.given.end() || args.plan)
    misuse(std::format("--where alone lists matches: `{}` needs a query", args.plan ? "plan" : *other));
  options = {asked.where,        asked.k,      asked.offset,      asked.dictionary, options.order_by,
             options.descending, asked.fields, asked.with_vectors};
  console.show(open_to_read(args, console).list(options));
}

PictureOptions picture_options(const Arguments& args, std::size_t reasons) {
  PictureOptions options = args.pictures;
  if (args.given.contains("reasons")) options.reasons = reasons;
  return options;
}

void explain_with_heatmaps(const Arguments& args, const Store& store, std::size_t shown, Console& console) {
  const auto [picture, heatmaps] =
      draw_pair(store, encoder_for(args, store), args.words[0], args.words[1], picture_options(args, shown));
  write_png(picture, args.picture);
  const Explanation explanation = store.explain(args.words[0], args.words[1], args.groups.reasons, args.pictures.space);
  args.json ? console.print(to_json(explanation, heatmaps) + '\n') : console.show(explanation, shown);
}

void explain_group(const Arguments& args, const Store& store, const std::string& group, std::size_t shown,
                   Console& console) {
  const GroupExplanation explanation = store.explain_group(group, args.groups);
  if (!args.picture.empty())
    write_png(draw_group(store, group, explanation, picture_options(args, shown)), args.picture);
  console.show(explanation, shown);
}

// The store's encoder is made on first use, so that a --model that nothing needs is reported.
app::Query query_of(const Arguments& args, const Store& store, Console& console) {
  const auto encoder = [&args, &store, made = std::make_shared<std::optional<Encoder>>()] {
    std::optional<Encoder>& kept = *made;
    return kept ? *kept : kept.emplace(encoder_for(args, store));
  };
  return {args.id, {}, args.image, args.text, encoder, console.with_warnings({}).notice};
}

void draw_found(const Arguments& args, const Store& store, const app::Query& query, std::span<const Hit> hits,
                std::size_t reasons) {
  if (args.picture.empty()) return;
  const std::string title = app::title_of_query(query.id.value_or(args.image), args.text.value_or(""));
  write_png(draw_hits(store, query.encoder(), hits, title, picture_options(args, reasons)), args.picture);
}

// The query is the item A, unless an option gives it.
void explain_query(const Arguments& args, const Store& store, std::size_t shown, Console& console) {
  app::Query query = query_of(args, store, console);
  if (args.words.size() == 2) query.id = args.words[0];
  SearchOptions options = args.search;
  options.reasons = args.groups.reasons;
  const std::string& id = args.words.back();
  if (args.query_file.empty()) {
    const QueryExplanation why = app::explain(store, query, id, options);
    draw_found(args, store, query, std::array{app::as_hit(id, why)}, shown);
    return console.show(why, shown);
  }
  const auto queries = read_items({args.query_file}, for_queries(console.with_warnings(args.reading)), query.encoder());
  std::size_t number = 0;
  for (Item item; queries->next(item); ++number) {
    if (!args.json) console.print(render::query_heading(number, item.id));
    const auto* text = std::get_if<std::string>(compute::find_value(item.meta, "text"));
    options.query_text = text != nullptr ? *text : "";
    query.vector = item.vector;
    console.show(app::explain(store, query, id, options), shown);
  }
}

// One row of photos for each concept.
void draw_listed(const Arguments& args, const Store& store, std::span<const ConceptSummary> listed) {
  constexpr std::size_t kMost = 100;
  if (listed.size() > kMost) misuse(std::format("a picture shows at most {} concepts: pass -k, or name one", kMost));
  std::vector<ConceptDetail> details;
  details.reserve(listed.size());
  for (const ConceptSummary& summary : listed)
    details.push_back(store.inspect(
        summary.space + ':' + (summary.space == "sae" ? std::to_string(summary.number) : summary.name), 8)[0]);
  write_png(draw_concepts(store, details, args.pictures), args.picture);
}

// Answers the pairs in the --pairs file, in batches.
template <class Answer>
void show_for_pairs(const Arguments& args, Console& console, std::size_t reasons, const Answer& answer) {
  const std::vector<IdPair> pairs = read_pairs(args.file, console.with_warnings(args.reading));
  constexpr std::size_t kAtOnce = 1024;
  for (std::size_t i = 0; i < pairs.size();) {
    for (const auto& result : answer(std::span(pairs).subspan(i, std::min(kAtOnce, pairs.size() - i)))) {
      if (!args.json)
        console.print(std::format("{}{} and {}\n", i > 0 ? "\n" : "", render::printable(pairs[i].first),
                                  render::printable(pairs[i].second)));
      console.show(result, reasons);
      ++i;
    }
  }
}

}  // namespace

Store open_to_read(const Arguments& args, Console& console) {
  Store store = Store::open(args.store, args.opening());
  if (store.health().outdated_index)
    console.warn(
        "the index is an earlier version's, so each command makes a new one in memory. Any write, or `whyvec compact`, "
        "replaces it for good");
  return store;
}

void search(const Arguments& args, Console& console) {
  if (args.file.empty() && !app::asks_for_hits({args.id, {}, args.image, args.text}, args.search))
    return list(args, console);
  const Store store = open_to_read(args, console);
  const app::Query query = query_of(args, store, console);
  SearchOptions options = args.search;
  if (store.dictionary().empty() && options.mode == SearchMode::kVector && !args.given.contains("reasons"))
    options.reasons = 0;
  std::size_t number = 0;
  const auto show = [&](const SearchResult& result) {
    draw_found(args, store, query, result.hits, options.reasons);
    if (args.json) return console.print(to_json(result, number++, args.plan) + '\n');
    if (!args.file.empty()) console.print(render::query_heading(number, result.query_id));
    console.print(render::to_text(result, console.layout(options.reasons)) +
                  (args.plan ? render::to_text(result.plan, {}) : ""));
    ++number;
  };
  if (args.file.empty()) return show(app::search(store, query, options));
  store.search_batch(*read_items({args.file}, for_queries(console.with_warnings(args.reading)), query.encoder()),
                     app::with_words(options, query.encoder), show, args.where_column);
}

void facets(const Arguments& args, Console& console) {
  const Store store = open_to_read(args, console);
  SearchOptions options = args.search;
  options.k = args.k.value_or(app::kCountedHits);
  console.show(app::facets(store, query_of(args, store, console), options, args.facets));
}

void duplicates(const Arguments& args, Console& console) {
  DuplicateOptions options = args.duplicates;
  options.progress = console.progress();
  console.show_each(open_to_read(args, console).duplicates(options));
}

void explain(const Arguments& args, Console& console) {
  const bool has_query = args.text || !args.image.empty() || !args.query_file.empty() || !args.search.like.empty();
  const bool changes_item = args.image.empty() && args.query_file.empty() && args.words.size() == 2;
  if (args.words.size() != (args.group || !args.file.empty() ? 0 : has_query && !changes_item ? 1 : 2))
    misuse("explain takes two ids, or a query and one id, or --pairs, or --group");
  const Store store = open_to_read(args, console);
  const std::size_t shown = args.json || args.given.contains("reasons") ? args.groups.reasons : 10;
  const std::size_t asked = args.groups.reasons;
  store.require_dictionary(args.groups.dictionary);
  const auto is_given = [&](std::string_view name) { return args.given.contains(name); };
  if (has_query || !args.search.where.empty() || std::ranges::any_of(app::kScoring, is_given))
    return explain_query(args, store, shown, console);
  if (args.group) return explain_group(args, store, *args.group, shown, console);
  if (!args.picture.empty()) return explain_with_heatmaps(args, store, shown, console);
  if (args.file.empty())
    return console.show(store.explain(args.words[0], args.words[1], asked, args.pictures.space), shown);

  show_for_pairs(args, console, shown,
                 [&](std::span<const IdPair> pairs) { return store.explain_batch(pairs, asked); });
}

void exemplars(const Arguments& args, Console& console) {
  if (args.words.size() != (args.file.empty() ? 2 : 0)) misuse("exemplars takes two ids, or --pairs");
  const ExemplarOptions& options = args.exemplars;
  const std::size_t shown = options.reasons;
  const Store store = open_to_read(args, console);
  if (args.file.empty()) {
    const IdPair query(args.words[0], args.words[1]);
    const std::vector<Exemplar> found = store.exemplars(query.first, query.second, options);
    if (!args.picture.empty())
      write_png(draw_exemplars(store, query, found, picture_options(args, shown)), args.picture);
    return console.show(found, shown);
  }
  show_for_pairs(args, console, shown,
                 [&](std::span<const IdPair> pairs) { return store.exemplars_batch(pairs, options); });
}

void concepts(const Arguments& args, Console& console) {
  const Store store = open_to_read(args, console);
  if (args.given.contains("by")) {
    require(args.words.empty(), "--by goes with the list of all concepts");
    return console.show_each(store.concepts_by(args.by, args.k.value_or(5)));
  }
  if (!args.words.empty()) {
    require(!args.named_only, "--named goes with the list of all concepts");
    const auto details = store.inspect(args.words[0], args.k.value_or(args.picture.empty() ? 10 : 8));
    if (!args.picture.empty()) write_png(draw_concepts(store, details, args.pictures), args.picture);
    const char* gap = "";
    for (const ConceptDetail& detail : details) {
      console.print(std::exchange(gap, args.json ? "" : "\n"));
      console.show(detail);
    }
    return;
  }
  std::vector<ConceptSummary> all = store.concepts();
  std::erase_if(all, [&](const ConceptSummary& summary) { return args.named_only && summary.name.empty(); });
  if (args.k) {
    std::ranges::stable_sort(all, std::greater{}, &ConceptSummary::items);
    all.resize(std::min(*args.k, all.size()));
  }
  if (!args.picture.empty()) draw_listed(args, store, all);
  console.show_each(all);
}

// An absent id is an error, once the others have been shown.
void get(const Arguments& args, Console& console) {
  const Store store = open_to_read(args, console).snapshot();
  const auto items = store.get_batch(args.words);
  const char* gap = "";
  for (const std::optional<StoredItem>& item : items) {
    if (!item) continue;
    console.print(std::exchange(gap, args.json ? "" : "\n"));
    console.show(*item);
  }
  for (const auto& [id, item] : std::views::zip(args.words, items)) {
    if (!item) store.at(id);
  }
}

void info(const Arguments& args, Console& console) { console.show(open_to_read(args, console).info()); }

void evaluate(const Arguments& args, Console& console) {
  EvaluationOptions options = args.evaluation;
  options.progress = console.progress();
  console.show(open_to_read(args, console).evaluate(options));
}

}  // namespace whyvec::cli

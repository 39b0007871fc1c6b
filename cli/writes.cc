
#include <algorithm>
#include <format>
#include <ranges>

#include "cli/commands.h"
#include "render/grid.h"
#include "whyvec/whyvec.h"

namespace whyvec::cli {
namespace {

Store open(const Arguments& args) { return Store::open(args.store, args.opening(true)); }

Metadata count_of(const std::string& what, std::size_t count) { return {{what, static_cast<std::int64_t>(count)}}; }

std::string some(std::size_t count, std::string_view noun) {
  return std::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

// The write is already durable, so a failed merge is only a warning.
void finish(Store& store, const WriteResult& result, Console& console) {
  for (const std::string& field : result.mixed_fields) {
    console.warn(
        std::format("'{}' now holds values of several types, and a comparison sees only those of its own", field));
  }
  try {
    store.settle();
  } catch (const Error& error) {
    console.warn(std::format("the write is stored, but the index could not be merged: {}", error.what()));
  }
}

void report_with_absent(Metadata facts, std::string sentence, const WriteResult& result, Console& console) {
  if (!result.absent.empty()) {
    facts["absent"] = List(std::from_range, result.absent);
    sentence += std::format(" Not in the store: {:.200}", compute::join(result.absent, ", "));
  }
  console.report(facts, render::printable(sentence));
}

}  // namespace

void add(const Arguments& args, Console& console) {
  Store store = open(args);
  const WriteResult result = app::add(store, args.store, input_of(args, console), args.use_model(), console.progress());
  finish(store, result, console);
  console.report(result, std::format("Added {} and replaced {}.", some(result.ids.size() - result.replaced, "item"),
                                     result.replaced));
}

void update(const Arguments& args, Console& console) {
  require(args.inputs.empty() == args.where.has_value(), "update takes a file, or --where and --set");
  Store store = open(args);
  if (args.where) {
    const WriteResult result =
        store.write(Batch().update_where(*args.where, args.set.values, args.set.nulls), console.progress());
    finish(store, result, console);
    return console.report(count_of("updated", result.updated),
                          std::format("Updated {}.", some(result.updated, "item")));
  }
  const ReadOptions reading = reading_into(store, console.with_warnings(args.reading));
  Batch batch = read_batch(args.inputs[0], reading);
  const std::size_t count = batch.changes().size();
  const WriteResult result = app::write(store, std::move(batch), encoder_for(args, store), reading, console.progress());
  finish(store, result, console);
  const std::size_t made = count - result.absent.size();
  report_with_absent(count_of("changes", made), std::format("Made {}.", some(made, "change")), result, console);
}

void remove(const Arguments& args, Console& console) {
  require(!args.words.empty() || args.where, "remove takes ids, or --where");
  Store store = open(args);
  const WriteResult result = app::remove(store, args.words, args.where);
  finish(store, result, console);
  report_with_absent(count_of("removed", result.removed), std::format("Removed {}.", some(result.removed, "item")),
                     result, console);
}

void pair(const Arguments& args, Console& console) {
  if (args.words.size() != (args.file.empty() ? 2 : 0)) misuse("pair takes two ids, or --pairs");
  const auto pairs = args.file.empty() ? std::vector{IdPair(args.words[0], args.words[1])}
                                       : read_pairs(args.file, console.with_warnings(args.reading));
  Batch batch;
  for (const auto& [a, b] : pairs) args.remove ? batch.unpair(a, b) : batch.pair(a, b);
  Store store = open(args);
  const WriteResult result = store.write(batch, console.progress());
  finish(store, result, console);
  const std::size_t count = args.remove ? result.unpaired : pairs.size();
  console.report(count_of("changes", count),
                 std::format("{} {}.", args.remove ? "Removed" : "Added", some(count, "pair")));
}

void name(const Arguments& args, Console& console) {
  const bool learns = !args.naming.values.empty() || !args.naming.words.empty() || !args.vocabulary.empty();
  if (args.words.size() == 1 || (args.words.empty() ? 0 : 1) + (args.file.empty() ? 0 : 1) + (learns ? 1 : 0) != 1) {
    misuse("name takes concepts and a name, or --file, or --values and --words, or --vocabulary");
  }
  if (args.threshold && args.words.empty()) misuse("--threshold goes with concepts and a name");
  Store store = open(args);
  std::vector<ConceptName> names;
  if (learns) {
    NamingOptions options = args.naming;
    if (!args.vocabulary.empty())
      options.vocabulary =
          read_vocabulary(args.vocabulary, console.with_warnings(args.reading), encoder_for(args, store));
    options.progress = console.progress();
    names = store.learn_names(options);
  } else if (args.file.empty()) {
    names = store.rename(std::span(args.words).first(args.words.size() - 1), args.words.back(), args.threshold);
  } else {
    names = read_names(args.file, console.with_warnings(args.reading));
    store.name(names);
  }
  if (!args.words.empty() && !args.threshold && !args.json && !args.words.back().empty() &&
      std::ranges::contains(names, 0.0F, &ConceptName::threshold))
    console.warn("the name passes any activation, however weak: --threshold sets a limit");
  const bool removes = !args.words.empty() && args.words.back().empty();
  if (!args.json)
    return console.print(
        std::format("{} {}.\n", removes ? "Removed a name from" : "Named", some(names.size(), "concept")));
  for (const ConceptName& given : names) console.print(to_json(given) + '\n');
}

void ignore(const Arguments& args, Console& console) {
  Store store = open(args);
  const std::vector<std::uint32_t> numbers = store.ignore(args.words[0], args.remove);
  console.report(
      Metadata{{"concepts",
                List(std::from_range, numbers | std::views::transform([](std::int64_t k) { return Scalar(k); }))}},
      std::format("Scores and reasons now {} {}: {}.", args.remove ? "count" : "leave out",
                  some(numbers.size(), "concept"), compute::join(numbers, ", ")));
}

void define(const Arguments& args, Console& console) {
  Definition definition = args.definition;
  definition.name = args.words[0];
  definition.examples.assign(args.words.begin() + 1, args.words.end());
  const bool has_examples = !definition.examples.empty() || !definition.where.empty();
  if ((has_examples ? 1 : 0) + (args.text ? 1 : 0) + (args.remove ? 1 : 0) != 1)
    misuse("define takes examples (ids or --where), or --phrase, or --remove");
  Store store = open(args);
  if (args.remove) {
    store.undefine(definition.name);
    return console.report(count_of("removed", 1), "Removed the concept.");
  }
  app::define(store, definition, args.text, args.text ? args.use_model() : app::Model());
  console.show(store.inspect("own:" + definition.name, 5)[0]);
}

}  // namespace whyvec::cli

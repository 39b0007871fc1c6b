
#include <format>

#include "cli/commands.h"
#include "render/grid.h"
#include "whyvec/whyvec.h"

namespace whyvec::cli {
namespace {

BuildOptions build_options(const Arguments& args, Console& console) {
  BuildOptions options = args.build;
  options.threads = args.threads;
  options.device = args.device;
  if (!args.sae.empty()) options.training.dictionary = read_dictionary(args.sae);
  if (!args.queries.empty()) {
    const ReadOptions reading = console.with_warnings({.dates = args.reading.dates, .decimal = args.reading.decimal});
    const auto queries = read_items({args.queries}, for_queries(reading), app::encoder_for(options, args.use_model()));
    for (Item query; queries->next(query);) options.queries.push_back(query.vector);
    if (options.queries.empty()) throw Error(ErrorCode::kInvalidInput, args.queries + " holds no queries");
  }
  options.progress = console.progress();
  return options;
}

void done(Console& console, std::string_view sentence) { console.report(Metadata{{"ok", true}}, sentence); }

}  // namespace

void build(const Arguments& args, Console& console) {
  console.show(app::build(args.store, input_of(args, console), build_options(args, console), args.use_model(),
                          args.names_model));
}

void create(const Arguments& args, Console& console) {
  console.show(app::create(args.store, args.dimensions, build_options(args, console), args.use_model()).info());
}

void retrain(const Arguments& args, Console& console) {
  console.show(app::retrain(args.store, build_options(args, console), console.with_warnings({})));
}

void verify(const Arguments& args, Console& console) {
  device_name(args.device);
  const std::vector<std::string> problems = Store::verify(args.store, console.progress());
  if (args.json)
    console.print(to_json(Metadata{{"ok", problems.empty()}, {"problems", List(problems.begin(), problems.end())}}) +
                  '\n');
  if (!problems.empty()) throw Error(ErrorCode::kCorruption, problems[0]);
  if (!args.json) console.print("The store is sound.\n");
}

void repair(const Arguments& args, Console& console) {
  device_name(args.device);
  const RepairResult result = Store::repair(args.store, args.salvage, args.threads, console.progress());
  std::string loss =
      result.writes_lost > 0 ? std::format(" The last {} of its writes are lost.", result.writes_lost) : "";
  const List ids(result.items_lost.begin(), result.items_lost.end());
  if (!ids.empty())
    loss += std::format(" It lost {} items whose vectors were damaged, and their pairs. Add them again: {}", ids.size(),
                        to_json(Metadata{{"ids", ids}}));
  console.report(Metadata{{"rebuilt", result.rebuilt},
                          {"writes_lost", static_cast<std::int64_t>(result.writes_lost)},
                          {"items_lost", ids}},
                 result.rebuilt ? "Repaired the store." + loss : "The store is sound.");
}

void backup(const Arguments& args, Console& console) {
  device_name(args.device);
  Store::backup(args.store, args.inputs[0], args.threads, console.progress());
  done(console, "Copied the store.");
}

void compact(const Arguments& args, Console& console) {
  Store store = Store::open(args.store, args.opening(true));
  const CompactionResult result = app::compact(store, console.progress());
  std::string text = "Compacted the store.";
  if (result.names_dropped > 0)
    text += std::format(" Dropped {} learned names that no item bears any more.", result.names_dropped);
  for (const std::string& name : result.concepts_redefined)
    text += std::format(" Defined '{}' anew without its removed examples.", name);
  for (const std::string& name : result.concepts_dropped)
    text += std::format(" Dropped '{}', whose examples have all been removed.", name);
  console.report(result, render::printable(text));
}

void export_folder(const Arguments& args, Console& console) {
  const Store store = Store::open(args.store, args.opening());
  args.codes ? export_concepts(store, args.inputs[0], *args.codes, console.progress())
             : export_store(store, args.inputs[0], console.progress());
  done(console, "Exported the store.");
}

}  // namespace whyvec::cli

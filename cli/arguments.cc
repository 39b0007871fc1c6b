#include "cli/arguments.h"

#include <algorithm>
#include <cstdio>
#include <print>
#include <ranges>

#include "cli/grammar.h"
#include "render/grid.h"

namespace whyvec::cli {
namespace {

class Commands : public Grammar {
 public:
  Commands(Arguments& args, std::vector<std::string> literals) : Grammar(args, std::move(literals)) {
    app_.set_version_flag("--version", "whyvec " WHYVEC_VERSION);
    app_.footer("`whyvec COMMAND --help` lists a command's options.");
    args_.flags.emplace("device", "--device");
    common(app_);
    building();
    querying();
    writing();
    operating();
    placing();
    wording();
    labelling();
    tracing();
  }

 private:
  void spelling(App& app) { fields(app, args_.reading, {"dates", "decimal"}); }

  // If `file` is given, the options that are added here require it.
  void reading(App& app, bool with_meta, CLI::Option* file = nullptr) {
    const std::size_t earlier = app.get_options().size();
    if (with_meta) {
      option(app, {"meta", "FILE", "Metadata: CSV, JSON Lines or Parquet, or a folder of such files"},
             args_.reading.meta);
      fields(app, args_.reading);
    } else {
      fields(app, args_.reading, {"id_column", "vector_column", "dates", "decimal"});
    }
    if (file == nullptr) return;
    const auto options = app.get_options();
    for (CLI::Option* option : options | std::views::drop(earlier)) option->needs(file);
  }

  void model(App& app, std::string_view help = "Where the store's model is now, if it has moved") {
    option(app, {"model", "MODEL", help}, args_.model);
  }

  CLI::Option* drawing(App& app, const std::string& name, const std::string& help) {
    auto* picture = app.add_option(name, args_.picture, help)->type_name("PNG");
    option(app, {"photos", "DIR", "Find each photo by its id below this folder"}, args_.pictures.photos)
        ->check(CLI::ExistingDirectory.description(""))
        ->needs(picture);
    return picture;
  }

  void training(App& app, bool sizes) {
    option(app, {"sae", "PATH", "Use this SAELens or sparsify checkpoint"}, args_.sae);
    if (!sizes) return;
    fields(app, args_.build.training);
    for (const char* size : {"--concepts", "--active"})
      app.get_option(size)->check(CLI::PositiveNumber.description(""));
  }

  void settings(App& app) {
    fields(app, args_.build);
    model(app, "The model that embeds photos and text: a folder, or a name on the Hugging Face Hub");
    option(app, {"queries", "SAMPLE", "Also calibrate for queries like these: vectors, photos or text"}, args_.queries);
  }

  void building() {
    group_ = "Building";
    App& built =
        command("build", build, "INPUT...", "Build a store from vectors, photos or text", &args_.inputs, 1, kAll);
    reading(built, true);
    settings(built);
    option(built, {"names_model", "MODEL", "Borrow words from this model, if the photos' own has none"},
           args_.names_model);
    training(built, true);
    App& created = command("create", create, "(--dimensions N | --model MODEL)", "Make an empty store");
    option(created, {"dimensions", "N", "The vectors' width"}, args_.dimensions);
    settings(created);
    training(created, false);
    training(command("retrain", retrain, "", "Swap in a new dictionary, and carry names over"), true);
    reading(command("embed", embed, "INPUT...", "Write the vectors of photos or text as JSON Lines", &args_.inputs, 1,
                    kAll),
            true);
  }

  // With `composes`, text may also change an item or a photo.
  std::array<CLI::Option*, 4> query(App& app, bool composes = false) {
    auto* by_id = option(app, {"id", "ID", "The query is this item"}, args_.id);
    auto* by_file = option(app, {"vectors", "FILE", "Each vector, photo or text of this file is a query"}, args_.file)
                        ->excludes(by_id);
    auto* by_image = option(app, {"image", "FILE", "The query is this photo"}, args_.image)->excludes(by_id, by_file);
    auto* by_text =
        option(app,
               {"text", "TEXT",
                composes ? "The query is this text. With --id or --image, it changes that: like this, but TEXT"
                         : "The query is this text"},
               args_.text)
            ->excludes(by_file);
    if (!composes) by_text->excludes(by_id, by_image);
    model(app);
    return {by_id, by_file, by_image, by_text};
  }

  void searching(App& app, const std::vector<std::string_view>& only = {}) {
    fields(app, args_.search, only);
    option(app, {"plan", "", "Show how the search ran"}, args_.plan);
  }

  void querying() {
    group_ = "Querying";
    App& found = command(
        "search", search,
        "(--id ID | --vectors FILE | --image FILE | --text TEXT | --like ID | --boost CONCEPT=W | --where EXPR)",
        "Find the nearest items, and say why they match");
    const auto [by_id, by_file, by_image, by_text] = query(found, true);
    drawing(found, "--heatmap,--picture", "Draw each hit, and where its reasons lie")->excludes(by_file);
    searching(found);
    fields(found, args_.listing, {"order_by", "descending"});
    for (const char* flag : {"--order-by", "--descending"})
      found.get_option(flag)->excludes(by_id, by_file, by_image, by_text, "--like", "--boost");
    found.add_option("--where-column", args_.where_column, "The column that holds each query's own filter")
        ->type_name("NAME")
        ->needs(by_file);
    reading(found, true, by_file);

    App& why = command("explain", explain,
                       "(A B | (--text TEXT | --image FILE | --vectors FILE) B | --pairs FILE | --group EXPR)",
                       "Say why two items, a query and an item, or a group, are alike", &args_.words, 0, 2);
    auto* pairs = why.add_option("--pairs", args_.file, "A table with the columns a and b")->type_name("FILE");
    auto* group = option(why, {"group", "EXPR", "The items that pass this filter"}, args_.group)->excludes(pairs);
    fields(why, args_.groups);
    why.get_option("--with")->needs(group)->excludes("--against");
    why.get_option("--against")->needs(group);
    why.get_option("--sample")->needs(group);
    option(why, {"space", "SPACE", "Give the reasons in this space, such as word"}, args_.pictures.space)
        ->excludes(pairs, group);
    auto* picture =
        drawing(why, "--heatmap,--picture", "Draw where each reason lies in both photos, or a group's reasons")
            ->excludes(pairs);
    choice(why, "--locate-by", args_.pictures.locating, std::array{"patches", "occlusion"}, 1,
           "How to find a concept in a photo (default: by the model)")
        ->needs(picture);
    model(why);
    fields(why, args_.search, {"where"});
    fields(why, args_.search, {std::from_range, app::kScoring});
    auto* asked_text =
        option(why, {"text", "TEXT", "Explain this query against B, with B's rank. With A or --image, it changes that"},
               args_.text);
    auto* asked_image = option(why, {"image", "FILE", "Likewise for this photo"}, args_.image);
    option(why, {"vectors", "FILE", "Likewise for each query of this file"}, args_.query_file)
        ->excludes(asked_text, asked_image);
    for (const char* flag :
         {"--where", "--boost", "--without", "--text", "--image", "--vectors", "--mode", "--like", "--unlike"})
      why.get_option(flag)->excludes(pairs, group, "--space");
    picture->excludes("--vectors");

    App& counted = command("facets", facets, "[--where EXPR] [a query]",
                           "Count the values and concepts of items, or of a search's hits");
    counted.remove_option(query(counted, true)[1]);
    fields(counted, args_.facets);
    option(counted, {"k", "N", "Hits to count (default: 100)"}, args_.k);
    fields(counted, args_.search, {std::from_range, app::kScoring});
    fields(counted, args_.search, {std::from_range, app::kCounting});
    fields(command("duplicates", duplicates, "", "List groups of near-copies"), args_.duplicates);

    App& alike = command("exemplars", exemplars, "(A B | --pairs FILE)",
                         "Find other pairs that are alike for the same reasons", &args_.words, 0, 2);
    auto* many = alike.add_option("--pairs", args_.file, "A table with the columns a and b")->type_name("FILE");
    drawing(alike, "--picture", "Draw the pairs")->excludes(many);
    fields(alike, args_.exemplars);

    App& listed = command("concepts", concepts, "[CONCEPT]", "List the concepts, or inspect one", &args_.words, 0, 1);
    option(listed, {"k", "N", "How many to show (default: all concepts, 10 items, or 5 for each value)"}, args_.k);
    listed.add_flag("--named", args_.named_only, "Only concepts that have names");
    drawing(listed, "--picture", "Draw a contact sheet of the concept, or of those listed");
    option(listed, {"by", "FIELD", "Show the concepts that go with each of this field's values"}, args_.by)
        ->excludes("--named", "--picture");
    command("get", get, "ID...", "Show items and their concepts", &args_.words, 1, kAll);
    command("info", info, "", "Show a store's sizes and quality");
    fields(command("evaluate", evaluate, "", "Measure how far the explanations can be trusted"), args_.evaluation);
  }

  void writing() {
    group_ = "Writing";
    App& added = command("add", add, "INPUT...", "Insert or replace items", &args_.inputs, 1, kAll);
    reading(added, true);
    model(added);
    App& updated = command("update", update, "(FILE | --where EXPR --set FIELD=JSON)",
                           "Update fields and vectors, or make a batch of mixed changes", &args_.inputs, 0, 1);
    auto* passing = option(updated, {"where", "EXPR", "Update the items that pass this filter"}, args_.where);
    option(updated, {"set", "FIELD=JSON", "Set this field in them, or unset it with null"}, args_.set)->needs(passing);
    reading(updated, false);
    model(updated);
    option(command("remove", remove, "(ID... | --where EXPR)", "Remove items and their pairs", &args_.words, 0, kAll),
           {"where", "EXPR", "Remove the items that pass this filter"}, args_.where);
    App& paired =
        command("pair", pair, "(A B | --pairs FILE)", "Add pairs of your own as exemplars", &args_.words, 0, 2);
    paired.add_option("--pairs", args_.file, "A table with the columns a and b")->type_name("FILE");
    paired.add_flag("--remove", args_.remove, "Remove the pairs instead");
    App& named =
        command("name", name, "(CONCEPT... NAME | --file FILE | --values FIELD | --words FIELD | --vocabulary FILE)",
                "Name concepts", &args_.words, 0, kAll);
    named
        .add_option("--threshold", args_.threshold, "The name passes activations above this (default: as before, or 0)")
        ->type_name("T");
    named.add_option("--file", args_.file, "A table with the columns concept, name and perhaps threshold")
        ->type_name("FILE");
    fields(named, args_.naming);
    named.add_option("--vocabulary", args_.vocabulary, "Learn names from these words, one a line")->type_name("FILE");
    model(named);
    spelling(named);

    command("ignore", ignore, "CONCEPT", "Leave a concept out of all scores and reasons", &args_.words, 1, 1)
        .add_flag("--undo", args_.remove, "Count the concept again");

    App& defined = command("define", define, "NAME (ID... | --where EXPR | --phrase TEXT | --remove)",
                           "Make a concept of your own from examples or a phrase", &args_.words, 1, kAll);
    fields(defined, args_.definition);
    defined.add_option("--phrase", args_.text, "Embed this with the store's model")->type_name("TEXT");
    defined.add_flag("--remove", args_.remove, "Remove the concept")->excludes("--share", "--against");
    model(defined);
  }

  void operating() {
    group_ = "Operating";
    App& served = command("serve", serve, "", "Serve a JSON API, and an explorer for the browser");
    option(served, {"port", "N", "The port, or 0 for any that is free"}, args_.serving.port);
    served
        .add_option("--host", args_.serving.host,
                    "The address. Any but loopback needs WHYVEC_TOKEN (default: 127.0.0.1)")
        ->type_name("ADDRESS");
    option(served, {"host_name", "NAME", "A name that clients reach the server by. It needs WHYVEC_TOKEN"},
           args_.serving.host_names);
    served.add_flag("--write", args_.serving.write, "Allow writes and renaming");
    model(served);
    command("verify", verify, "", "Check every byte of a store");
    option(command("repair", repair, "", "Rebuild a damaged index"),
           {"salvage", "", "Also rebuild damaged records, which may lose the latest writes"}, args_.salvage);
    command("backup", backup, "COPY", "Copy a store, even while it is written to", &args_.inputs, 1, 1);
    command("compact", compact, "", "Purge what was removed from all files");
    App& exported = command("export", export_folder, "FOLDER",
                            "Write items, pairs and names as Parquet, and the dictionary", &args_.inputs, 1, 1);
    choice(exported, "--for", args_.codes, kCodesNames, 0,
           "Write only the concepts, and the items' codes for that database");
  }

  CLI::Option* box(App& app, const std::string& help) {
    const auto take = [this](const std::array<double, 4>& sides) {
      args_.geo.map.box = {sides[0], sides[1], sides[2], sides[3]};
    };
    return app.add_option_function<std::array<double, 4>>("--box", take, help)->delimiter(',')->type_name("S W N E");
  }

  App& of_places(const std::string& name, Command run, const std::string& help) {
    App& app = command(name, run, "(LAT LON | --box S W N E | --places FILE)", help, &args_.words, 0, 2);
    auto* region = box(app, "Take the mean over this box");
    app.add_option("--radius", args_.geo.radius, "Take the mean over all within this distance")
        ->type_name("KM")
        ->excludes(region);
    app.add_option("--places", args_.file, "A table with the columns lat and lon")->type_name("FILE")->excludes(region);
    spelling(app);
    return app;
  }

  void fitting(App& app) {
    GeoOptions& options = args_.geo.fitting;
    fields(app, options);
    option(app, {"vocabulary", "FILE", "Make concepts of these words, or named vectors"}, args_.vocabulary);
    option(app, {"store_concepts", "", "Take the store's own concepts"}, args_.geo.stores_concepts);
    app.add_flag("!--no-concepts", options.concepts, "Leave every axis free, to see what the concepts cost");
    auto* geoclip = app.add_option("--geoclip", args_.geo.geoclip, "Start from GeoCLIP's weights")->type_name("DIR");
    app.add_option("--location-embeddings", args_.file, "Use these vectors, which have the columns lat and lon")
        ->type_name("FILE")
        ->excludes(geoclip);
    model(app);
    reading(app, true);
  }

  void placing() {
    family("geo", "Concepts of places: fit, at, search, locate and map");
    fitting(command("fit", geo_fit, "", "Fit geographic concepts to the items that have a location"));
    option(of_places("at", geo_at, "Show a place's concepts, and its embedding"),
           {"k", "N", "Concepts to show (default: 10)"}, args_.k);
    searching(of_places("search", geo_search, "Find items that look like a place"), {std::from_range, app::kByPlace});

    App& located = command("locate", geo_locate, "(--id ID | --vectors FILE | --image FILE | --text TEXT)",
                           "Say where something is from, and why");
    query(located);
    fields(located, args_.geo.locating);
    located.add_option("--gallery", args_.geo.gallery, "Choose among these places (default: the items' own)")
        ->type_name("FILE");
    reading(located, true);

    App& mapped = command("map", geo_map, "CONCEPT...", "Show where concepts live", &args_.words, 1, kAll);
    mapped.add_option("--picture", args_.picture, "Draw the map")->type_name("PNG");
    mapped.add_option("--geojson", args_.file, "Write its cells")->type_name("FILE");
    box(mapped, "The area (default: around the training data)");
    fields(mapped, args_.geo.map);
  }

  App& studying(App& app) {
    fields(app, args_.methods.study);
    model(app);
    return app;
  }

  App& of_photos(App& app) {
    option(app, {"id", "ID", "This item's photo"}, args_.methods.ids);
    option(app, {"image", "FILE", "This photo"}, args_.methods.images);
    model(app);
    return app;
  }

  void wording() {
    family("vocabulary", "Concepts in your own words: fit, show and drop");
    WordOptions& options = args_.methods.words;
    App& fit = studying(command("fit", vocabulary_fit, "(--anchors FILE | --words FILE --clip DIR)",
                                "Find your words in the model's patch features"));
    fit.add_option("--anchors", args_.file, "A table of id, word and perhaps a mask, a map or a box")
        ->type_name("FILE");
    fit.add_option("--words", args_.vocabulary, "A word a line, or a table of word and label")->type_name("FILE");
    fields(fit, options);
    spelling(fit);
    App& show = of_photos(command("show", vocabulary_show, "(--id ID | --image FILE)", "Show a photo's words"));
    option(show, {"k", "N", "Words to show (default: 10, all under --json, and 5 in a picture)"}, args_.k);
    show.add_option("--picture,--heatmap", args_.picture, "Draw where they lie")->type_name("PNG");
    command("drop", vocabulary_drop, "", "Remove the words");
  }

  void labelling() {
    family("prototypes", "Labels that say why: fit, predict, disputes and drop");
    PrototypeOptions& options = args_.methods.prototypes;
    App& fit = studying(command("fit", prototypes_fit, "FIELD", "Learn a few prototypes for each of a field's labels",
                                &args_.words, 1, 1));
    fields(fit, options);
    App& predicted =
        of_photos(command("predict", prototypes_predict, "(--id ID | --image FILE)", "Label a photo, and say why"));
    option(predicted, {"examples", "N", "Stored patches for each prototype (default: 3)"}, args_.methods.examples);
    predicted.add_option("--picture", args_.picture, "Draw each prototype's region beside them")->type_name("PNG");
    option(command("disputes", prototypes_disputes, "", "List the items whose stored label is not the likeliest"),
           {"k", "N", "How many to show (default: all)"}, args_.k);
    command("drop", prototypes_drop, "", "Remove the prototypes");
  }

  void tracing() {
    family("circuits", "How the network builds a concept: index, trace, scale and drop");
    Arguments::Methods& asked = args_.methods;
    studying(command("index", circuits_index, "", "Index the model's inner layers over the photos"));
    App& traced = of_photos(command("trace", circuits_trace, "(--id ID | --image FILE)...",
                                    "Trace a photo's circuits, or those that several share"));
    option(traced, {"k", "N", "The largest circuits to show (default: 10, all under --json, and 3 in a drawing)"},
           args_.k);
    option(traced, {"examples", "N", "Stored patches for each node (default: 3 in a drawing)"}, asked.examples);
    traced.add_option("--svg", args_.picture, "Draw them")->type_name("FILE");
    auto* save = traced.add_option("--save", asked.name, "Make one of them a concept")->type_name("NAME");
    option(traced, {"circuit", "N", "Which one (default: 0)"}, asked.circuit)->needs(save);
    App& scaled = of_photos(command("scale", circuits_scale, "(NAME | --nodes N,N...) (--id ID | --image FILE)",
                                    "Show what suppressing or amplifying a circuit does", &args_.words, 0, 1));
    scaled.add_option("--nodes", asked.nodes, "Instead of a saved circuit")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name("N,N...");
    scaled.add_option("--gain", asked.gain, "0 suppresses, and above 1 amplifies (default: 0)")->type_name("G");
    option(scaled, {"k", "N", "Neighbours to show (default: 5)"}, args_.k);
    command("drop", circuits_drop, "[NAME]", "Remove a saved circuit, or all of them with the index", &args_.words, 0,
            1);
  }
};

}  // namespace

std::variant<Arguments, int> parse_arguments(int argc, const char* const* argv) {
  constexpr int kUsage = 2;
  Arguments args;
  const auto* dashes = std::find(argv, argv + argc, std::string_view("--"));
  Commands grammar(args, {std::min(dashes + 1, argv + argc), argv + argc});
  CLI::App& app = grammar.app();
  try {
    app.require_subcommand(0, 1)->parse(static_cast<int>(dashes - argv), argv);
    grammar.bind_filters();
    if (args.command != nullptr) return args;
    std::print(stderr, "{}", app.help());
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    const auto chosen = app.get_subcommands();
    std::print(stderr, "whyvec: {}\nSee `whyvec {}--help`.\n", render::printable(error.what()),
               chosen.empty() ? "" : chosen[0]->get_name() + ' ');
  } catch (const Error& error) {
    Console(args).warn(error.what());
  }
  return kUsage;
}

}  // namespace whyvec::cli

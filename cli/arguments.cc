#include "cli/arguments.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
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
  void spelling(App& app) {
    choice(app, "--dates", args_.reading.dates, std::array{"dmy", "mdy"}, 1, "How a CSV file means 01/02/2026");
    choice(app, "--decimal", args_.reading.decimal, std::array{"point", "comma"}, 1, "A CSV file's decimal mark");
  }

  // With `file`, these options need that one.
  void reading(App& app, bool with_meta, CLI::Option* file = nullptr) {
    const std::size_t earlier = app.get_options().size();
    if (with_meta)
      app.add_option("--meta", args_.reading.meta, "Metadata: CSV, JSON Lines or Parquet")->type_name("FILE");
    app.add_option("--id-column", args_.reading.id_column, "The column of ids (default: id)")->type_name("NAME");
    app.add_option("--vector-column", args_.reading.vector_column, "The column of vectors")->type_name("NAME");
    if (with_meta)
      app.add_option("--text-column", args_.reading.text_column, "The column to embed (default: text)")
          ->type_name("NAME");
    spelling(app);
    if (file == nullptr) return;
    const auto options = app.get_options();
    for (CLI::Option* option : options | std::views::drop(earlier)) option->needs(file);
  }

  void model(App& app, const std::string& help = "Where the store's model is now, if it has moved") {
    app.add_option("--model", args_.model, help)->type_name("DIR");
  }

  CLI::Option* drawing(App& app, const std::string& name, const std::string& help) {
    auto* picture = app.add_option(name, args_.picture, help)->type_name("PNG");
    app.add_option("--photos", args_.pictures.photos, "Find each photo by its id below this folder")
        ->type_name("DIR")
        ->check(CLI::ExistingDirectory.description(""))
        ->needs(picture);
    return picture;
  }

  void training(App& app, bool sizes) {
    TrainingOptions& training = args_.build.training;
    app.add_option("--sae", args_.sae, "Use this SAELens or sparsify checkpoint")->type_name("PATH");
    if (!sizes) return;
    app.add_flag("--accept-poor-fit", training.accept_poor_fit,
                 "Take a dictionary that explains under 20% of the variance");
    count(app, "--concepts", training.concepts, "Concepts to learn (default: by the data's size)")
        ->check(CLI::PositiveNumber.description(""));
    count(app, "--active", training.active, "Concepts an item (default: up to 32)")
        ->check(CLI::PositiveNumber.description(""));
    count(app, "--training-rows", training.rows, "Rows that training sees, repeats included");
    count(app, "--seed", training.seed, "Seed for training (default: 0)");
  }

  void settings(App& app) {
    choice(app, "--metric", args_.build.metric, kMetricNames, 0, "The similarity (default: cosine)");
    count(app, "--pairs", args_.build.pairs, "Neighbours to pair each item with (default: 5)");
    app.add_option("--distinct", args_.build.distinct, "Never pair items that share this field's value")
        ->type_name("FIELD");
    app.add_option("--fields", args_.build.fields, "Fields that filters may name before any item has them")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name("A,B...");
    app.add_option("--like", args_.build.like, "Keep this store's concepts, names, settings and own pairs")
        ->type_name("OLD");
    model(app, "The model that embeds photos and text, for the store to remember");
    app.add_option("--queries", args_.queries, "Calibrate for queries like these: vectors, photos or text")
        ->type_name("SAMPLE");
    app.add_flag("--overwrite", args_.build.overwrite, "Replace STORE, even while it is in use");
  }

  void building() {
    group_ = "Building";
    App& built =
        command("build", build, "INPUT...", "Build a store from vectors, photos or text", &args_.inputs, 1, kAll);
    reading(built, true);
    settings(built);
    training(built, true);
    App& created = command("create", create, "--dimensions N", "Make an empty store");
    count(created, "--dimensions", args_.dimensions, "The vectors' width")->required();
    settings(created);
    training(created, false);
    training(command("retrain", retrain, "", "Swap in a new dictionary, and carry names over"), true);
    reading(command("embed", embed, "INPUT...", "Write the vectors of photos or text as JSON Lines", &args_.inputs, 1,
                    kAll),
            true);
  }

  void asking(App& app, const std::string& reasons) {
    count(app, "--reasons", args_.reasons, reasons);
    app.add_option("--dictionary", args_.search.dictionary, "Fail unless the dictionary has this fingerprint")
        ->type_name("HEX");
  }

  void ranking(App& app) {
    count(app, "-k", args_.k, "Results to return (default: 10)");
    app.add_option("--where", args_.search.where, "A filter, such as \"concept('stripes') AND price < 40\"")
        ->type_name("EXPR");
    app.add_option("--distinct", args_.search.distinct, "Treat items that share this field's value as one")
        ->type_name("FIELD");
    app.add_flag("--exact", args_.search.exact, "Compare with everything");
    asking(app, "Reasons for each result (default: 3)");
  }

  std::array<CLI::Option*, 4> query(App& app, const std::string& verb) {
    auto* by_id = app.add_option_function<std::string>(
                         "--id", [this](const std::string& id) { args_.id = id; }, verb + " this item")
                      ->type_name("ID");
    auto* by_file = app.add_option("--vectors", args_.file, verb + " each vector, photo or text of this file")
                        ->type_name("FILE")
                        ->excludes(by_id);
    auto* by_image =
        app.add_option("--image", args_.image, verb + " this photo")->type_name("FILE")->excludes(by_id, by_file);
    auto* by_text = app.add_option_function<std::string>(
                           "--text", [this](const std::string& text) { args_.text = text; }, verb + " this text")
                        ->type_name("TEXT")
                        ->excludes(by_id, by_file, by_image);
    model(app);
    return {by_id, by_file, by_image, by_text};
  }

  void steering(App& app) {
    const auto boost = [this](const std::string& text) {
      const std::size_t equals = text.rfind('=');
      if (equals == std::string::npos) throw CLI::ValidationError("--boost", "expected CONCEPT=WEIGHT");
      args_.search.boost.push_back(
          {text.substr(0, equals), number_in<float>(text.substr(equals + 1), "--boost", "a weight")});
    };
    each(app, "--boost", boost, "Add W times the concept's mean activation to the query")->type_name("CONCEPT=W");
    list(app, "--without", args_.search.without, "Remove a concept from the query")->type_name("CONCEPT");
    app.add_option("--recall", args_.search.recall, "The recall target (default: 0.95)")->type_name("R");
    app.add_flag("--plan", args_.plan, "Show how the search ran");
  }

  void querying() {
    group_ = "Querying";
    App& found = command("search", search, "(--id ID | --vectors FILE | --image FILE | --text TEXT | --where EXPR)",
                         "Find the nearest items, and say why they match");
    const auto [by_id, by_file, by_image, by_text] = query(found, "Search with");
    ranking(found);
    steering(found);
    count(found, "--offset", args_.offset, "With --where alone: matches to pass over")
        ->excludes(by_id, by_file, by_image, by_text);
    found.add_option("--where-column", args_.where_column, "The column that holds each query's own filter")
        ->type_name("NAME")
        ->needs(by_file);
    reading(found, true, by_file);

    App& why = command("explain", explain, "(A B | --pairs FILE | --group EXPR)",
                       "Say why two items, or a group, are alike", &args_.words, 0, 2);
    auto* pairs = why.add_option("--pairs", args_.file, "A table with the columns a and b")->type_name("FILE");
    auto* group =
        why.add_option("--group", args_.group, "The items that pass this filter")->type_name("EXPR")->excludes(pairs);
    auto* with = why.add_option("--with", args_.groups.with, "Explain the pairs across to this group")
                     ->type_name("EXPR")
                     ->needs(group);
    why.add_option("--against", args_.groups.against, "Explain what the group shares and this one lacks")
        ->type_name("EXPR")
        ->needs(group)
        ->excludes(with);
    why.add_option("--space", args_.pictures.space, "Give the reasons in this space: sae, or word")
        ->type_name("SPACE")
        ->excludes(pairs, group);
    count(why, "--sample", args_.groups.sample, "Explain a group of more items from this many pairs")->needs(group);
    asking(why, "Reasons to show (default: 10, all under --json, and 5 in a picture)");
    auto* picture =
        drawing(why, "--heatmap,--picture", "Draw where each reason lies in both photos, or a group's reasons")
            ->excludes(pairs);
    choice(why, "--locate-by", args_.pictures.locating, std::array{"patches", "occlusion"}, 1,
           "How to find a concept in a photo (default: by the model)")
        ->needs(picture);
    model(why);

    App& alike = command("exemplars", exemplars, "(A B | --pairs FILE)",
                         "Find other pairs that are alike for the same reasons", &args_.words, 0, 2);
    auto* many = alike.add_option("--pairs", args_.file, "A table with the columns a and b")->type_name("FILE");
    drawing(alike, "--picture", "Draw the pairs")->excludes(many);
    ranking(alike);
    alike.add_flag("--anchor", args_.anchor, "Keep A, and find items like it in the way B is");

    App& listed = command("concepts", concepts, "[CONCEPT]", "List the concepts, or inspect one", &args_.words, 0, 1);
    count(listed, "-k", args_.k, "How many to show (default: all concepts, or 10 items)");
    listed.add_flag("--named", args_.named_only, "Only concepts that have names");
    drawing(listed, "--picture", "Draw a contact sheet of the concept, or of those listed");
    command("get", get, "ID", "Show an item and its concepts", &args_.words, 1, 1);
    command("info", info, "", "Show a store's sizes and quality");
    App& judged = command("evaluate", evaluate, "", "Measure how far the explanations can be trusted");
    count(judged, "--pairs", args_.evaluation.pairs, "Stored pairs to take, and as many random ones (default: 3000)");
    count(judged, "--reasons", args_.evaluation.reasons, "Reasons to remove (default: 3)");
    count(judged, "--seed", args_.evaluation.seed, "Seed for drawing the pairs (default: 0)");
  }

  void writing() {
    group_ = "Writing";
    App& added = command("add", add, "INPUT...", "Insert or replace items", &args_.inputs, 1, kAll);
    reading(added, true);
    model(added);
    App& updated = command("update", update, "FILE", "Update fields and vectors, or make a batch of mixed changes",
                           &args_.inputs, 1, 1);
    reading(updated, false);
    model(updated);
    command("remove", remove, "ID...", "Remove items and their pairs", &args_.words, 1, kAll);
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
    list(named, "--values", args_.naming.values, "Learn names from this field's values")->type_name("FIELD");
    list(named, "--words", args_.naming.words, "Learn names from this field's words")->type_name("FIELD");
    named.add_option("--vocabulary", args_.vocabulary, "Learn names from these words, one a line")->type_name("FILE");
    model(named);
    spelling(named);

    App& defined = command("define", define, "NAME (ID... | --where EXPR | --phrase TEXT | --remove)",
                           "Make a concept of your own from examples or a phrase", &args_.words, 1, kAll);
    defined.add_option("--where", args_.definition.where, "The items that pass are examples")->type_name("EXPR");
    defined.add_option("--against", args_.definition.against, "The items that pass lack the concept")
        ->type_name("EXPR");
    defined.add_option("--phrase", args_.text, "Embed this with the store's model")->type_name("TEXT");
    defined.add_option("--share", args_.definition.share, "The share of the items that are to have it")->type_name("S");
    defined.add_flag("--remove", args_.remove, "Remove the concept")->excludes("--share", "--against");
    model(defined);
  }

  void operating() {
    group_ = "Operating";
    App& served = command("serve", serve, "", "Serve a JSON API, and an explorer for the browser");
    count(served, "--port", args_.serving.port, "The port, or 0 for any that is free (default: 8080)");
    served
        .add_option("--host", args_.serving.host,
                    "The address. Any but loopback needs WHYVEC_TOKEN (default: 127.0.0.1)")
        ->type_name("ADDRESS");
    list(served, "--host-name", args_.serving.host_names,
         "A name that clients reach the server by. It needs WHYVEC_TOKEN")
        ->type_name("NAME");
    served.add_flag("--write", args_.serving.write, "Allow writes and renaming");
    model(served);
    command("verify", verify, "", "Check every byte of a store");
    command("repair", repair, "", "Rebuild a damaged index")
        .add_flag("--salvage", args_.salvage, "Also rebuild damaged records, which may lose the latest writes");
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
    auto* words = app.add_option("--vocabulary", args_.vocabulary, "Concepts from these words, or named vectors")
                      ->type_name("FILE");
    auto* values = list(app, "--values", options.values, "Concepts from this field's values")->type_name("FIELD");
    app.add_flag("--store-concepts", args_.geo.stores_concepts, "Concepts from the store's own")
        ->excludes(words, values);
    app.add_flag("!--no-concepts", options.concepts, "Leave every axis free, to see what the concepts cost");
    auto* geoclip = app.add_option("--geoclip", args_.geo.geoclip, "Start from GeoCLIP's weights")->type_name("DIR");
    app.add_option("--location-embeddings", args_.file, "Use these vectors, which have the columns lat and lon")
        ->type_name("FILE")
        ->excludes(geoclip);
    app.add_option("--split-by", options.split_by, "Hold out items that share this field's value together")
        ->type_name("FIELD");
    app.add_option("--held-out", options.held_out, "The share of items to measure on (default: 0.2)")->type_name("S");
    count(app, "--steps", options.steps, "Steps of training (default: by the data's size)");
    count(app, "--seed", options.seed, "Seed for the split and the training (default: 0)");
    model(app);
    reading(app, true);
  }

  void placing() {
    family("geo", "Concepts of places: fit, at, search, locate and map");
    fitting(command("fit", geo_fit, "", "Fit geographic concepts to the items that have a location"));
    count(of_places("at", geo_at, "Show a place's concepts, and its embedding"), "-k", args_.k,
          "Concepts to show (default: 10)");
    App& found = of_places("search", geo_search, "Find items that look like a place");
    ranking(found);
    steering(found);

    App& located = command("locate", geo_locate, "(--id ID | --vectors FILE | --image FILE | --text TEXT)",
                           "Say where something is from, and why");
    query(located, "Locate");
    count(located, "-k", args_.k, "Places to return (default: 5)");
    count(located, "--reasons", args_.reasons, "Reasons for each place (default: 3)");
    located
        .add_option("--within", args_.geo.within,
                    "A place stands for all within this distance (default: by the model's accuracy)")
        ->type_name("KM");
    located.add_option("--gallery", args_.geo.gallery, "Choose among these places (default: the items' own)")
        ->type_name("FILE");
    located.add_flag("--exact", args_.search.exact, "Score every place");
    reading(located, true);

    App& mapped = command("map", geo_map, "CONCEPT...", "Show where concepts live", &args_.words, 1, kAll);
    mapped.add_option("--picture", args_.picture, "Draw the map")->type_name("PNG");
    mapped.add_option("--geojson", args_.file, "Write its cells")->type_name("FILE");
    box(mapped, "The area (default: around the training data)");
    count(mapped, "--columns", args_.geo.map.columns, "Cells from west to east (default: 360)");
    mapped.add_option("--reach", args_.geo.map.reach, "Cells this far from training data are unknown")->type_name("KM");
  }

  App& studying(App& app) {
    StudyOptions& study = args_.methods.study;
    app.add_option("--where", study.where, "Learn only from the items that pass this filter")->type_name("EXPR");
    count(app, "--sample", study.sample, "Learn from at most this many photos");
    count(app, "--seed", study.seed, "Seed for the sample and the training (default: 0)");
    model(app);
    return app;
  }

  App& of_photos(App& app) {
    list(app, "--id", args_.methods.ids, "This item's photo")->type_name("ID");
    list(app, "--image", args_.methods.images, "This photo")->type_name("FILE");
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
    fit.add_option("--clip", options.clip, "The model that says where each word lies")->type_name("DIR");
    fit.add_flag("--one-pass", options.one_pass, "Read CLIP's patches, instead of drawing red circles");
    fit.add_option("--by", options.by, "The field that holds the words' labels")->type_name("FIELD");
    spelling(fit);
    App& show = of_photos(command("show", vocabulary_show, "(--id ID | --image FILE)", "Show a photo's words"));
    count(show, "-k", args_.k, "Words to show (default: 10, all under --json, and 5 in a picture)");
    show.add_option("--picture,--heatmap", args_.picture, "Draw where they lie")->type_name("PNG");
    command("drop", vocabulary_drop, "", "Remove the words");
  }

  void labelling() {
    family("prototypes", "Labels that say why: fit, predict, disputes and drop");
    PrototypeOptions& options = args_.methods.prototypes;
    App& fit = studying(command("fit", prototypes_fit, "FIELD", "Learn a few prototypes for each of a field's labels",
                                &args_.words, 1, 1));
    count(fit, "--per-label", options.per_label, "Prototypes that a label keeps (default: 8)");
    count(fit, "--prototypes", options.prototypes, "Before pruning (default: 16 a label, and at least 256)");
    fit.add_option("--held-out", options.held_out, "The share of photos to measure on (default: 0.1)")->type_name("S");
    App& predicted =
        of_photos(command("predict", prototypes_predict, "(--id ID | --image FILE)", "Label a photo, and say why"));
    count(predicted, "--examples", args_.methods.examples, "Stored patches for each prototype (default: 3)");
    predicted.add_option("--picture", args_.picture, "Draw each prototype's region beside them")->type_name("PNG");
    count(command("disputes", prototypes_disputes, "", "List the items whose stored label is not the likeliest"), "-k",
          args_.k, "How many to show (default: all)");
    command("drop", prototypes_drop, "", "Remove the prototypes");
  }

  void tracing() {
    family("circuits", "How the network builds a concept: index, trace, scale and drop");
    Arguments::Methods& asked = args_.methods;
    studying(command("index", circuits_index, "", "Index the model's inner layers over the photos"));
    App& traced = of_photos(command("trace", circuits_trace, "(--id ID | --image FILE)...",
                                    "Trace a photo's circuits, or those that several share"));
    count(traced, "-k", args_.k, "The largest circuits to show (default: 10, all under --json, and 3 in a drawing)");
    count(traced, "--examples", asked.examples, "Stored patches for each node (default: 3 in a drawing)");
    traced.add_option("--svg", args_.picture, "Draw them")->type_name("FILE");
    auto* save = traced.add_option("--save", asked.name, "Make one of them a concept")->type_name("NAME");
    count(traced, "--circuit", asked.circuit, "Which one (default: 0)")->needs(save);
    App& scaled = of_photos(command("scale", circuits_scale, "(NAME | --nodes N,N...) (--id ID | --image FILE)",
                                    "Show what suppressing or amplifying a circuit does", &args_.words, 0, 1));
    scaled.add_option("--nodes", asked.nodes, "Instead of a saved circuit")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name("N,N...");
    scaled.add_option("--gain", asked.gain, "0 suppresses, and above 1 amplifies (default: 0)")->type_name("G");
    count(scaled, "-k", args_.k, "Neighbours to show (default: 5)");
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
    if (args.command != nullptr) return args;
    fmt::print(stderr, "{}", app.help());
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    const auto chosen = app.get_subcommands();
    fmt::print(stderr, "whyvec: {}\nSee `whyvec {}--help`.\n", render::printable(error.what()),
               chosen.empty() ? "" : chosen[0]->get_name() + ' ');
  }
  return kUsage;
}

}  // namespace whyvec::cli


#include <algorithm>
#include <format>

#include "cli/commands.h"
#include "ingest/output.h"
#include "whyvec/whyvec.h"

namespace whyvec::cli {
namespace {

template <class Options>
Options studying(Options options, const Arguments& args, Console& console) {
  static_cast<StudyOptions&>(options) = args.methods.study;
  options.progress = console.progress();
  options.notice = console.with_warnings({}).notice;
  return options;
}

std::vector<std::filesystem::path> photos_of(const Arguments& args, const Store& store, std::size_t most) {
  std::vector<std::filesystem::path> photos;
  photos.reserve(args.methods.ids.size());
  for (const std::string& id : args.methods.ids) photos.push_back(photo_of(store, id));
  photos.insert(photos.end(), args.methods.images.begin(), args.methods.images.end());
  if (photos.empty() || photos.size() > most)
    misuse(std::format("give {}, by --id or --image", most == 1 ? "one photo" : "some photos"));
  for (const auto& photo : photos) {
    if (std::error_code absent; std::filesystem::equivalent(photo, args.picture, absent))
      misuse("the picture would replace the photo: give it another name");
  }
  return photos;
}

void drop(const Arguments& args, Console& console, std::vector<std::string> titles) {
  Store store = Store::open(args.store, args.opening(true));
  const std::vector<std::string> held = store.info().given_spaces;
  std::erase_if(titles, [&, first = titles[0]](const std::string& title) {
    return title != first && !std::ranges::contains(held, title);
  });
  store.give({}, {}, titles, console.progress());
  console.report(Metadata{{"ok", true}}, "Dropped them.");
}

}  // namespace

void vocabulary_fit(const Arguments& args, Console& console) {
  WordOptions options = studying(args.methods.words, args, console);
  if (!args.file.empty()) options.anchors = read_anchors(args.file, console.with_warnings(args.reading));
  if (!args.vocabulary.empty()) options.vocabulary = read_terms(args.vocabulary, console.with_warnings(args.reading));
  Store store = Store::open(args.store, args.opening(true));
  console.show(fit_words(store, encoder_for(args, store), options));
}

void vocabulary_show(const Arguments& args, Console& console) {
  const Store store = open_to_read(args, console);
  Description description = describe(store, encoder_for(args, store), photos_of(args, store, 1)[0]);
  description.words.resize(std::min(args.k.value_or(args.json ? kAll : 10), description.words.size()));
  if (!args.picture.empty()) write_png(draw_description(description, args.k.value_or(5)), args.picture);
  console.show(description);
}

void vocabulary_drop(const Arguments& args, Console& console) { drop(args, console, {"word"}); }

void prototypes_fit(const Arguments& args, Console& console) {
  Store store = Store::open(args.store, args.opening(true));
  console.show(
      fit_prototypes(store, encoder_for(args, store), args.words[0], studying(args.methods.prototypes, args, console)));
}

void prototypes_predict(const Arguments& args, Console& console) {
  const Store store = open_to_read(args, console);
  const std::filesystem::path photo = photos_of(args, store, 1)[0];
  const Prediction prediction = predict(store, encoder_for(args, store), photo, args.methods.examples.value_or(3));
  if (!args.picture.empty()) write_png(draw_prediction(store, photo, prediction), args.picture);
  console.show(prediction);
}

void prototypes_disputes(const Arguments& args, Console& console) {
  std::vector<Dispute> all = disputes(open_to_read(args, console));
  all.resize(std::min(args.k.value_or(kAll), all.size()));
  console.show_each(all);
}

void prototypes_drop(const Arguments& args, Console& console) { drop(args, console, {"prototype", "label", "unseen"}); }

void circuits_index(const Arguments& args, Console& console) {
  Store store = Store::open(args.store, args.opening(true));
  console.show(index_layers(store, encoder_for(args, store), studying(StudyOptions(), args, console)));
}

void circuits_trace(const Arguments& args, Console& console) {
  const Arguments::Methods& asked = args.methods;
  Store store = Store::open(args.store, args.opening(asked.name.has_value()));
  const auto photos = photos_of(args, store, kAll);
  const bool draws = !args.picture.empty();
  const TraceOptions options{
      args.k.value_or(args.json && !draws ? kAll : std::max<std::size_t>(draws ? 3 : 10, asked.circuit + 1)),
      asked.examples.value_or(draws ? 3 : 0), console.progress()};
  const std::vector<Circuit> circuits = trace(store, encoder_for(args, store), photos, options);
  if (asked.name && asked.circuit >= circuits.size())
    misuse(std::format("there are {} circuits, numbered from 0: nothing was saved", circuits.size()));
  if (draws) ingest::write_file(args.picture, draw_circuits(store, photos[0], circuits));
  if (asked.name) {
    save_circuit(store, *asked.name, circuits[asked.circuit].numbers());
    console.warn(std::format("concept('circuit:{}') is now circuit {}", *asked.name, asked.circuit));
  }
  console.show_each(circuits);
}

void circuits_scale(const Arguments& args, Console& console) {
  if (args.words.empty() == args.methods.nodes.empty()) misuse("give a saved circuit's name, or --nodes");
  const Store store = open_to_read(args, console);
  const std::vector<std::uint32_t> nodes =
      args.words.empty() ? args.methods.nodes : saved_circuit(store, args.words[0]);
  console.show(scale_nodes(store, encoder_for(args, store), photos_of(args, store, 1)[0], nodes, args.methods.gain,
                           args.k.value_or(5)));
}

void circuits_drop(const Arguments& args, Console& console) {
  if (args.words.empty()) return drop(args, console, {"node", "circuit"});
  Store store = Store::open(args.store, args.opening(true));
  save_circuit(store, args.words[0], {});
  console.report(Metadata{{"ok", true}}, "Dropped it.");
}

}  // namespace whyvec::cli

#include "methods/ingest/study.h"

#include <algorithm>
#include <format>
#include <map>
#include <numeric>
#include <ranges>

#include "compute/random.h"
#include "compute/text.h"
#include "ingest/media/encoder_state.h"
#include "whyvec/error.h"
#include "whyvec/json.h"

namespace whyvec::ingest {

std::string label_in(const Metadata& meta, std::string_view field) {
  const Value* value = compute::find_value(meta, field);
  if (value == nullptr) return {};
  require(!std::holds_alternative<List>(*value), std::format("'{}' holds lists, and a label is one value", field));
  if (const auto* text = std::get_if<std::string>(value)) return *text;
  const std::string json = to_json(*value);
  return json.ends_with(".0") ? json.substr(0, json.size() - 2) : json;
}

Study::Study(const Store& store, const Encoder& encoder, const StudyOptions& options)
    : store_(store), encoder_(encoder), options_(options), job_(encoder.threads(), options.progress) {
  store.explainer();
  require(!options.sample || *options.sample > 0, "a sample has a photo or more");
}

std::vector<Shot> Study::choose(std::string_view field) const {
  const std::vector<std::string> fields = store_.info().fields;
  const bool known = field.empty() || std::ranges::any_of(fields, [&](const auto& name) {
                       return compute::equal_ignoring_case(name, field);
                     });
  require(known, std::format("no item has a field '{:.200}': {}", field,
                             compute::suggestion(field, fields, "`whyvec info` lists them")));
  std::vector<Listing::Entry> entries = store_.list({options_.where, kAll}).items;
  compute::Random(options_.seed).shuffle(entries);
  std::map<std::string, std::size_t> counts;
  std::multimap<std::size_t, Shot> by_turn;
  for (const auto& [id, meta, vector] : entries) {
    const Shot shot{id, photo_file(meta, store_), label_in(meta, field)};
    if (!shot.file.empty()) by_turn.emplace(counts[shot.label]++, shot);
  }
  require(!by_turn.empty(), std::format("no item {}names a photo in {}",
                                        options_.where.empty() ? "" : "that passes the filter ", kPhotoField));
  auto shots = by_turn | std::views::values | std::views::as_rvalue | std::ranges::to<std::vector>();
  unify_case(shots, &Shot::label);
  return shots;
}

void Study::limit(std::vector<Shot>& shots, std::size_t most,
                  const std::function<std::size_t(const Photo&)>& floats_for) const {
  constexpr std::size_t kMostFloats = 400'000'000;
  const Photo blank{8, 8, std::vector<std::uint8_t>(std::size_t{3} * 8 * 8)};
  const std::size_t floats = floats_for(blank);
  shots.resize(std::min(shots.size(), options_.sample.value_or(std::min(most, kMostFloats / floats))));
}

std::vector<std::size_t> Study::visit(std::span<const Shot> shots, std::string_view stage,
                                      const std::function<void(std::size_t, const Photo&)>& look) {
  const std::size_t side = enough_side(encoder_);
  std::vector<std::string> failures(shots.size());
  job_.parallel_for(
      shots.size(), 1,
      [&](std::size_t i, std::size_t /*end*/) {
        Photo photo;
        try {
          photo = read_photo(shots[i].file, side);
        } catch (const Error& error) {
          failures[i] = error.what();
          return;
        }
        look(i, photo);
      },
      stage);
  std::vector<std::size_t> read;
  for (std::size_t i = 0; i < shots.size(); ++i) {
    if (failures[i].empty()) {
      read.push_back(i);
      continue;
    }
    unread_.push_back(shots[i].id);
    if (options_.notice) options_.notice(failures[i] + "; it gets no such concepts");
  }
  return read;
}

void Study::complete(CodesById& codes, const Coder& coder) {
  std::ranges::sort(unread_);
  std::vector<Shot> rest;
  for (const auto& [id, meta, vector] : store_.list({.limit = kAll}).items) {
    if (!codes.contains(id) && !std::ranges::binary_search(unread_, id) && !photo_file(meta).empty())
      rest.push_back({id, photo_file(meta, store_)});
  }
  std::vector<std::vector<GivenCode>> made(rest.size());
  for (const std::size_t i :
       visit(rest, "encoding the others", [&](std::size_t at, const Photo& photo) { made[at] = coder(photo); }))
    codes[rest[i].id] = std::move(made[i]);
}

std::size_t enough_side(const Encoder& encoder) {
  return Encoder::State::of(encoder).tower<ImageTower>(true).enough_side();
}

compute::MatrixView features_of(const Regions& regions) {
  const std::size_t positions = regions.rows * regions.columns;
  return {regions.features.data(), positions, regions.features.size() / positions};
}

std::vector<Shot> strongest_shots(const Store& store, const std::string& name, std::size_t count,
                                  std::span<const std::filesystem::path> queries) {
  std::vector<Shot> shots;
  if (count == 0) return shots;
  std::error_code ignored;
  const std::vector<ConceptDetail> details = store.inspect(name, 2 * count + queries.size());
  for (const ConceptDetail::Member& member : details[0].strongest) {
    const std::filesystem::path file = photo_file(member.meta, store);
    const bool is_query = std::ranges::any_of(
        queries, [&](const auto& query) { return std::filesystem::equivalent(query, file, ignored); });
    if (shots.size() < count && !is_query && std::filesystem::is_regular_file(file, ignored))
      shots.push_back({member.id, file});
  }
  return shots;
}

const GivenSpace* find_space(std::span<const GivenSpace> spaces, std::string_view title) {
  const auto found = std::ranges::find(spaces, title, &GivenSpace::title);
  return found == spaces.end() ? nullptr : &*found;
}

GivenSpace require_space(const Store& store, std::string_view title, std::string_view command) {
  const std::vector<GivenSpace> spaces = store.given_spaces();
  if (const GivenSpace* space = find_space(spaces, title)) return *space;
  throw Error(ErrorCode::kInvalidArgument, std::format("this store has no {}s yet: run `whyvec {}`", title, command));
}

GivenSpace space_with(std::string_view title, std::size_t size, const storage::Encoder& model) {
  return {.title = std::string(title),
          .version = std::hash<std::string>()(model.bytes()),
          .size = size,
          .model = model.bytes()};
}

GivenCode code_from(const GivenSpace& space, std::span<const float> activations) {
  GivenCode code{space.title, space.version};
  for (std::uint32_t k = 0; k < activations.size(); ++k) {
    if (activations[k] <= 0) continue;
    code.concepts.push_back(k);
    code.activations.push_back(activations[k]);
  }
  return code;
}

float threshold_for(std::vector<float> activations, std::size_t count) {
  if (count >= activations.size()) return 0;
  std::ranges::sort(activations, std::greater{});
  const float last = activations[std::max<std::size_t>(1, count) - 1];
  const auto below = std::ranges::upper_bound(activations, last, std::greater{});
  return std::max(0.0F, (last + (below == activations.end() ? 0 : *below)) / 2);
}

void put_matrix(storage::Encoder& out, compute::MatrixView matrix) {
  out(matrix.rows, std::vector<float>(matrix.values().begin(), matrix.values().end()));
}

compute::Matrix get_matrix(storage::Decoder& in) {
  std::size_t rows = 0;
  std::vector<float> values;
  in(rows, values);
  check_shapes(rows > 0 && !values.empty() && values.size() % rows == 0);
  return compute::Matrix({values.data(), rows, values.size() / rows});
}

void check_shapes(bool agree) {
  if (!agree)
    throw Error(ErrorCode::kConflict,
                "the store's words, prototypes or circuits do not suit this model: fit them again");
}

}  // namespace whyvec::ingest

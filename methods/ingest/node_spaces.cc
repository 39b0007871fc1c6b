// The spaces `node` and `circuit`. An item has a node if it is among that node's top 1% of photos. Its activation of a
// circuit is the share of the circuit's nodes that it has.
#include "methods/ingest/node_spaces.h"

#include <algorithm>
#include <format>
#include <map>
#include <mutex>
#include <ranges>
#include <set>

#include "compute/fork.h"
#include "compute/text.h"
#include "ingest/media/encoder_state.h"
#include "whyvec/error.h"
#include "whyvec/limits.h"

namespace whyvec {
namespace ingest {
namespace {

using concepts::Node;
using Saved = std::map<std::string, std::vector<Node>, std::less<>>;

void put_nodes(storage::Encoder& out, const std::vector<Node>& nodes) {
  out.count(nodes);
  for (const Node node : nodes) out(node);
}

std::vector<Node> get_nodes(storage::Decoder& in) {
  std::vector<Node> nodes;
  in.count(nodes);
  for (Node& node : nodes) in(node);
  return nodes;
}

Saved saved_in(std::span<const GivenSpace> spaces) {
  Saved saved;
  const GivenSpace* space = find_space(spaces, "circuit");
  if (space == nullptr) return saved;
  storage::Decoder in(space->model);
  for (const ConceptName& name : space->names) saved[name.name] = get_nodes(in);
  return saved;
}

[[noreturn]] void reject_name(const Saved& saved, std::string_view name) {
  const auto names = std::views::keys(saved) | std::ranges::to<std::vector>();
  throw Error(ErrorCode::kNotFound, std::format("no circuit is named '{:.200}': {}", name,
                                                compute::suggestion(name, names, "trace and save one first")));
}

std::vector<float> shares_of(const Saved& saved, const GivenCode& nodes) {
  std::vector<float> shares;
  for (const auto& [name, members] : saved) {
    const auto fired =
        std::ranges::count_if(members, [&](Node node) { return std::ranges::binary_search(nodes.concepts, node); });
    shares.push_back(static_cast<float>(fired) / static_cast<float>(members.size()));
  }
  return shares;
}

// Adds a circuit code to each item's node code in `codes`. A circuit's threshold passes the top 1% of the items.
GivenSpace circuit_space(const Saved& saved, const GivenSpace& nodes, CodesById& codes) {
  storage::Encoder model;
  for (const auto& [name, members] : saved) put_nodes(model, members);
  GivenSpace space = space_with("circuit", saved.size(), model);
  space.version ^= nodes.version;
  std::vector<std::vector<float>> columns(saved.size());
  for (auto& [id, own] : codes) {
    const std::vector<float> shares = shares_of(saved, own[0]);
    own.push_back(code_from(space, shares));
    for (std::size_t k = 0; k < shares.size(); ++k) columns[k].push_back(shares[k]);
  }
  for (const auto& [name, members] : saved) {
    const auto k = static_cast<std::uint32_t>(space.names.size());
    space.names.push_back(
        {k, name, threshold_for(std::move(columns[k]), std::max<std::size_t>(5, codes.size() / 100))});
  }
  return space;
}

std::vector<float> scores_of(const Layers& layers, const Photo& photo, std::vector<Node>* ends = nullptr) {
  std::vector<float> scores;
  layers.run(
      photo,
      [&](std::size_t /*layer*/, const LayerState& state) {
        add_scores(state, scores);
        if (ends != nullptr) ends->push_back(static_cast<Node>(scores.size()));
      },
      layers.size());
  return scores;
}

GivenCode node_code(const GivenSpace& space, const concepts::NodeIndex& index, std::vector<float> scores) {
  check_shapes(scores.size() == index.rare.size());
  for (std::size_t node = 0; node < scores.size(); ++node)
    scores[node] = scores[node] >= index.rare[node] ? scores[node] : 0;
  return code_from(space, scores);
}

}  // namespace

const Layers& layers_of(const Encoder& encoder) { return Encoder::State::of(encoder).tower<Layers>(true); }

concepts::NodeIndex node_index_in(const GivenSpace& nodes) {
  storage::Decoder in(nodes.model);
  concepts::NodeIndex index{get_nodes(in)};
  in(index.rare, index.high);
  check_shapes(index.starts.size() > 2 && index.starts[0] == 0 && std::ranges::is_sorted(index.starts) &&
               index.starts.back() == nodes.size && index.rare.size() == nodes.size && index.high.size() == nodes.size);
  return index;
}

void add_scores(const LayerState& state, std::vector<float>& scores) {
  for (std::size_t unit = 0; unit < state.units(); ++unit) {
    std::vector<float> positions = state.positions(unit);
    scores.push_back(concepts::node_score(positions));
  }
}

void check_nodes(std::span<const std::uint32_t> nodes, std::size_t count) {
  if (!nodes.empty())
    require(std::ranges::max(nodes) < count, std::format("the nodes are numbered 0 to {}", count - 1));
}

Coder circuit_coder(std::span<const GivenSpace> spaces, const Encoder& encoder) {
  const GivenSpace* nodes = find_space(spaces, "node");
  if (nodes == nullptr) return {};
  const GivenSpace* circuits = find_space(spaces, "circuit");
  return [nodes = *nodes, circuits = circuits != nullptr ? *circuits : GivenSpace(), index = node_index_in(*nodes),
          saved = saved_in(spaces), encoder](const Photo& photo) {
    std::vector codes = {node_code(nodes, index, scores_of(layers_of(encoder), photo))};
    if (!saved.empty()) codes.push_back(code_from(circuits, shares_of(saved, codes[0])));
    return codes;
  };
}

}  // namespace ingest

NodeReport index_layers(Store& store, const Encoder& encoder, const StudyOptions& options) {
  using namespace ingest;
  constexpr std::size_t kLeastPhotos = 100;
  Study study(store, encoder, options);
  const Layers& layers = layers_of(encoder);
  std::vector<Shot> shots = study.choose();
  std::vector<Node> starts = {0};
  study.limit(shots, kAll, [&](const Photo& photo) { return scores_of(layers, photo, &starts).size(); });
  require(starts.back() <= kMaxConcepts,
          std::format("circuits take a model of at most {} nodes, not {}", kMaxConcepts, starts.back()));
  const auto scores = study.look_at(shots, "running the layers",
                                    [&](const Shot& /*shot*/, const Photo& photo) { return scores_of(layers, photo); });
  require(shots.size() >= kLeastPhotos,
          std::format("circuits need {} photos or more, not {}", kLeastPhotos, shots.size()));
  const concepts::NodeIndex index = concepts::index_nodes(std::move(starts), scores, study.job());

  storage::Encoder model;
  put_nodes(model, index.starts);
  model(index.rare, index.high);
  std::vector spaces = {space_with("node", index.rare.size(), model)};
  CodesById codes;
  for (std::size_t i = 0; i < shots.size(); ++i) codes[shots[i].id] = {node_code(spaces[0], index, scores[i])};
  study.complete(codes, circuit_coder(spaces, encoder));
  if (const Saved saved = saved_in(store.given_spaces()); !saved.empty())
    spaces.push_back(circuit_space(saved, spaces[0], codes));
  store.give(spaces, codes, {}, options.progress);
  return {shots.size(), layers.size(), index.rare.size()};
}

void save_circuit(Store& store, std::string_view name, std::span<const std::uint32_t> nodes) {
  using namespace ingest;
  static compute::ForkSafeMutex one_at_a_time;  // Each call reads and rewrites all circuits.
  const std::scoped_lock lock(one_at_a_time);
  const GivenSpace node_space = require_space(store, "node", "circuits index");
  check_nodes(nodes, node_space.size);
  require(!name.empty(), "a circuit needs a name");
  Saved saved = saved_in(store.given_spaces());
  if (nodes.empty() && !saved.contains(name)) reject_name(saved, name);
  saved.erase(std::string(name));
  if (const std::set members(nodes.begin(), nodes.end()); !members.empty())
    saved.emplace(name, std::vector(members.begin(), members.end()));
  if (saved.empty()) return store.give({}, {}, std::array{std::string("circuit")});
  CodesById codes;
  const auto items = store.items();
  for (Item item; items->next(item);) {
    if (const GivenCode* code = code_of(node_space, item.codes)) codes[item.id] = {*code};
  }
  store.give(std::array{circuit_space(saved, node_space, codes)}, codes);
}

std::vector<std::uint32_t> saved_circuit(const Store& store, std::string_view name) {
  const ingest::Saved saved = ingest::saved_in(store.given_spaces());
  const auto found = saved.find(name.starts_with("circuit:") && !saved.contains(name) ? name.substr(8) : name);
  if (found == saved.end()) ingest::reject_name(saved, name);
  return found->second;
}

}  // namespace whyvec

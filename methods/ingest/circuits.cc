// Traces and scales circuits by running ablations on the network.

#include <algorithm>
#include <cmath>
#include <format>
#include <map>
#include <ranges>

#include "compute/dense.h"
#include "methods/ingest/node_spaces.h"

namespace whyvec {
namespace ingest {
namespace {

using concepts::Node;
using concepts::NodeIndex;

// A photo's forward pass, with each layer's state.
struct Pass {
  Pass(const Layers& layers, Photo given) : photo(std::move(given)) {
    layers.run(
        photo,
        [&](std::size_t /*layer*/, const LayerState& state) {
          add_scores(states.emplace_back(state), scores);
          means.push_back(state.means());
        },
        layers.size());
  }

  Photo photo;
  std::vector<LayerState> states;
  std::vector<std::vector<float>> means;
  std::vector<float> scores;
};

concepts::Subject subject_of(const Layers& layers, const NodeIndex& index, std::span<const Pass> passes) {
  concepts::Subject subject{passes[0].scores};
  check_shapes(subject.scores.size() == index.rare.size() && layers.size() + 1 == index.starts.size());
  for (const Pass& pass : passes)
    std::ranges::transform(subject.scores, pass.scores, subject.scores.begin(), std::ranges::min);
  subject.drops = [&, passes](Node source) {
    const std::size_t layer = index.layer_of(source);
    std::vector<float> drops(passes[0].means[layer + 1].size());
    for (const Pass& pass : passes) {
      LayerState without = pass.states[layer];
      without.scale(source - index.starts[layer], 0);
      std::vector<float> lost = layers.next(layer, without).means();
      compute::combine(1, pass.means[layer + 1], -1, lost, lost);
      compute::combine(1, drops, 1, lost, drops);
    }
    return drops;
  };
  return subject;
}

std::vector<std::vector<Node>> rare_nodes_of(const Store& store, const GivenSpace& space) {
  std::vector<std::vector<Node>> all;
  const auto items = store.items();
  for (Item item; items->next(item);) {
    if (const GivenCode* code = code_of(space, item.codes)) all.push_back(code->concepts);
  }
  return all;
}

void add_examples(const Store& store, const Encoder& encoder, std::span<const std::filesystem::path> queries,
                  std::size_t count, std::span<Circuit> circuits) {
  using Use = std::pair<Circuit::Node*, std::size_t>;
  std::map<std::filesystem::path, std::vector<Use>> uses;
  for (Circuit& circuit : circuits) {
    for (Circuit::Node& node : circuit.nodes) {
      for (const Shot& shot : strongest_shots(store, std::format("node:{}", node.number), count, queries)) {
        uses[shot.file].emplace_back(&node, node.examples.size());
        node.examples.push_back({shot.id});
      }
    }
  }
  const Layers& layers = layers_of(encoder);
  for_each_photo(encoder, uses, [&](const Photo& photo, std::span<const Use> its_uses) {
    const auto locate = [&](std::size_t layer, const LayerState& state) {
      for (const auto& [node, example] : its_uses) {
        if (node->layer == layer) node->examples[example].region = layers.peak_of(photo, layer, state, node->unit);
      }
    };
    layers.run(photo, locate,
               1 + std::ranges::max(its_uses, {}, [](const Use& use) { return use.first->layer; }).first->layer);
  });
}

}  // namespace
}  // namespace ingest

std::vector<std::uint32_t> Circuit::numbers() const {
  return nodes | std::views::transform(&Node::number) | std::ranges::to<std::vector>();
}

std::vector<Circuit> trace(const Store& store, const Encoder& encoder, std::span<const std::filesystem::path> photos,
                           const TraceOptions& options) {
  using namespace ingest;
  require(!photos.empty() && photos.size() <= 16 && options.examples <= 16,
          "a trace takes 1 to 16 photos, and shows at most 16 examples a node");
  const Store state = store.snapshot();
  const GivenSpace space = require_space(state, "node", "circuits index");
  const NodeIndex index = node_index_in(space);
  const Layers& layers = layers_of(encoder);
  std::vector<Pass> passes;
  passes.reserve(photos.size());
  for (const auto& file : photos) passes.emplace_back(layers, read_for(encoder, file));
  const concepts::Subject subject = subject_of(layers, index, passes);
  auto traced = concepts::trace_circuits(index, rare_nodes_of(state, space), subject,
                                         compute::Job(encoder.threads(), options.progress));

  std::vector<Circuit> circuits(std::min(options.k, traced.size()));
  for (std::size_t i = 0; i < circuits.size(); ++i) {
    for (const Node node : traced[i].nodes) {
      const std::size_t layer = index.layer_of(node);
      const std::size_t unit = node - index.starts[layer];
      circuits[i].nodes.push_back({node, layer, unit, subject.scores[node],
                                   layers.peak_of(passes[0].photo, layer, passes[0].states[layer], unit)});
    }
    for (const auto& [source, target, sensitivity, flow] : traced[i].links)
      circuits[i].edges.push_back({source, target, sensitivity, flow});
  }
  add_examples(state, encoder, photos, options.examples, circuits);
  return circuits;
}

Effect scale_nodes(const Store& store, const Encoder& encoder, const std::filesystem::path& photo,
                   std::span<const std::uint32_t> nodes, float gain, std::size_t k) {
  using namespace ingest;
  require(gain >= 0 && gain <= 100, "a gain is from 0 to 100");
  const Layers& layers = layers_of(encoder);
  const Photo pixels = read_for(encoder, photo);
  std::vector<Node> unique(nodes.begin(), nodes.end());
  std::ranges::sort(unique);
  unique.erase(std::ranges::unique(unique).begin(), unique.end());
  std::array<std::map<std::string, Tensor>, 2> outputs;
  compute::Job(encoder.threads()).parallel_for(2, 1, [&](std::size_t side, std::size_t /*end*/) {
    std::size_t first = 0;
    outputs[side] = layers
                        .run(pixels,
                             [&](std::size_t /*layer*/, LayerState& state) {
                               for (const Node node : unique) {
                                 if (side == 1 && node - first < state.units()) state.scale(node - first, gain);
                               }
                               first += state.units();
                             })
                        .tensors;
    check_nodes(unique, first);
  });

  Effect effect;
  const auto likeliest = [&](std::size_t side) {
    const std::vector<float>& logits = outputs[side].at("logits").values;
    return static_cast<std::size_t>(std::ranges::max_element(logits) - logits.begin());
  };
  for (const std::size_t side : {0U, 1U}) {
    Effect::Side& result = side == 0 ? effect.before : effect.after;
    result.neighbours = store.search(outputs[side].at("embedding").values, {.k = k});
    if (!outputs[side].contains("logits")) continue;
    result.label =
        likeliest(side) < layers.classes().size() ? layers.classes()[likeliest(side)] : std::to_string(likeliest(side));
    result.logit = outputs[side].at("logits").values[likeliest(0)];
  }
  const std::vector<float>& a = outputs[0].at("embedding").values;
  const std::vector<float>& b = outputs[1].at("embedding").values;
  effect.cosine = compute::dot(a, b) / std::sqrt(double{compute::dot(a, a)} * compute::dot(b, b));
  return effect;
}

}  // namespace whyvec

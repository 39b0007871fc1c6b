#include "methods/concepts/tracing.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "compute/matrix.h"

namespace whyvec::concepts {
namespace {

constexpr float kLeastFlow = 0.1F;

class Tracer {
 public:
  Tracer(const NodeIndex& index, std::span<const std::vector<Node>> rare_nodes, const Subject& subject)
      : index_(index), rare_nodes_(rare_nodes), subject_(subject), top_photos_(index.rare.size()) {
    for (std::size_t photo = 0; photo < rare_nodes.size(); ++photo) {
      for (const Node node : rare_nodes[photo]) top_photos_.at(node).push_back(photo);
    }
  }

  std::vector<Link> links_from(Node source, std::size_t layer) const {
    const Node first = index_.starts[layer + 1];
    const Node end = index_.starts[layer + 2];
    std::vector<float> shared(end - first);
    for (const std::size_t photo : top_photos_[source]) {
      const std::vector<Node>& nodes = rare_nodes_[photo];
      for (auto at = std::ranges::lower_bound(nodes, first); at != nodes.end() && *at < end; ++at)
        ++shared[*at - first];
    }
    std::vector<Link> links;
    for (Node target = first; target < end; ++target) {
      if (subject_.scores[target] >= index_.high[target])
        links.push_back({source, target, 0,
                         shared[target - first] / std::max(1.0F, static_cast<float>(top_photos_[source].size()))});
    }
    // Check the flows first, because the ablation below has to run the network.
    if (std::ranges::none_of(links, [](const Link& link) { return link.flow > kLeastFlow; })) return {};

    const std::vector<float> drops = subject_.drops(source);
    float total = 0;
    for (const float drop : drops) total += std::max(0.0F, drop);
    std::erase_if(links, [&](const Link& link) { return drops[link.target - first] <= 0; });
    if (links.empty()) return {};
    std::vector<float> sensitivities;
    float mean_flow = 0;
    for (Link& link : links) {
      sensitivities.push_back(link.sensitivity = drops[link.target - first] / total);
      mean_flow += link.flow / static_cast<float>(links.size());
    }
    const float threshold = tail_threshold(std::move(sensitivities));
    std::erase_if(links, [&](const Link& link) {
      return link.sensitivity < threshold || link.flow <= kLeastFlow || link.flow < mean_flow - 1e-6F;
    });
    return links;
  }

 private:
  const NodeIndex& index_;
  std::span<const std::vector<Node>> rare_nodes_;
  const Subject& subject_;
  std::vector<std::vector<std::size_t>> top_photos_;
};

}  // namespace

float node_score(std::span<float> positions) {
  const auto end = positions.begin() + static_cast<std::ptrdiff_t>(compute::ceil_div(positions.size(), 10));
  std::nth_element(positions.begin(), end - 1, positions.end(), std::greater{});
  return std::reduce(positions.begin(), end) / static_cast<float>(end - positions.begin());
}

std::size_t NodeIndex::layer_of(Node node) const {
  return static_cast<std::size_t>(std::ranges::upper_bound(starts, node) - starts.begin() - 1);
}

NodeIndex index_nodes(std::vector<Node> starts, std::span<const std::vector<float>> scores, const compute::Job& job) {
  constexpr std::size_t kShortestList = 5;
  const std::size_t nodes = starts.back();
  NodeIndex index{std::move(starts), std::vector<float>(nodes), std::vector<float>(nodes)};
  job.parallel_for(nodes, 64, [&](std::size_t first, std::size_t end) {
    std::vector<float> column(scores.size());
    const auto least_of_top = [&](std::size_t one_in) {
      const auto last =
          column.begin() + static_cast<std::ptrdiff_t>(std::max(kShortestList, column.size() / one_in) - 1);
      std::ranges::nth_element(column, last, std::greater{});
      return std::max(*last, 1e-20F);
    };
    for (std::size_t node = first; node < end; ++node) {
      std::ranges::transform(scores, column.begin(), [&](const auto& photo) { return photo[node]; });
      index.high[node] = least_of_top(10);
      index.rare[node] = least_of_top(100);
    }
  });
  return index;
}

float tail_threshold(std::vector<float> values) {
  std::ranges::sort(values);
  const auto size = static_cast<double>(values.size());
  const double rank = 0.9 * (size - 1);
  const double t = std::lerp(double{values[static_cast<std::size_t>(rank)]},
                             double{values[static_cast<std::size_t>(std::ceil(rank))]}, rank - std::floor(rank));
  std::erase_if(values, [&](float value) { return value <= t; });
  const auto count = static_cast<double>(values.size());
  double mean = 0;
  double variance = 0;
  for (const float value : values) mean += (value - t) / count;
  for (const float value : values) variance += std::pow(value - t - mean, 2) / count;
  if (count < 3 || variance <= 0) return static_cast<float>(t);
  const double shape = (1 - mean * mean / variance) / 2;
  const double rarity = -std::log(0.05 * size / count);
  return static_cast<float>(t + mean * (1 - shape) * (shape == 0 ? rarity : std::expm1(shape * rarity) / shape));
}

// A node's links do not depend on how it was reached, so a layer's sources are ablated in parallel.
std::vector<Traced> trace_circuits(const NodeIndex& index, std::span<const std::vector<Node>> rare_nodes,
                                   const Subject& subject, const compute::Job& job) {
  const Tracer tracer(index, rare_nodes, subject);
  std::vector<std::vector<Link>> links(index.rare.size());
  std::vector<bool> reached(links.size());
  std::vector<Node> roots;
  for (std::size_t layer = 0; layer + 2 < index.starts.size(); ++layer) {
    job.report("tracing", layer, index.starts.size() - 2);
    std::vector<Node> sources;
    for (Node node = index.starts[layer]; node < index.starts[layer + 1]; ++node) {
      const bool is_root = !reached[node] && subject.scores[node] >= index.rare[node];
      if (is_root) roots.push_back(node);
      if (is_root || reached[node]) sources.push_back(node);
    }
    job.parallel_for(sources.size(), 1, [&](std::size_t i, std::size_t /*end*/) {
      links[sources[i]] = tracer.links_from(sources[i], layer);
    });
    for (const Node source : sources) {
      for (const Link& link : links[source]) reached[link.target] = true;
    }
  }
  std::vector<Traced> circuits;
  for (const Node root : roots) {
    if (links[root].empty()) continue;
    Traced& circuit = circuits.emplace_back();
    for (std::set<Node> open = {root}; !open.empty(); open.erase(open.begin())) {
      for (const Link& link : links[circuit.nodes.emplace_back(*open.begin())])
        open.insert(circuit.links.emplace_back(link).target);
    }
  }
  std::ranges::stable_sort(circuits, std::greater{}, [](const Traced& circuit) { return circuit.nodes.size(); });
  return circuits;
}

}  // namespace whyvec::concepts

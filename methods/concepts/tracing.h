// Granular concept circuits (arXiv 2508.01728). Nodes are numbered layer by layer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "compute/job.h"

namespace whyvec::concepts {

using Node = std::uint32_t;

// A node's score for a photo: the mean of its top tenth of positions. It reorders `positions`.
float node_score(std::span<float> positions);

// How the nodes respond over a store's photos.
struct NodeIndex {
  std::size_t layer_of(Node node) const;

  std::vector<Node> starts;  // The first node of each layer, and then the number of nodes.
  std::vector<float> rare;   // The score that a node's top 1% of photos reach. It is above 0.
  std::vector<float> high;   // Likewise its top 10%.
};

// `scores` is [photos, nodes].
NodeIndex index_nodes(std::vector<Node> starts, std::span<const std::vector<float>> scores, const compute::Job& job);

struct Link {
  Node source = 0;
  Node target = 0;
  float sensitivity = 0;  // The target's share of the next layer's total drop when the source is ablated.
  float flow = 0;         // The share of the source's top photos that are among the target's.
};

struct Traced {
  std::vector<Node> nodes;  // Ascending, so the root comes first.
  std::vector<Link> links;
};

struct Subject {
  std::vector<float> scores;  // For each node. With several photos, the minimum.

  // The drop in each next-layer node's mean activation when the source is zeroed. It must be thread-safe.
  std::function<std::vector<float>(Node source)> drops;
};

// `rare_nodes` has, for each stored photo, the nodes whose top 1% it is in. The largest circuits come first.
std::vector<Traced> trace_circuits(const NodeIndex& index, std::span<const std::vector<Node>> rare_nodes,
                                   const Subject& subject, const compute::Job& job);

// The value that 5% of these exceed, by a generalised Pareto distribution fitted to the moments of their top tenth.
float tail_threshold(std::vector<float> values);

}  // namespace whyvec::concepts

#pragma once

#include "ingest/media/layers.h"
#include "methods/concepts/tracing.h"
#include "methods/ingest/study.h"

namespace whyvec::ingest {

const Layers& layers_of(const Encoder& encoder);

concepts::NodeIndex node_index_in(const GivenSpace& nodes);

// Appends the score of each of a layer's nodes.
void add_scores(const LayerState& state, std::vector<float>& scores);

// Throws kInvalidArgument for a node that the model lacks.
void check_nodes(std::span<const std::uint32_t> nodes, std::size_t count);

}  // namespace whyvec::ingest

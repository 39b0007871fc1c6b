#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ingest/media/network.h"
#include "ingest/media/preprocessing.h"

namespace whyvec::ingest {

// A layer's output. Its tensor "nodes" is [1, units, rows, columns], or [1, tokens, units].
class LayerState {
 public:
  explicit LayerState(std::map<std::string, Tensor> given) : tensors(std::move(given)) {}

  std::size_t units() const { return axis(is_grid() ? 1 : 2); }
  std::vector<float> positions(std::size_t unit) const;
  std::vector<float> means() const;  // Of each unit, over the positions.
  void scale(std::size_t unit, float gain);

  std::map<std::string, Tensor> tensors;

 private:
  const Tensor& nodes() const { return tensors.at("nodes"); }
  bool is_grid() const { return nodes().shape.size() == 4; }
  std::size_t axis(std::size_t i) const { return static_cast<std::size_t>(nodes().shape.at(i)); }
  std::size_t area() const { return nodes().values.size() / units(); }
  std::size_t at(std::size_t unit, std::size_t position) const {
    return is_grid() ? unit * area() + position : position * units() + unit;
  }
};

// A photo model cut at each layer's nodes, as models/layers.py writes it. Safe to share between threads.
class Layers {
 public:
  Layers(const std::filesystem::path& folder, int threads);

  std::size_t size() const { return stages_.size() - 1; }
  const std::vector<std::string>& classes() const { return classes_; }

  LayerState next(std::size_t layer, const LayerState& state) const;

  // Calls visit(layer, state), which may change the state, for the first `depth` layers. If all layers run, the result
  // has the tensor "embedding", and "logits" if the model is a classifier.
  using Visit = std::function<void(std::size_t layer, LayerState& state)>;
  LayerState run(const Photo& photo, const Visit& visit, std::size_t depth = kAll) const;

  std::vector<float> embed(const Photo& photo) const;

  // The region around the position where a unit fires most. Deeper layers get wider regions.
  Region peak_of(const Photo& photo, std::size_t layer, const LayerState& state, std::size_t unit) const;

 private:
  Preprocessing preprocessing_;
  std::vector<std::unique_ptr<Network>> stages_;
  std::vector<std::string> classes_;
};

}  // namespace whyvec::ingest

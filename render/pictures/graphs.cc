// Circuits as SVG.

#include <glib.h>

#include <algorithm>
#include <format>
#include <map>
#include <memory>

#include "render/html.h"
#include "render/pictures/parts.h"

namespace whyvec {
namespace render {
namespace {

constexpr std::size_t kCrop = 52;
constexpr std::size_t kSide = 2 * kCrop;  // A node is four crops: the query's, and three examples.
constexpr std::size_t kAcross = kSide + 16;
constexpr std::size_t kDown = kSide + 56;
constexpr std::size_t kMargin = 76;
constexpr std::size_t kInView = 8;  // Layers are centred over the nodes that a screen shows at once.

class Drawing {
 public:
  Drawing(const Store& store, const std::filesystem::path& photo)
      : store_(store), query_(read_photo(photo, kCropSide)) {}

  void add(const Circuit& circuit, std::size_t number) {
    std::map<std::size_t, std::vector<const Circuit::Node*>> layers;
    std::size_t widest = 0;
    for (const Circuit::Node& node : circuit.nodes) {
      layers[node.layer].push_back(&node);
      widest = std::max(widest, layers[node.layer].size());
    }
    width_ = std::max(width_, kMargin + widest * kAcross);
    text(kGap, height_ + 24,
         std::format("Circuit {}: {} nodes. A framed crop is the query's.", number, circuit.nodes.size()), "bold");
    height_ += 60;
    std::map<std::uint32_t, Box> boxes;
    for (const auto& [layer, nodes] : layers) {
      text(kGap, height_ + kCrop, std::format("layer {}", layer));
      const std::size_t spare = std::max(std::min(widest, kInView), nodes.size()) - nodes.size();
      for (std::size_t i = 0; i < nodes.size(); ++i)
        boxes[nodes[i]->number] = {kMargin + (2 * i + spare) * kAcross / 2, height_};
      height_ += kDown;
    }
    for (const Circuit::Edge& edge : circuit.edges) link(boxes.at(edge.source), boxes.at(edge.target), edge);
    for (const Circuit::Node& node : circuit.nodes) draw(node, boxes.at(node.number));
    height_ -= 40;
  }

  std::string finish() const {
    return std::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="{}" height="{}" font-family="sans-serif" font-size="13"><rect width="100%" height="100%" fill="#fff"/>{}</svg>)",
        width_, height_, body_);
  }

 private:
  void text(std::size_t x, std::size_t y, std::string_view words, std::string_view weight = "normal") {
    body_ += std::format(R"(<text x="{}" y="{}" font-weight="{}">{}</text>)", x, y, weight, words);
  }

  void link(const Box& from, const Box& to, const Circuit::Edge& edge) {
    body_ += std::format(
        R"(<line x1="{}" y1="{}" x2="{}" y2="{}" stroke="#e87614" stroke-opacity=".6" stroke-width="{:.1f}"><title>sensitivity {:.3f}, flow {:.2f}</title></line>)",
        from.x + kCrop, from.y + kSide, to.x + kCrop, to.y - kLine, 5 * edge.flow, edge.sensitivity, edge.flow);
  }

  void crop(const Box& node, std::size_t quarter, const Photo& photo, const Region& region, std::string_view title) {
    Canvas canvas(kCrop, kCrop);
    canvas.paste({0, 0, kCrop, kCrop}, cropped(photo, region));
    const std::string jpeg = to_jpeg(std::move(canvas).finish());
    const std::unique_ptr<gchar, void (*)(void*)> encoded(
        g_base64_encode(reinterpret_cast<const guchar*>(jpeg.data()), jpeg.size()), g_free);
    body_ += std::format(
        R"(<image x="{0}" y="{1}" width="{2}" height="{2}" href="data:image/jpeg;base64,{3}"><title>{4}</title></image>)",
        node.x + quarter % 2 * kCrop, node.y + quarter / 2 * kCrop, kCrop - 1, encoded.get(), escaped(title));
  }

  void draw(const Circuit::Node& node, const Box& box) {
    text(box.x, box.y - 4, std::format("node {}", node.number));
    crop(box, 0, query_, node.region, "the query");
    for (std::size_t i = 0; i < std::min<std::size_t>(3, node.examples.size()); ++i) {
      const auto& [id, region] = node.examples[i];
      const auto [known, is_new] = photos_.try_emplace(id);
      if (is_new) known->second = read_photo(whyvec::photo_of(store_, id), kCropSide);
      crop(box, i + 1, known->second, region, id);
    }
    body_ +=
        std::format(R"(<rect x="{0}" y="{1}" width="{2}" height="{2}" fill="none" stroke="#e87614" stroke-width="2"/>)",
                    box.x, box.y, kCrop - 1);
  }

  const Store& store_;
  Photo query_;
  std::map<std::string, Photo> photos_;
  std::string body_;
  std::size_t width_ = 440;
  std::size_t height_ = 0;
};

}  // namespace
}  // namespace render

std::string draw_circuits(const Store& store, const std::filesystem::path& photo, std::span<const Circuit> circuits,
                          std::size_t first) {
  render::Drawing drawing(store, photo);
  for (const Circuit& circuit : circuits) drawing.add(circuit, first++);
  return drawing.finish();
}

}  // namespace whyvec


#include <algorithm>
#include <cmath>
#include <format>
#include <ranges>

#include "compute/text.h"
#include "render/grid.h"
#include "render/text.h"

namespace whyvec::render {

std::string to_text(const WordReport& report, const Layout& layout) {
  Grid grid("<><");
  grid.add({"word", "evidence", ""});
  for (const auto& [word, evidence, kept] : report.words)
    grid.add({word, std::format("{:.2f}", evidence), kept ? "" : "left out: the model has no evidence for it"});
  return std::format("Learned from {} photos.\n\n", report.photos) + grid.text(layout.width);
}

std::string to_text(const Description& description, const Layout& layout) {
  if (description.words.empty()) return "It has none of the words.\n";
  Grid grid("<<><");
  for (const auto& entry : std::span(description.words).first(std::min(layout.reasons, description.words.size())))
    grid.add({entry.word, bar(entry.activation, description.words[0].activation),
              std::format("{:.3f}", entry.activation), entry.present ? "" : "below its threshold"});
  return grid.text(layout.width);
}

std::string to_text(const PrototypeReport& report, const Layout& /*layout*/) {
  std::string sizes =
      std::format("{} prototypes for {} labels, from {} photos.\n", report.prototypes, report.labels, report.photos);
  if (report.held_out == 0) return sizes;
  return sizes + std::format(
                     "Of {} held out, {} get their label, and for {} only that one passes a half. A prediction weighs "
                     "{:.1f} prototypes.\n",
                     report.held_out, percent(report.accuracy), percent(report.ocla), report.per_prediction);
}

std::string to_text(const Prediction& prediction, const Layout& layout) {
  Grid labels("><");
  for (const auto& [label, probability] : prediction.labels | std::views::take(3))
    labels.add({percent(probability), label});
  double largest = 0;
  for (const auto& evidence : prediction.prototypes) largest = std::max(largest, std::abs(evidence.contribution));
  Grid grid("<<><");
  grid.add({"prototype", "", "logit", "as in"});
  for (const auto& evidence : prediction.prototypes) {
    grid.add({evidence.prototype, bar(evidence.contribution, largest), std::format("{:+.2f}", evidence.contribution),
              compute::join(std::views::transform(evidence.resembles, &Patch::id), ", ")});
  }
  return labels.text(layout.width) + '\n' + grid.text(layout.width);
}

std::string to_text(std::span<const Dispute> disputes, const Layout& layout) {
  if (disputes.empty()) return "No stored label is disputed.\n";
  Grid grid("<<><>");
  grid.add({"id", "stored", "", "predicted", ""});
  for (const Dispute& d : disputes)
    grid.add({d.id, d.stored, percent(d.stored_probability), d.predicted, percent(d.probability)});
  return grid.text(layout.width) +
         "Each was judged by a head that had not seen it. `predict` may repeat a label that it has learned.\n";
}

std::string to_text(const NodeReport& report, const Layout& /*layout*/) {
  return std::format("Indexed {} nodes in {} layers, over {} photos.\n", report.nodes, report.layers, report.photos);
}

std::string to_text(std::span<const Circuit> circuits, const Layout& layout) {
  if (circuits.empty()) return "No circuits: nothing that stands out here is passed on to the next layer.\n";
  Grid grid(">>><");
  grid.add({"circuit", "layers", "nodes", ""});
  for (std::size_t i = 0; i < circuits.size(); ++i) {
    const auto& nodes = circuits[i].nodes;
    grid.add({std::format("{}", i), std::format("{} to {}", nodes.front().layer, nodes.back().layer),
              std::format("{}", nodes.size()),
              compute::join(std::views::transform(nodes, &Circuit::Node::number), ",")});
  }
  return grid.text(layout.width);
}

std::string to_text(const Effect& effect, const Layout& layout) {
  const auto& [before, after, cosine] = effect;
  Grid grid("<<<");
  grid.add({"", "before", "after"});
  if (!before.label.empty()) {
    grid.add({"class", std::format("{:.30}", before.label), std::format("{:.30}", after.label)});
    grid.add({"the old class's logit", std::format("{:.2f}", before.logit), std::format("{:.2f}", after.logit)});
  }
  const auto hit = [](const Hit& one) { return std::format("{:.3f} {}", one.score, one.id); };
  for (std::size_t i = 0; i < std::min(before.neighbours.size(), after.neighbours.size()); ++i)
    grid.add({i == 0 ? "neighbours" : "", hit(before.neighbours[i]), hit(after.neighbours[i])});
  return grid.text(layout.width) + std::format("The two embeddings have a cosine of {:.4f}.\n", cosine);
}

}  // namespace whyvec::render

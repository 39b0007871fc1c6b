#include "index/snapshot.h"

#include <ranges>
#include <set>

#include "index/spaces/external_space.h"
#include "index/spaces/own_space.h"

namespace whyvec::index {

Memo& Memo::operator=(const Memo& other) {
  if (this != &other) values_.clear();
  return *this;
}

float Memo::get(Key key, const std::function<float()>& compute) const {
  constexpr std::size_t kMostEntries = 1U << 16U;
  {
    const std::scoped_lock lock(mutex_);
    if (const auto known = values_.find(key); known != values_.end()) return known->second;
  }
  const float value = compute();
  const std::scoped_lock lock(mutex_);
  if (values_.size() == kMostEntries) values_.clear();
  return values_[key] = value;
}

const concepts::geo::Subspace& Snapshot::subspace(ErrorCode code) const {
  if (!geo()) throw Error(code, "this store has no geographic concepts yet: run `whyvec geo fit`");
  return geo()->subspace();
}

void Snapshot::share_cells(const Snapshot& other) {
  cells = other.cells;
  stop_rule = other.stop_rule;
  spaces.set(other.geo());
  geo_cells = other.geo_cells;
  geo_stop_rule = other.geo_stop_rule;
}

void Snapshot::share_concepts(const Snapshot& other) {
  const auto indexed = geo();
  spaces = other.spaces;
  spaces.set(indexed);
  background = other.background;
}

std::vector<std::string> Snapshot::examples_of(compute::ConceptNumber k) const {
  std::vector<std::string> ids;
  if (segments.empty()) return ids;
  const StrongestRows& all = strongest.get([&] { return std::make_shared<StrongestRows>(sae().size()); });
  ids.reserve(StrongestRows::kRows);
  for (const Row row : all.of(*this, spaces.sae(), k)) {
    if (row != kNoRow) ids.emplace_back(id(row));
  }
  return ids;
}

std::vector<OwnConcept> Snapshot::own_concepts() const {
  const auto own = spaces.get<OwnSpace>();
  return own ? own->list() : std::vector<OwnConcept>();
}

void Snapshot::set_own_concepts(std::vector<OwnConcept> list) {
  for (OwnConcept& one : list) {  // They are searched by bisection, and may have come from the caller.
    std::ranges::sort(one.examples);
    std::ranges::sort(one.counter_examples);
  }
  spaces.set<OwnSpace>(list.empty() ? nullptr : std::make_shared<OwnSpace>(std::move(list), manifest.metric));
}

std::vector<GivenSpace> Snapshot::given_spaces() const {
  return spaces.all_of<ExternalSpace>() | std::views::transform(&ExternalSpace::record) |
         std::ranges::to<std::vector>();
}

void Snapshot::set_given_spaces(std::vector<GivenSpace> list) {
  spaces.set<ExternalSpace>(nullptr);
  for (GivenSpace& space : list) spaces.add(std::make_shared<ExternalSpace>(std::move(space), manifest.metric));
}

std::vector<std::string> Snapshot::fields() const {
  std::set<std::string> names(background->declared_fields.begin(), background->declared_fields.end());
  for (const Segment& segment : segments) {
    for (const auto& [name, column] : segment.rows->columns()) names.insert(name);
  }
  names.erase("");
  return {names.begin(), names.end()};
}

std::string Snapshot::kinds(std::string_view field) const {
  std::string held;
  for (const Kind kind : {Kind::kBool, Kind::kList, Kind::kNumber, Kind::kText}) {
    if (holds(field, std::string(1, static_cast<char>(kind)))) held += static_cast<char>(kind);
  }
  return held;
}

bool Snapshot::holds(std::string_view field, std::string_view trait) const {
  return std::ranges::any_of(segments, [&](const Segment& segment) {
    const auto column = segment.rows->columns().find(field);
    return column != segment.rows->columns().end() && column->second.holds(trait);
  });
}

bool Snapshot::is_live(const Segment& segment, PairNumber pair) const {
  const auto [a, b] = segment.pairs->ends()[pair];
  return is_live(a) && is_live(b) && (!segment.dead_pairs || !segment.dead_pairs->test(pair));
}

}  // namespace whyvec::index

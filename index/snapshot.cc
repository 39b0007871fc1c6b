#include "index/snapshot.h"

#include <fmt/format.h>

#include <ranges>
#include <set>

#include "storage/coding.h"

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

const concepts::Space& Snapshot::sae(ErrorCode code) const {
  if (spaces.empty()) {
    throw Error(code, "this store has no concepts yet: once it holds a few hundred items, run `whyvec retrain`");
  }
  return *spaces[0];
}

const concepts::geo::Subspace& Snapshot::subspace(ErrorCode code) const {
  if (!geo) throw Error(code, "this store has no geographic concepts yet: run `whyvec geo fit`");
  return geo->subspace();
}

void Snapshot::share_cells(const Snapshot& other) {
  cells = other.cells;
  stop_rule = other.stop_rule;
  geo = other.geo;
  twin_cells = other.twin_cells;
  twin_stop_rule = other.twin_stop_rule;
}

void Snapshot::set_own_concepts(std::vector<OwnConcept> list) {
  own = list.empty() ? nullptr : std::make_shared<OwnSpace>(std::move(list), settings.metric);
}

std::vector<GivenSpace> Snapshot::given_spaces() const {
  std::vector<GivenSpace> list;
  list.reserve(given.size());
  for (const auto& one : given) list.push_back(one->record());
  return list;
}

void Snapshot::set_given_spaces(std::vector<GivenSpace> list) {
  given.clear();
  for (GivenSpace& space : list) given.push_back(std::make_shared<GivenIndex>(std::move(space), settings.metric));
}

void Snapshot::share_concepts(const Snapshot& other) {
  spaces = other.spaces;
  own = other.own;
  given = other.given;
  background = other.background;
}

std::size_t Snapshot::items() const {
  std::size_t count = rows();
  for (const Segment& segment : segments) count -= segment.dead;
  return count;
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

bool Snapshot::is_live(Row row) const {
  const Segment& segment = segment_of(row);
  return segment.is_live(row - segment.first_row);
}

bool Snapshot::is_live(const Segment& segment, PairNumber pair) const {
  const auto [a, b] = segment.pairs->ends()[pair];
  return is_live(a) && is_live(b) && (!segment.dead_pairs || !segment.dead_pairs->test(pair));
}

std::span<const float> Snapshot::vector(Row row) const {
  const Segment& segment = segment_of(row);
  return segment.rows->vector(row - segment.first_row);
}

concepts::Encoded Snapshot::encoded(Row row) const {
  const Segment& segment = segment_of(row);
  return {segment.rows->vector(row - segment.first_row), segment.codes[0]->code(row - segment.first_row)};
}

std::string_view Snapshot::record(Row row) const {
  const Segment& segment = segment_of(row);
  return segment.rows->record(row - segment.first_row);
}

std::string_view Snapshot::id(Row row) const { return storage::decode_id(record(row)); }
Metadata Snapshot::meta(Row row) const { return storage::decode_metadata(record(row)); }

storage::Serial Snapshot::serial(Row row) const {
  const Segment& segment = segment_of(row);
  return segment.rows->serial(row - segment.first_row);
}

std::optional<Row> Snapshot::find(std::string_view id) const {
  for (const Segment& segment : segments) {
    if (const auto row = segment.rows->find(id); row && segment.is_live(*row)) return segment.first_row + *row;
  }
  return std::nullopt;
}

std::optional<Row> Snapshot::find(storage::Serial serial) const {
  for (const Segment& segment : std::views::reverse(segments)) {
    if (serial < segment.record.range.first) continue;
    const auto row = segment.rows->find(serial);
    return row && segment.is_live(*row) ? std::optional(segment.first_row + *row) : std::nullopt;
  }
  return std::nullopt;
}

Row Snapshot::require(std::string_view id) const {
  if (const auto row = find(id)) return *row;
  reject_id(id);
}

void reject_id(std::string_view id) {
  throw Error(ErrorCode::kNotFound, fmt::format("no item has the id '{:.200}'", id));
}

}  // namespace whyvec::index

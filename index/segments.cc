#include "index/segments.h"

#include <algorithm>
#include <charconv>
#include <memory>
#include <string>
#include <utility>

namespace whyvec::index {
namespace {

using storage::Serial;

Location location_of(const Snapshot& snapshot, const storage::SegmentRecord& record) {
  return {snapshot.generation.index(), {snapshot.generation.id, record.file, record.range.first}};
}

// Other snapshots share a segment's marks, so they are copied before the first change.
void mark_removed(Segment& segment, std::span<const Serial> removed) {
  std::shared_ptr<Bits> rows;
  std::shared_ptr<Bits> pairs;
  const auto own = [](std::shared_ptr<Bits>& copy, std::shared_ptr<const Bits>& shared, std::size_t size) -> Bits& {
    if (!copy) shared = copy = shared ? std::make_shared<Bits>(*shared) : std::make_shared<Bits>(size);
    return *copy;
  };
  for (const Serial serial : removed) {
    if (serial < segment.record.range.first || serial >= segment.record.range.end) continue;
    if (const auto row = segment.rows->find(serial)) {
      if (!segment.is_live(*row)) continue;
      own(rows, segment.dead_rows, segment.rows->size()).set(*row);
      ++segment.dead;
    } else if (const auto pair = segment.pairs->find(serial)) {
      own(pairs, segment.dead_pairs, segment.pairs->size()).set(*pair);
    }
  }
}

void append(Snapshot& snapshot, const storage::SegmentRecord& record, IndexFile file) {
  Segment segment{record, static_cast<Row>(snapshot.rows()), std::make_shared<Rows>(std::move(file), *snapshot.cells)};
  for (Segment& earlier : snapshot.segments) mark_removed(earlier, segment.rows->removed());
  snapshot.segments.push_back(std::move(segment));
}

}  // namespace

void add_rows(Snapshot& snapshot, const storage::View& view, Serial end, std::uint64_t file, const compute::Job& job) {
  const storage::SegmentRecord record{file, {snapshot.end_serial(), end}};
  const Location location = location_of(snapshot, record);
  if (snapshot.segments.empty()) {
    snapshot.cells = std::make_shared<Cells>(Cells::build(view, record.range, snapshot.settings, location, job),
                                             snapshot.settings.metric);
    snapshot.stop_rule = {};
  }
  append(snapshot, record, Rows::build(view, record.range, *snapshot.cells, location, job));
}

void add_codes(Snapshot& snapshot, const storage::View& view) {
  Segment& segment = snapshot.segments.back();
  for (const auto& space : snapshot.spaces) {
    const auto number = static_cast<std::uint8_t>(segment.codes.size());
    segment.codes.push_back(std::make_shared<Codes>(Codes::build(
        view, segment.record.range, number, space->size(), *segment.rows, location_of(snapshot, segment.record))));
  }
}

void add_pairs(Snapshot& snapshot, const storage::View& view, Serial end, const compute::Job& job) {
  Segment& segment = snapshot.segments.back();
  segment.record.range.end = end;
  const auto row_of = [&](Serial serial) {
    if (const auto row = snapshot.find(serial)) return *row;
    throw Error(ErrorCode::kCorruption, "a pair has lost one of its items: restore a backup");
  };
  const std::size_t concepts = snapshot.spaces.empty() ? 0 : snapshot.sae().size();
  segment.pairs = std::make_shared<Pairs>(
      Pairs::build(view, segment.record.range, concepts, row_of, location_of(snapshot, segment.record), job));
}

void add_segment(Snapshot& snapshot, const storage::View& view, Serial end, std::uint64_t file,
                 const compute::Job& job) {
  add_rows(snapshot, view, end, file, job);
  add_codes(snapshot, view);
  add_pairs(snapshot, view, end, job);
}

void save_stop_rule(Snapshot& snapshot, const StopRule& rule) {
  IndexWriter out(location_of(snapshot, snapshot.segments[0].record), "effort");
  out.add<StopRule>("rule", 1)[0] = rule;
  out.finish();
  snapshot.stop_rule = rule;
}

void load_segment(Snapshot& snapshot, const storage::SegmentRecord& record) {
  const Location location = location_of(snapshot, record);
  if (snapshot.segments.empty()) {
    snapshot.cells = std::make_shared<Cells>(IndexFile(location, "cells"), snapshot.settings.metric);
    snapshot.stop_rule = IndexFile(location, "effort").array<StopRule>("rule")[0];
  }
  append(snapshot, record, IndexFile(location, "rows"));
  Segment& segment = snapshot.segments.back();
  while (segment.codes.size() < snapshot.spaces.size()) {
    const auto space = static_cast<std::uint8_t>(segment.codes.size());
    segment.codes.push_back(std::make_shared<Codes>(IndexFile(location, Codes::kind(space))));
  }
  segment.pairs = std::make_shared<Pairs>(IndexFile(location, "pairs"));
}

void check_files(const Snapshot& snapshot) {
  snapshot.cells->file().check_all();
  for (const Segment& segment : snapshot.segments) {
    segment.rows->file().check_all();
    for (const auto& codes : segment.codes) codes->file().check_all();
    segment.pairs->file().check_all();
  }
}

void discard_other_files(const Snapshot& snapshot) {
  for (const std::string& name : storage::list_folder(snapshot.generation.index())) {
    std::uint64_t file = 0;
    std::from_chars(name.data(), name.data() + name.size(), file);
    const bool used = std::ranges::any_of(snapshot.segments, [&](const Segment& s) { return s.record.file == file; });
    if (file != 0 && !used) storage::discard(snapshot.generation.index() / name);
  }
}

}  // namespace whyvec::index

#include "index/segments.h"

#include <algorithm>
#include <charconv>
#include <memory>
#include <ranges>
#include <string>
#include <utility>

#include "geo/index/geo_index.h"

namespace whyvec::index {
namespace {

using storage::SequenceNumber;

constexpr std::string_view kSaeCodes = "codes0";

Address address_of(const Snapshot& snapshot, const storage::SegmentRecord& record) {
  return {
      snapshot.generation.index(), {snapshot.generation.id, record.file, record.range.first}, {}, snapshot.is_salvage};
}

NewPack pack_for(const Snapshot& snapshot, const storage::View& view, storage::Packable kind) {
  const std::uint64_t file = snapshot.segments.back().record.file;
  return snapshot.segments.size() == 1 && file != 0 ? storage::new_pack(view, file, kind) : nullptr;
}

// Copy on write: other snapshots share the segment's bitmaps, so they are copied before the first change.
void mark_removed(Segment& segment, std::span<const SequenceNumber> removed) {
  std::shared_ptr<Bits> rows;
  std::shared_ptr<Bits> pairs;
  const auto own = [](std::shared_ptr<Bits>& copy, std::shared_ptr<const Bits>& shared, std::size_t size) -> Bits& {
    if (!copy) shared = copy = shared ? std::make_shared<Bits>(*shared) : std::make_shared<Bits>(size);
    return *copy;
  };
  for (const SequenceNumber sequence : removed) {
    if (sequence < segment.record.range.first || sequence >= segment.record.range.end) continue;
    if (const auto row = segment.rows->find(sequence)) {
      if (!segment.is_live(*row)) continue;
      own(rows, segment.dead_rows, segment.rows->size()).set(*row);
      ++segment.dead;
    } else if (const auto pair = segment.pairs ? segment.pairs->find(sequence) : std::nullopt) {
      own(pairs, segment.dead_pairs, segment.pairs->size()).set(*pair);
    }
  }
  if (!rows || !segment.geo_segment) return;
  const auto part = std::make_shared<Segment>(*segment.geo_segment);
  mark_removed(*part, removed);
  segment.geo_segment = part;
}

template <class Visit>
void for_each_file(const Snapshot& snapshot, const Visit& visit) {
  const auto visit_rows = [&](const Segment& segment) {
    visit(segment.rows->file());
    if (segment.codes) visit(segment.codes->file());
    if (segment.geo_codes) visit(segment.geo_codes->file());
  };
  visit(snapshot.cells->file());
  for (const Segment& segment : snapshot.segments) {
    visit_rows(segment);
    visit(segment.pairs->file());
    if (segment.geo_segment) visit_rows(*segment.geo_segment);
  }
  if (!snapshot.geo()) return;
  visit(snapshot.geo()->file());
  visit(snapshot.geo_cells->file());
}

void append(Snapshot& snapshot, const storage::SegmentRecord& record, IndexFile file) {
  Segment segment{record, static_cast<Row>(snapshot.rows()), std::make_shared<Rows>(std::move(file), *snapshot.cells)};
  index::mark_removed(snapshot, segment.rows->removed());
  snapshot.segments.push_back(std::move(segment));
}

}  // namespace

void mark_removed(Snapshot& snapshot, std::span<const SequenceNumber> removed) {
  for (Segment& segment : snapshot.segments) mark_removed(segment, removed);
}

void add_rows(Snapshot& snapshot, const storage::View& view, SequenceNumber end, std::uint64_t file,
              const compute::Job& job, std::span<const Segment> replaced) {
  const storage::SegmentRecord record{file, {snapshot.end_sequence(), end}};
  const Address address = address_of(snapshot, record);
  const VectorScan scan = [&](const auto& visit) { storage::scan_vectors(view, record.range, visit); };
  if (snapshot.segments.empty() && !replaced.empty()) {
    IndexWriter copy(address, "cells");
    copy.add_all(snapshot.cells->file());
    snapshot.cells = std::make_shared<Cells>(copy.finish(), snapshot.manifest.metric);
  } else if (snapshot.segments.empty()) {
    std::size_t items = 0;
    storage::scan_items(view, record.range, [&](SequenceNumber /*sequence*/, std::string_view /*record*/) { ++items; });
    const Metric metric = snapshot.manifest.metric;
    snapshot.cells =
        std::make_shared<Cells>(Cells::build(scan, items, snapshot.manifest.dimensions, metric, address, job), metric);
    snapshot.stop_rule = {};
  }
  // A segment in memory indexes its words only once a query needs them, so that writes stay fast.
  const storage::Background* background = file != 0 ? snapshot.background.get() : nullptr;
  const std::vector<const Rows*> earlier(
      std::from_range, replaced | std::views::transform([](const Segment& s) { return s.rows.get(); }));
  NewPack pack =
      snapshot.segments.empty() && file != 0 ? storage::new_pack(view, file, storage::Packable::kVectors) : nullptr;
  append(snapshot, record,
         Rows::build({view, record.range, scan, std::move(pack), earlier, background}, *snapshot.cells, address, job));
}

std::shared_ptr<const Codes> codes_of(const Snapshot& snapshot, const storage::View& view, const Segment& segment,
                                      const Address& address, NewPack pack) {
  if (snapshot.spaces.empty()) return nullptr;
  const auto scan = [&](const Codes::Visit& visit) { storage::scan_codes(view, segment.record.range, visit); };
  return std::make_shared<Codes>(
      Codes::build(scan, snapshot.sae().size(), *segment.rows, address, kSaeCodes, std::move(pack)));
}

std::shared_ptr<const Codes> load_codes(const Snapshot& snapshot, const Address& address) {
  return snapshot.spaces.empty() ? nullptr : std::make_shared<Codes>(IndexFile(address, kSaeCodes));
}

void add_codes(Snapshot& snapshot, const storage::View& view, const compute::Job& job) {
  Segment& segment = snapshot.segments.back();
  const Address address = address_of(snapshot, segment.record);
  segment.codes = codes_of(snapshot, view, segment, address, pack_for(snapshot, view, storage::Packable::kCodes));
  if (snapshot.segments.size() == 1) snapshot.spaces.set(GeoSpace::build(view, address));
  if (snapshot.geo()) add_geo_segment(snapshot, view, address, job);
}

void add_pairs(Snapshot& snapshot, const storage::View& view, SequenceNumber end, const compute::Job& job) {
  Segment& segment = snapshot.segments.back();
  segment.record.range.end = end;
  const std::size_t concepts = snapshot.spaces.empty() ? 0 : snapshot.sae().size();
  segment.pairs = std::make_shared<Pairs>(Pairs::build(view, snapshot, concepts,
                                                       pack_for(snapshot, view, storage::Packable::kPairs),
                                                       address_of(snapshot, segment.record), job));
}

void add_segment(Snapshot& snapshot, const storage::View& view, SequenceNumber end, std::uint64_t file,
                 const compute::Job& job, std::span<const Segment> replaced) {
  add_rows(snapshot, view, end, file, job, replaced);
  add_codes(snapshot, view, job);
  add_pairs(snapshot, view, end, job);
}

void save_stop_rules(Snapshot& snapshot, const StopRule& rule, const StopRule& geo_rule) {
  IndexWriter out(address_of(snapshot, snapshot.segments[0].record), "effort");
  out.add("rules", std::array{rule, geo_rule});
  out.finish();
  snapshot.stop_rule = rule;
  snapshot.geo_stop_rule = geo_rule;
}

void load_segment(Snapshot& snapshot, const storage::SegmentRecord& record) {
  const Address address = address_of(snapshot, record);
  if (snapshot.segments.empty()) {
    snapshot.cells = std::make_shared<Cells>(IndexFile(address, "cells"), snapshot.manifest.metric);
    const IndexFile effort(address, "effort");
    snapshot.stop_rule = effort.array<StopRule>("rules")[0];
    snapshot.geo_stop_rule = effort.array<StopRule>("rules")[1];
    snapshot.spaces.set(GeoSpace::load(address));
  }
  append(snapshot, record, IndexFile(address, "rows"));
  Segment& segment = snapshot.segments.back();
  segment.codes = load_codes(snapshot, address);
  if (snapshot.geo()) load_geo_segment(snapshot, address);
  segment.pairs = std::make_shared<Pairs>(IndexFile(address, "pairs"));
}

void check_files(const Snapshot& snapshot, const compute::Job& job) {
  std::vector<const IndexFile*> files;
  for_each_file(snapshot, [&](const IndexFile& file) { files.push_back(&file); });
  job.parallel_for(
      files.size(), 1, [&](std::size_t i, std::size_t /*end*/) { files[i]->check_all(); }, "reading the index");
}

void check_files_whole(const Snapshot& snapshot) {
  for_each_file(snapshot, [](const IndexFile& file) { file.check_whole(); });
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

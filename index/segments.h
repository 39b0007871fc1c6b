// Adds segments to a snapshot that is not shared yet.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "compute/job.h"
#include "index/snapshot.h"
#include "storage/records.h"

namespace whyvec::index {

// A new segment is made in three steps, since a write derives codes from its rows, and pairs from its codes.

// Starts a segment with the items from the snapshot's end to `end`, and applies the tombstones in that range. The first
// segment also builds new cells. File number 0 keeps the segment in memory. If it replaces segments, their rows stay in
// the same cells, even in a first segment.
void add_rows(Snapshot& snapshot, const storage::View& view, storage::SequenceNumber end, std::uint64_t file,
              const compute::Job& job, std::span<const Segment> replaced = {});

void add_codes(Snapshot& snapshot, const storage::View& view, const compute::Job& job);

// Extends the segment's range to `end`, over pairs only.
void add_pairs(Snapshot& snapshot, const storage::View& view, storage::SequenceNumber end, const compute::Job& job);

// All three steps.
void add_segment(Snapshot& snapshot, const storage::View& view, storage::SequenceNumber end, std::uint64_t file,
                 const compute::Job& job, std::span<const Segment> replaced = {});

// Sets the rules, and writes them beside the first segment's files.
void save_stop_rules(Snapshot& snapshot, const StopRule& rule, const StopRule& geo_rule);

// The stored codes, in the order of a segment's rows. Null if the store has no dictionary.
std::shared_ptr<const Codes> codes_of(const Snapshot& snapshot, const storage::View& view, const Segment& segment,
                                      const Address& address, NewPack pack = nullptr);
std::shared_ptr<const Codes> load_codes(const Snapshot& snapshot, const Address& address);

// Maps the next segment's files.
void load_segment(Snapshot& snapshot, const storage::SegmentRecord& record);

// Treats these items and pairs as removed.
void mark_removed(Snapshot& snapshot, std::span<const storage::SequenceNumber> removed);

// Reads every byte of the snapshot's files. Throws Damage.
void check_files(const Snapshot& snapshot, const compute::Job& job);

// Throws Damage if a file has been truncated, since reading it would raise SIGBUS. Takes nanoseconds.
void check_files_whole(const Snapshot& snapshot);

void discard_other_files(const Snapshot& snapshot);

}  // namespace whyvec::index

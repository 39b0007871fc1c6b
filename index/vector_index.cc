#include "index/vector_index.h"

#include <format>
#include <ranges>

#include "storage/coding.h"

namespace whyvec::index {

std::size_t VectorIndex::items() const {
  std::size_t count = rows();
  for (const Segment& segment : segments) count -= segment.dead;
  return count;
}

bool VectorIndex::is_live(Row row) const {
  const Segment& segment = segment_of(row);
  return segment.is_live(row - segment.first_row);
}

compute::Floats VectorIndex::vector(Row row) const {
  const Segment& segment = segment_of(row);
  return segment.rows->vector(row - segment.first_row);
}

concepts::Encoded VectorIndex::encoded(Row row) const {
  const Segment& segment = segment_of(row);
  return {segment.rows->vector(row - segment.first_row), segment.codes->code(row - segment.first_row)};
}

std::string_view VectorIndex::record(Row row) const {
  const Segment& segment = segment_of(row);
  return segment.rows->record(row - segment.first_row);
}

std::string_view VectorIndex::id(Row row) const { return storage::decode_id(record(row)); }
Metadata VectorIndex::meta(Row row) const { return storage::decode_metadata(record(row)); }

storage::SequenceNumber VectorIndex::sequence(Row row) const {
  const Segment& segment = segment_of(row);
  return segment.rows->sequence(row - segment.first_row);
}

std::optional<Row> VectorIndex::find(std::string_view id) const {
  for (const Segment& segment : segments) {
    if (const auto row = segment.rows->find(id); row && segment.is_live(*row)) return segment.first_row + *row;
  }
  return std::nullopt;
}

std::optional<Row> VectorIndex::find(storage::SequenceNumber sequence) const {
  for (const Segment& segment : std::views::reverse(segments)) {
    if (sequence < segment.record.range.first) continue;
    const auto row = segment.rows->find(sequence);
    return row && segment.is_live(*row) ? std::optional(segment.first_row + *row) : std::nullopt;
  }
  return std::nullopt;
}

Row VectorIndex::require(std::string_view id) const {
  if (const auto row = find(id)) return *row;
  reject_id(id);
}

void reject_id(std::string_view id) {
  throw Error(ErrorCode::kNotFound, std::format("no item has the id '{:.200}'", id));
}

}  // namespace whyvec::index

#include "query/search/field_choice.h"

#include <algorithm>

#include "compute/text.h"
#include "query/names.h"

namespace whyvec::query {

FieldChoice::FieldChoice(const index::Snapshot& snapshot, std::span<const std::string> fields) : fields_(fields) {
  for (const std::string& name : fields) {
    const auto has_part = [&](const index::Segment& segment) {
      return std::ranges::any_of(segment.rows->columns(),
                                 [&](const auto& column) { return compute::is_part_of(column.first, name); });
    };
    if (name.empty() || std::ranges::none_of(snapshot.segments, has_part))
      find_field(snapshot, name, ErrorCode::kInvalidArgument);
  }
}

void FieldChoice::apply(Metadata& meta) const {
  if (fields_.empty()) return;
  std::erase_if(meta, [&](const auto& field) {
    return std::ranges::none_of(fields_,
                                [&](const std::string& name) { return compute::is_part_of(field.first, name); });
  });
}

}  // namespace whyvec::query

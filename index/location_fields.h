// An item's location is two of its metadata fields. location_of() reads them.
#pragma once

#include "whyvec/item.h"

namespace whyvec::index {

// Turns coordinates such as 48°51'N into numbers. Throws as location_of() does.
void settle_location(Metadata& meta);

}  // namespace whyvec::index

#pragma once

#include "engine/build/build.h"
#include "storage/folder.h"

namespace whyvec::engine {

// Builds a complete store in `folder`. If an interrupted run of the same recipe left its work there, it resumes after
// the last finished stage.
void run_stages(const storage::StoreFolder& folder, const Recipe& recipe);

}  // namespace whyvec::engine

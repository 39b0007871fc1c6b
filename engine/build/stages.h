#pragma once

#include "engine/build/build.h"
#include "storage/folder.h"

namespace whyvec::engine {

// Makes `folder` a whole store of the recipe's items. It goes on from the last stage that an interrupted run of the
// same recipe finished there.
void run_stages(const storage::StoreFolder& folder, const Recipe& recipe);

}  // namespace whyvec::engine

#pragma once

#include "storage/files.h"

namespace whyvec::storage {

// Checks the framing and checksums of RocksDB's manifests and write-ahead logs in `folder`, and throws kCorruption.
// A last record that is cut short is fine. RocksDB's own reader for secondaries spins for ever on some damage.
void check_logs(const Path& folder);

}  // namespace whyvec::storage

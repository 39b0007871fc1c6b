#pragma once

namespace whyvec::ingest {

// libvips keeps idle threads for later work, and a child of fork() would wait for ever for its parent's. From this call
// on they are all kept busy during a fork, so the child starts its own. Call it once, after starting libvips.
void make_libvips_fork_safe();

}  // namespace whyvec::ingest

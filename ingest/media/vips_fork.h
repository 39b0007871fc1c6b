#pragma once

namespace whyvec::ingest {

// libvips pools idle threads, which do not exist in a child of fork(), so the child would wait for them for ever. This
// keeps them all busy during each fork, so that the child starts its own. Call it once, after starting libvips.
void make_libvips_fork_safe();

}  // namespace whyvec::ingest

#include "tests/gpu/emulated_warp.h"

#include <ucontext.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace whyvec {
namespace {

using Values = std::array<std::uint32_t, 32>;

struct Fibers {
  static constexpr std::size_t kStack = 1U << 17U;

  const std::function<void(const compute::Warp&)>* body = nullptr;
  unsigned lanes = 1;
  unsigned running = 0;
  unsigned ended = 0;
  Values offered{};
  Values met{};  // What the lanes offered at the last barrier.
  ucontext_t scheduler{};
  std::array<ucontext_t, 32> contexts{};
  std::vector<char> stacks = std::vector<char>(32 * kStack);
};

Fibers& fibers() {
  static Fibers instance;
  return instance;
}

const Values& meet(unsigned lane, std::uint32_t value) {
  Fibers& f = fibers();
  f.offered[lane] = value;
  swapcontext(&f.contexts[lane], &f.scheduler);
  return f.met;
}

void start_lane() {
  Fibers& f = fibers();
  (*f.body)(compute::Warp(f.running, f.lanes));
  ++f.ended;
}

}  // namespace

std::uint32_t compute::Warp::read(std::uint32_t value, unsigned from) const {
  return lanes_ == 1 ? value : meet(lane_, value).at(from);
}

std::uint32_t compute::Warp::ballot(bool vote) const {
  if (lanes_ == 1) return vote ? 1 : 0;
  const Values& votes = meet(lane_, vote ? 1 : 0);
  std::uint32_t bits = 0;
  for (unsigned lane = 0; lane < lanes_; ++lane) bits |= votes[lane] << lane;
  return bits;
}

void testing::run_warp(unsigned lanes, const std::function<void(const compute::Warp&)>& body) {
  if (lanes == 1) return body(compute::Warp(0, 1));
  Fibers& f = fibers();
  f.body = &body;
  f.lanes = lanes;
  f.ended = 0;
  for (unsigned lane = 0; lane < lanes; ++lane) {
    ucontext_t& context = f.contexts[lane];
    getcontext(&context);
    context.uc_stack = {.ss_sp = &f.stacks[lane * Fibers::kStack], .ss_size = Fibers::kStack};
    context.uc_link = &f.scheduler;
    makecontext(&context, start_lane, 0);
  }
  static unsigned order = 0;
  while (f.ended == 0) {
    order = order * 1'664'525 + 1'013'904'223;
    for (unsigned turn = 0; turn < lanes; ++turn) {
      f.running = (turn ^ order >> 16U) % lanes;
      swapcontext(&f.scheduler, &f.contexts[f.running]);
    }
    f.met = f.offered;
  }
  if (f.ended == lanes) return;
  static_cast<void>(std::fputs("some lanes ended while others waited at a barrier\n", stderr));
  std::abort();
}

}  // namespace whyvec

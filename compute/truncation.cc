#include "compute/truncation.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstring>

namespace whyvec::compute {

// The signal handler cannot take a lock, so slots form an append-only list and are reused.
struct TruncationGuard::Slot {
  std::atomic<bool> taken = true;
  std::atomic<const std::byte*> start = nullptr;
  std::atomic<std::size_t> size = 0;
  std::atomic<bool> faulted = false;
  Slot* next = nullptr;
};

namespace {

using Slot = TruncationGuard::Slot;

std::atomic<Slot*> first_slot = nullptr;
struct sigaction earlier_handler;

void on_bus_error(int signal, siginfo_t* info, void* context) {
  const auto address = reinterpret_cast<std::uintptr_t>(info->si_addr);
  for (Slot* slot = first_slot; slot != nullptr && info->si_code == BUS_ADRERR; slot = slot->next) {
    const std::size_t size = slot->size;
    void* const start = const_cast<std::byte*>(slot->start.load());
    if (address - reinterpret_cast<std::uintptr_t>(start) >= size) continue;
    slot->faulted = true;
    if (::mmap(start, size, PROT_READ, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED) return;
  }
  if ((earlier_handler.sa_flags & SA_SIGINFO) != 0) return earlier_handler.sa_sigaction(signal, info, context);
  if (earlier_handler.sa_handler != SIG_DFL && earlier_handler.sa_handler != SIG_IGN)
    return earlier_handler.sa_handler(signal);
  ::sigaction(SIGBUS, &earlier_handler, nullptr);
  static_cast<void>(std::raise(SIGBUS));
}

Slot* take_slot() {
  [[maybe_unused]] static const int kInstalled = [] {
    struct sigaction action{};
    action.sa_sigaction = on_bus_error;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    return ::sigaction(SIGBUS, &action, &earlier_handler);
  }();
  for (Slot* slot = first_slot; slot != nullptr; slot = slot->next) {
    if (!slot->taken.exchange(true)) return slot;
  }
  auto* slot = new Slot{.next = first_slot};
  while (!first_slot.compare_exchange_weak(slot->next, slot)) {
  }
  return slot;
}

std::size_t digest_of(std::span<const std::byte> tail) {
  std::size_t digest = 0;
  std::memcpy(&digest, tail.data(), tail.size());
  std::atomic_signal_fence(std::memory_order_seq_cst);  // That read may have run the handler.
  return digest;
}

}  // namespace

TruncationGuard::TruncationGuard(std::span<const std::byte> mapping)
    : slot_(take_slot()), tail_(mapping.last(std::min(mapping.size(), sizeof tail_digest_))) {
  slot_->faulted = false;
  slot_->start = mapping.data();
  slot_->size = mapping.size();
  tail_digest_ = digest_of(tail_);
}

TruncationGuard::~TruncationGuard() {
  slot_->size = 0;
  slot_->taken = false;
}

bool TruncationGuard::is_whole() const { return digest_of(tail_) == tail_digest_ && !slot_->faulted; }

}  // namespace whyvec::compute

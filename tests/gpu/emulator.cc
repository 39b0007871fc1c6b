#include "tests/gpu/emulator.h"

#include <faiss/IndexFlat.h>
#include <faiss/IndexScalarQuantizer.h>
#include <faiss/clone_index.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <mutex>
#include <numeric>
#include <stdexcept>

#include "compute/gpu/gpu_index.h"
#include "compute/linear_algebra.h"
#include "engine/devices.h"
#include "engine/kernels.h"
#include "tests/gpu/emulated_warp.h"

namespace whyvec::testing {
namespace {

using compute::MatrixView;

void require(bool holds, const char* otherwise) {
  if (!holds) throw std::logic_error(otherwise);
}

struct Launch {
  void (*run)(const Launch& launch);
  std::size_t items;
  unsigned lanes;
  alignas(16) std::array<std::byte, 1024> kernel;
};

template <class Kernel>
void run_items(const Launch& launch) {
  static_assert(sizeof(Kernel) <= sizeof launch.kernel);
  const auto& kernel = *reinterpret_cast<const Kernel*>(launch.kernel.data());
  for (std::size_t item = launch.items; item-- > 0;)
    run_warp(launch.lanes, [&](const compute::Warp& warp) { kernel(warp, item); });
}

// The process that runs kernels, and its memory. It is forked before the host has anything worth reading.
class EmulatedMemory {
 public:
  EmulatedMemory() {
    const int file = memfd_create("card", 0);
    require(ftruncate(file, kSpace) == 0, "cannot make the GPU's memory");
    const auto map = [&] { return static_cast<std::byte*>(mmap(nullptr, kSpace, 3, MAP_SHARED, file, 0)); };
    start_ = map();
    std::array<int, 2> ends{};
    require(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) == 0, "cannot reach the GPU");
    const bool is_card = fork() == 0;
    socket_ = ends[is_card ? 1 : 0];
    close(ends[is_card ? 0 : 1]);
    if (is_card) serve();
    window_ = map();
    mprotect(start_, kSpace, PROT_NONE);
  }

  // Addresses are never used twice.
  void* allocate(std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    const std::size_t offset = std::exchange(next_, next_ + room_for(bytes));
    require(next_ <= kSpace, "the emulator has run out of addresses");
    std::memset(window_ + offset, kRubbish, room_for(bytes));
    sizes_[start_ + offset] = bytes;
    return start_ + offset;
  }

  std::size_t release(void* memory) {
    const std::scoped_lock lock(mutex_);
    const std::size_t bytes = sizes_.extract(static_cast<std::byte*>(memory)).mapped();
    std::byte* seen = window_ + (static_cast<std::byte*>(memory) - start_);
    require(std::all_of(seen + bytes, seen + room_for(bytes), [](std::byte b) { return b == std::byte{kRubbish}; }),
            "a kernel wrote past the end of an array");
    madvise(seen, room_for(bytes), MADV_REMOVE);
    return bytes;
  }

  // Where the emulator itself reaches these values, which must lie within one array.
  template <class T>
  T* reach(const T* values, std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    const auto* first = reinterpret_cast<const std::byte*>(values);
    const auto after = sizes_.upper_bound(first);
    require(after != sizes_.begin() && first + bytes <= std::prev(after)->first + std::prev(after)->second,
            "that is not within an array on the GPU");
    return reinterpret_cast<T*>(window_ + (first - start_));
  }

  void run(const Launch& launch) {
    const std::scoped_lock lock(running_);
    char done = 0;
    send(socket_, &launch, sizeof launch, MSG_NOSIGNAL);
    require(recv(socket_, &done, 1, 0) == 1, "a kernel crashed");
  }

 private:
  static constexpr std::size_t kSpace = std::size_t{1} << 38U;
  static constexpr int kRubbish = 0x7F;  // A huge float, and an index far out of range.

  [[noreturn]] void serve() const {
    for (Launch launch{}; recv(socket_, &launch, sizeof launch, 0) > 0; send(socket_, "", 1, MSG_NOSIGNAL))
      launch.run(launch);
    _exit(0);
  }

  static std::size_t room_for(std::size_t bytes) { return compute::round_up(bytes + 1024, 4096); }

  std::byte* start_;
  std::byte* window_;
  int socket_;
  std::mutex mutex_;
  std::mutex running_;
  std::size_t next_ = 0;
  std::map<const std::byte*, std::size_t> sizes_;
};

EmulatedMemory card;  // NOLINT(bugprone-throwing-static-initialization): no test can run without it.

// Keeps the ten bits of float16's and TF32's mantissa.
compute::Matrix rounded(MatrixView values) {
  compute::Matrix result(values.rows, values.columns);
  std::transform(values.data, values.data + result.values().size(), result.values().begin(),
                 [](float v) { return std::bit_cast<float>((std::bit_cast<std::uint32_t>(v) + 0x1000) & ~0x1FFFU); });
  return result;
}

thread_local bool within_faiss = false;

class EmulatedIndex final : public faiss::Index {
 public:
  EmulatedIndex(const faiss::Index& index, bool half_precision)
      : faiss::Index(index.d, index.metric_type), index_(faiss::clone_index(&index)), half_(half_precision) {}
  ~EmulatedIndex() override { emulation().used -= bytes(); }

  void add(faiss::idx_t n, const float* x) override {
    require(within_faiss, "FAISS was called without its lock");
    emulation().used -= bytes();
    index_->add(n, half_ ? rounded(view(n, x)).view().data : x);
    ntotal = index_->ntotal;
    emulation().used += bytes();
    emulation().uploaded += static_cast<std::size_t>(n * d) * sizeof(float);
  }

  void search(faiss::idx_t n, const float* x, faiss::idx_t k, float* scores, faiss::idx_t* rows,
              const faiss::SearchParameters* parameters) const override {
    require(within_faiss, "FAISS was called without its lock");
    require(k <= 2048, "FAISS takes k up to 2,048 on a GPU");
    index_->search(n, half_ ? rounded(view(n, x)).view().data : x, k, scores, rows, parameters);
  }

  void reset() override { require(false, "an index is never reset"); }

 private:
  MatrixView view(faiss::idx_t n, const float* x) const {
    return {x, static_cast<std::size_t>(n), static_cast<std::size_t>(d)};
  }
  std::size_t bytes() const { return static_cast<std::size_t>(ntotal * d) * 2; }

  std::unique_ptr<faiss::Index> index_;
  bool half_;
};

class Emulator final : public compute::Gpu {
 public:
  template <class... Kernel>
  explicit Emulator(engine::KernelList<Kernel...> /*list*/)
      : kernels_{{Kernel::kName, {run_items<Kernel>, sizeof(Kernel)}}...} {}

  std::string name() const override { return "emulator"; }
  std::size_t free_bytes() override {
    return emulation().memory - std::min<std::size_t>(emulation().memory, emulation().used);
  }

  void* allocate(std::size_t bytes) override {
    if (bytes > free_bytes()) compute::fail_for_memory(*this, bytes);
    emulation().used += bytes;
    return card.allocate(bytes);
  }
  // NOLINTNEXTLINE(bugprone-exception-escape): a fault that it finds is to end the test.
  void release(void* memory) noexcept override { emulation().used -= card.release(memory); }
  void clear(void* memory, std::size_t bytes) override { std::memset(card.reach(memory, bytes), 0, bytes); }

  void upload(void* to, const void* from, std::size_t bytes) override {
    emulation().uploaded += bytes;
    std::memcpy(card.reach(to, bytes), from, bytes);
  }
  void download(void* to, const void* from, std::size_t bytes) override {
    std::memcpy(to, card.reach(from, bytes), bytes);
  }
  void wait() override {}

  void with_faiss(const std::function<void()>& work) override {
    const std::scoped_lock lock(faiss_mutex_);
    within_faiss = true;
    work();
    within_faiss = false;
  }

  std::unique_ptr<faiss::Index> copy_index(const faiss::Index& index, bool half_precision) override {
    return std::make_unique<EmulatedIndex>(index, half_precision);
  }

 private:
  void run_kernel(std::string_view name, const void* kernel, std::size_t items) override {
    const auto [run, size] = kernels_.at(name);
    Launch launch{run, items, emulation().lanes};
    std::memcpy(launch.kernel.data(), kernel, size);
    card.run(launch);
  }

  void run_product(MatrixView a, MatrixView b, float* out, std::size_t stride, Precision precision) override {
    for (MatrixView* m : {&a, &b}) m->data = card.reach(m->data, m->rows * m->columns * sizeof(float));
    out = card.reach(out, ((a.rows - 1) * stride + b.rows) * sizeof(float));
    compute::Matrix products(a.rows, b.rows);
    if (precision == Precision::kFull) {
      compute::multiply_transposed(a, b, products.values().data());
    } else {
      compute::multiply_transposed(rounded(a).view(), rounded(b).view(), products.values().data());
    }
    for (std::size_t i = 0; i < a.rows; ++i) std::ranges::copy(products[i], out + i * stride);
  }

  void run_sort(const Sorting& s) override {
    const auto reach = [&](const std::uint32_t* values) { return card.reach(values, s.count * sizeof(std::uint32_t)); };
    const std::uint32_t* keys = reach(s.keys);
    require(std::all_of(keys, keys + s.count, [&](std::uint32_t key) { return key < s.limit; }), "a key is too large");
    std::vector<std::uint32_t> order(s.count);
    std::iota(order.begin(), order.end(), 0U);
    std::ranges::stable_sort(order, {}, [&](std::uint32_t i) { return keys[i]; });
    std::ranges::transform(order, reach(s.sorted), [&](std::uint32_t i) { return keys[i]; });
    std::ranges::transform(order, reach(s.sorted_values),
                           [values = reach(s.values)](std::uint32_t i) { return values[i]; });
  }

  std::map<std::string_view, std::pair<void (*)(const Launch&), std::size_t>> kernels_;
  std::mutex faiss_mutex_;
};

}  // namespace

Emulation& emulation() {
  static Emulation instance;
  return instance;
}

}  // namespace whyvec::testing

std::shared_ptr<whyvec::compute::Gpu> whyvec::engine::open_gpu() {
  return std::make_shared<testing::Emulator>(Kernels());
}

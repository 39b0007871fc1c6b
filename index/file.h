// An index file is a set of named arrays. It is mapped, and each block is checked when it is first read.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compute/gpu/gpu.h"
#include "compute/truncation.h"
#include "storage/files.h"
#include "whyvec/error.h"

namespace whyvec::index {

// Corruption of a file that the index maps. Rebuilding the index repairs it, or finds that the records are damaged.
class Damage : public Error {
 public:
  Damage(const storage::Path& file, std::string_view what);
};

// An intact file in the layout of another version of whyvec.
class Outdated : public Damage {
 public:
  explicit Outdated(const storage::Path& file) : Damage(file, "was written by another version of whyvec") {}
};

// Identifies the generation and the segment that a file belongs to.
struct Stamp {
  std::uint64_t generation = 0;
  std::uint64_t file = 0;
  std::uint64_t first_sequence = 0;

  bool operator==(const Stamp&) const = default;
};

// Where a segment's files are. With file number 0 they are in memory.
struct Address {
  storage::Path folder;
  Stamp stamp;
  std::string_view prefix;  // Precedes the kind in each file's name.
  bool is_salvage = false;  // A pack that is missing or cut short is then Damage only where it is read.

  storage::Path path(std::string_view kind) const;
};

class Checksums {
 public:
  static constexpr std::size_t kBlock = 1U << 16U;

  static std::vector<std::uint32_t> of(std::span<const std::byte> bytes);

  // Set `is_random` for a file of which a query reads a few scattered pages, and which may not fit in memory.
  Checksums(storage::Path path, std::span<const std::byte> bytes, std::vector<std::uint32_t> sums,
            bool is_random = false);

  // Throws Damage unless the blocks that hold these bytes match their checksums.
  [[gnu::always_inline]] void check(const void* start, std::size_t size) const {
    const auto first = static_cast<std::size_t>(static_cast<const std::byte*>(start) - bytes_.data());
    for (std::size_t block = first / kBlock; block * kBlock < first + size; ++block) {
      if (!checked_[block].load(std::memory_order_relaxed)) [[unlikely]]
        check_block(block);
    }
  }

  // The same for bytes that lie within one block.
  void check_one(const void* start) const {
    const auto block = static_cast<std::size_t>(static_cast<const std::byte*>(start) - bytes_.data()) / kBlock;
    if (!checked_[block].load(std::memory_order_relaxed)) [[unlikely]]
      check_block(block);
  }
  void check_all() const { check(bytes_.data(), bytes_.size()); }

 private:
  [[gnu::cold]] void check_block(std::size_t block) const;

  storage::Path path_;
  std::span<const std::byte> bytes_;
  std::vector<std::uint32_t> sums_;
  mutable std::vector<std::atomic<bool>> checked_;
  bool is_random_;
};

// One array of a file, which must outlive it.
template <class T>
class Array {
 public:
  Array() = default;
  Array(std::span<const T> values, const Checksums* checksums) : values_(values), checksums_(checksums) {}

  std::size_t size() const { return values_.size(); }

  std::span<const T> read(std::size_t first, std::size_t count) const {
    if (checksums_ != nullptr && count > 0) checksums_->check(&values_[first], count * sizeof(T));
    return values_.subspan(first, count);
  }
  std::span<const T> all() const { return read(0, size()); }
  const T& operator[](std::size_t i) const {
    // An array starts at a cache line, so a value of such a size lies within one block.
    if constexpr (64 % sizeof(T) != 0) return read(i, 1)[0];
    if (checksums_ != nullptr) checksums_->check_one(&values_[i]);
    return values_[i];
  }

  Array part(std::size_t first, std::size_t count) const { return {values_.subspan(first, count), checksums_}; }

  // Returns the GPU's copy, which is cached in `resident`. `resident` must not outlive the file.
  const T* on(compute::Gpu& gpu, const compute::Resident& resident) const {
    return resident.copy_of(gpu, values_, [this] { return all(); });
  }

  void prefetch(std::size_t i) const { __builtin_prefetch(values_.data() + i); }

  // Skips the checksums. Use it only for prefetching, and for ranges that read() has already checked.
  std::span<const T> unchecked() const { return values_; }

 private:
  std::span<const T> values_;
  const Checksums* checksums_ = nullptr;
};

// Runs of varying length: run i is values[starts[i], starts[i + 1]).
template <class T>
struct Runs {
  Array<std::uint64_t> starts;
  Array<T> values;

  std::size_t size() const { return starts.size() - 1; }

  // Runs [first, end), as one.
  std::span<const T> read(std::size_t first, std::size_t end) const {
    const std::uint64_t start = starts[first];
    return values.read(start, starts[end] - start);
  }
  std::span<const T> operator[](std::size_t i) const { return read(i, i + 1); }
};

inline std::string_view as_text(std::span<const char> bytes) { return {bytes.data(), bytes.size()}; }

class IndexFile {
 public:
  // Throws Damage if the file is missing or malformed, or has the wrong stamp.
  IndexFile(const Address& address, std::string_view kind);

  template <class T>
  Array<T> array(std::string_view name) const {
    const auto bytes = find(name);
    return {{reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)}, checksums_.get()};
  }

  template <class T>
  Runs<T> runs(const std::string& name) const {
    return {array<std::uint64_t>(name + ".starts"), array<T>(name)};
  }

  // What a ValueWriter wrote, in this file or in a pack.
  Array<char> values() const { return pack_ ? pack_->values() : array<char>("values"); }

  bool has(std::string_view name) const { return arrays_.contains(name); }

  void check_all() const;

  // Throws Damage if the file has been truncated or overwritten since it was mapped. Costs one memory read.
  void check_whole() const {
    if (last_page_ && !last_page_->is_whole()) throw Damage(path_, "was cut short or overwritten while in use");
    if (pack_) pack_->check_whole();
  }

 private:
  friend class IndexWriter;
  friend class ValueWriter;
  IndexFile() = default;
  std::span<const std::byte> map(storage::Path path);
  void map_pack(const Address& address);
  std::span<const std::byte> find(std::string_view name) const;

  storage::Path path_;
  std::vector<storage::Mapping> memory_;
  std::map<std::string, std::span<const std::byte>, std::less<>> arrays_;
  std::shared_ptr<const Checksums> checksums_;  // Null for a file in memory.
  // Guards a separate mapping of the last page, so that truncation never makes an array read as zeros.
  std::shared_ptr<const compute::TruncationGuard> last_page_;
  std::shared_ptr<const IndexFile> pack_;
};

// Fills a file through shared mappings, which take no private memory. The file appears at finish().
class IndexWriter {
 public:
  IndexWriter(Address address, std::string_view kind);
  IndexWriter(const IndexWriter&) = delete;
  IndexWriter& operator=(const IndexWriter&) = delete;
  ~IndexWriter();

  // Zero at first, aligned to a cache line, and valid until finish().
  template <class T>
  std::span<T> add(const std::string& name, std::size_t count) {
    return {reinterpret_cast<T*>(add_bytes(name, count * sizeof(T))), count};
  }

  template <class Container>
  void add(const std::string& name, const Container& values) {
    std::ranges::copy(values, add<typename Container::value_type>(name, values.size()).begin());
  }

  template <class T>
  struct NewRuns {
    std::span<const std::uint64_t> starts;
    std::span<T> values;

    std::span<T> operator[](std::size_t i) const { return values.subspan(starts[i], starts[i + 1] - starts[i]); }
  };

  template <class T>
  NewRuns<T> add_runs(const std::string& name, std::span<const std::uint32_t> lengths) {
    const auto starts = add<std::uint64_t>(name + ".starts", lengths.size() + 1);
    for (std::size_t i = 0; i < lengths.size(); ++i) starts[i + 1] = starts[i] + lengths[i];
    return {starts, add<T>(name, starts.back())};
  }

  void add_texts(const std::string& name, std::span<const std::string_view> texts);

  void add_all(const IndexFile& file);

  IndexFile finish();

 private:
  friend class ValueWriter;
  std::byte* add_bytes(const std::string& name, std::size_t size);

  Address address_;
  std::string kind_;
  storage::Path temporary_;
  std::optional<storage::File> file_;
  std::uint64_t end_ = 0;
  std::map<std::string, std::uint64_t> offsets_;
  IndexFile filled_;
};

}  // namespace whyvec::index

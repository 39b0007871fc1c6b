// The POSIX calls that whyvec makes itself. Failures throw kIo, or kNotFound for a file that is absent.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace whyvec::storage {

using Path = std::filesystem::path;

// Memory, or part of a file, that is released with its last owner.
using Mapping = std::shared_ptr<std::byte>;

class File {
 public:
  enum class Mode : std::uint8_t { kRead, kWrite, kTruncate };  // The last two create the file if need be.

  File(Path path, Mode mode);
  File(File&& other) noexcept : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}
  File& operator=(File&&) = delete;
  ~File();

  std::uint64_t size() const;
  std::string read_all() const;
  void write_at(std::uint64_t offset, std::string_view bytes) const;
  void sync() const;

  Mapping map_for_reading() const;

  // Claims the disk space first, so that a full disk is an error here rather than a signal later.
  Mapping map_for_writing(std::uint64_t offset, std::size_t size) const;

  // Advisory locks, held until the file is closed. They exclude other Files of the same process too.
  void lock() const;
  bool try_lock() const;

 private:
  void check(bool done, std::string_view action) const;

  Path path_;
  int descriptor_;
};

void make_folder(const Path& path);

// The names in a folder, sorted. None if there is no such folder.
std::vector<std::string> list_folder(const Path& path);

// Renames, and syncs the folder that `to` is in.
void move_into_place(const Path& from, const Path& to);

// Readers see the old contents or the new, even after a crash.
void replace_file(const Path& path, std::string_view contents);

// Removes a file or a whole folder as far as it can. For things that nothing refers to any more.
void discard(const Path& path) noexcept;

}  // namespace whyvec::storage

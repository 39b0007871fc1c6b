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

// Tells the kernel to read only the pages of a mapping that are touched, and not their surroundings.
void expect_random_reads(std::span<const std::byte> mapped);

// Starts reading these pages, in one request.
void read_ahead(std::span<const std::byte> mapped);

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

  // From `offset`, a multiple of the page size, to the end.
  Mapping map_for_reading(std::uint64_t offset = 0) const;

  // Claims the disk space first, so that a full disk is an error here rather than a signal later.
  Mapping map_for_writing(std::uint64_t offset, std::size_t size) const;

 private:
  friend class FileLock;
  void check(bool done, std::string_view action) const;

  Path path_;
  int descriptor_;
};

// An advisory lock on a file or a folder. It excludes other locks of the same process too. A child of fork() does not
// hold it.
class FileLock {
 public:
  static FileLock acquire(const Path& folder);

  // Creates the file if need be. Returns nothing if another has the lock.
  static std::optional<FileLock> try_acquire(const Path& file);

 private:
  struct Release {
    void operator()(File* file) const;
  };

  FileLock(const Path& path, File::Mode mode);

  std::unique_ptr<File, Release> file_;
};

// Does nothing if the folder exists.
void make_folder(const Path& path);

// Like make_folder(), for a copy of `original`: only those who can enter `original` can enter the new folder.
void make_folder_like(const Path& path, const Path& original);

// The names in a folder, sorted. None if there is no such folder.
std::vector<std::string> list_folder(const Path& path);

// Renames, and syncs the folder that `to` is in.
void move_into_place(const Path& from, const Path& to);

// Replaces a file atomically: readers see the old contents or the new, even after a crash.
void replace_file(const Path& path, std::string_view contents);

// The folder in a store or an export that keeps the photos which reached it as bytes. They are named by their content.
inline constexpr std::string_view kUploadsFolder = "photos";
inline constexpr std::string_view kUploadEnding = ".upload";

// Copies the uploads that `to` lacks, durably.
void copy_uploads(const Path& from, const Path& to);

// Removes a file or a whole folder, and ignores errors. Use it for files that nothing refers to any more.
void discard(const Path& path) noexcept;

}  // namespace whyvec::storage

#include "storage/files.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <format>
#include <mutex>
#include <set>
#include <system_error>

#include "whyvec/error.h"

namespace whyvec::storage {
namespace {

[[noreturn]] void fail(std::string_view action, const Path& path, int error) {
  throw Error(error == ENOENT ? ErrorCode::kNotFound : ErrorCode::kIo,
              std::format("cannot {} {}: {}", action, path.string(), std::generic_category().message(error)));
}

int flags_of(File::Mode mode) {
  if (mode == File::Mode::kRead) return O_CLOEXEC | O_RDONLY;
  return O_CLOEXEC | O_RDWR | O_CREAT | (mode == File::Mode::kTruncate ? O_TRUNC : 0);
}

Mapping own(void* address, std::size_t size) {
  ::madvise(address, size, MADV_HUGEPAGE);  // Only a hint. Searches touch many pages, and TLB misses are costly.
  return {static_cast<std::byte*>(address), [size](std::byte* start) { ::munmap(start, size); }};
}

// A lock belongs to an open file, which fork() shares with the child. So the child closes these descriptors at once.
struct LockedFiles {
  std::mutex mutex;
  std::set<int*> descriptors;
};

LockedFiles& locked_files() {
  static LockedFiles& all = *new LockedFiles;  // Never destroyed: a lock may outlive static objects.
  return all;
}

void close_locked_files() noexcept {
  for (int* descriptor : locked_files().descriptors) ::close(std::exchange(*descriptor, -1));
  locked_files().descriptors.clear();
  locked_files().mutex.unlock();
}

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): the handlers do not run here.
[[maybe_unused]] const int kLockHandlers = ::pthread_atfork(
    [] noexcept { locked_files().mutex.lock(); }, [] noexcept { locked_files().mutex.unlock(); }, close_locked_files);

struct stat status_of(const Path& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) fail("read", path, errno);
  return status;
}

// Returns a folder's permissions, minus those that its parent folders make ineffective.
mode_t effective_mode(const Path& folder) {
  const struct stat own = status_of(folder);
  mode_t mode = own.st_mode | S_IRWXU;
  std::error_code ignored;
  for (Path above = std::filesystem::canonical(folder, ignored); above.has_relative_path();) {
    const struct stat status = status_of(above = above.parent_path());
    if ((status.st_mode & S_IXOTH) != 0) continue;
    const bool lets_group_in = (status.st_mode & S_IXGRP) != 0 && status.st_gid == own.st_gid;
    mode &= lets_group_in ? S_IRWXU | S_IRWXG : S_IRWXU;
  }
  return mode & ACCESSPERMS;
}

void sync_parent(const Path& path) {
  File(path.has_parent_path() ? path.parent_path() : ".", File::Mode::kRead).sync();
}

void make_folder_with(const Path& path, mode_t mode) {
  if (::mkdir(path.c_str(), mode) != 0 && errno != EEXIST) fail("create", path, errno);
  sync_parent(path);
}

}  // namespace

void expect_random_reads(std::span<const std::byte> mapped) {
  for (const int advice : {MADV_NOHUGEPAGE, MADV_RANDOM})
    ::madvise(const_cast<std::byte*>(mapped.data()), mapped.size(), advice);
}

void read_ahead(std::span<const std::byte> mapped) {
  ::madvise(const_cast<std::byte*>(mapped.data()), mapped.size(), MADV_WILLNEED);
}

File::File(Path path, Mode mode) : path_(std::move(path)), descriptor_(::open(path_.c_str(), flags_of(mode), 0666)) {
  check(descriptor_ >= 0, "open");
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void File::check(bool done, std::string_view action) const {
  if (!done) fail(action, path_, errno);
}

std::uint64_t File::size() const {
  struct stat status{};
  check(::fstat(descriptor_, &status) == 0, "measure");
  return static_cast<std::uint64_t>(status.st_size);
}

std::string File::read_all() const {
  std::string contents(size(), '\0');
  const ssize_t count = ::pread(descriptor_, contents.data(), contents.size(), 0);
  check(count >= 0, "read");
  contents.resize(static_cast<std::size_t>(count));
  return contents;
}

void File::write_at(std::uint64_t offset, std::string_view bytes) const {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count = ::pwrite(descriptor_, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    check(count >= 0, "write");
    done += static_cast<std::size_t>(count);
  }
}

void File::sync() const { check(::fsync(descriptor_) == 0, "sync"); }

Mapping File::map_for_reading(std::uint64_t offset) const {
  const std::size_t bytes = size() - offset;
  void* address = ::mmap(nullptr, bytes, PROT_READ, MAP_SHARED, descriptor_, static_cast<off_t>(offset));
  check(address != MAP_FAILED, "map");
  return own(address, bytes);
}

Mapping File::map_for_writing(std::uint64_t offset, std::size_t size) const {
  const int error = ::posix_fallocate(descriptor_, static_cast<off_t>(offset), static_cast<off_t>(size));
  if (error != 0) fail("extend", path_, error);
  void* address = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_, static_cast<off_t>(offset));
  check(address != MAP_FAILED, "map");
  return own(address, size);
}

FileLock::FileLock(const Path& path, File::Mode mode) {
  const std::scoped_lock lock(locked_files().mutex);
  file_.reset(new File(path, mode));
  locked_files().descriptors.insert(&file_->descriptor_);
}

void FileLock::Release::operator()(File* file) const {
  const std::scoped_lock lock(locked_files().mutex);
  // Unlock explicitly, since a child that was just forked may still share the file.
  if (locked_files().descriptors.erase(&file->descriptor_) > 0) ::flock(file->descriptor_, LOCK_UN);
  delete file;
}

FileLock FileLock::acquire(const Path& folder) {
  FileLock lock(folder, File::Mode::kRead);
  while (::flock(lock.file_->descriptor_, LOCK_EX) != 0) lock.file_->check(errno == EINTR, "lock");
  return lock;
}

std::optional<FileLock> FileLock::try_acquire(const Path& file) {
  FileLock lock(file, File::Mode::kWrite);
  if (::flock(lock.file_->descriptor_, LOCK_EX | LOCK_NB) == 0) return lock;
  lock.file_->check(errno == EWOULDBLOCK, "lock");
  return std::nullopt;
}

void make_folder(const Path& path) { make_folder_with(path, ACCESSPERMS); }

void make_folder_like(const Path& path, const Path& original) {
  mode_t mode = effective_mode(original);
  make_folder_with(path, mode);
  // If the group differs, its members may have only the access that the original gives to others.
  const struct stat made = status_of(path);
  if (made.st_gid != status_of(original).st_gid) mode &= S_IRWXU | S_IRWXO | (mode & S_IRWXO) << 3U;
  if ((made.st_mode & ACCESSPERMS & ~mode) != 0 && ::chmod(path.c_str(), made.st_mode & (mode | S_ISGID)) != 0)
    fail("restrict", path, errno);
}

std::vector<std::string> list_folder(const Path& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(path, error), end; !error && entry != end; entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  if (error && error.value() != ENOENT) fail("list", path, error.value());
  std::ranges::sort(names);
  return names;
}

void move_into_place(const Path& from, const Path& to) {
  if (::rename(from.c_str(), to.c_str()) != 0) fail("create", to, errno);
  sync_parent(to);
}

void replace_file(const Path& path, std::string_view contents) {
  const Path temporary = Path(path) += ".new";
  const File file(temporary, File::Mode::kTruncate);
  file.write_at(0, contents);
  file.sync();
  move_into_place(temporary, path);
}

void copy_uploads(const Path& from, const Path& to) {
  const std::vector<std::string> present = list_folder(to / kUploadsFolder);
  for (const std::string& name : list_folder(from / kUploadsFolder)) {
    if (!name.ends_with(kUploadEnding) || std::ranges::binary_search(present, name)) continue;
    make_folder(to / kUploadsFolder);
    replace_file(to / kUploadsFolder / name, File(from / kUploadsFolder / name, File::Mode::kRead).read_all());
  }
}

void discard(const Path& path) noexcept {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

}  // namespace whyvec::storage

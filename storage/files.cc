#include "storage/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "whyvec/error.h"

namespace whyvec::storage {
namespace {

[[noreturn]] void fail(std::string_view action, const Path& path, int error) {
  throw Error(error == ENOENT ? ErrorCode::kNotFound : ErrorCode::kIo,
              fmt::format("cannot {} {}: {}", action, path.string(), std::generic_category().message(error)));
}

int flags_of(File::Mode mode) {
  if (mode == File::Mode::kRead) return O_CLOEXEC | O_RDONLY;
  return O_CLOEXEC | O_RDWR | O_CREAT | (mode == File::Mode::kTruncate ? O_TRUNC : 0);
}

Mapping own(void* address, std::size_t size) {
  ::madvise(address, size, MADV_HUGEPAGE);  // Only a wish. Searches touch many pages, and TLB misses are dear.
  return {static_cast<std::byte*>(address), [size](std::byte* start) { ::munmap(start, size); }};
}

void sync_parent(const Path& path) {
  File(path.has_parent_path() ? path.parent_path() : ".", File::Mode::kRead).sync();
}

}  // namespace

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

Mapping File::map_for_reading() const {
  const std::size_t bytes = size();
  void* address = ::mmap(nullptr, bytes, PROT_READ, MAP_SHARED, descriptor_, 0);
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

void File::lock() const {
  while (::flock(descriptor_, LOCK_EX) != 0) check(errno == EINTR, "lock");
}

bool File::try_lock() const {
  if (::flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return true;
  check(errno == EWOULDBLOCK, "lock");
  return false;
}

void make_folder(const Path& path) {
  if (::mkdir(path.c_str(), 0777) != 0 && errno != EEXIST) fail("create", path, errno);
  sync_parent(path);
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

void discard(const Path& path) noexcept {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

}  // namespace whyvec::storage

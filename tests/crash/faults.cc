#undef _FORTIFY_SOURCE

#include "tests/crash/faults.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdarg>
#include <map>
#include <mutex>
#include <ranges>
#include <string>
#include <vector>

namespace whyvec::testing {
namespace {

namespace fs = std::filesystem;

// A name that a folder has gained since it was last synced.
struct NewName {
  fs::path path;
  fs::path renamed_from;  // Or empty.
  fs::path replaced;      // A link to what had the name before, or empty.
};

struct Disk {
  std::recursive_mutex mutex;
  std::atomic<Fault> fault = Fault::kNone;
  std::atomic<bool> struck = false;
  std::size_t calls_left = 0;
  std::string folder;
  std::map<ino_t, off_t> synced_sizes;  // Of files that have been written to since.
  std::vector<NewName> new_names;
  std::size_t links = 0;
};

Disk& disk() {
  static Disk& the_one = *new Disk;  // RocksDB's threads outlive static objects.
  return the_one;
}

[[noreturn]] void cut_power() {
  Disk& d = disk();
  d.fault = Fault::kNone;
  // Another thread may be filling a mapped file that is about to shrink.
  static_cast<void>(std::signal(SIGBUS, [](int /*signal*/) { ::pause(); }));
  std::error_code ignored;
  for (const auto& entry : fs::recursive_directory_iterator(d.folder, ignored)) {
    struct stat status{};
    if (::stat(entry.path().c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
        d.synced_sizes.contains(status.st_ino)) {
      fs::resize_file(entry.path(),
                      static_cast<std::uintmax_t>(std::min(d.synced_sizes[status.st_ino], status.st_size)), ignored);
    }
  }
  for (const NewName& name : std::views::reverse(d.new_names)) {
    if (!name.renamed_from.empty()) fs::rename(name.path, name.renamed_from, ignored);
    fs::remove_all(name.path, ignored);
    if (!name.replaced.empty()) fs::rename(name.replaced, name.path, ignored);
  }
  ::_exit(kPowerCutStatus);
}

// Runs `call` unless the fault strikes it. `before` keeps the books that a power cut needs.
template <class Call, class Before>
auto guarded(const fs::path& path, bool needs_space, const Call& call, const Before& before) -> decltype(call()) {
  Disk& d = disk();
  const std::scoped_lock lock(d.mutex);
  if (d.fault == Fault::kNone || !path.string().starts_with(d.folder)) return call();
  if (d.calls_left > 0) --d.calls_left;
  const bool due = d.calls_left == 0;
  if (due && d.fault == Fault::kPowerCut) cut_power();
  if (due && (d.fault == Fault::kFailOnce || needs_space)) {
    errno = d.fault == Fault::kFailOnce ? EIO : ENOSPC;
    if (d.fault == Fault::kFailOnce) d.fault = Fault::kNone;
    d.struck = true;
    return -1;
  }
  if (d.fault == Fault::kPowerCut) before();
  return call();
}

fs::path path_of(int descriptor) {
  std::error_code ignored;
  return disk().fault == Fault::kNone ? "" : fs::read_symlink("/proc/self/fd/" + std::to_string(descriptor), ignored);
}

template <class Call>
auto writing(int descriptor, const Call& call) {
  return guarded(path_of(descriptor), true, call, [&] {
    struct stat status{};
    ::fstat(descriptor, &status);
    // The count of writes is overwritten in place: take the worst case, that all of it is lost.
    disk().synced_sizes.try_emplace(status.st_ino, path_of(descriptor).filename() == "WRITES" ? 0 : status.st_size);
  });
}

template <class Call>
int syncing(int descriptor, const Call& call) {
  const fs::path path = path_of(descriptor);
  return guarded(path, false, call, [&] {
    struct stat status{};
    ::fstat(descriptor, &status);
    disk().synced_sizes.erase(status.st_ino);
    std::erase_if(disk().new_names, [&](const NewName& name) { return name.path.parent_path() == path; });
  });
}

template <class Call>
int naming(const char* path, bool creates, const Call& call) {
  return guarded(path, creates, call, [&] {
    if (creates && !fs::exists(path)) disk().new_names.push_back({path});
  });
}

template <class Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

}  // namespace

void arm(Fault fault, std::size_t nth, const fs::path& folder) {
  const std::scoped_lock lock(disk().mutex);
  disk().calls_left = nth;
  disk().folder = folder;
  disk().fault = fault;
}

bool has_struck() { return disk().struck; }
void mend() { disk().fault = Fault::kNone; }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved.
extern "C" {

ssize_t write(int descriptor, const void* data, size_t size) {
  return writing(descriptor, [&] { return real<decltype(::write)>("write")(descriptor, data, size); });
}

ssize_t pwrite(int descriptor, const void* data, size_t size, off_t offset) {
  return writing(descriptor, [&] { return real<decltype(::pwrite)>("pwrite")(descriptor, data, size, offset); });
}

ssize_t pread(int descriptor, void* data, size_t size, off_t offset) {
  return guarded(
      path_of(descriptor), false, [&] { return real<decltype(::pread)>("pread")(descriptor, data, size, offset); },
      [] {});
}

int posix_fallocate(int descriptor, off_t offset, off_t size) {
  const int result = writing(
      descriptor, [&] { return real<decltype(::posix_fallocate)>("posix_fallocate")(descriptor, offset, size); });
  return result < 0 ? errno : result;
}

// Under test, the books above are what a sync means.
int fsync(int descriptor) {
  return syncing(descriptor, [] { return 0; });
}
int fdatasync(int descriptor) { return fsync(descriptor); }

int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = (flags & O_CREAT) != 0 ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return naming(path, (flags & O_CREAT) != 0,
                [&] { return real<int(const char*, int, ...)>("open")(path, flags, mode); });
}

int mkdir(const char* path, mode_t mode) noexcept {
  return naming(path, !fs::exists(path), [&] { return real<int(const char*, mode_t)>("mkdir")(path, mode); });
}

int link(const char* from, const char* to) noexcept {
  return naming(to, true, [&] { return real<int(const char*, const char*)>("link")(from, to); });
}

int rename(const char* from, const char* to) noexcept {
  return guarded(
      to, false, [&] { return real<int(const char*, const char*)>("rename")(from, to); },
      [&] {
        NewName name{to, from};
        if (fs::is_regular_file(to)) {
          name.replaced = fs::path(disk().folder) /
                          ("replaced-" + std::to_string(::getpid()) + '-' + std::to_string(disk().links++));
          real<int(const char*, const char*)>("link")(to, name.replaced.c_str());
        }
        disk().new_names.push_back(name);
      });
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace whyvec::testing

#include "ingest/input.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <format>
#include <system_error>
#include <utility>
#include <vector>

#include "whyvec/error.h"

namespace whyvec::ingest {
namespace {

struct Close {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using Stream = std::unique_ptr<std::FILE, Close>;

void check(bool done, std::string_view name) {
  if (done) return;
  const int error = errno;
  throw Error(error == ENOENT ? ErrorCode::kNotFound : ErrorCode::kIo,
              std::format("cannot read {}: {}", name, std::generic_category().message(error)));
}

Input map(std::string name, std::FILE* file, std::size_t size) {
  if (size == 0) reject(name, "the file is empty");
  void* address = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, ::fileno(file), 0);
  check(address != MAP_FAILED, name);
  const std::string_view bytes(static_cast<const char*>(address), size);
  const auto release = [address, size](const compute::TruncationGuard* guard) {
    delete guard;
    ::munmap(address, size);
  };
  return {std::move(name), bytes, {new compute::TruncationGuard(std::as_bytes(std::span(bytes))), release}};
}

Input spool_stream(const std::string& name, std::FILE* file) {
  return Input::spool(name, [&](std::span<char> buffer) {
    const std::size_t count = std::fread(buffer.data(), 1, buffer.size(), file);
    check(std::ferror(file) == 0, name);
    return count;
  });
}

}  // namespace

void reject(std::string_view place, std::string_view problem) {
  throw Error(ErrorCode::kInvalidInput, std::format("{}: {}", place, problem));
}

void Input::check_whole() const {
  if (owner && !owner->is_whole()) reject(name, "the file was cut short or rewritten while it was being read");
}

Input Input::open(const std::filesystem::path& path) {
  if (path == "-") return spool_stream("standard input", stdin);
  const Stream file(std::fopen(path.c_str(), "rbe"));
  struct stat status{};
  check(file && ::fstat(::fileno(file.get()), &status) == 0, path.string());
  if (!S_ISREG(status.st_mode)) return spool_stream(path, file.get());
  return map(path, file.get(), static_cast<std::size_t>(status.st_size));
}

Input Input::spool(std::string name, const std::function<std::size_t(std::span<char>)>& read) {
  const Stream file(std::tmpfile());
  const std::string copy = "a temporary copy of " + name;
  check(file != nullptr, copy);
  std::vector<char> buffer(1U << 20U);
  std::size_t size = 0;
  for (std::size_t count = 0; (count = read(buffer)) > 0; size += count) {
    check(std::fwrite(buffer.data(), 1, count, file.get()) == count, copy);
  }
  check(std::fflush(file.get()) == 0, copy);
  return map(std::move(name), file.get(), size);
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kSpace);
  return first == std::string_view::npos ? std::string_view()
                                         : text.substr(first, text.find_last_not_of(kSpace) + 1 - first);
}

}  // namespace whyvec::ingest

#include "storage/folder.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <random>
#include <sstream>
#include <utility>

#include "whyvec/error.h"

namespace whyvec::storage {
namespace {

constexpr std::string_view kHead = "WHYVEC";
constexpr std::string_view kCount = "WRITES";

std::string head_text(std::uint64_t id) { return fmt::format("format {}\ngeneration {:016x}\n", kFormatVersion, id); }

bool is_generation(std::string_view name) {
  return name.size() == 16 && name.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool exists_at(const Path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

// Whether there is a store to replace.
bool check_target(const StoreFolder& target, bool overwrite) {
  const std::string name = target.path().string();
  if (target.is_store()) {
    if (overwrite) return true;
    throw Error(ErrorCode::kAlreadyExists, fmt::format("{} is a store already: pass --overwrite to replace it", name));
  }
  std::error_code ignored;
  const bool empty_folder = std::filesystem::is_directory(target.path(), ignored) && list_folder(target.path()).empty();
  if (exists_at(target.path()) && !empty_folder) {
    throw Error(ErrorCode::kAlreadyExists, fmt::format("{} exists and is not a store: choose another path", name));
  }
  return false;
}

File claim_staging(const Path& staging, const Path& target) {
  for (const std::string& name : list_folder(staging)) {
    if (is_generation(name) || name.starts_with(kHead) || name == "LOCK" || name == "BUILDING") continue;
    throw Error(ErrorCode::kAlreadyExists, fmt::format("{} is in the way of the build: move it", staging.string()));
  }
  make_folder(staging);
  File claim(staging / "BUILDING", File::Mode::kWrite);
  if (!claim.try_lock()) throw Error(ErrorCode::kBusy, fmt::format("{} is being built already", target.string()));
  return claim;
}

}  // namespace

std::optional<std::uint64_t> Generation::acknowledged() const {
  if (!exists_at(folder / kCount)) return std::nullopt;
  const std::string bytes = File(folder / kCount, File::Mode::kRead).read_all();
  std::array<std::uint64_t, 2> words{};
  if (bytes.size() != sizeof words) return std::nullopt;
  std::memcpy(words.data(), bytes.data(), sizeof words);
  return words[0] == ~words[1] ? std::optional(words[0]) : std::nullopt;
}

void Generation::acknowledge(std::uint64_t writes) const {
  const std::array words = {writes, ~writes};
  File(folder / kCount, File::Mode::kWrite).write_at(0, {reinterpret_cast<const char*>(words.data()), sizeof words});
}

StoreFolder::StoreFolder(const Path& path) {
  if (path.empty()) throw Error(ErrorCode::kInvalidArgument, "the store's path is empty");
  std::error_code error;
  path_ = std::filesystem::absolute(path, error);  // The program may change its working folder later.
  if (error) throw Error(ErrorCode::kIo, fmt::format("cannot find {}: {}", path.string(), error.message()));
  while (path_.has_relative_path() && (!path_.has_filename() || path_.filename() == ".")) path_ = path_.parent_path();
}

bool StoreFolder::is_store() const { return exists_at(path_ / kHead); }

Generation StoreFolder::generation(std::uint64_t id) const { return {id, path_ / fmt::format("{:016x}", id)}; }

Generation StoreFolder::current() const {
  if (!is_store()) {
    throw Error(ErrorCode::kNotFound, fmt::format("there is no store at {}: `whyvec build` makes one", path_.string()));
  }
  const std::string text = File(path_ / kHead, File::Mode::kRead).read_all();
  std::istringstream words(text);
  std::string label;
  unsigned version = 0;
  std::uint64_t id = 0;
  words >> label >> version;
  if (label == "format" && version > kFormatVersion) {
    throw Error(ErrorCode::kUnsupported,
                fmt::format("{} has format {}, and this whyvec reads up to format {}: upgrade it", path_.string(),
                            version, kFormatVersion));
  }
  words >> label >> std::hex >> id;
  if (text != head_text(id)) {
    throw Error(ErrorCode::kCorruption,
                fmt::format("{} is damaged: restore it from a backup", (path_ / kHead).string()));
  }
  return generation(id);
}

Generation StoreFolder::new_generation() const {
  std::random_device entropy;
  Generation result = generation(std::uint64_t{entropy()} << 32U | entropy());
  for (const Path& folder : {result.folder, result.records(), result.index()}) make_folder(folder);
  return result;
}

void StoreFolder::set_current(const Generation& generation) const {
  replace_file(path_ / kHead, head_text(generation.id));
  for (const std::string& name : list_folder(path_)) {
    if (is_generation(name) && name != generation.folder.filename()) discard(path_ / name);
  }
}

void StoreFolder::discard_leftovers() const {
  set_current(current());
  const Path staging = path_ / "building";
  if (!exists_at(staging)) return;
  const File claim(staging / "BUILDING", File::Mode::kWrite);
  if (claim.try_lock()) discard(staging);
}

File StoreFolder::claim_writing() const {
  current();  // Never leave a lock file in a folder that is no store.
  File claim(path_ / "LOCK", File::Mode::kWrite);
  if (!claim.try_lock()) {
    throw Error(ErrorCode::kBusy,
                fmt::format("{} has a writer already: write through that one, or close it", path_.string()));
  }
  return claim;
}

File StoreFolder::hold_generation() const {
  File folder(path_, File::Mode::kRead);
  folder.lock();
  return folder;
}

Staging::Staging(StoreFolder target, bool overwrite)
    : target_(std::move(target)),
      replaces_(check_target(target_, overwrite)),
      folder_(replaces_ ? target_.path() / "building" : Path(target_.path()) += ".building"),
      claim_(claim_staging(folder_.path(), target_.path())) {}

void Staging::publish() const {
  if (!replaces_) {
    move_into_place(folder_.path(), target_.path());
    discard(target_.path() / "BUILDING");
    return;
  }
  const Generation built = folder_.current();
  const Generation moved{built.id, target_.path() / built.folder.filename()};
  move_into_place(built.folder, moved.folder);
  target_.set_current(moved);
  abandon();
}

void Staging::abandon() const noexcept { discard(folder_.path()); }

}  // namespace whyvec::storage

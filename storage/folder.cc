#include "storage/folder.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <format>
#include <random>
#include <sstream>
#include <utility>

#include "whyvec/error.h"

namespace whyvec::storage {
namespace {

constexpr std::string_view kHead = "WHYVEC";
constexpr std::string_view kCount = "WRITES";
constexpr std::string_view kRebuild = "REBUILD";
constexpr std::string_view kMergeFailure = "MERGE-FAILED";

std::string head_text(unsigned format, std::uint64_t id) {
  return std::format("format {}\ngeneration {:016x}\n", format, id);
}

bool is_generation(std::string_view name) {
  return name.size() == 16 && name.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool exists_at(const Path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

std::optional<std::string> contents_of(const Path& path) {
  try {
    if (exists_at(path)) return File(path, File::Mode::kRead).read_all();
  } catch (const Error& error) {  // It may have gone meanwhile.
    if (error.code() != ErrorCode::kNotFound) throw;
  }
  return std::nullopt;
}

// Returns whether there is a store to replace. Throws if the target is taken and may not be replaced.
bool check_target(const StoreFolder& target, bool overwrite) {
  const std::string name = target.path().string();
  if (target.is_store()) {
    if (overwrite) return true;
    throw Error(ErrorCode::kAlreadyExists, std::format("{} is a store already: pass `overwrite` to replace it", name));
  }
  std::error_code ignored;
  const bool empty_folder = std::filesystem::is_directory(target.path(), ignored) && list_folder(target.path()).empty();
  if (exists_at(target.path()) && !empty_folder) {
    throw Error(ErrorCode::kAlreadyExists, std::format("{} exists and is not a store: choose another path", name));
  }
  return false;
}

FileLock claim_staging(const Path& staging, const Path& target, const Path& original) {
  for (const std::string& name : list_folder(staging)) {
    if (is_generation(name) || name.starts_with(kHead) || name == "LOCK" || name == "BUILDING" ||
        name == kUploadsFolder)
      continue;
    throw Error(ErrorCode::kAlreadyExists, std::format("{} is in the way of the build: move it", staging.string()));
  }
  make_folder(staging);
  // The staging folder may take the place of an empty one that the user has made private.
  for (const Path& model : {target, original}) {
    if (exists_at(model)) make_folder_like(staging, model);
  }
  auto claim = FileLock::try_acquire(staging / "BUILDING");
  if (!claim) throw Error(ErrorCode::kBusy, std::format("{} is being built already", target.string()));
  return *std::move(claim);
}

}  // namespace

std::optional<std::uint64_t> Generation::acknowledged() const {
  const std::string bytes = contents_of(folder / kCount).value_or("");
  std::array<std::uint64_t, 2> words{};
  if (bytes.size() != sizeof words) return std::nullopt;
  std::memcpy(words.data(), bytes.data(), sizeof words);
  return words[0] == ~words[1] ? std::optional(words[0]) : std::nullopt;
}

void Generation::acknowledge(std::uint64_t writes) const {
  const std::array words = {writes, ~writes};
  File(folder / kCount, File::Mode::kWrite).write_at(0, {reinterpret_cast<const char*>(words.data()), sizeof words});
}

std::optional<std::uint64_t> Generation::pending_rebuild() const {
  return contents_of(folder / kRebuild).transform([](const std::string& text) {
    std::uint64_t first_sequence = 0;
    std::from_chars(text.data(), text.data() + text.size(), first_sequence);
    return first_sequence;
  });
}

void Generation::set_pending_rebuild(std::optional<std::uint64_t> first_sequence) const {
  if (!first_sequence) return discard(folder / kRebuild);
  replace_file(folder / kRebuild, std::format("{}\n", *first_sequence));
}

std::string Generation::merge_failure() const {
  const auto message = contents_of(folder / kMergeFailure);
  return message && message->empty() ? "the disk may be full" : message.value_or("");
}

void Generation::set_merge_failure(std::string_view message) const noexcept {
  try {
    if (message.empty()) return discard(folder / kMergeFailure);
    File(folder / kMergeFailure, File::Mode::kTruncate).write_at(0, message);
  } catch (...) {  // NOLINT(bugprone-empty-catch): the writer's own process still reports the failure.
  }
}

StoreFolder::StoreFolder(const Path& path) {
  if (path.empty()) throw Error(ErrorCode::kInvalidArgument, "the store's path is empty");
  std::error_code error;
  path_ = std::filesystem::absolute(path, error);  // The program may change its working folder later.
  if (error) throw Error(ErrorCode::kIo, std::format("cannot find {}: {}", path.string(), error.message()));
  while (path_.has_relative_path() && (!path_.has_filename() || path_.filename() == ".")) path_ = path_.parent_path();
}

bool StoreFolder::is_store() const { return exists_at(path_ / kHead); }

Generation StoreFolder::generation(std::uint64_t id) const { return {id, path_ / std::format("{:016x}", id)}; }

Generation StoreFolder::current() const {
  if (!is_store()) {
    throw Error(ErrorCode::kNotFound, std::format("there is no store at {}: `whyvec build` makes one", path_.string()));
  }
  const std::string text = File(path_ / kHead, File::Mode::kRead).read_all();
  std::istringstream words(text);
  std::string label;
  unsigned version = 0;
  std::uint64_t id = 0;
  words >> label >> version;
  if (label == "format" && version > kFormatVersion) {
    throw Error(ErrorCode::kUnsupported,
                std::format("{} has format {}, and this whyvec reads up to format {}: upgrade it", path_.string(),
                            version, kFormatVersion));
  }
  words >> label >> std::hex >> id;
  if (version == 0 || text != head_text(version, id)) {
    throw Error(ErrorCode::kCorruption,
                std::format("{} is damaged: restore it from a backup", (path_ / kHead).string()));
  }
  return {id, generation(id).folder, version};
}

Generation StoreFolder::new_generation() const {
  std::random_device entropy;
  Generation result = generation(std::uint64_t{entropy()} << 32U | entropy());
  for (const Path& folder : {result.folder, result.records(), result.index()}) make_folder(folder);
  return result;
}

void StoreFolder::set_current(const Generation& generation) const {
  replace_file(path_ / kHead, head_text(kFormatVersion, generation.id));
  for (const std::string& name : list_folder(path_)) {
    if (is_generation(name) && name != generation.folder.filename()) discard(path_ / name);
  }
}

bool StoreFolder::discard_leftovers() const {
  set_current(current());
  const Path staging = path_ / "building";
  if (!exists_at(staging)) return true;
  const auto claim = FileLock::try_acquire(staging / "BUILDING");
  if (claim) discard(staging);
  return claim.has_value();
}

FileLock StoreFolder::claim_writing() const {
  current();  // Never leave a lock file in a folder that is no store.
  if (auto claim = FileLock::try_acquire(path_ / "LOCK")) return *std::move(claim);
  throw Error(ErrorCode::kBusy,
              std::format("{} has a writer already: write through that one, or close it", path_.string()));
}

FileLock StoreFolder::hold_generation() const { return FileLock::acquire(path_); }

Staging::Staging(StoreFolder target, bool overwrite, const Path& original)
    : target_(std::move(target)),
      replaces_(check_target(target_, overwrite)),
      folder_(replaces_ ? target_.path() / "building" : Path(target_.path()) += ".building"),
      claim_(claim_staging(folder_.path(), target_.path(), original)) {}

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

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "storage/files.h"

namespace whyvec::storage {

inline constexpr unsigned kFormatVersion = 2;

// One build of a store, with the writes made to it since.
struct Generation {
  std::uint64_t id = 0;
  Path folder;
  unsigned format = kFormatVersion;

  Path records() const { return folder / "records"; }
  Path index() const { return folder / "index"; }

  // The number of acknowledged writes, stored beside the log to detect a truncated log. It is not synced, so after a
  // power cut it may be too low or unreadable, but never too high.
  std::optional<std::uint64_t> acknowledged() const;
  void acknowledge(std::uint64_t writes) const;

  // While a rebuild is pending, the sequence number of the first write that it must carry over. The writer keeps a
  // journal during that time. Setting it requires StoreFolder::hold_generation().
  std::optional<std::uint64_t> pending_rebuild() const;
  void set_pending_rebuild(std::optional<std::uint64_t> first_sequence) const;

  // Why the last background merge failed, for other processes to see. Empty if it did not.
  std::string merge_failure() const;
  void set_merge_failure(std::string_view message) const noexcept;
};

// A store's folder: a head file that names the format and the current generation, and that generation's folder.
class StoreFolder {
 public:
  explicit StoreFolder(const Path& path);

  const Path& path() const { return path_; }
  bool is_store() const;

  // Throws kNotFound if this is no store, and kUnsupported if its format is newer.
  Generation current() const;

  // Makes the folders of a generation that is not current yet.
  Generation new_generation() const;

  // Makes a generation of this folder current, discards all others, and sets the store's format to this version's.
  void set_current(const Generation& generation) const;

  // Discards the files of interrupted builds. Returns false if a build is running, whose files are kept.
  bool discard_leftovers() const;

  // Takes the write lock, which a writer holds for its lifetime. Throws kBusy if it is taken.
  FileLock claim_writing() const;

  // Waits for the lock that is held during a commit or a change of generation, and serialises them across processes.
  FileLock hold_generation() const;

 private:
  Generation generation(std::uint64_t id) const;

  Path path_;
};

// The folder in which a new generation is built, for an existing or a new store. A target has only one at a time.
class Staging {
 public:
  // Throws kAlreadyExists if something is at the target, unless it is a store and `overwrite` is set. A new store
  // is no more readable than `original`, if one is given.
  Staging(StoreFolder target, bool overwrite, const Path& original = {});

  bool replaces() const { return replaces_; }

  // May hold what an interrupted build left.
  const StoreFolder& folder() const { return folder_; }

  // Makes the staged generation the target's current one. If replaces(), call it under the target's hold_generation().
  void publish() const;

  void abandon() const noexcept;

 private:
  StoreFolder target_;
  bool replaces_;
  StoreFolder folder_;
  FileLock claim_;
};

}  // namespace whyvec::storage

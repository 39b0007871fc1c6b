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

  // The number of writes acknowledged, kept beside the log so that a log cut short is noticed. It is not synced, so
  // after a power cut it may lag or be unreadable; it never leads.
  std::optional<std::uint64_t> acknowledged() const;
  void acknowledge(std::uint64_t writes) const;

  // If a rebuild has started and not yet replaced this generation, the sequence number of the first write that it must
  // carry over. The writer keeps a journal meanwhile. Hold the generation to set it.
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

  // Makes a generation of this folder the current one, and discards any others. The store then has this
  // version's format.
  void set_current(const Generation& generation) const;

  // Discards what interrupted builds left. Returns false if a build is running, which keeps its files.
  bool discard_leftovers() const;

  // Held for a writer's life. Throws kBusy if another has it.
  FileLock claim_writing() const;

  // Held during a commit or a change of generation, which so exclude each other across processes. Waits.
  FileLock hold_generation() const;

 private:
  Generation generation(std::uint64_t id) const;

  Path path_;
};

// Where a new generation is made for a store, or for a path that will be one. Only one exists at a time.
class Staging {
 public:
  // Throws kAlreadyExists if something is at the target, unless it is a store and `overwrite` is set. A new store
  // is no more readable than `original`, if one is given.
  Staging(StoreFolder target, bool overwrite, const Path& original = {});

  bool replaces() const { return replaces_; }

  // May hold what an interrupted build left.
  const StoreFolder& folder() const { return folder_; }

  // Makes the folder's current generation the target's. If replaces(), hold the target's generation meanwhile.
  void publish() const;

  void abandon() const noexcept;

 private:
  StoreFolder target_;
  bool replaces_;
  StoreFolder folder_;
  FileLock claim_;
};

}  // namespace whyvec::storage

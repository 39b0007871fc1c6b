// Photos that reach a store as bytes. They are kept in a folder within it, named by their content.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "whyvec/store.h"

namespace whyvec::ingest {

// Removes the files that it has added when it is destroyed, unless keep() was called.
class PhotoUploads {
 public:
  explicit PhotoUploads(std::filesystem::path folder) : folder_(std::move(folder)) {}
  PhotoUploads(const PhotoUploads&) = delete;
  PhotoUploads& operator=(const PhotoUploads&) = delete;
  ~PhotoUploads();

  // Takes a photo's file in base64, or as a data: URL. Returns its path once it is synced.
  std::filesystem::path add(const std::string& base64);
  void keep() { added_.clear(); }

 private:
  std::filesystem::path folder_;
  std::vector<std::filesystem::path> added_;
};

// Deletes the uploads that no item names any more.
void discard_unused_uploads(const std::filesystem::path& folder, const Store& store);

}  // namespace whyvec::ingest

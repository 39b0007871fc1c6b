#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "ingest/media/hub/http.h"
#include "whyvec/encoder.h"

namespace whyvec::ingest {

// Whether this has the form OWNER/MODEL or OWNER/MODEL@REVISION.
bool is_hub_name(std::string_view name);

// One revision of a model on the Hugging Face Hub. Its files are kept in the cache that huggingface_hub uses, in the
// same layout and under the same locks.
class Repository {
 public:
  // A revision that the cache knows is not looked up again. HF_HUB_OFFLINE has the effect of `offline`.
  Repository(std::string_view name, FetchOptions options, bool offline = false);

  // Makes sure that the file is in folder(). Returns false if the model lacks it, or in offline mode if the cache does.
  bool fetch(const std::string& file);

  const std::string& name() const { return name_; }
  const std::string& commit() const { return commit_; }
  std::filesystem::path folder() const { return root_ / "snapshots" / commit_; }
  bool is_offline() const { return offline_; }

 private:
  HttpRequest request_for(const std::string& revision, const std::string& file) const;
  HttpReply look_up(const std::string& revision, const std::string& file) const;
  void download(const std::string& file, const std::string& hash, std::uint64_t size) const;

  std::string name_;
  std::string commit_;
  FetchOptions options_;
  bool offline_;
  std::filesystem::path root_;
};

}  // namespace whyvec::ingest

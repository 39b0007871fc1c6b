#include "ingest/media/hub/repository.h"

#include <glib.h>

#include <algorithm>
#include <chrono>
#include <format>
#include <memory>
#include <thread>
#include <utility>

#include "ingest/input.h"
#include "ingest/media/environment.h"
#include "storage/files.h"
#include "whyvec/error.h"

namespace whyvec::ingest {
namespace {

namespace fs = std::filesystem;

bool is_set(const char* name) {
  return std::ranges::contains(std::array{"1", "true", "yes", "on"}, lower_case(variable(name)));
}

bool is_hash(std::string_view text, std::size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

std::string first_line(const fs::path& file) {
  const std::string text = is_there(file) ? storage::File(file, storage::File::Mode::kRead).read_all() : "";
  return std::string(trim(std::string_view(text).substr(0, text.find_first_of("\r\n"))));
}

fs::path hub_home() { return path_in("HF_HOME", user_cache() / "huggingface"); }

// Creates the file's folder, and returns the file.
fs::path with_folder(fs::path file) {
  std::error_code error;
  fs::create_directories(file.parent_path(), error);
  if (error)
    throw Error(ErrorCode::kIo, std::format("cannot create {}: {}. HF_HOME sets where models are kept",
                                            file.parent_path().string(), error.message()));
  return file;
}

// The Hub names a large file by its SHA-256, and a small one by its Git hash.
bool matches(const fs::path& file, std::string_view hash) {
  const bool is_git = hash.size() == 40;
  const std::unique_ptr<GChecksum, void (*)(GChecksum*)> sum(
      g_checksum_new(is_git ? G_CHECKSUM_SHA1 : G_CHECKSUM_SHA256), g_checksum_free);
  const Input input = Input::open(file);
  const std::string header = is_git ? std::format("blob {}", input.bytes.size()) + '\0' : "";
  for (const std::string_view bytes : {std::string_view(header), input.bytes}) {
    if (!bytes.empty()) g_checksum_update(sum.get(), reinterpret_cast<const guchar*>(bytes.data()), std::ssize(bytes));
  }
  return g_checksum_get_string(sum.get()) == hash;
}

}  // namespace

bool is_hub_name(std::string_view name) {
  return g_regex_match_simple(R"(\A\w[\w.-]*/\w[\w.-]*(@\w[\w.-]*)?\z)", std::string(name).c_str(), G_REGEX_RAW,
                              G_REGEX_MATCH_DEFAULT) != 0;
}

Repository::Repository(std::string_view name, FetchOptions options, bool offline)
    : name_(name.substr(0, name.find('@'))),
      options_(std::move(options)),
      offline_(offline || is_set("HF_HUB_OFFLINE")) {
  const std::string revision(name.contains('@') ? name.substr(name_.size() + 1) : "main");
  root_ = fs::absolute(path_in("HF_HUB_CACHE", hub_home() / "hub")) /
          ("models--" + std::string(name_).replace(name_.find('/'), 1, "--"));
  const fs::path reference = root_ / "refs" / revision;
  commit_ = is_hash(revision, 40) ? revision : first_line(reference);
  if (is_hash(commit_, 40) || offline_) return;
  HttpReply reply = look_up(revision, "config.json");
  commit_ = reply.headers["x-repo-commit"];
  if (reply.status == 404 || !is_hash(commit_, 40))
    throw Error(ErrorCode::kNotFound,
                std::format("'{}' is neither a folder nor a model on the Hugging Face Hub", name));
  storage::replace_file(with_folder(reference), commit_);
}

HttpRequest Repository::request_for(const std::string& revision, const std::string& file) const {
  std::string endpoint = variable("HF_ENDPOINT").empty() ? "https://huggingface.co" : variable("HF_ENDPOINT");
  if (endpoint.ends_with('/')) endpoint.pop_back();
  HttpRequest request{std::format("{}/{}/resolve/{}/{}", endpoint, name_, revision, file), variable("HF_TOKEN")};
  if (request.token.empty()) request.token = first_line(path_in("HF_TOKEN_PATH", hub_home() / "token"));
  if (is_set("HF_HUB_DISABLE_IMPLICIT_TOKEN")) request.token.clear();
  if (const long seconds = std::strtol(variable("HF_HUB_DOWNLOAD_TIMEOUT").c_str(), nullptr, 10); seconds > 0)
    request.timeout = std::min(seconds, 3600L);
  return request;
}

HttpReply Repository::look_up(const std::string& revision, const std::string& file) const {
  const HttpRequest request = request_for(revision, file);
  HttpReply reply;
  try {
    reply = http_head(request);
  } catch (const Error& error) {
    throw Error(error.code(), std::format("{}. Set HF_HUB_OFFLINE=1 to use only what is in the cache", error.what()));
  }
  // The Hub does not tell a stranger whether a model is absent or private.
  if (reply.status == 401 || reply.status == 403)
    throw Error(ErrorCode::kNotFound,
                std::format("'{}' is neither a folder nor an open model on the Hugging Face Hub. A "
                            "private or gated model needs HF_TOKEN",
                            name_));
  if (reply.status != 200 && reply.status != 404)
    throw Error(ErrorCode::kIo, std::format("cannot fetch {}: the server answered {}", request.url, reply.status));
  return reply;
}

bool Repository::fetch(const std::string& file) {
  const fs::path link = folder() / file;
  const fs::path absence = root_ / ".no_exist" / commit_ / file;
  if (is_there(link)) return true;
  if (offline_ || is_there(absence)) return false;
  HttpReply reply = look_up(commit_, file);
  if (reply.status == 404) {
    // Without config.json, it may be the revision that is wrong.
    if (is_there(folder() / "config.json")) storage::File(with_folder(absence), storage::File::Mode::kWrite).sync();
    return false;
  }
  const auto header = [&](const char* linked, const char* own) {
    return reply.headers[reply.headers.contains(linked) ? linked : own];
  };
  std::string hash = header("x-linked-etag", "etag");
  std::erase_if(hash, [](char c) { return c == '"' || c == 'W' || c == '/'; });
  if (!is_hash(hash, 40) && !is_hash(hash, 64))
    throw Error(ErrorCode::kIo, std::format("cannot fetch {} of {}: the server gives no hash for it", file, name_));
  download(file, hash, std::strtoull(header("x-linked-size", "content-length").c_str(), nullptr, 10));
  std::error_code error;
  if (!is_there(link)) fs::remove(link, error);  // Its target may have been deleted.
  const fs::path blob = root_ / "blobs" / hash;
  fs::create_symlink(blob.lexically_relative(link.parent_path()), with_folder(link), error);
  if (!is_there(link)) throw Error(ErrorCode::kIo, std::format("cannot create {}: {}", link.string(), error.message()));
  return true;
}

void Repository::download(const std::string& file, const std::string& hash, std::uint64_t size) const {
  constexpr std::uint64_t kLarge = 50'000'000;
  const auto report = [&](std::uint64_t done) {
    if (options_.progress && !options_.progress("downloading the model", done, size))
      throw Error(ErrorCode::kCancelled, "cancelled while downloading the model. The next try goes on from here");
  };
  const fs::path lock_file = with_folder(root_.parent_path() / ".locks" / root_.filename() / (hash + ".lock"));
  std::optional<storage::FileLock> lock;
  while (!(lock = storage::FileLock::try_acquire(lock_file))) {
    report(0);
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  const fs::path blob = with_folder(root_ / "blobs" / hash);
  if (is_there(blob)) return;
  if (options_.notice && (size >= kLarge || file.ends_with(".safetensors") || file.ends_with(".onnx")))
    options_.notice(std::format("downloading {} ({} MB) to {}. This is needed only once", name_,
                                (size + 500'000) / 1'000'000, root_.parent_path().string()));

  const fs::path partial = fs::path(blob) += ".incomplete";
  const storage::File out(partial, storage::File::Mode::kWrite);
  // A broken transfer is resumed for as long as each try makes progress.
  for (std::uint64_t before = out.size(); before < size || size == 0; before = out.size()) {
    try {
      http_get(request_for(commit_, file), before, [&](std::uint64_t position, std::string_view bytes) {
        out.write_at(position, bytes);
        report(position + bytes.size());
      });
      break;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kIo || out.size() == before) throw;
    }
  }
  if (!matches(partial, hash)) {
    storage::discard(partial);
    throw Error(ErrorCode::kIo, std::format("{} of {} arrived damaged: try again", file, name_));
  }
  out.sync();
  storage::move_into_place(partial, blob);
}

}  // namespace whyvec::ingest

#include "ingest/media/hub/http.h"

#include <curl/curl.h>

#include <array>
#include <exception>
#include <filesystem>
#include <format>
#include <memory>
#include <optional>

#include "ingest/input.h"
#include "ingest/media/environment.h"
#include "whyvec/error.h"

namespace whyvec::ingest {
namespace {

// The path that is compiled into libcurl does not exist once a package has moved.
std::string certificates_file() {
  for (const std::string& file : {variable("SSL_CERT_FILE"), std::string("/etc/ssl/certs/ca-certificates.crt"),
                                  std::string("/etc/pki/tls/certs/ca-bundle.crt")}) {
    if (std::error_code ignored; std::filesystem::exists(file, ignored)) return file;
  }
  return {};
}

class Transfer {
 public:
  explicit Transfer(const HttpRequest& request) : url_(request.url) {
    set(CURLOPT_URL, url_.c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_REDIR_PROTOCOLS_STR, url_.starts_with("https") ? "https" : "http,https");
    set(CURLOPT_FOLLOWLOCATION, 1L);
    set(CURLOPT_USERAGENT, "whyvec");
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT, request.timeout);
    set(CURLOPT_LOW_SPEED_TIME, request.timeout);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_BUFFERSIZE, 1L << 19U);
    set(CURLOPT_ERRORBUFFER, message_.data());
    if (const std::string file = certificates_file(); !file.empty()) set(CURLOPT_CAINFO, file.c_str());
    if (request.token.empty()) return;
    set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    set(CURLOPT_XOAUTH2_BEARER, request.token.c_str());
  }

  void set(CURLoption option, auto value) { curl_easy_setopt(handle_.get(), option, value); }

  long status() const {
    long code = 0;
    curl_easy_getinfo(handle_.get(), CURLINFO_RESPONSE_CODE, &code);
    return code;
  }

  // Runs the transfer, and passes each header line or each piece of the body to `receive`.
  void run(CURLoption function, CURLoption data, const std::function<void(std::string_view)>& receive) {
    receive_ = &receive;
    set(data, this);
    set(
        function, +[](char* bytes, std::size_t /*one*/, std::size_t size, void* self) -> std::size_t {
          auto& transfer = *static_cast<Transfer*>(self);
          try {
            (*transfer.receive_)({bytes, size});
            return size;
          } catch (...) {
            transfer.failure_ = std::current_exception();
            return CURL_WRITEFUNC_ERROR;
          }
        });
    const CURLcode code = curl_easy_perform(handle_.get());
    if (failure_) std::rethrow_exception(failure_);
    if (code != CURLE_OK)
      throw Error(ErrorCode::kIo, std::format("cannot fetch {}: {}", url_,
                                              message_[0] != '\0' ? message_.data() : curl_easy_strerror(code)));
  }

 private:
  std::string url_;
  std::array<char, CURL_ERROR_SIZE> message_{};
  std::unique_ptr<CURL, void (*)(CURL*)> handle_{curl_easy_init(), curl_easy_cleanup};
  const std::function<void(std::string_view)>* receive_ = nullptr;
  std::exception_ptr failure_;
};

}  // namespace

HttpReply http_head(const HttpRequest& request) {
  Transfer transfer(request);
  transfer.set(CURLOPT_NOBODY, 1L);
  HttpReply reply;
  transfer.run(CURLOPT_HEADERFUNCTION, CURLOPT_HEADERDATA, [&](std::string_view line) {
    const std::size_t colon = line.find(':');
    if (colon == std::string_view::npos) return;
    const std::string name = lower_case(line.substr(0, colon));
    // These two describe a redirect's own body.
    if (transfer.status() / 100 == 3 && (name == "content-length" || name == "etag")) return;
    reply.headers.emplace(name, trim(line.substr(colon + 1, line.find_first_of("\r\n") - colon - 1)));
  });
  reply.status = transfer.status();
  return reply;
}

void http_get(const HttpRequest& request, std::uint64_t offset,
              const std::function<void(std::uint64_t position, std::string_view bytes)>& take) {
  Transfer transfer(request);
  transfer.set(CURLOPT_FAILONERROR, 1L);
  if (offset > 0) transfer.set(CURLOPT_RANGE, std::format("{}-", offset).c_str());
  std::uint64_t received = 0;
  transfer.run(CURLOPT_WRITEFUNCTION, CURLOPT_WRITEDATA, [&](std::string_view bytes) {
    take((transfer.status() == 206 ? offset : 0) + received, bytes);
    received += bytes.size();
  });
}

}  // namespace whyvec::ingest

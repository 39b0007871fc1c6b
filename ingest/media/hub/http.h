// The two requests that the Hugging Face Hub needs, on libcurl. Failures to connect or to transfer throw kIo.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace whyvec::ingest {

struct HttpRequest {
  std::string url;
  std::string token;  // A bearer token, or empty. It is not sent on to another host.
  long timeout = 10;  // Seconds, for connecting and for a stall.
};

struct HttpReply {
  long status = 0;
  std::map<std::string, std::string> headers;  // By lower-case name. After redirects, the first value of each.
};

// Both follow redirects.
HttpReply http_head(const HttpRequest& request);

// Asks for the bytes from `offset` on, and calls take(position, bytes). The first position is 0 if the server ignores
// the offset.
void http_get(const HttpRequest& request, std::uint64_t offset,
              const std::function<void(std::uint64_t position, std::string_view bytes)>& take);

}  // namespace whyvec::ingest

#include "server/guard.h"

#include <arpa/inet.h>

#include <algorithm>

#include "compute/misuse.h"
#include "whyvec/error.h"

namespace whyvec::server {
namespace {

bool is_address(int family, const std::string& host) {
  in6_addr room{};
  return inet_pton(family, host.c_str(), &room) == 1;
}

bool is_loopback(const std::string& host) {
  return compute::equal_ignoring_case(host, "localhost") || host == "::1" ||
         (host.starts_with("127.") && is_address(AF_INET, host));
}

// The host part of an authority, without port and brackets.
std::string name_in(const std::string& authority) {
  return authority.starts_with('[') ? authority.substr(1, authority.find(']') - 1)
                                    : authority.substr(0, authority.find(':'));
}

}  // namespace

void check_options(const Options& options) {
  constexpr std::size_t kShortestToken = 16;
  require(options.port <= 65'535, "a port is from 0 to 65535");
  require(!options.token.empty() || (is_loopback(options.host) && options.host_names.empty()),
          "other machines could reach the store, so it needs a token: set WHYVEC_TOKEN");
  require(options.token.empty() || (options.token.size() >= kShortestToken &&
                                    std::ranges::all_of(options.token, [](char c) { return c > ' ' && c <= '~'; })),
          "a token has 16 or more ASCII characters, and no space");
}

void check_sender(const Request& request, const Options& options) {
  const std::string authority = request.header("Host");
  const std::string host = name_in(authority);
  const auto same = [&](const std::string& name) { return compute::equal_ignoring_case(name, host); };
  const bool by_address = !options.token.empty() && (is_address(AF_INET, host) || is_address(AF_INET6, host));
  if (!is_loopback(host) && !by_address && !same(options.host) && std::ranges::none_of(options.host_names, same))
    throw Refusal(403, "forbidden", "the server does not go by this Host: allow it with --host-name");

  const std::string origin = request.header("Origin");
  const std::string site = request.header("Sec-Fetch-Site");
  const bool foreign = site == "cross-site" || site == "same-site";
  if ((!origin.empty() && origin != "http://" + authority && origin != "https://" + authority) ||
      (foreign && request.path != "/"))
    throw Refusal(403, "forbidden", "pages of another origin may not use this server");
}

void check_token(const Request& request, const Options& options) {
  if (options.token.empty()) return;
  const std::string expected = "Bearer " + options.token;
  const std::string given = request.header("Authorization");
  // Compare in constant time, so that timing does not reveal the token.
  std::size_t difference = given.size() ^ expected.size();
  for (std::size_t i = 0; i < given.size(); ++i)
    difference |= static_cast<unsigned char>(given[i] ^ expected[i % expected.size()]);
  if (difference != 0) throw Refusal(401, "unauthorized", "send the header `Authorization: Bearer TOKEN`");
}

}  // namespace whyvec::server

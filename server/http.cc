// The sockets and the signals. Only this file sees cpp-httplib.

#define CPPHTTPLIB_LISTEN_BACKLOG 256
#define CPPHTTPLIB_REQUEST_URI_MAX_LENGTH 65536
#define CPPHTTPLIB_NO_DEFAULT_USER_AGENT

#include <httplib.h>
#include <malloc.h>

#include <csignal>
#include <format>
#include <thread>

#include "server/guard.h"
#include "server/service.h"
#include "whyvec/error.h"

namespace whyvec::server {
namespace {

constexpr std::size_t kConnections = 256;  // Each has a thread while it is open. Later ones wait.

// Adds a deadline for each request. httplib only times out single reads, so a slow client could hold a thread for ever.
class Server final : public httplib::Server {
  bool process_and_close_socket(socket_t socket) override {
    const auto answer = [&](bool last, bool& closed) {
      httplib::detail::SocketStream stream(socket, kPatience.count(), 0, kPatience.count(), 0,
                                           std::chrono::milliseconds(kLongestCall).count(),
                                           std::chrono::steady_clock::now());
      return process_request(stream, "", 0, "", 0, last, closed, nullptr);
    };
    const bool done = httplib::detail::process_server_socket_core(svr_sock_, socket, keep_alive_max_count_,
                                                                  keep_alive_timeout_sec_, answer);
    httplib::detail::shutdown_socket(socket);
    httplib::detail::close_socket(socket);
    return done;
  }
};

Request request_of(const httplib::Request& in) {
  return {in.method, in.path, {in.params.begin(), in.params.end()}, {in.headers.begin(), in.headers.end()}};
}

void send(Response response, httplib::Response& out) {
  out.status = response.status;
  out.set_content(std::move(response.body), response.type);
  if (response.status == 401) out.set_header("WWW-Authenticate", "Bearer");
}

Response refusal(int status, const char* message) {
  try {
    throw Refusal(status, status == 413 ? "too_large" : "bad_request", message);
  } catch (const Refusal&) {
    return error_response();
  }
}

std::string read_body(const httplib::Request& in, const httplib::Response& out, const httplib::ContentReader& read) {
  if (in.is_multipart_form_data()) throw Refusal(415, "bad_request", "send the bytes as they are, and not as a form");
  std::string body;
  std::size_t size = in.get_header_value_u64("Content-Length");
  const bool whole = size <= kMostBodyBytes && read([&](const char* bytes, std::size_t count) {
                       size = std::max(size, body.append(bytes, count).size());
                       return size <= kMostBodyBytes;
                     });
  if (size > kMostBodyBytes || out.status == 413) throw Refusal(413, "too_large", "a body has at most 32 MiB");
  if (!whole) throw Refusal(408, "timeout", "the body did not arrive whole and in time");
  return body;
}

void set_up(httplib::Server& server, Service& service) {
  server.new_task_queue = [] { return new httplib::ThreadPool(kConnections, kConnections, 4 * kConnections); };
  server.set_tcp_nodelay(true).set_keep_alive_max_count(100'000).set_keep_alive_timeout(2).set_payload_max_length(
      kMostBodyBytes);
  // The default would let a second server share the port.
  server.set_socket_options([](socket_t socket) { httplib::set_socket_opt(socket, SOL_SOCKET, SO_REUSEADDR, 1); });
  server.set_default_headers(
      {{"Content-Security-Policy",
        "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'; base-uri 'none'"},
       {"X-Content-Type-Options", "nosniff"},
       {"Cross-Origin-Resource-Policy", "same-origin"},
       {"Cache-Control", "no-store"}});
  server.set_pre_routing_handler([&](const httplib::Request& in, httplib::Response& out) {
    if (in.method == "POST") return httplib::Server::HandlerResponse::Unhandled;
    send(service.answer(request_of(in), [] { return ""; }), out);
    return httplib::Server::HandlerResponse::Handled;
  });
  server.Post(".{0,200}", [&](const httplib::Request& in, httplib::Response& out, const httplib::ContentReader& read) {
    send(service.answer(request_of(in), [&] { return read_body(in, out, read); }), out);
  });
  server.set_error_handler([](const httplib::Request& /*in*/, httplib::Response& out) {
    if (!out.body.empty()) return httplib::Server::HandlerResponse::Unhandled;
    send(refusal(out.status, httplib::status_message(out.status)), out);
    return httplib::Server::HandlerResponse::Handled;
  });
}

}  // namespace

void serve(const Options& options, const std::function<void(const std::string&)>& ready,
           const std::function<void(const std::string&)>& warn) {
  check_options(options);
  sigset_t stops;
  sigemptyset(&stops);
  sigaddset(&stops, SIGINT);
  sigaddset(&stops, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stops, nullptr);

  // Limit malloc's arenas: few connection threads run at once, and each arena would keep its peak size.
  mallopt(M_ARENA_MAX, static_cast<int>(std::thread::hardware_concurrency()) + 1);
  Service service(options);
  Server server;
  set_up(server, service);
  const int port = options.port == 0 ? server.bind_to_any_port(options.host) : static_cast<int>(options.port);
  if (options.port == 0 ? port < 0 : !server.bind_to_port(options.host, port)) {
    throw Error(ErrorCode::kIo,
                std::format("cannot listen on {}, port {}: if that is taken, choose another with --port", options.host,
                            options.port));
  }
  try {
    service.preload([&, now = timespec{}](auto&&... /*report*/) { return sigtimedwait(&stops, nullptr, &now) < 0; });
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kCancelled) return;
    throw;
  }
  const std::jthread listener([&] { server.listen_after_bind(); });
  const std::unique_ptr<httplib::Server, void (*)(httplib::Server*)> stopper(
      &server, [](httplib::Server* running) { running->stop(); });
  server.wait_until_ready();
  ready(std::format("http://{}:{}/", options.host.contains(':') ? '[' + options.host + ']' : options.host, port));

  std::string last_failure;
  for (const timespec second{1, 0}; server.is_running() && sigtimedwait(&stops, nullptr, &second) < 0;) {
    malloc_trim(0);
    try {
      service.refresh();
    } catch (const Error& error) {
      if (std::exchange(last_failure, error.what()) != error.what()) warn("serving an older state: " + last_failure);
    }
  }
}

}  // namespace whyvec::server

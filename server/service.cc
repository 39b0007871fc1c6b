#include "server/service.h"

#include <algorithm>

#include "render/land.h"
#include "server/batches.h"
#include "server/guard.h"
#include "server/routes.h"

namespace whyvec::server {
namespace {

using Clock = std::chrono::steady_clock;

struct File {
  std::string_view path;
  std::string_view type;
  std::string_view text;
};

// The static files contain no store data, so they need no token.
constexpr auto kFiles = std::to_array<File>({
    {
        "/",
        "text/html; charset=utf-8",
#include "index.html.inc"
    },
    {
        "/style.css",
        "text/css",
#include "style.css.inc"
    },
    {
        "/app.js",
        "text/javascript",
#include "app.js.inc"
    },
    {
        "/parts.js",
        "text/javascript",
#include "parts.js.inc"
    },
    {
        "/search.js",
        "text/javascript",
#include "search.js.inc"
    },
    {
        "/concepts.js",
        "text/javascript",
#include "concepts.js.inc"
    },
    {
        "/facets.js",
        "text/javascript",
#include "facets.js.inc"
    },
    {
        "/item.js",
        "text/javascript",
#include "item.js.inc"
    },
    {
        "/group.js",
        "text/javascript",
#include "group.js.inc"
    },
    {
        "/methods.js",
        "text/javascript",
#include "methods.js.inc"
    },
    {
        "/world.js",
        "text/javascript",
#include "world.js.inc"
    },
    {"/land.txt", "text/plain", render::kLand},
});

}  // namespace

// Requests run in parallel, so each uses one thread.
Service::Service(const Options& options)
    : options_(options),
      store_(Store::open(options.store, {.write = options.write, .threads = 1, .device = options.device})),
      encoder_({options.model, options.threads}),
      turns_(2 * encoder().threads()) {}

Encoder Service::encoder() { return encoder_.of(store_); }

Response Service::answer(Request request, const std::function<std::string()>& fetch_body) {
  const auto start = Clock::now();
  std::string_view label = "other";
  Response response;
  try {
    response = dispatch(request, fetch_body, label);
  } catch (...) {
    response = error_response();
  }
  metrics_.count(label, response.status, std::chrono::duration<double>(Clock::now() - start).count());
  return response;
}

Response Service::dispatch(Request& request, const std::function<std::string()>& fetch_body, std::string_view& label) {
  check_sender(request, options_);
  const bool gets = request.method == "GET" || request.method == "HEAD";
  if (const auto* file = std::ranges::find(kFiles, request.path, &File::path); gets && file != kFiles.end())
    return {std::string(file->text), std::string(file->type)};
  // Queries still work when merges fail, so the status is 200. The reason may name files, so only /api/info has it.
  const auto merges_fail = [&] { return !store_.health().merge_failure.empty(); };
  if (gets && request.path == "/health")
    return {merges_fail() ? R"({"ok":false,"problem":"background merges fail: see /api/info"})" : R"({"ok":true})"};
  if (gets && request.path == "/openapi.json") return {openapi()};
  check_token(request, options_);
  if (gets && request.path == "/metrics") return {metrics_.text(merges_fail()), "text/plain; version=0.0.4"};

  const auto route = std::ranges::find(routes(), request.path, &Route::path);
  if (route == routes().end()) throw Refusal(404, "not_found", "there is no such path: /openapi.json lists them");
  label = route->path;
  if (request.method != "POST" && !(gets && route->takes_get()))
    throw Refusal(405, "method_not_allowed", route->takes_get() ? "use GET or POST" : "use POST");
  if (route->writes && !options_.write)
    throw Refusal(403, "read_only", "the server is read-only: start it with --write");
  request.body = fetch_body();
  const auto work = [&] {
    const Progress in_time = [deadline = Clock::now() + kLongestCall](auto&&... /*report*/) {
      return Clock::now() < deadline;
    };
    const Encoder model = encoder();
    const Context context{store_, model, options_, in_time};
    if (is_batch(*route, request)) return answer_batch(*route, context, request);
    return route->answer(context, Parameters(request, route->parameters, route->body.empty()));
  };
  return (route->writes ? turn_to_write_ : turns_).take(kPatience, work);
}

}  // namespace whyvec::server

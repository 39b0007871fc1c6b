#include "server/batches.h"

#include <simdjson.h>

#include <format>
#include <string>

#include "ingest/input.h"

namespace whyvec::server {

bool is_batch(const Route& route, const Request& request) {
  return route.takes_batches() && ingest::trim(request.body).starts_with('[');
}

Response answer_batch(const Route& route, const Context& context, const Request& request) {
  constexpr std::size_t kMostAnswerBytes = 64U << 20U;
  simdjson::dom::parser parser;
  simdjson::dom::array bodies;
  if (const auto error = parser.parse(request.body).get(bodies))
    misuse(std::format("the body is no JSON array: {}", simdjson::error_message(error)));
  require(bodies.size() <= kMostResults, std::format("a batch has at most {} requests", kMostResults));
  Store state = context.store.snapshot();
  const Context fixed{state, context.encoder, context.options, context.in_time};
  Request one{.query = request.query};
  std::string results;
  for (std::size_t number = 0; const simdjson::dom::element body : bodies) {
    try {
      if (!context.in_time("answering", number, bodies.size()))
        throw Error(ErrorCode::kCancelled, "the batch takes too long");
      one.body = simdjson::minify(body);
      results.append(number > 0 ? "," : "").append(route.answer(fixed, Parameters(one, route.parameters, true)).body);
      require(results.size() <= kMostAnswerBytes, "the answers pass 64 MiB: send fewer requests at once");
    } catch (const Error& error) {
      throw Error(error.code(), std::format("request {}: {}", number, error.what()));
    }
    ++number;
  }
  return {R"({"results":[)" + results + "]}"};
}

}  // namespace whyvec::server

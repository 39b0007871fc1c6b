#include "server/exchange.h"

#include <algorithm>
#include <array>

#include "whyvec/error.h"
#include "whyvec/json.h"

namespace whyvec::server {
namespace {

Response response_of(int status, const std::string& code, std::string message) {
  // The message may quote invalid bytes from the request.
  if (!compute::is_utf8(message)) std::ranges::replace_if(message, [](unsigned char c) { return c >= 0x80; }, '?');
  return {.body = "{\"error\":" + to_json(Metadata{{"code", code}, {"message", message}}) + '}', .status = status};
}

}  // namespace

Response error_response() {
  constexpr std::array<std::pair<int, const char*>, 12> kByCode = {{{400, "invalid_argument"},
                                                                    {400, "invalid_filter"},
                                                                    {400, "invalid_input"},
                                                                    {404, "not_found"},
                                                                    {409, "already_exists"},
                                                                    {409, "conflict"},
                                                                    {503, "busy"},
                                                                    {500, "corruption"},
                                                                    {400, "unsupported"},
                                                                    {500, "io"},
                                                                    {503, "timeout"},
                                                                    {500, "device"}}};
  try {
    throw;
  } catch (const Refusal& refusal) {
    return response_of(refusal.status, refusal.code, refusal.what());
  } catch (const Error& error) {
    const auto [status, code] = kByCode[static_cast<std::size_t>(error.code())];
    return response_of(status, code, error.what());
  } catch (const std::exception& error) {
    return response_of(500, "internal", error.what());
  }
}

}  // namespace whyvec::server

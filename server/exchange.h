// Requests and responses, with no HTTP library in sight.
#pragma once

#include <map>
#include <stdexcept>
#include <string>
#include <utility>

#include "compute/text.h"

namespace whyvec::server {

struct Request {
  std::string header(std::string_view name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? "" : found->second;
  }

  std::string method;
  std::string path;
  std::multimap<std::string, std::string> query;
  std::map<std::string, std::string, compute::LessIgnoringCase> headers;
  std::string body;
};

struct Response {
  std::string body;
  std::string type = "application/json";
  int status = 200;
};

// What HTTP has a status for, and whyvec no error code.
struct Refusal : std::runtime_error {
  Refusal(int its_status, std::string its_code, const std::string& message)
      : std::runtime_error(message), status(its_status), code(std::move(its_code)) {}

  int status;
  std::string code;
};

// For the exception that is being handled.
Response error_response();

}  // namespace whyvec::server

// Requests and responses, independent of the HTTP library.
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

// An error that has an HTTP status but no whyvec error code.
struct Refusal : std::runtime_error {
  Refusal(int its_status, std::string its_code, const std::string& message)
      : std::runtime_error(message), status(its_status), code(std::move(its_code)) {}

  int status;
  std::string code;
};

// Converts the current exception to a response. Call it only within a catch block.
Response error_response();

}  // namespace whyvec::server

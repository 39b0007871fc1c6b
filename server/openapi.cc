#include <simdjson.h>

#include <format>

#include "compute/text.h"
#include "server/routes.h"
#include "whyvec/json.h"

namespace whyvec::server {
namespace {

using compute::join;

std::string json_text(std::string_view text) { return to_json(Value(std::string(text))); }

std::string schema_like(simdjson::dom::element example) {
  if (example.is_array())
    return std::format(R"({{"type":"array","items":{}}})",
                       example.get_array().size() == 0 ? "{}" : schema_like(example.at(0)));
  if (example.is_string()) return R"({"type":["string","null"]})";
  if (!example.is_object())
    return std::format(R"({{"type":"{}"}})", example.is_bool() ? "boolean" : example.is_int64() ? "integer" : "number");
  std::vector<std::string> properties;
  const simdjson::dom::object object = example;
  for (const auto [name, value] : object) properties.push_back(json_text(name) + ':' + schema_like(value));
  return std::format(R"({{"type":"object","properties":{{{}}}}})", join(properties, ","));
}

std::string content_like(std::string_view example) {
  if (!example.starts_with('{') && !example.starts_with('[')) return std::format("{{{}:{{}}}}", json_text(example));
  simdjson::dom::parser parser;
  return std::format(R"({{"application/json":{{"schema":{},"example":{}}}}})",
                     schema_like(parser.parse(std::string(example))), example);
}

std::string schema_of(const Parameter& one) {
  constexpr std::array kTypes = {R"("string")",
                                 R"("integer","minimum":0)",
                                 R"("number")",
                                 R"("boolean")",
                                 R"("array","items":{"type":"string"})",
                                 R"("array","items":{"type":"number"})",
                                 R"("object")"};
  return std::format(R"({{"type":{}{},"description":{}}})", kTypes[static_cast<std::size_t>(one.type)],
                     one.most == kAll ? "" : std::format(R"(,"maximum":{})", one.most), json_text(one.meaning));
}

std::string path_of(const Route& route) {
  std::vector<std::string> in_query;
  std::vector<std::string> in_body;
  std::vector<std::string> required;
  for (const Parameter& one : route.parameters) {
    in_query.push_back(std::format(R"({{"name":"{}","in":"query","required":{},"schema":{}}})", one.name, one.required,
                                   schema_of(one)));
    in_body.push_back(json_text(one.name) + ':' + schema_of(one));
    if (one.required) required.push_back(json_text(one.name));
  }
  const std::string both = std::format(
      R"("summary":{},"responses":{{"200":{{"description":"Done","content":{}}},"default":{{"$ref":"#/components/responses/Error"}}}})",
      json_text(route.summary), content_like(route.example));
  const std::string body =
      !route.body.empty()
          ? content_like(route.body)
          : std::format(
                R"({{"application/json":{{"schema":{{"type":"object","properties":{{{}}},"required":[{}]}}}}}})",
                join(in_body, ","), join(required, ","));
  const std::string get =
      route.takes_get() ? std::format(R"("get":{{{},"parameters":[{}]}},)", both, join(in_query, ",")) : "";
  return std::format(R"("{}":{{{}"post":{{{},"requestBody":{{"content":{}}}}}}})", route.path, get, both, body);
}

}  // namespace

std::string openapi() {
  std::vector<std::string> paths;
  for (const Route& route : routes()) paths.push_back(path_of(route));
  return std::format(
      R"({{"openapi":"3.1.0","info":{{"title":"whyvec","version":"{}"}},"security":[{{}},{{"token":[]}}],"paths":{{{}}},)"
      R"("components":{{"securitySchemes":{{"token":{{"type":"http","scheme":"bearer"}}}},"responses":{{"Error":{{"description":"Failed","content":{}}}}}}}}})",
      WHYVEC_VERSION, join(paths, ","),
      content_like(R"({"error":{"code":"not_found","message":"no item has the id '7'"}})"));
}

}  // namespace whyvec::server

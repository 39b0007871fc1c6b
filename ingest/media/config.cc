#include "ingest/media/config.h"

#include <simdjson.h>

#include <format>

#include "ingest/input.h"
#include "whyvec/error.h"

namespace whyvec::ingest {

struct Config::Node {
  struct File {
    std::string name;
    simdjson::dom::parser parser;
  };

  Config child(std::optional<simdjson::dom::element> element) const {
    return Config(std::make_shared<Node>(file, element));
  }

  template <class T>
  T as(std::string_view kind) const {
    T result{};
    if (!value || value->get(result) != simdjson::SUCCESS)
      reject(file->name, std::format("expected {}, not {:.60}", kind, value ? simdjson::minify(*value) : "nothing"));
    return result;
  }

  std::shared_ptr<const File> file;
  std::optional<simdjson::dom::element> value;
};

Config Config::open(const std::filesystem::path& file) {
  const auto parsed = std::make_shared<Node::File>();
  parsed->name = file;
  std::error_code ignored;
  if (!std::filesystem::exists(file, ignored)) return Node{parsed}.child(std::nullopt);
  const Input input = Input::open(file);
  parsed->parser.number_as_string(true);  // Of integers past 64 bits, which stand for "no limit".
  simdjson::dom::element root;
  if (parsed->parser.parse(input.bytes.data(), input.bytes.size()).get(root) != simdjson::SUCCESS)
    reject(input.name, "this is not JSON");
  return Node{parsed}.child(root);
}

Config::operator bool() const { return node_->value && !node_->value->is_null(); }
bool Config::is_text() const { return node_->value && node_->value->is_string(); }
bool Config::is_number() const { return node_->value && node_->value->is_number(); }

Config Config::operator[](std::string_view key) const {
  simdjson::dom::element member;
  const bool found = node_->value && (*node_->value)[key].get(member) == simdjson::SUCCESS;
  return node_->child(found ? std::optional(member) : std::nullopt);
}

std::vector<Config> Config::list() const {
  std::vector<Config> elements;
  if (!*this) return elements;
  for (const auto element : node_->as<simdjson::dom::array>("a list")) elements.push_back(node_->child(element));
  return elements;
}

std::vector<std::pair<std::string_view, Config>> Config::members() const {
  std::vector<std::pair<std::string_view, Config>> all;
  for (const auto [key, value] : node_->as<simdjson::dom::object>("an object"))
    all.emplace_back(key, node_->child(value));
  return all;
}

void Config::for_each_number(const std::function<void(std::string_view key, double number)>& visit) const {
  Node member{node_->file};
  for (const auto [key, value] : node_->as<simdjson::dom::object>("an object")) {
    member.value = value;
    visit(key, member.as<double>("a number"));
  }
}

void Config::for_each_texts(const std::function<void(std::span<const std::string_view> texts)>& visit) const {
  Node part{node_->file};
  std::vector<std::string_view> texts;
  const auto add = [&](simdjson::dom::element text) {
    part.value = text;
    texts.push_back(part.as<std::string_view>("text"));
  };
  for (const auto element : node_->as<simdjson::dom::array>("a list")) {
    texts.clear();
    if (simdjson::dom::array parts; element.get(parts) == simdjson::SUCCESS) {
      for (const auto text : parts) add(text);
    } else {
      add(element);
    }
    visit(texts);
  }
}

std::string_view Config::text(std::optional<std::string_view> absent) const {
  return !*this && absent ? *absent : node_->as<std::string_view>("text");
}

double Config::number(std::optional<double> absent) const {
  return !*this && absent ? *absent : node_->as<double>("a number");
}

bool Config::flag(bool absent) const { return *this ? node_->as<bool>("true or false") : absent; }

std::size_t Config::count(std::size_t absent) const {
  const double value = number(static_cast<double>(absent));
  if (value < 1 || value > 1e6) refuse(std::format("a size of {}", value));
  return static_cast<std::size_t>(value);
}

void Config::refuse(std::string_view what) const {
  throw Error(ErrorCode::kUnsupported, std::format("{}: whyvec does not support {:.200}", node_->file->name, what));
}

}  // namespace whyvec::ingest

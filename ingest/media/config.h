#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace whyvec::ingest {

// A value in one of a model's JSON files. Reading it as the wrong type throws kInvalidInput, and names the file.
class Config {
 public:
  // An absent file, like an absent member, is null.
  static Config open(const std::filesystem::path& file);

  explicit operator bool() const;  // False for null.
  bool is_text() const;
  bool is_number() const;

  Config operator[](std::string_view key) const;
  std::vector<Config> list() const;  // Empty for null.
  std::vector<std::pair<std::string_view, Config>> members() const;

  // These two are for long lists. The first visits the members of an object of numbers. The second visits the elements
  // of a list, each of which is a text or a list of texts.
  void for_each_number(const std::function<void(std::string_view key, double number)>& visit) const;
  void for_each_texts(const std::function<void(std::span<const std::string_view> texts)>& visit) const;

  // Null gives `absent`, and without that is an error.
  std::string_view text(std::optional<std::string_view> absent = {}) const;
  double number(std::optional<double> absent = {}) const;
  bool flag(bool absent) const;
  std::size_t count(std::size_t absent) const;  // From 1 to a million.

  // Throws kUnsupported.
  [[noreturn]] void refuse(std::string_view what) const;

 private:
  struct Node;
  explicit Config(std::shared_ptr<const Node> node) : node_(std::move(node)) {}

  std::shared_ptr<const Node> node_;
};

}  // namespace whyvec::ingest

#pragma once

#include <simdjson.h>

#include <array>
#include <charconv>
#include <cmath>
#include <concepts>
#include <iterator>
#include <optional>
#include <span>
#include <utility>
#include <variant>

#include "render/grid.h"
#include "whyvec/item.h"

namespace whyvec::render {

// Each put() writes one JSON value. `Json` derives from this, and adds those of its own types.
template <class Json>
class JsonWriter {
 public:
  template <class T>
  static std::string of(const T& value) {
    Json json;
    json.put(value);
    return printable_json(json.out_.view().value());
  }

  struct Name {  // Null when empty.
    std::string_view text;
  };

  void members() {}

  template <class T, class... Rest>
  void members(std::string_view key, const T& value, const Rest&... rest) {
    if (!std::exchange(first_member_, false)) out_.append_comma();
    put(key);
    out_.append_colon();
    self().put(value);
    members(rest...);
  }

  void open() {
    out_.start_object();
    first_member_ = true;
  }

  void close() {
    out_.end_object();
    first_member_ = false;
  }

  template <class... Members>
  void object(const Members&... all) {
    open();
    members(all...);
    close();
  }

  void put(std::string_view text) { out_.escape_and_append_with_quotes(text); }
  void put(const std::string& text) { put(std::string_view(text)); }
  void put(Name name) { name.text.empty() ? out_.append_null() : put(name.text); }
  void put(std::integral auto number) { out_.append(number); }

  // Writes the shortest digits that round-trip, always with a point or an exponent.
  void put(std::floating_point auto number) {
    if (!std::isfinite(number)) return out_.append_null();
    std::array<char, 48> digits;
    const bool is_moderate = std::abs(number) >= static_cast<decltype(number)>(1e-4) && std::abs(number) < 1e16;
    const auto notation = is_moderate || number == 0 ? std::chars_format::fixed : std::chars_format::scientific;
    const std::string_view text(digits.data(), std::to_chars(digits.begin(), digits.end(), number, notation).ptr);
    out_.append_raw(text);
    if (text.find_first_of(".e") == std::string_view::npos) out_.append_raw(".0");
  }

  template <class T>
  void put(const std::optional<T>& value) {
    value ? self().put(*value) : out_.append_null();
  }

  template <class... Types>
  void put(const std::variant<Types...>& value) {
    std::visit([this](const auto& held) { this->put(held); }, value);
  }

  template <class T>
  void put(std::span<const T> values) {
    out_.start_array();
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (i > 0) out_.append_comma();
      self().put(values[i]);
    }
    out_.end_array();
  }

  template <class T>
  void put(const std::vector<T>& values) {
    put(std::span<const T>(values));
  }

  template <class T, std::size_t kSize>
  void put(const std::array<T, kSize>& values) {
    put(std::span<const T>(values));
  }

  void put(const Metadata& meta) {
    open();
    for (const auto& [field, value] : meta) members(field, value);
    close();
  }

  // The inputs are float32, so further digits would be noise.
  static float narrow(double value) { return static_cast<float>(value); }

 private:
  friend Json;
  JsonWriter() = default;
  Json& self() { return static_cast<Json&>(*this); }

  simdjson::builder::string_builder out_;
  bool first_member_ = true;
};

}  // namespace whyvec::render

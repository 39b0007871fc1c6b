// The byte encodings of records. docs/format.md specifies them.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "compute/sparse.h"
#include "whyvec/item.h"

namespace whyvec::storage {

static_assert(std::endian::native == std::endian::little, "stores are little-endian");

template <class T>
concept Plain = std::is_arithmetic_v<T> || std::is_enum_v<T>;

template <class T, class Record>
concept MaybeConst = std::is_same_v<std::remove_const_t<T>, Record>;

// Encoder and Decoder have the same calls, so one function can list a record's fields for both.
class Encoder {
 public:
  template <class... Fields>
  void operator()(const Fields&... fields) {
    (put(fields), ...);
  }

  // Writes the number of elements. The caller then writes the elements.
  template <class T>
  void count(const std::vector<T>& elements) {
    varint(elements.size());
  }

  // Whether the record continues with fields that a later format added. Always true when writing.
  static bool has_more() { return true; }

  void varint(std::uint64_t value);
  const std::string& bytes() const { return bytes_; }

 private:
  void raw(const void* data, std::size_t size) { bytes_.append(static_cast<const char*>(data), size); }
  void put(const Plain auto& value) { raw(&value, sizeof value); }
  void put(std::string_view text);
  void put(const std::vector<float>& values);
  void put(const std::vector<std::string>& texts);
  void put(compute::SparseView vector);
  void put(const Metadata& meta);

  std::string bytes_;
};

// Throws kCorruption if the bytes run out.
class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : rest_(bytes) {}

  template <class... Fields>
  void operator()(Fields&... fields) {
    (get(fields), ...);
  }

  template <class T>
  void count(std::vector<T>& elements) {
    elements.resize(length());
  }

  std::uint64_t varint();
  bool has_more() const { return !rest_.empty(); }
  std::string_view rest() const { return rest_; }

 private:
  std::string_view take(std::size_t size);
  std::size_t length();
  void get(Plain auto& value) { take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value); }
  void get(std::string_view& text) { text = take(length()); }
  void get(std::string& text) { text = take(length()); }
  void get(std::vector<float>& values);
  void get(std::vector<std::string>& texts);
  void get(compute::SparseVector& vector);
  void get(Metadata& meta);
  template <class Variant>
  void get_variant(Variant& value);

  std::string_view rest_;
};

// In an item's record, this stands in place of a space's title before the digest.
inline constexpr std::string_view kDigestMark = "#";

// Encodes everything in an item except its vector. The index stores these bytes unchanged.
std::string encode_item(const Item& item);
Item decode_item(std::string_view record);
std::string_view decode_id(std::string_view record);
Metadata decode_metadata(std::string_view record);
std::vector<GivenCode> decode_codes(std::string_view record);

// sealed() prefixes a signature and a checksum, and unsealed() verifies them. `what` names the data in errors.
std::string sealed(std::string_view signature, std::string_view body);
std::string_view unsealed(std::string_view signature, std::string_view bytes, const std::string& what);

}  // namespace whyvec::storage

#include "storage/coding.h"

#include <crc32c/crc32c.h>

#include <utility>
#include <variant>

#include "whyvec/error.h"

namespace whyvec::storage {
namespace {

[[noreturn]] void malformed() { throw Error(ErrorCode::kCorruption, "a record is malformed: run `whyvec verify`"); }

// The tag is the type's position in Value.
template <class Variant>
void put_variant(Encoder& out, const Variant& value) {
  std::visit(
      [&]<class T>(const T& held) {
        out(static_cast<std::uint8_t>(Value(std::in_place_type<T>).index()));
        if constexpr (std::is_same_v<T, List>) {
          out.count(held);
          for (const Scalar& element : held) put_variant(out, element);
        } else {
          out(held);
        }
      },
      value);
}

}  // namespace

void Encoder::varint(std::uint64_t value) {
  for (; value >= 0x80; value >>= 7U) bytes_ += static_cast<char>(value | 0x80U);
  bytes_ += static_cast<char>(value);
}

void Encoder::put(std::string_view text) {
  varint(text.size());
  bytes_ += text;
}

void Encoder::put(const std::vector<float>& values) {
  count(values);
  raw(values.data(), values.size() * sizeof(float));
}

void Encoder::put(const std::vector<std::string>& texts) {
  count(texts);
  for (const std::string& text : texts) put(text);
}

void Encoder::put(compute::SparseView vector) {
  bytes_.reserve(bytes_.size() + 8 * vector.size());
  varint(vector.size());
  compute::ConceptNumber previous = 0;
  for (const compute::ConceptNumber number : vector.numbers) varint(number - std::exchange(previous, number));
  raw(vector.values.data(), vector.values.size_bytes());
}

void Encoder::put(const Metadata& meta) {
  varint(meta.size());
  for (const auto& [field, value] : meta) {
    put(field);
    put_variant(*this, value);
  }
}

std::string_view Decoder::take(std::size_t size) {
  if (size > rest_.size()) malformed();
  const std::string_view taken = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return taken;
}

std::uint64_t Decoder::varint() {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<unsigned char>(take(1)[0]);
    value |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
  malformed();
}

// Reads a count. Every element takes at least a byte, so a damaged count is caught before it is allocated.
std::size_t Decoder::length() {
  const std::uint64_t value = varint();
  if (value > rest_.size()) malformed();
  return value;
}

void Decoder::get(std::vector<float>& values) {
  const std::string_view bytes = take(length() * sizeof(float));
  values.resize(bytes.size() / sizeof(float));
  bytes.copy(reinterpret_cast<char*>(values.data()), bytes.size());
}

void Decoder::get(std::vector<std::string>& texts) {
  count(texts);
  for (std::string& text : texts) get(text);
}

void Decoder::get(compute::SparseVector& vector) {
  count(vector.numbers);
  std::uint64_t previous = 0;
  for (compute::ConceptNumber& number : vector.numbers)
    number = static_cast<compute::ConceptNumber>(previous += varint());
  vector.values.resize(vector.size());
  take(vector.size() * sizeof(float))
      .copy(reinterpret_cast<char*>(vector.values.data()), vector.size() * sizeof(float));
}

template <class Variant>
void Decoder::get_variant(Variant& value) {
  switch (take(1)[0]) {
    case 0:
      value = take(1)[0] != 0;
      return;
    case 1:
      return get(value.template emplace<std::int64_t>());
    case 2:
      return get(value.template emplace<double>());
    case 3:
      return get(value.template emplace<std::string>());
    case 5:
      return get(value.template emplace<std::uint64_t>());
    case 4:
      if constexpr (std::is_same_v<Variant, Value>) {
        List& list = value.template emplace<List>();
        count(list);
        for (Scalar& element : list) get_variant(element);
        return;
      }
      [[fallthrough]];
    default:
      malformed();
  }
}

void Decoder::get(Metadata& meta) {
  for (std::size_t left = length(); left > 0; --left)
    get_variant(meta.emplace_hint(meta.end(), take(length()), false)->second);
}

std::string encode_item(const Item& item) {
  Encoder out;
  out(item.id, item.meta);
  for (const GivenCode& code : item.codes) {
    const std::vector<compute::ConceptNumber> numbers(code.concepts.begin(), code.concepts.end());
    out(code.space, code.version, compute::SparseView{numbers, code.activations});
  }
  if (item.digest != 0) out(kDigestMark, item.digest);
  if (item.located_by_photo) out(std::string_view());  // An empty title marks this flag.
  return out.bytes();
}

Item decode_item(std::string_view record) {
  Decoder in(record);
  Item item;
  in(item.id, item.meta);
  while (in.has_more()) {
    GivenCode code;
    in(code.space);
    item.located_by_photo = code.space.empty();
    if (item.located_by_photo) break;
    if (code.space == kDigestMark) {
      in(item.digest);
      continue;
    }
    compute::SparseVector sparse;
    in(code.version, sparse);
    code.concepts.assign(sparse.numbers.begin(), sparse.numbers.end());
    code.activations = std::move(sparse.values);
    item.codes.push_back(std::move(code));
  }
  return item;
}

std::string_view decode_id(std::string_view record) {
  std::string_view id;
  Decoder{record}(id);
  return id;
}

Metadata decode_metadata(std::string_view record) {
  std::string_view id;
  Metadata meta;
  Decoder{record}(id, meta);
  return meta;
}

std::vector<GivenCode> decode_codes(std::string_view record) { return decode_item(record).codes; }

std::string sealed(std::string_view signature, std::string_view body) {
  Encoder sum;
  sum(crc32c::Crc32c(body));
  return std::string(signature).append(sum.bytes()).append(body);
}

std::string_view unsealed(std::string_view signature, std::string_view bytes, const std::string& what) {
  std::uint32_t sum = 0;
  const std::size_t head = signature.size() + sizeof sum;
  if (bytes.size() < head || !bytes.starts_with(signature))
    throw Error(ErrorCode::kUnsupported, "this is no " + what + " that this version reads");
  Decoder{bytes.substr(signature.size())}(sum);
  if (sum != crc32c::Crc32c(bytes.substr(head))) throw Error(ErrorCode::kCorruption, "the " + what + " is damaged");
  return bytes.substr(head);
}

}  // namespace whyvec::storage

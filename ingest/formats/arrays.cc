#include "ingest/formats/arrays.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <format>
#include <limits>
#include <utility>

#include "compute/text.h"
#include "whyvec/limits.h"

namespace whyvec::ingest {
namespace {

using Kind = Element::Kind;

std::uint64_t load_bits(const char* bytes, std::size_t size, bool big_endian) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, bytes, size);
  return big_endian ? __builtin_bswap64(bits) >> (64 - 8 * size) : bits;
}

std::int64_t extend_sign(std::uint64_t bits, std::size_t size) {
  return static_cast<std::int64_t>(bits << (64 - 8 * size)) >> (64 - 8 * size);
}

double number_at(const Element& element, const char* bytes) {
  const std::uint64_t bits = load_bits(bytes, element.size, element.big_endian);
  if (element.kind == Kind::kBrainFloat) return std::bit_cast<float>(static_cast<std::uint32_t>(bits << 16U));
  if (element.kind == Kind::kSigned) return static_cast<double>(extend_sign(bits, element.size));
  if (element.kind != Kind::kReal) return static_cast<double>(bits);
  if (element.size == 2) return static_cast<double>(std::bit_cast<_Float16>(static_cast<std::uint16_t>(bits)));
  return element.size == 4 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits)) : std::bit_cast<double>(bits);
}

std::string utf8_of(const Element& element, const char* bytes) {
  std::string text;
  for (std::size_t i = 0; i < element.size; i += 4) {
    const std::uint64_t point = load_bits(bytes + i, 4, element.big_endian);
    const unsigned more = (point >= 0x80 ? 1U : 0U) + (point >= 0x800 ? 1U : 0U) + (point >= 0x10000 ? 1U : 0U);
    text += static_cast<char>(more == 0 ? point : 0xFF80U >> more | point >> (6 * more));
    for (unsigned n = more; n-- > 0;) text += static_cast<char>(0x80U | (point >> (6 * n) & 0x3FU));
  }
  return text;
}

class ArrayTable final : public Table {
 public:
  ArrayTable(std::string name, std::vector<Array> arrays) : name_(std::move(name)), arrays_(std::move(arrays)) {
    for (const Array& array : arrays_) {
      const auto of_lists = array.element.is_real() ? Column::Kind::kReals : Column::Kind::kIntegers;
      add_column(array.name, array.shape.size() == 2 && array.element.is_number() ? of_lists : Column::Kind::kOther);
    }
  }

  bool advance() override {
    if (taken_ == size()) return false;
    ++taken_;
    return true;
  }
  std::string place() const override { return taken_ == 0 ? name_ : std::format("{}, row {}", name_, taken_ - 1); }
  std::uint64_t size() const override { return arrays_[0].shape[0]; }

  std::optional<Value> value(std::size_t column) const override {
    const Array& array = arrays_[column];
    if (array.shape.size() == 1) return array.element.value(row_of(array));
    List list;
    for (std::size_t i = 0; i < array.shape[1]; ++i) {
      if (const auto element = array.element.value(row_of(array) + i * array.strides[1])) append_scalar(*element, list);
    }
    return list;
  }

  void append_floats(std::size_t column, std::vector<float>& out) const override {
    const Array& array = arrays_[column];
    if (columns()[column].kind == Column::Kind::kOther) return Table::append_floats(column, out);
    array.element.append_floats(row_of(array), array.strides[1], array.shape[1], out);
  }

 private:
  const char* row_of(const Array& array) const { return array.data.bytes.data() + (taken_ - 1) * array.strides[0]; }

  std::string name_;
  std::vector<Array> arrays_;
  std::size_t taken_ = 0;
};

}  // namespace

std::optional<Value> Element::value(const char* bytes) const {
  if (kind == Kind::kUtf32 || kind == Kind::kBytes) {
    std::string text = kind == Kind::kBytes ? std::string(bytes, size) : utf8_of(*this, bytes);
    text.erase(text.find_last_not_of('\0') + 1);
    return text;
  }
  if (is_real()) {
    const double real = number_at(*this, bytes);
    return std::isnan(real) ? std::nullopt
                            : std::optional<Value>(size == 8 ? real : as_written(static_cast<float>(real)));
  }
  const std::uint64_t bits = load_bits(bytes, size, big_endian);
  if (kind == Kind::kBool) return bits != 0;
  return kind == Kind::kSigned ? Value(extend_sign(bits, size)) : unsigned_value(bits);
}

void Element::append_floats(const char* first, std::size_t stride, std::size_t count, std::vector<float>& out) const {
  out.resize(out.size() + count);
  const auto added = std::span(out).last(count);
  if (kind == Kind::kReal && size == sizeof(float) && stride == size && !big_endian && count > 0) {
    std::memcpy(added.data(), first, added.size_bytes());
    return;
  }
  for (std::size_t i = 0; i < count; ++i) added[i] = static_cast<float>(number_at(*this, first + i * stride));
}

std::vector<float> Array::floats() const {
  std::vector<float> values;
  const std::size_t rows = shape.size() == 2 ? shape[0] : 1;
  for (std::size_t row = 0; row < rows; ++row)
    element.append_floats(data.bytes.data() + row * strides[0], strides.back(), shape.back(), values);
  data.check_whole();
  return values;
}

std::unique_ptr<Table> open_arrays(const std::string& name, std::vector<Array> arrays, const Purpose& purpose) {
  if (arrays.size() == 1 && arrays[0].shape.size() == 1 && purpose.vectors) {
    arrays[0].shape.insert(arrays[0].shape.begin(), 1);
    arrays[0].strides.insert(arrays[0].strides.begin(), 0);
  }
  for (Array& array : arrays) {
    if (array.shape.size() != 3 || array.shape[1] != 1) continue;  // A list of batches of one.
    array.shape.erase(array.shape.begin() + 1);
    array.strides.erase(array.strides.begin() + 1);
  }
  // The array of vectors sets the number of rows.
  const auto rank = [&](const Array& a) {
    return std::tuple(lower_case(a.name) == lower_case(purpose.options.vector_column), a.shape.size() == 2,
                      a.data.bytes.size());
  };
  if (arrays.empty()) reject(name, "the file holds no array");
  const Array main = std::ranges::max(arrays, {}, rank);
  const std::string shape = std::format("({})", compute::join(main.shape, ", "));
  if (main.shape.empty() || main.shape.size() > 2)
    reject(name, std::format("the array's shape is {}, and must be (rows, dimensions)", shape));
  if (main.shape.size() == 2 && (main.shape[1] == 0 || main.shape[1] > kMaxDimensions)) {
    reject(name, std::format("the array's shape is {}, and a vector has 1 to {} dimensions", shape, kMaxDimensions));
  }
  std::erase_if(arrays, [&](const Array& array) {
    const bool fits = (array.shape.size() == 1 || array.shape.size() == 2) && array.shape[0] == main.shape[0];
    const std::string lower = lower_case(array.name);
    if (!fits && (lower == "id" || lower == "ids"))
      reject(name, std::format("'{}' does not have the {} rows of '{}'", array.name, main.shape[0], main.name));
    if (!fits)
      notify(purpose.options,
             std::format("{}: '{}' is left out, since it does not have {} rows", name, array.name, main.shape[0]));
    return !fits;
  });
  return std::make_unique<ArrayTable>(name, std::move(arrays));
}

}  // namespace whyvec::ingest

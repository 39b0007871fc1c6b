// Parses the headers of the formats in arrays.h. Every size in a header is checked against the file's length.

#include <simdjson.h>
#include <zip.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <format>
#include <map>
#include <utility>

#include "compute/text.h"
#include "ingest/formats/arrays.h"
#include "whyvec/limits.h"

namespace whyvec::ingest {
namespace {

using Kind = Element::Kind;

std::uint64_t header_number(const Input& input, std::size_t offset, std::size_t size) {
  if (input.bytes.size() < offset + size) reject(input.name, "the file is cut short in its header");
  std::uint64_t number = 0;
  std::memcpy(&number, input.bytes.data() + offset, size);
  return number;
}

// Sets the strides of a packed array, whose data must be exactly that long.
Array packed(Array array, bool column_major) {
  array.strides.resize(array.shape.size());
  std::size_t bytes = array.element.size;
  bool overflows = false;
  for (std::size_t i = 0; i < array.shape.size(); ++i) {
    const std::size_t axis = column_major ? i : array.shape.size() - 1 - i;
    array.strides[axis] = bytes;
    overflows |= __builtin_mul_overflow(bytes, array.shape[axis], &bytes);
  }
  const std::size_t found = array.data.bytes.size();
  if (overflows || bytes != found) {
    const bool cut = overflows || bytes > found;
    reject(array.data.name,
           std::format("the file is {}: it has {} bytes for the shape ({})",
                       cut ? "cut short" : "longer than its header says", found, compute::join(array.shape, ", ")));
  }
  return array;
}

// The text after a key of the header, which is a Python dict.
std::string_view npy_entry(const Input& input, std::string_view header, std::string_view key) {
  const std::size_t at = header.find(std::format("'{}'", key));
  const std::size_t colon = header.find(':', at);
  if (colon == std::string_view::npos) reject(input.name, std::format("the .npy header lacks '{}'", key));
  return trim(header.substr(colon + 1));
}

Element npy_element(const Input& input, std::string_view entry) {
  const std::string_view type = entry.starts_with('\'') ? entry.substr(1, entry.find('\'', 1) - 1) : "";
  static const std::map<char, Kind> kElementKinds = {{'f', Kind::kReal}, {'i', Kind::kSigned}, {'u', Kind::kUnsigned},
                                                     {'b', Kind::kBool}, {'U', Kind::kUtf32},  {'S', Kind::kBytes}};
  std::uint32_t size = 0;
  if (type.size() > 2 && kElementKinds.contains(type[1]) &&
      std::from_chars(type.begin() + 2, type.end(), size).ptr == type.end() && size > 0) {
    const Element element{kElementKinds.at(type[1]), std::size_t{size} * (type[1] == 'U' ? 4 : 1), type[0] == '>'};
    const bool is_text = element.kind == Kind::kUtf32 || element.kind == Kind::kBytes;
    if (is_text || size == 2 || size == 4 || size == 8 || (size == 1 && !element.is_real())) return element;
  }
  reject(input.name,
         std::format(
             "arrays of the type '{}' are not read: save numbers with .astype('float32'), or text with .astype(str)",
             type.empty() ? "record" : type.substr(0, 8)));
}

std::vector<std::size_t> npy_shape(const Input& input, std::string_view entry) {
  const std::size_t close = entry.find(')');
  bool sound = entry.starts_with('(') && close != std::string_view::npos;
  std::vector<std::size_t> shape;
  for (std::string_view rest = sound ? trim(entry.substr(1, close - 1)) : ""; sound && !rest.empty();) {
    sound = std::from_chars(rest.begin(), rest.end(), shape.emplace_back()).ec == std::errc{};
    rest = trim(rest.substr(std::min(rest.find(','), rest.size() - 1) + 1));
  }
  if (!sound) reject(input.name, "the .npy header has a malformed shape");
  return shape;
}

Element safetensors_element(const Input& input, std::string_view type) {
  static const std::map<std::string_view, Element> kElements = {
      {"F64", {Kind::kReal, 8}},        {"F32", {Kind::kReal, 4}},     {"F16", {Kind::kReal, 2}},
      {"BF16", {Kind::kBrainFloat, 2}}, {"I64", {Kind::kSigned, 8}},   {"I32", {Kind::kSigned, 4}},
      {"I16", {Kind::kSigned, 2}},      {"I8", {Kind::kSigned, 1}},    {"U64", {Kind::kUnsigned, 8}},
      {"U32", {Kind::kUnsigned, 4}},    {"U16", {Kind::kUnsigned, 2}}, {"U8", {Kind::kUnsigned, 1}},
      {"BOOL", {Kind::kBool, 1}}};
  if (!kElements.contains(type))
    reject(input.name, std::format("tensors of the type {:.16} are not read: save them as float32", type));
  return kElements.at(type);
}

}  // namespace

Array array_of(const VectorArray& array) {
  const Input input{
      "the array",
      {static_cast<const char*>(array.data), 0}};  // NOLINT(bugprone-string-constructor): only its start counts.
  return {"vector",
          npy_element(input, '\'' + array.type + '\''),
          {array.rows, array.columns},
          {array.row_stride, array.column_stride},
          input};
}

Array read_npy(const Input& input) {
  if (!input.bytes.starts_with("\x93NUMPY")) reject(input.name, "this is no .npy file: numpy.save writes one");
  const std::size_t width = header_number(input, 6, 1) == 1 ? 2 : 4;
  const std::size_t length = header_number(input, 8, width);
  const std::size_t start = 8 + width + length;
  header_number(input, start, 0);
  const std::string_view header = input.bytes.substr(8 + width, length);
  return packed({.name = "vector",
                 .element = npy_element(input, npy_entry(input, header, "descr")),
                 .shape = npy_shape(input, npy_entry(input, header, "shape")),
                 .data = {input.name, input.bytes.substr(start), input.owner}},
                npy_entry(input, header, "fortran_order").starts_with("True"));
}

std::vector<Array> read_npz(const Input& input) {
  zip_source_t* source = zip_source_buffer_create(input.bytes.data(), input.bytes.size(), 0, nullptr);
  const std::unique_ptr<zip_t, void (*)(zip_t*)> archive(zip_open_from_source(source, ZIP_RDONLY, nullptr),
                                                         zip_discard);
  if (!archive) {
    zip_source_free(source);
    reject(input.name, "the .npz file is cut short or damaged");
  }
  std::vector<Array> arrays;
  for (zip_uint64_t i = 0; std::cmp_less(i, zip_get_num_entries(archive.get(), 0)); ++i) {
    const char* stored_name = zip_get_name(archive.get(), i, 0);
    const std::string name = stored_name != nullptr ? stored_name : "";
    if (!name.ends_with(".npy"))
      reject(input.name, "this is a zip file but no .npz file: save a spreadsheet as CSV, and tensors as safetensors");
    const std::string place = std::format("{}, {}", input.name, name);
    const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> entry(zip_fopen_index(archive.get(), i, 0), zip_fclose);
    arrays.push_back(read_npy(Input::spool(place, [&](std::span<char> buffer) {
      const zip_int64_t count = entry ? zip_fread(entry.get(), buffer.data(), buffer.size()) : -1;
      if (count < 0) reject(place, "the entry is damaged");
      return static_cast<std::size_t>(count);
    })));
    arrays.back().name = name.substr(0, name.size() - 4);
  }
  return arrays;
}

Array read_vecs(const Input& input, bool bytes) {
  const std::size_t dimensions = header_number(input, 0, 4);
  if (dimensions == 0 || dimensions > kMaxDimensions) {
    reject(input.name + ", row 0", std::format("a vector has 1 to {} dimensions, not {}", kMaxDimensions, dimensions));
  }
  const Element element = bytes ? Element{Kind::kUnsigned, 1} : Element{Kind::kReal, 4};
  const std::size_t stride = 4 + dimensions * element.size;
  std::size_t rows = 0;
  for (std::size_t at = 0; at < input.bytes.size(); at += stride, ++rows) {
    const auto place = [&] { return std::format("{}, row {}", input.name, rows); };
    if (at + 4 <= input.bytes.size() && header_number(input, at, 4) != dimensions) {
      reject(place(), std::format("the vector has {} dimensions where {} are expected", header_number(input, at, 4),
                                  dimensions));
    }
    if (at + stride > input.bytes.size()) reject(place(), "the file is cut short");
  }
  return {
      "vector", element, {rows, dimensions}, {stride, element.size}, {input.name, input.bytes.substr(4), input.owner}};
}

std::vector<Array> read_safetensors(const Input& input) {
  const std::uint64_t length = header_number(input, 0, 8);
  if (length > input.bytes.size() - 8)
    reject(input.name, "the file is cut short in its header, or is no safetensors file");
  const std::string_view data = input.bytes.substr(8 + length);
  std::vector<Array> arrays;
  try {
    simdjson::dom::parser parser(100'000'000);  // The format's own limit.
    for (const auto [name, entry] : simdjson::dom::object(parser.parse(input.bytes.data() + 8, length))) {
      if (name == "__metadata__") continue;
      Array array{std::string(name), safetensors_element(input, entry["dtype"].get_string().value())};
      for (const auto size : simdjson::dom::array(entry["shape"])) array.shape.push_back(size.get_uint64().value());
      const std::size_t first = std::min<std::size_t>(entry["data_offsets"].at(0).get_uint64().value(), data.size());
      const std::size_t end = std::max<std::size_t>(entry["data_offsets"].at(1).get_uint64().value(), first);
      array.data = {std::format("{}, {}", input.name, name), data.substr(first, end - first), input.owner};
      arrays.push_back(packed(std::move(array), false));
    }
  } catch (const simdjson::simdjson_error& error) {
    reject(input.name, std::format("the safetensors header is malformed: {}", error.what()));
  }
  return arrays;
}

}  // namespace whyvec::ingest

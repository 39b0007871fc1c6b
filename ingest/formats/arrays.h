// Formats that hold plain arrays: .npy, .npz, .fvecs, .bvecs and safetensors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ingest/input.h"
#include "ingest/table.h"

namespace whyvec::ingest {

struct Element {
  enum class Kind : std::uint8_t { kReal, kBrainFloat, kSigned, kUnsigned, kBool, kUtf32, kBytes };

  Kind kind = Kind::kReal;
  std::size_t size = 4;
  bool big_endian = false;

  bool is_number() const { return kind <= Kind::kUnsigned; }
  bool is_real() const { return kind <= Kind::kBrainFloat; }

  // Returns nullopt for NaN.
  std::optional<Value> value(const char* bytes) const;
  void append_floats(const char* first, std::size_t stride, std::size_t count, std::vector<float>& out) const;
};

// An array whose shape has been checked against the length of its data.
struct Array {
  std::string name;
  Element element;
  std::vector<std::size_t> shape;
  std::vector<std::size_t> strides;  // In bytes.
  Input data;

  // In row-major order, for one or two dimensions.
  std::vector<float> floats() const;
};

Array array_of(const VectorArray& array);
Array read_npy(const Input& input);
std::vector<Array> read_npz(const Input& input);
Array read_vecs(const Input& input, bool bytes);
std::vector<Array> read_safetensors(const Input& input);

// Arrays with equal first dimensions are a table's columns. One array of one dimension is a single vector.
std::unique_ptr<Table> open_arrays(const std::string& name, std::vector<Array> arrays, const Purpose& purpose);

}  // namespace whyvec::ingest

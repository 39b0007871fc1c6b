#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "whyvec/item.h"

namespace whyvec::compute {

// Reads the vectors out of a FAISS index file.
class FaissFile {
 public:
  // These inspect a file's first bytes: whether it is a FAISS index, and its metric if whyvec supports that.
  static bool starts(std::string_view bytes);
  static std::optional<Metric> metric_in(std::string_view bytes);

  // Throws kInvalidInput, with `name` in the message.
  FaissFile(std::string_view bytes, std::string name);

  std::size_t size() const;
  std::size_t dimensions() const;

  // Whether the index holds only approximations of the original vectors.
  bool lossy() const { return lossy_; }

  // Empty where the ids are just the positions.
  const std::vector<std::int64_t>& ids() const { return ids_; }
  void read(std::size_t position, std::span<float> vector) const;

 private:
  struct Parts;
  std::string name_;
  std::shared_ptr<Parts> parts_;
  std::vector<std::int64_t> ids_;
  bool lossy_ = true;
};

}  // namespace whyvec::compute

#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "whyvec/given_space.h"

namespace whyvec {

// A higher score is always closer: kL2 scores minus the distance.
enum class Metric : std::uint8_t { kCosine, kDot, kL2 };

// By Metric.
inline constexpr std::array<std::string_view, 3> kMetricNames = {"cosine", "dot", "l2"};

// Text is UTF-8. Dates and times are text too, and compare as instants. An integer comes back as std::uint64_t only if
// std::int64_t cannot hold it.
using Scalar = std::variant<bool, std::int64_t, double, std::string, std::uint64_t>;
using List = std::vector<Scalar>;
using Value = std::variant<bool, std::int64_t, double, std::string, List, std::uint64_t>;

// A field that is absent is NULL to filters.
using Metadata = std::map<std::string, Value, std::less<>>;

// The metadata field in which an item names its photo.
inline constexpr std::string_view kPhotoField = "photo_path";

struct Item {
  std::string id;  // UTF-8, kept byte for byte. Empty: the store numbers the item.
  std::vector<float> vector;
  Metadata meta;
  std::vector<GivenCode> codes;
  bool located_by_photo = false;  // Its location follows its photo's GPS tags. Setting or removing one ends that.
};

using IdPair = std::pair<std::string, std::string>;

// The model that made a store's vectors.
struct ModelRecord {
  std::string folder;              // Empty: none is known.
  std::vector<float> photo_probe;  // What it makes of a fixed photo, if it takes photos.
  std::vector<float> text_probe;   // Likewise.
  std::string text_field;          // Whose text the store's vectors were made of. Empty: none is known.

  bool operator==(const ModelRecord&) const = default;
};

// A stream of items, read once, by one thread at a time.
class ItemSource {
 public:
  virtual ~ItemSource() = default;

  // Overwrites `item` with the next one, or returns false at the end.
  virtual bool next(Item& item) = 0;

  // Where the last item came from, for error messages: "shop.npy, row 17".
  virtual std::string place() const = 0;

  // How many items there are in all, for progress reports. 0 if unknown.
  virtual std::uint64_t size() const { return 0; }

  // Equal for two sources only if their items are. An interrupted build resumes if it is equal and not empty.
  virtual std::string fingerprint() const { return {}; }

  // The field whose text it has embedded so far, if any.
  virtual std::string text_field() const { return {}; }
};

}  // namespace whyvec

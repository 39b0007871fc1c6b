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

// Indexed by Metric.
inline constexpr std::array<std::string_view, 3> kMetricNames = {"cosine", "dot", "l2"};

// Text is UTF-8. Dates and times are stored as text, and compared as instants. An integer is returned as std::uint64_t
// only if std::int64_t cannot hold it.
using Scalar = std::variant<bool, std::int64_t, double, std::string, std::uint64_t>;
using List = std::vector<Scalar>;
using Value = std::variant<bool, std::int64_t, double, std::string, List, std::uint64_t>;

// A field that is absent is NULL to filters.
using Metadata = std::map<std::string, Value, std::less<>>;

// The metadata field that holds the path of an item's photo.
inline constexpr std::string_view kPhotoField = "photo_path";

// In a store with BuildOptions::passages, a long text is a document of several items. The first has the document's id,
// and the others have ids such as "report¶2" and "report¶3". They differ only in their vector and their part of the
// text.
inline constexpr std::string_view kPassageMark = "¶";

struct Item {
  std::string id;  // UTF-8, kept byte for byte. If empty, the store assigns a number.
  std::vector<float> vector;
  Metadata meta;
  std::vector<GivenCode> codes;
  bool located_by_photo = false;  // The location tracks the photo's GPS tags, until a write sets or removes it.
  std::uint64_t digest = 0;       // An Encoder sets this from the vector and the content that it embedded. 0: unknown.
};

using IdPair = std::pair<std::string, std::string>;

// The model that made a store's vectors.
struct ModelRecord {
  std::string folder;              // An absolute path, or OWNER/MODEL@COMMIT on the Hub. Empty if unknown.
  std::vector<float> photo_probe;  // The model's embedding of a fixed test photo, if it takes photos.
  std::vector<float> text_probe;   // Its embedding of a fixed test text, if it takes text.
  std::string text_field;          // The field whose text was embedded. Empty if unknown.

  bool operator==(const ModelRecord&) const = default;
};

// A stream of items, read once, by one thread at a time.
class ItemSource {
 public:
  virtual ~ItemSource() = default;

  // Overwrites `item` with the next one, or returns false at the end.
  virtual bool next(Item& item) = 0;

  // Returns the last item's origin, for error messages: "shop.npy, row 17".
  virtual std::string place() const = 0;

  // Returns the total number of items, for progress reports, or 0 if unknown.
  virtual std::uint64_t size() const { return 0; }

  // Identifies the source's contents. An interrupted build resumes if the fingerprint is unchanged and not empty.
  virtual std::string fingerprint() const { return {}; }

  // Returns the field whose text the source has embedded so far, if any.
  virtual std::string text_field() const { return {}; }
};

}  // namespace whyvec

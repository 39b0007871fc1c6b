#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string_view>

#include "compute/fork.h"
#include "geo/concepts/gallery.h"
#include "geo/concepts/subspace.h"
#include "index/file.h"
#include "index/lazy.h"
#include "index/spaces/concept_space.h"
#include "storage/database.h"

namespace whyvec::index {

// A store's geographic model. The index has a copy of its record, so that opening need not read it. Safe to share
// between threads.
class GeoSpace final : public ConceptSpace {
 public:
  // These give null where the store has no such model.
  static std::shared_ptr<const GeoSpace> build(const storage::View& view, const Address& address);
  static std::shared_ptr<const GeoSpace> load(const Address& address);

  explicit GeoSpace(IndexFile file);

  const concepts::Space& concepts() const override { return subspace().space(); }
  const Codes& codes(const Segment& segment) const override { return *segment.geo_codes; }

  const IndexFile& file() const { return file_; }
  std::string_view record() const { return as_text(file_.array<char>("model").all()); }
  std::uint64_t fingerprint() const { return file_.array<std::uint64_t>("fingerprint")[0]; }
  const concepts::geo::Subspace& subspace() const;

  // Caches the last gallery, and reuses its points for the next.
  std::shared_ptr<const concepts::geo::Gallery> gallery_of(concepts::geo::Spots spots, const compute::Job& job) const;

 private:
  IndexFile file_;
  Lazy<concepts::geo::Subspace> subspace_;
  mutable compute::ForkSafeMutex mutex_;
  mutable concepts::geo::Spots last_spots_;
  mutable std::shared_ptr<const concepts::geo::Gallery> last_gallery_;
};

}  // namespace whyvec::index

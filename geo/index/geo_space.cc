#include "geo/index/geo_space.h"

#include <crc32c/crc32c.h>

#include <utility>

#include "storage/records.h"

namespace whyvec::index {
namespace {

using concepts::geo::Gallery;
using concepts::geo::Subspace;

std::shared_ptr<const GeoSpace> if_any(IndexFile file) {
  return file.array<char>("model").size() == 0 ? nullptr : std::make_shared<GeoSpace>(std::move(file));
}

}  // namespace

GeoSpace::GeoSpace(IndexFile file)
    : ConceptSpace({.title = std::string(concepts::geo::kSpace),
                    .order = 2,
                    .shown_with_items = false,
                    .least_activation = 1,
                    .steering_hint = "steers only `geo search`: here, filter by it"}),
      file_(std::move(file)) {}

std::shared_ptr<const GeoSpace> GeoSpace::build(const storage::View& view, const Address& address) {
  const std::string record = storage::read_geo_model(view);
  IndexWriter out(address, "geo");
  out.add("model", record);
  out.add<std::uint64_t>("fingerprint", 1)[0] = record.size() << 32U | crc32c::Crc32c(record);
  return if_any(out.finish());
}

std::shared_ptr<const GeoSpace> GeoSpace::load(const Address& address) { return if_any({address, "geo"}); }

const Subspace& GeoSpace::subspace() const {
  return subspace_.get([&] { return std::make_shared<Subspace>(geo_model_from(record())); });
}

std::shared_ptr<const Gallery> GeoSpace::gallery_of(concepts::geo::Spots spots, const compute::Job& job) const {
  const std::scoped_lock lock(mutex_);
  if (!last_gallery_ || spots != last_spots_) {
    last_gallery_ = std::make_shared<Gallery>(subspace(), spots, job, last_gallery_.get());
    last_spots_ = std::move(spots);
  }
  return last_gallery_;
}

}  // namespace whyvec::index

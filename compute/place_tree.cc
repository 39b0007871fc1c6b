#include "compute/place_tree.h"

#include <algorithm>
#include <nanoflann.hpp>

#include "compute/earth.h"

namespace whyvec::compute {

struct Cloud {
  explicit Cloud(std::span<const Location> places) : points(places.size()) {
    std::ranges::transform(places, points.begin(), point_of);
  }

  std::size_t kdtree_get_point_count() const { return points.size(); }
  double kdtree_get_pt(std::size_t i, std::size_t axis) const { return points[i][axis]; }
  bool kdtree_get_bbox(auto& /*box*/) const { return false; }

  std::vector<Point> points;
};

struct PlaceTree::Tree {
  explicit Tree(std::span<const Location> places) : cloud(places), index(3, cloud) {}

  Cloud cloud;
  nanoflann::KDTreeSingleIndexAdaptor<nanoflann::L2_Simple_Adaptor<double, Cloud>, Cloud, 3> index;
};

PlaceTree::PlaceTree(std::span<const Location> places) : tree_(std::make_shared<Tree>(places)) {}

std::vector<PlaceTree::Near> PlaceTree::nearest(Location location, std::size_t count) const {
  std::vector<std::uint32_t> places(count);
  std::vector<double> chords(count);
  std::vector<Near> found(tree_->index.knnSearch(point_of(location).data(), count, places.data(), chords.data()));
  for (std::size_t i = 0; i < found.size(); ++i) found[i] = {places[i], km_of(chords[i])};
  return found;
}

bool PlaceTree::has_within(Location location, double km) const {
  const std::vector<Near> found = nearest(location, 1);
  return !found.empty() && found[0].km <= km;
}

}  // namespace whyvec::compute

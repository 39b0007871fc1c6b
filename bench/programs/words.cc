#include <benchmark/benchmark.h>

#include "bench/programs/matrix_file.h"
#include "bench/programs/tasks.h"
#include "methods/concepts/anchoring.h"

namespace whyvec::bench {

// The line is a file of features, one of anchors, and the positions of a photo. It leaves the basis.
void fit_basis(const Setup& setup) {
  for_each_case(setup, [&](const std::string& name, const std::vector<Fields>& lines) {
    const auto features = std::make_shared<compute::Matrix>(read_matrix(lines[0][0]));
    const auto anchors = std::make_shared<compute::Matrix>(read_matrix(lines[0][1]));
    std::vector<concepts::Anchored> photos;
    for (std::size_t first = 0, area = std::stoul(lines[0][2]); first < features->rows(); first += area)
      photos.push_back({features->view().slice(first, first + area), anchors->view().slice(first, first + area)});
    const auto fit = [&setup, features, anchors, photos] { return concepts::fit_directions(photos, setup.job); };
    const auto basis = concepts::Basis::weighed(fit(), concepts::precision_of(photos, fit().view(), setup.job).view());
    for (const auto& [file, rows] :
         {std::pair("directions", basis.directions()), std::pair("readers", basis.readers())})
      dump(setup.folder / file, std::vector(rows.values().begin(), rows.values().end()));
    time_calls(name, 1, [fit](std::size_t /*call*/) { benchmark::DoNotOptimize(fit()); });
  });
}

}  // namespace whyvec::bench

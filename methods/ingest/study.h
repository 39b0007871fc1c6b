// Shared by words, prototypes and circuits: iterating over a store's photos, and storing a model in a space.
#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "compute/job.h"
#include "compute/matrix.h"
#include "compute/misuse.h"
#include "ingest/input.h"
#include "storage/coding.h"
#include "whyvec/methods.h"

namespace whyvec::ingest {

// Computes a photo's codes in one method's spaces. It must be thread-safe.
using Coder = std::function<std::vector<GivenCode>(const Photo&)>;

// Each returns an empty function if `spaces` lacks that method's spaces.
Coder word_coder(std::span<const GivenSpace> spaces, const Encoder& encoder);
Coder prototype_coder(std::span<const GivenSpace> spaces, const Encoder& encoder);
Coder circuit_coder(std::span<const GivenSpace> spaces, const Encoder& encoder);

struct Shot {
  std::string id;
  std::filesystem::path file;
  std::string label;
};

// The field's value as a label: text unchanged, another scalar as JSON, and NULL as empty.
std::string label_in(const Metadata& meta, std::string_view field);

// Gives texts that differ only in letter case their commonest spelling.
template <class Row>
void unify_case(std::vector<Row>& rows, std::string Row::* text) {
  std::map<std::string, std::map<std::string, std::size_t>> counts;
  for (const Row& row : rows) ++counts[lower_case(row.*text)][row.*text];
  for (Row& row : rows)
    row.*text =
        std::ranges::max_element(counts[lower_case(row.*text)], {}, [](const auto& one) { return one.second; })->first;
}

class Study {
 public:
  Study(const Store& store, const Encoder& encoder, const StudyOptions& options);

  const compute::Job& job() const { return job_; }

  // The photos that pass the filter, shuffled. With a `field`, each has its label, and the labels are interleaved.
  std::vector<Shot> choose(std::string_view field = {}) const;

  // Truncates `shots` to options.sample if set. Otherwise keeps up to `most`, if floats_for(photo) each fit in memory.
  void limit(std::vector<Shot>& shots, std::size_t most,
             const std::function<std::size_t(const Photo&)>& floats_for) const;

  // Returns look(shot, photo) for each shot, computed in parallel. Unreadable photos are removed from `shots`.
  template <class Look>
  auto look_at(std::vector<Shot>& shots, std::string_view stage, const Look& look) {
    std::vector<decltype(look(shots[0], Photo()))> seen(shots.size());
    const std::vector<std::size_t> read =
        visit(shots, stage, [&](std::size_t i, const Photo& photo) { seen[i] = look(shots[i], photo); });
    require(!read.empty() || shots.empty(), "none of the photos could be read");
    for (std::size_t i = 0; i < read.size(); ++i) {
      std::swap(seen[i], seen[read[i]]);
      std::swap(shots[i], shots[read[i]]);
    }
    seen.resize(read.size());
    shots.resize(read.size());
    return seen;
  }

  // Adds codes for the store's photos that are not in `codes` yet.
  void complete(CodesById& codes, const Coder& coder);

 private:
  std::vector<std::size_t> visit(std::span<const Shot> shots, std::string_view stage,
                                 const std::function<void(std::size_t, const Photo&)>& look);

  const Store& store_;
  const Encoder& encoder_;
  const StudyOptions& options_;
  compute::Job job_;
  std::vector<std::string> unread_;
};

// The smallest short side to which a photo may be shrunk for this model.
std::size_t enough_side(const Encoder& encoder);
inline Photo read_for(const Encoder& encoder, const std::filesystem::path& file) {
  return read_photo(file, enough_side(encoder));
}

// Calls visit(photo, value) for each file of a map, in parallel.
template <class ByFile, class Visit>
void for_each_photo(const Encoder& encoder, const ByFile& by_file, const Visit& visit) {
  compute::Job(encoder.threads()).parallel_for(by_file.size(), 1, [&](std::size_t i, std::size_t /*end*/) {
    const auto& [file, value] = *std::next(by_file.begin(), static_cast<std::ptrdiff_t>(i));
    visit(read_for(encoder, file), value);
  });
}

// The features as a matrix with a row for each region.
compute::MatrixView features_of(const Regions& regions);

// The items that activate a concept most strongly. It skips missing photos, and those in `queries`.
std::vector<Shot> strongest_shots(const Store& store, const std::string& name, std::size_t count,
                                  std::span<const std::filesystem::path> queries);

const GivenSpace* find_space(std::span<const GivenSpace> spaces, std::string_view title);

// If the space is absent, throws kInvalidArgument with the command that creates it.
GivenSpace require_space(const Store& store, std::string_view title, std::string_view command);

// Creates a space whose version is a hash of the model.
GivenSpace space_with(std::string_view title, std::size_t size, const storage::Encoder& model);

// The sparse code of the positive activations.
GivenCode code_from(const GivenSpace& space, std::span<const float> activations);

// A threshold that `count` of the activations exceed.
float threshold_for(std::vector<float> activations, std::size_t count);

void put_matrix(storage::Encoder& out, compute::MatrixView matrix);
compute::Matrix get_matrix(storage::Decoder& in);

// Throws kConflict unless a model's shapes agree with each other and with the encoder's.
void check_shapes(bool agree);

}  // namespace whyvec::ingest

#include "engine/external_spaces.h"

#include <algorithm>
#include <format>

#include "engine/validation.h"
#include "storage/coding.h"
#include "whyvec/limits.h"

namespace whyvec::engine {
namespace {

void check(const GivenSpace& space, std::size_t dimensions) {
  const Place place = [&] { return std::format("the space '{:.40}'", space.title); };
  const std::string& title = space.title;
  if (title.empty() || title.size() > 32 || title == "sae" || title == "own" || title == "geo" ||
      !std::ranges::all_of(title, [](char c) { return c >= 'a' && c <= 'z'; }))
    reject(place, "a title is 1 to 32 lower-case letters, and none of sae, own and geo");
  if (space.size == 0 || space.size > kMaxConcepts)
    reject(place, std::format("a space has 1 to {} concepts", kMaxConcepts));
  if (!space.directions.empty()) check_vector(space.bias, dimensions, Metric::kDot, place);
}

std::vector<GivenCode> codes_after(std::vector<GivenCode> codes, std::span<const GivenCode> fresh,
                                   std::span<const GivenSpace> spaces) {
  std::vector<GivenCode> after;
  codes.insert(codes.begin(), fresh.begin(), fresh.end());
  for (const GivenSpace& space : spaces) {
    if (const GivenCode* code = code_of(space, codes)) after.push_back(*code);
  }
  return after;
}

}  // namespace

Batch give(const ExternalChange& change, index::Snapshot& snapshot) {
  snapshot.sae();
  std::vector<GivenSpace> spaces = snapshot.given_spaces();
  for (const std::string& title : change.dropped) {
    if (std::erase_if(spaces, [&](const GivenSpace& old) { return old.title == title; }) == 0)
      throw Error(ErrorCode::kNotFound, std::format("the store has no space '{:.40}'", title));
  }
  for (const GivenSpace& space : change.spaces) {
    check(space, snapshot.manifest.dimensions);
    const bool replaces = std::ranges::contains(snapshot.given_spaces(), space.title, &GivenSpace::title);
    if (!replaces && snapshot.spaces.find(space.title) != nullptr)
      throw Error(ErrorCode::kInvalidInput, std::format("the store has a space '{}' of another kind", space.title));
    std::erase_if(spaces, [&](const GivenSpace& old) { return old.title == space.title; });
    spaces.push_back(space);
  }
  if (spaces.size() > kMaxGivenSpaces)
    throw Error(ErrorCode::kInvalidInput, std::format("a store has at most {} given spaces", kMaxGivenSpaces));
  std::ranges::sort(spaces, {}, &GivenSpace::title);
  snapshot.set_given_spaces(spaces);

  Batch batch;
  for (index::Row row = 0; row < snapshot.rows(); ++row) {
    if (!snapshot.is_live(row)) continue;
    const std::vector<GivenCode> before = storage::decode_codes(snapshot.record(row));
    const auto fresh = change.codes.find(snapshot.id(row));
    std::vector<GivenCode> after =
        codes_after(before, fresh == change.codes.end() ? std::span<const GivenCode>() : fresh->second, spaces);
    if (!std::ranges::is_permutation(before, after)) batch.recode(std::string(snapshot.id(row)), std::move(after));
  }
  return batch;
}

}  // namespace whyvec::engine

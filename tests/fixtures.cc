#include "tests/fixtures.h"

#include <algorithm>
#include <cstdlib>
#include <format>
#include <fstream>
#include <iterator>
#include <random>

namespace whyvec::testing {

TempFolder::TempFolder() {
  std::string name = fs::temp_directory_path() / "whyvec-XXXXXX";
  path_ = ::mkdtemp(name.data());
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::vector<float> random_floats(std::size_t count, unsigned seed) {
  std::mt19937 random(seed);
  std::normal_distribution<float> normal;
  std::vector<float> values(count);
  for (float& value : values) value = normal(random);
  return values;
}

std::vector<Item> planted_items(std::size_t count, std::size_t dimensions, std::size_t first, unsigned world) {
  constexpr std::size_t kPlanted = 60;
  const std::vector<float> directions = random_floats((kPlanted + 1) * dimensions, world);
  const std::array<std::string, 4> colours = {"red", "green", "blue", "it's"};
  std::vector<Item> items;
  for (std::size_t i = first; i < first + count; ++i) {
    std::mt19937 random(static_cast<unsigned>(i));
    Item& item =
        items.emplace_back(std::format("item-{}", i), random_floats(dimensions, static_cast<unsigned>(i) + 1000));
    for (std::size_t j = 0; j < dimensions; ++j)
      item.vector[j] = 0.2F * item.vector[j] + 0.5F * directions[kPlanted * dimensions + j];
    for (std::size_t n = 0; n < 3; ++n) {
      const std::size_t planted = random() % kPlanted;
      const float weight = (n == 0 ? 2.0F : 0.5F) + static_cast<float>(random() % 100) / 100;
      for (std::size_t j = 0; j < dimensions; ++j) item.vector[j] += weight * directions[planted * dimensions + j];
      if (n == 0) item.meta["topic"] = std::format("topic{}", planted);
    }
    item.meta["n"] = static_cast<std::int64_t>(i);
    item.meta["family"] = static_cast<std::int64_t>(i % 700);
    if (i % 5 != 0) item.meta["colour"] = colours[random() % 4];
    if (i % 7 != 0) item.meta["price"] = static_cast<double>(random() % 400) / 4 - 10;
    if (i % 3 != 0) item.meta["sale"] = random() % 2 == 0;
    if (i % 97 == 0) item.meta["rare"] = static_cast<std::int64_t>(i % 3);
    if (i % 4 != 0)
      item.meta["sizes"] = i % 4 == 1 ? List{} : List{std::string("M"), std::string(i % 4 == 2 ? "S" : "XL")};
    item.meta["added"] = std::format("2026-{:02}-{:02}", 1 + random() % 12, 1 + random() % 28);
  }
  return items;
}

BuildOptions quick_options(Metric metric) {
  return {.metric = metric, .training = {.concepts = 96, .active = 6, .rows = 40'000}};
}

std::string failure_of(ErrorCode expected, const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), expected) << error.what();
    return error.what();
  }
  ADD_FAILURE() << "no error";
  return {};
}

Progress at_stage(const std::string& stage, std::function<bool()> act) {
  return [stage, act = std::move(act), done = std::make_shared<bool>()](std::string_view now, auto...) {
    return now != stage || std::exchange(*done, true) || act();
  };
}

std::size_t chosen_names(const Store& store) {
  return static_cast<std::size_t>(std::ranges::count_if(store.concepts(), [](const ConceptSummary& one) {
    return one.space == "sae" && !one.name.empty() && one.origin != NameOrigin::kAutomatic;
  }));
}

std::vector<std::string> ids_of(const SearchResult& result) {
  std::vector<std::string> ids(result.size());
  std::ranges::transform(result, ids.begin(), &Hit::id);
  return ids;
}

std::vector<fs::path> files_under(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

std::string read_file(const fs::path& path) {
  std::string bytes(fs::file_size(path), '\0');
  std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  return bytes;
}

void write_file(const fs::path& path, const std::string& bytes) { std::ofstream(path, std::ios::binary) << bytes; }

}  // namespace whyvec::testing

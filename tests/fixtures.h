#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstddef>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "whyvec/whyvec.h"

namespace whyvec::testing {

namespace fs = std::filesystem;

// Removed with all in it at the end of its life.
class TempFolder {
 public:
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  const fs::path& path() const { return path_; }
  fs::path operator/(const fs::path& name) const { return path_ / name; }

 private:
  fs::path path_;
};

std::vector<float> random_floats(std::size_t count, unsigned seed);

// Each vector is a few of 60 planted directions, an offset and noise. Sets of one `world` share the directions.
// Ids are "item-0" and so on, from `first`. Metadata has every type, and gaps.
std::vector<Item> planted_items(std::size_t count, std::size_t dimensions, std::size_t first = 0, unsigned world = 1);

// Small and quick to train.
BuildOptions quick_options(Metric metric = Metric::kCosine);

// MiniLM embeddings of WordNet nouns, which `./dev test` prepares. Empty if they are absent.
std::vector<Item> real_items();

// The message of the Error that `call` throws. No error, or another code, fails the test.
std::string failure_of(ErrorCode expected, const std::function<void()>& call);

// Runs `act` once, when a call reports this stage. The call is cancelled if `act` returns false.
Progress at_stage(const std::string& stage, std::function<bool()> act);

// The number of concepts whose first name is not an automatic one.
std::size_t chosen_names(const Store& store);

std::vector<std::string> ids_of(const SearchResult& result);
std::vector<fs::path> files_under(const fs::path& folder);
std::string read_file(const fs::path& path);
void write_file(const fs::path& path, const std::string& bytes);

inline constexpr std::array kMetrics = {Metric::kCosine, Metric::kDot, Metric::kL2};

}  // namespace whyvec::testing

// Expects an Error with this code, whose message has this text.
#define EXPECT_FAILS(statement, code, text) \
  EXPECT_THAT(::whyvec::testing::failure_of(::whyvec::ErrorCode::code, [&] { statement; }), ::testing::HasSubstr(text))

// A child process writes a model's batches and prints each step that is acknowledged, until something goes wrong.
// The parent then holds the store against the model. WHYVEC_CRASHES sets the number of rounds of each kind.

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <fstream>
#include <iostream>
#include <thread>

#include "tests/crash/faults.h"
#include "tests/fixtures.h"
#include "tests/model.h"
#include "whyvec/json.h"

namespace whyvec::testing {
namespace {

constexpr std::size_t kChanges = 60;
constexpr std::array kFaultNames = {"Kill", "FailedCall", "FullDisk", "PowerCut"};

Model model_at(std::size_t step) {
  Model model(1, 500);
  while (model.steps() < step) model.step(kChanges);
  return model;
}

void act(const fs::path& path, Store& store, Model& model, std::size_t choice) {
  if (choice == 0) {
    store.compact();
  } else if (choice == 1) {
    Store::retrain(path, {.concepts = 16, .active = 3, .rows = 1000}, 1);
  } else {
    store.write(model.step(kChanges));
    std::cout << model.steps() << '\n' << std::flush;
  }
}

int run_child(const fs::path& path, Fault fault, std::size_t nth) {
  std::mt19937 random(static_cast<unsigned>(nth));
  Model model = model_at(step_of(Store::open(path)));
  arm(fault, nth, path.parent_path());
  std::optional<Store> store;
  for (int after_fault = 0; after_fault < 3; after_fault += has_struck() ? 1 : 0) {
    try {
      if (random() % 10 == 0) store.reset();
      if (!store) store = Store::open(path, {.write = true, .threads = 1});
      act(path, *store, model, random() % 12);
    } catch (const Error& error) {
      if (!has_struck() || error.code() != ErrorCode::kIo) throw;
      // The same Store goes on once the disk is well. A failed write may or may not have taken place.
      mend();
      if (store) store->settle();
      model = model_at(step_of(Store::open(path)));
      std::cout << model.steps() << '\n' << std::flush;
    }
  }
  return 0;
}

int run_migration(const fs::path& path, Fault fault, std::size_t nth) {
  arm(fault, nth, path.parent_path());
  try {
    Store::open(path, {.write = true, .threads = 1});
  } catch (const Error& error) {
    if (!has_struck() || error.code() != ErrorCode::kIo) throw;
  }
  return has_struck() ? 1 : 0;
}

pid_t spawn_child(const fs::path& path, Fault fault, std::size_t nth, const fs::path& output,
                  const std::string& role = "child") {
  std::vector<std::string> words = {"/proc/self/exe", role, path, std::to_string(static_cast<int>(fault)),
                                    std::to_string(nth)};
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  pid_t child = 0;
  EXPECT_EQ(posix_spawn(&child, argv[0], &actions, nullptr, argv.data(), environ), 0);
  posix_spawn_file_actions_destroy(&actions);
  return child;
}

class Crash : public ::testing::TestWithParam<Fault> {};
INSTANTIATE_TEST_SUITE_P(Faults, Crash,
                         ::testing::Values(Fault::kNone, Fault::kFailOnce, Fault::kFullDisk, Fault::kPowerCut),
                         [](const auto& kind) { return kFaultNames[kind.index]; });

TEST_P(Crash, LosesNoAcknowledgedWriteAndTearsNoBatch) {
  const char* wanted = std::getenv("WHYVEC_CRASHES");
  const std::size_t rounds = wanted != nullptr ? std::stoul(wanted) : 40;
  const TempFolder folder;
  const TempFolder outputs;
  const fs::path path = folder / "s";
  std::mt19937 random(7);
  std::size_t step = 0;
  std::size_t total = 0;
  for (std::size_t round = 0; round < rounds; ++round) {
    if (round % 20 == 0) {  // The model is replayed from its start, so keep its history short.
      fs::remove_all(path);
      Store::create(path, Model::kDimensions).write(model_at(0).step(kChanges));
      step = 1;
    }
    const std::size_t nth = 1 + random() % 900;
    SCOPED_TRACE("round " + std::to_string(round) + ", call " + std::to_string(nth));
    const pid_t child = spawn_child(path, GetParam(), nth, outputs / "steps");
    if (GetParam() == Fault::kNone) {
      std::this_thread::sleep_for(std::chrono::microseconds(50'000 + random() % 250'000));
      ::kill(child, SIGKILL);
    }
    int status = 0;
    ::waitpid(child, &status, 0);
    const int ending = WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
    ASSERT_EQ(ending, (std::array{-SIGKILL, 0, 0, kPowerCutStatus}[static_cast<std::size_t>(GetParam())]));

    std::ifstream printed(outputs / "steps");
    for (std::size_t next = 0; printed >> next; step = next, ++total) ASSERT_GE(next, step);
    ASSERT_THAT(Store::verify(path), ::testing::IsEmpty());
    const Store store = Store::open(path);
    ASSERT_THAT(step_of(store), ::testing::AnyOf(step, step + 1));
    step = step_of(store);
    ASSERT_EQ(model_at(step).difference(store), "");
  }
  EXPECT_GT(total, rounds / 4);
}

std::string contents_of(const fs::path& path) {
  const Store store = Store::open(path);
  std::string all = to_json(store.list({.limit = kAll, .order_by = "id"}));
  for (const auto& [a, b] : store.neighbour_pairs()) all += to_json(store.at(a)) + b;
  return all + std::to_string(store.own_pairs().size());
}

TEST(Migration, KeepsAStoreOfFormat1WholeWhereverItIsInterrupted) {
  const std::string expected = contents_of(WHYVEC_FORMAT_1_STORE);
  for (const Fault fault : {Fault::kPowerCut, Fault::kFullDisk}) {
    std::size_t interrupted = 0;
    for (std::size_t nth = 1;; nth += 19, ++interrupted) {
      SCOPED_TRACE("call " + std::to_string(nth));
      const TempFolder folder;
      const TempFolder outputs;
      fs::copy(WHYVEC_FORMAT_1_STORE, folder / "s", fs::copy_options::recursive);
      int status = 0;
      ::waitpid(spawn_child(folder / "s", fault, nth, outputs / "steps", "migration"), &status, 0);
      ASSERT_TRUE(WIFEXITED(status));
      ASSERT_EQ(contents_of(folder / "s"), expected);
      Store::open(folder / "s", {.write = true});
      ASSERT_THAT(Store::verify(folder / "s"), ::testing::IsEmpty());
      ASSERT_EQ(contents_of(folder / "s"), expected);
      if (WEXITSTATUS(status) == 0) break;
    }
    EXPECT_GT(interrupted, 5);
  }
}

}  // namespace
}  // namespace whyvec::testing

int main(int argc, char** argv) {
  using namespace whyvec::testing;
  if (const std::string_view role = argc == 5 ? argv[1] : ""; role == "child" || role == "migration") {
    return (role == "child" ? run_child : run_migration)(argv[2], static_cast<Fault>(std::stoi(argv[3])),
                                                         std::stoul(argv[4]));
  }
  ::testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}

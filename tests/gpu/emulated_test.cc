// What only the emulator can show: the kernels lane by lane, small GPUs, and what stays resident.

#include "compute/random.h"
#include "concepts/training/training.h"
#include "concepts/training/training_steps.h"
#include "engine/devices.h"
#include "tests/gpu/batches.h"
#include "tests/gpu/emulator.h"
#include "tests/query/planted_store.h"

namespace whyvec::testing {
namespace {

class Emulated : public ::testing::Test {
 protected:
  void TearDown() override {
    EXPECT_EQ(emulation().used, 0) << "memory on the GPU has leaked";
    emulation().lanes = Emulation().lanes;
    emulation().memory = Emulation().memory;
  }

  static Store open(const PlantedStore& planted) {
    return Store::open(planted.folder / "s", {.device = Device::kCuda});
  }
};

TEST_F(Emulated, FullWarpsScanAsTheCpuDoes) {
  emulation().lanes = 32;
  const PlantedStore planted(6000, Metric::kCosine, 140);
  const auto queries = joined(planted_items(33, 140, 50'000));
  const auto filters = varied_filters(33);
  for (const SearchOptions& options : {SearchOptions{.k = 3, .where = "n >= 0", .reasons = kAll},
                                       SearchOptions{.k = 40, .where = "n < 2000", .exact = true}}) {
    const auto found = open(planted).search_batch(queries, options, filters);
    const auto expected = planted.store.search_batch(queries, options, filters);
    for (std::size_t i = 0; i < found.size(); ++i) {
      ASSERT_EQ(ids_of(found[i]), ids_of(expected[i])) << filters[i];
      for (std::size_t j = 0; j < found[i].size(); ++j)
        expect_same_reasons(found[i][j].reasons, expected[i][j].reasons, 1);
      const Plan& plan = expected[i].plan;
      if (plan.strategy == Plan::Strategy::kAllMatches && plan.cells == 0) continue;  // Only the CPU lists few matches.
      EXPECT_EQ(found[i].plan.strategy, plan.strategy);
      EXPECT_EQ(found[i].plan.cells_visited, plan.cells_visited);
      EXPECT_EQ(found[i].plan.rows_scanned, plan.rows_scanned);
    }
  }
}

// Without Adam's scaling a step moves each weight by its gradient, and the CPU's are held against numerical ones.
TEST_F(Emulated, FullWarpsFindTheCpusGradients) {
  emulation().lanes = 32;
  constexpr std::size_t kWidth = 45;
  constexpr std::size_t kConcepts = 70;
  constexpr std::size_t kRows = 8;
  std::vector<float> values = random_floats(kRows * kWidth, 1);
  for (float& value : values) value = std::copysign(0.25F, value);  // Neither device rounds these.
  const auto trained = [&](const compute::Job& job) {
    concepts::Trainee trainee{
        compute::MatrixView{values.data(), kRows, kWidth}, 0, std::vector<float>(kWidth), 1, kConcepts, 3, kRows, 1};
    std::ranges::copy(random_floats(kConcepts * kWidth, 2), trainee.directions.values().begin());
    std::ranges::transform(random_floats(kConcepts * kWidth, 3), trainee.encoder.values().begin(),
                           [](float v) { return std::copysign(0.125F, v); });
    std::ranges::transform(random_floats(kConcepts, 4), trainee.encoder_bias.values().begin(),
                           [](float v) { return v / 200; });
    for (std::size_t k = 0; k < kConcepts; ++k) concepts::normalise(trainee.directions[k]);
    const auto steps = (job.gpu() != nullptr ? concepts::steps_on_gpu : concepts::steps_on_cpu)(trainee, job);
    const auto batch = compute::Random(0).permutation(kRows);
    const compute::AdamStep still{.rate = 0, .beta2 = 1, .epsilon = 1};
    const compute::AdamStep plain{.rate = 0.1F, .beta2 = 1, .epsilon = 1};
    steps->take(batch, still, still);  // Now some concepts are dead, and the rows change places with them below.
    std::vector<std::uint32_t> few(kRows, batch[0]);
    steps->take(few, still, still);
    steps->take(batch, plain, plain);
    steps->finish();
    std::vector<float> weights;
    for (auto* p : {&trainee.encoder, &trainee.directions, &trainee.encoder_bias, &trainee.bias})
      std::ranges::copy(p->values(), std::back_inserter(weights));
    return weights;
  };
  EXPECT_THAT(trained(compute::Job(1, {}, engine::gpu_for(Device::kCuda))),
              ::testing::Pointwise(::testing::FloatNear(1e-5F), trained(compute::Job())));
}

TEST_F(Emulated, TheIndexStaysResidentUntilItsStoreCloses) {
  PlantedStore planted(6000, Metric::kCosine, 128);
  Store store = open(planted);
  const auto queries = joined(std::span(planted.items).first(11));
  const auto uploads = [&] {
    const std::size_t before = emulation().uploaded;
    const auto found = store.search_batch(queries, {.reasons = 1}, varied_filters(11));
    EXPECT_EQ(found[0].plan.strategy, Plan::Strategy::kFlatIndex);
    store.exemplars("item-1", "item-2");
    return emulation().uploaded - before;
  };
  const std::size_t first = uploads();
  EXPECT_LT(uploads(), first / 50);
  planted.store.add(planted_items(5, 128, 9000));
  store.refresh();
  EXPECT_LT(uploads(), first / 50);
}

TEST_F(Emulated, ABuildStreamsItemsThatOutgrowTheGpu) {
  const TempFolder folder;
  const auto items = planted_items(5000, 128);
  BuildOptions options = quick_options();
  options.device = Device::kCuda;
  const Info roomy = Store::build(folder / "roomy", items, options);
  emulation().memory = sizeof(float) * 5000 * 128 / 2;
  const Info cramped = Store::build(folder / "cramped", items, options);
  EXPECT_EQ(cramped.dictionary, roomy.dictionary);
  EXPECT_NEAR(static_cast<double>(cramped.pairs), static_cast<double>(roomy.pairs), 10);
  EXPECT_THAT(Store::verify(folder / "cramped"), ::testing::IsEmpty());
}

TEST_F(Emulated, TooLittleMemoryIsAnErrorThatLosesNothing) {
  const PlantedStore planted(3000);
  const Store store = open(planted);
  const auto queries = joined(std::span(planted.items).first(40));
  emulation().memory = 50'000;
  EXPECT_FAILS(store.search_batch(queries), kDevice, "too little memory");
  EXPECT_FAILS(store.search_batch(queries, {.where = "sale"}), kDevice, "too little memory");
  BuildOptions options = quick_options();
  options.device = Device::kCuda;
  EXPECT_FAILS(Store::build(planted.folder / "t", planted.items, options), kDevice, "`device=cpu`");
  EXPECT_FALSE(fs::exists(planted.folder / "t"));

  emulation().memory = 600'000;  // A few queries at a time.
  const auto found = store.search_batch(queries, {.where = "sale"});
  EXPECT_EQ(ids_of(found.at(39)), ids_of(store.search(planted.items[39].vector, {.where = "sale"})));
}

}  // namespace
}  // namespace whyvec::testing

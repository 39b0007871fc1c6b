#include <fstream>
#include <random>
#include <thread>

#include "tests/fixtures.h"
#include "tests/model.h"
#include "whyvec/ingest.h"
#include "whyvec/json.h"

namespace whyvec::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;

// A query of every kind.
std::string answers(const Store& store) {
  std::string all = to_json(store.list({"price > 5 OR concept('first')", kAll})) + to_json(store.explain_group("sale"));
  for (const std::string id : {"item-1", "item-333", "item-5000"}) {
    all += to_json(store.get(id).value_or(StoredItem{})) + to_json(store.explain(id, "item-2")) +
           to_json(store.search_id(id, {.reasons = 2}), 0) + to_json(store.exemplars(id, "item-2"));
  }
  return all;
}

// A store as a killed writer leaves it, with writes in its log.
class Operation : public ::testing::Test {
 protected:
  void SetUp() override {
    Store::build(folder_ / "live", planted_items(600, 16), quick_options());
    Store writer = Store::open(folder_ / "live", {.write = true});
    writer.name(std::vector<ConceptName>{{1, "first", 0.01F}});
    writer.add(planted_items(5, 16, 5000));
    writer.write(Batch()
                     .remove("item-7")
                     .update("item-8", {{"price", std::string("mixed")}, {"id", true}})
                     .pair("item-3", "item-4"));
    expected_ = answers(writer);
    fs::copy(folder_ / "live", path_, fs::copy_options::recursive);
  }

  fs::path file_ending(const std::string& ending) const {
    std::vector<fs::path> files = files_under(path_);
    std::erase_if(files, [&](const fs::path& file) { return !file.string().ends_with(ending); });
    return std::ranges::max(files, {}, [](const fs::path& file) { return fs::file_size(file); });
  }

  std::pair<fs::path, std::size_t> file_holding(const std::string& extension, std::string_view bytes) const {
    for (const fs::path& file : files_under(path_)) {
      const std::size_t at = read_file(file).find(bytes);
      if (file.extension() == extension && at != std::string::npos) return {file, at};
    }
    throw std::runtime_error("no file holds the bytes");
  }

  static void flip(const fs::path& file, std::size_t at, unsigned bits = 0x10) {
    std::string bytes = read_file(file);
    bytes[at] = static_cast<char>(static_cast<unsigned char>(bytes[at]) ^ bits);
    write_file(file, bytes);
  }

  TempFolder folder_;
  fs::path path_ = folder_ / "s";
  std::string expected_;
};

TEST_F(Operation, AFlippedByteNeverGivesAWrongAnswer) {
  std::mt19937 random(1);
  std::size_t refused = 0;
  for (const fs::path& file : files_under(path_)) {
    const std::size_t size = fs::file_size(file);
    for (std::size_t i = 0; i < std::min<std::size_t>(size, 48); ++i) {
      const std::array places = {i / 3, size - 1 - i / 3, random() % size};
      const unsigned bits = 1U << (random() % 8);
      flip(file, places[i % 3], bits);
      for (const bool write : {false, true}) {
        if (write && i % 4 != 0) continue;
        if (write) fs::copy(path_, folder_ / "copy", fs::copy_options::recursive);
        try {
          ASSERT_EQ(answers(Store::open(write ? folder_ / "copy" : path_, {.write = write})), expected_)
              << file << ' ' << places[i % 3];
        } catch (const Error& error) {
          ASSERT_THAT(error.code(), ::testing::AnyOf(ErrorCode::kCorruption, ErrorCode::kUnsupported))
              << file << error.what();
          ++refused;
        }
        fs::remove_all(folder_ / "copy");
      }
      flip(file, places[i % 3], bits);
    }
  }
  EXPECT_GT(refused, 100);
}

TEST_F(Operation, ADamagedIndexIsNamedAndRepaired) {
  EXPECT_FALSE(Store::repair(path_).rebuilt);
  for (const std::string kind : {".rows", ".codes0", ".pairs", ".cells", ".effort"}) {
    for (const int harm : {0, 1, 2}) {
      const fs::path file = file_ending(kind);
      if (harm == 0) flip(file, fs::file_size(file) / 2);
      if (harm == 1) fs::resize_file(file, fs::file_size(file) / 2);
      if (harm == 2) {
        fs::remove(file);
        EXPECT_FAILS(Store::open(path_), kCorruption, "whyvec repair");
      }
      EXPECT_THAT(Store::verify(path_), ::testing::ElementsAre(HasSubstr(file.filename())));
      EXPECT_TRUE(Store::repair(path_).rebuilt);
      EXPECT_THAT(Store::verify(path_), IsEmpty());
      EXPECT_EQ(answers(Store::open(path_)), expected_);
    }
  }
}

TEST_F(Operation, AWriterRebuildsTheIndexThatItFindsDamaged) {
  Store::open(path_, {.write = true}).compact();
  flip(file_ending(".pairs"), 100);
  Store::open(path_, {.write = true}).write(Batch().remove("item-9"));
  EXPECT_THAT(Store::verify(path_), IsEmpty());
}

TEST_F(Operation, ALogCutShortIsNoticedAndSalvagedOnlyOnRequest) {
  const fs::path log = file_ending(".log");
  fs::resize_file(log, fs::file_size(log) - 5);
  EXPECT_FAILS(Store::open(path_), kCorruption, "lacks the last 1 of");
  EXPECT_FAILS(Store::open(path_, {.write = true}), kCorruption, "`salvage`");
  EXPECT_FAILS(Store::repair(path_), kCorruption, "`salvage`");
  EXPECT_EQ(Store::repair(path_, true).writes_lost, 1);
  EXPECT_TRUE(Store::open(path_).get("item-7") && Store::open(path_).get("item-5000"));
}

TEST_F(Operation, DamagedRecordsAreSalvagedFromTheIndex) {
  flip(file_holding(".sst", "item-333").first, 1000);
  EXPECT_THAT(Store::verify(path_), ::testing::ElementsAre(HasSubstr(".sst")));
  EXPECT_EQ(Store::repair(path_, true).writes_lost, 0);
  EXPECT_THAT(Store::verify(path_), IsEmpty());
  EXPECT_EQ(answers(Store::open(path_)), expected_);
}

TEST_F(Operation, SalvageNamesTheItemsWhoseVectorsAreDamaged) {
  const std::vector<Item> items = planted_items(3000, 64);
  Store::build(path_, items, {.training = quick_options().training, .overwrite = true});
  const auto [file, at] = file_holding(".sst", {reinterpret_cast<const char*>(items[1500].vector.data()), 256});
  flip(file, at);
  EXPECT_FAILS(Store::open(path_).get("item-1500"), kCorruption, file.filename());
  EXPECT_FAILS(Store::repair(path_), kCorruption, file.filename());
  const std::vector<std::string> lost = Store::repair(path_, true).items_lost;
  EXPECT_THAT(lost, ::testing::AllOf(::testing::Contains("item-1500"), ::testing::SizeIs(::testing::Le(260))));
  EXPECT_THAT(Store::verify(path_), IsEmpty());
  const Store store = Store::open(path_);
  for (const Item& item : items) {
    EXPECT_EQ(store.get(item.id).value_or(StoredItem{}).vector,
              std::ranges::contains(lost, item.id) ? std::vector<float>() : item.vector);
  }
}

TEST_F(Operation, SalvageComputesDamagedCodesAndExplanationsAgain) {
  const std::vector<float> vector = Store::open(path_).at("item-1").vector;
  for (const fs::path& file : files_under(path_)) {
    const std::string bytes = read_file(file);
    if (file.extension() == ".sst" && bytes.contains("packs") &&
        !bytes.contains(std::string_view(reinterpret_cast<const char*>(vector.data()), 64)))
      flip(file, 1000);
  }
  EXPECT_THAT(Store::verify(path_), ::testing::ElementsAre(HasSubstr(".sst")));
  EXPECT_THAT(Store::repair(path_, true).items_lost, IsEmpty());
  EXPECT_EQ(answers(Store::open(path_)), expected_);
}

TEST_F(Operation, ALostPackIsNoticedAndSalvagedUnlessItHeldTheVectors) {
  Store::backup(path_, folder_ / "backup");
  const std::vector<float> vector = Store::open(path_).at("item-1").vector;
  std::size_t salvaged = 0;
  for (const fs::path& file : files_under(folder_ / "backup")) {
    const std::string bytes = read_file(file);
    if (file.extension() != ".sst" || !bytes.contains("packs")) continue;
    for (const bool whole : {true, false}) {
      fs::remove_all(path_);
      fs::copy(folder_ / "backup", path_, fs::copy_options::recursive);
      const fs::path lost = path_ / fs::relative(file, folder_ / "backup");
      whole ? static_cast<void>(fs::remove(lost)) : fs::resize_file(lost, 500);
      EXPECT_FAILS(Store::backup(path_, folder_ / "copy"), kCorruption, "backup");
      EXPECT_FAILS(Store::retrain(path_), kCorruption, "backup");
      if (bytes.contains(std::string_view(reinterpret_cast<const char*>(vector.data()), 64))) {
        EXPECT_FAILS(Store::repair(path_, true), kCorruption, "beyond salvage");
        continue;
      }
      EXPECT_THAT(Store::repair(path_, true).items_lost, IsEmpty());
      EXPECT_EQ(answers(Store::open(path_)), answers(Store::open(folder_ / "backup")));
      ++salvaged;
    }
  }
  EXPECT_EQ(salvaged, 4);
}

TEST_F(Operation, CompactLeavesNoTraceOfWhatWasRemoved) {
  Store store = Store::open(path_, {.write = true});
  const Item old = planted_items(1, 16, 20)[0];
  store.write(Batch()
                  .put({"secret-id", old.vector, {{"secret-field", std::string("secret-value")}}})
                  .pair("secret-id", "item-1"));
  store.write(Batch().remove("secret-id").remove(old.id));
  const auto traces = [&] {
    return std::ranges::count_if(files_under(path_), [&](const fs::path& file) {
      std::ifstream stream(file, std::ios::binary);  // Before compact(), RocksDB may be deleting the file.
      const std::string bytes(std::istreambuf_iterator<char>(stream), {});
      return bytes.contains("secret-") ||
             bytes.find(reinterpret_cast<const char*>(old.vector.data()), 0, 64) != std::string::npos;
    });
  };
  EXPECT_GT(traces(), 0);
  store.compact();
  EXPECT_EQ(traces(), 0);
  EXPECT_THAT(Store::verify(path_), IsEmpty());
}

TEST_F(Operation, AnExportBuildsAStoreWithTheSameAnswers) {
  Store::open(path_, {.write = true}).compact();  // Like an import, it learns the phrases from the present items.
  export_store(Store::open(path_), folder_ / "export");
  const Info info = build_from_files(folder_ / "again", {folder_ / "export"});
  EXPECT_EQ(info.dictionary, Store::open(path_).dictionary());
  EXPECT_EQ(info.own_pairs, 1);
  EXPECT_EQ(answers(Store::open(folder_ / "again")), answers(Store::open(path_)));
  EXPECT_FAILS(export_store(Store::open(path_), folder_ / "export"), kAlreadyExists, "exists");
}

TEST_F(Operation, ANewerFormatIsRefusedByName) {
  write_file(path_ / "WHYVEC", "format 3\nwhatever comes next\n");
  EXPECT_FAILS(Store::open(path_), kUnsupported, "has format 3, and this whyvec reads up to format 2");
  EXPECT_FAILS(Store::build(path_, planted_items(9, 4), {.overwrite = true}), kUnsupported, "format 3");
}

TEST(Backup, IsOneStateOfAStoreThatIsBeingWritten) {
  const TempFolder folder;
  Store writer = Store::create(folder / "s", Model::kDimensions);
  Model model(1, 2000);
  writer.write(model.step(100));
  Store::retrain(folder / "s");
  const std::jthread writing([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) writer.write(model.step(100));
  });
  for (const char* name : {"a", "b", "c"}) {
    Store::backup(folder / "s", folder / name);
    EXPECT_THAT(Store::verify(folder / name), IsEmpty());
    const Store copy = Store::open(folder / name);
    Model then(1, 2000);
    while (then.steps() < step_of(copy)) then.step(100);
    EXPECT_EQ(then.difference(copy), "");
  }
  EXPECT_FAILS(Store::backup(folder / "s", folder / "a"), kAlreadyExists, "another path");
}

}  // namespace
}  // namespace whyvec::testing

#include "tests/fixtures.h"
#include "whyvec/ingest.h"

namespace whyvec::testing {

std::vector<Item> real_items() {
  const fs::path folder = fs::path(WHYVEC_SOURCE_FOLDER) / ".cache/demo";
  std::vector<Item> items;
  if (!fs::exists(folder / "nouns.npy")) return items;
  const auto source = read_items({folder / "nouns.npy"}, {.meta = folder / "nouns.csv"});
  for (Item item; source->next(item);) items.push_back(item);
  return items;
}

}  // namespace whyvec::testing

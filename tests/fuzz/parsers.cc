// A libFuzzer target for every parser of ours. The first byte chooses one. Any Error is fine; a crash is not.

#include <array>
#include <cstdint>
#include <string_view>

#include "ingest/roles.h"
#include "ingest/table.h"
#include "query/filter/filter.h"
#include "storage/coding.h"
#include "whyvec/error.h"
#include "whyvec/options.h"

namespace {

using namespace whyvec;

void read_table(const char* name, std::string_view bytes, bool vectors) {
  const auto table = ingest::open_table({name, bytes}, ingest::purpose_with_ids({}, vectors));
  for (int rows = 0; rows < 1000 && table->next(); ++rows) {
    const auto id = ingest::find_id_column(*table, {});
    if (id) table->text(*id);
    ingest::Roles().metadata(*table);
    if (!vectors) continue;
    std::vector<float> vector;
    for (const std::size_t column : ingest::find_vector_columns(*table, {}, id)) table->append_floats(column, vector);
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  constexpr std::array kNames = {"a.csv", "a.jsonl", "a.npy", "a.npz", "a.fvecs", "a.bvecs", "a.safetensors"};
  if (size < 2) return 0;
  const std::string_view bytes(reinterpret_cast<const char*>(data) + 1, size - 1);
  const std::size_t choice = data[0] % 16;
  if (bytes.starts_with("PAR1") || bytes.starts_with("ARROW1") || bytes.starts_with("\xFF\xFF\xFF\xFF"))
    return -1;  // Arrow's own.
  try {
    if (choice < 14) read_table(kNames[choice / 2], bytes, choice % 2 == 1);
    if (choice == 14) query::parse_filter(bytes);
    if (choice == 14) query::parse_filter(bind_filter(bytes, {{"a", std::string(bytes)}, {"b", List{true}}}));
    if (choice == 15) storage::decode_metadata(bytes);
  } catch (const Error&) {
    return 0;
  }
  return 0;
}

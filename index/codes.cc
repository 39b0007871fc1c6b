#include "index/codes.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace whyvec::index {
namespace {

using compute::ConceptNumber;
using storage::SequenceNumber;

// A concept that occurs in more than one in this many rows also gets a bitmap.
constexpr std::size_t kCommon = 32;

struct CodesByRow {
  Array<char> values;
  std::vector<Codes::Extent> extents;
};

// scan(visit) calls visit(sequence number, code), by rising sequence number.
template <class Scan>
CodesByRow write_by_row(const Scan& scan, const Rows& rows, IndexWriter& out, NewPack pack) {
  const auto by_sequence = rows.by_sequence().all();
  ValueWriter values(out, std::move(pack));
  std::vector<Codes::Extent> extents(rows.size());
  std::string bytes;
  std::size_t i = 0;
  bool matched = true;
  scan([&](SequenceNumber sequence, compute::SparseView code) {
    matched = matched && i < rows.size() && rows.sequence(by_sequence[i]) == sequence;
    if (!matched) return;
    storage::pack_code(code, bytes);
    extents[by_sequence[i++]] = {values.add(sequence, bytes), code.size()};
  });
  if (!matched || i != rows.size())
    throw Error(ErrorCode::kCorruption, "items and codes do not match: restore a backup");
  CodesByRow codes{{values.finish(), nullptr}, std::move(extents)};
  out.add("extents", codes.extents);
  return codes;
}

// Calls visit(block, row, concept, activation, whether it is the concept's first entry in the block), by rising row.
template <class Visit>
void for_each_entry(const CodesByRow& codes, const Rows& rows, std::size_t concepts, const Visit& visit) {
  std::vector<std::uint32_t> last_block(concepts, ~0U);
  for (std::uint32_t number = 0; number < rows.blocks(); ++number) {
    const Block block = rows.block(number);
    for (Row row = block.first; row < block.first + block.rows; ++row) {
      if (row + 4 < rows.size()) codes.extents[row + 4].in(codes.values).prefetch();
      const auto [numbers, values] = codes.extents[row].in(codes.values);
      for (std::size_t i = 0; i < numbers.size(); ++i)
        visit(block, row, numbers[i], values[i], std::exchange(last_block[numbers[i]], number) != number);
    }
  }
}

void write_by_concept(const CodesByRow& codes, const Rows& rows, std::size_t concepts, IndexWriter& out) {
  std::vector<std::uint32_t> entries(concepts);
  std::vector<std::uint32_t> blocks(concepts, 1);
  for_each_entry(codes, rows, concepts, [&](const Block&, Row, ConceptNumber k, float, bool opens) {
    ++entries[k];
    blocks[k] += opens ? 1 : 0;
  });
  std::vector<std::uint32_t> directory_words(concepts);
  std::vector<std::uint32_t> flat_words(concepts);
  for (std::size_t k = 0; k < concepts; ++k) {
    if (entries[k] > 0) directory_words[k] = static_cast<std::uint32_t>(compute::ceil_div(rows.blocks(), 64));
    if (entries[k] > kCommon + rows.size() / kCommon)
      flat_words[k] = static_cast<std::uint32_t>(words_for(rows.size()));
  }
  const auto slots = out.add_runs<std::uint16_t>("slots", entries);
  const auto activations = out.add<float>("activations", slots.values.size());
  const auto starts = out.add_runs<std::uint32_t>("block entries", blocks);
  const auto directories = out.add_runs<DirectoryWord>("directories", directory_words);
  const auto flats = out.add_runs<std::uint64_t>("flats", flat_words);
  const auto sums = out.add<double>("sums", concepts);

  std::ranges::fill(entries, 0);
  std::ranges::fill(blocks, 0);
  for_each_entry(codes, rows, concepts,
                 [&](const Block& block, Row row, ConceptNumber k, float activation, bool opens) {
                   if (opens) {
                     DirectoryWord& word = directories[k][block.number / 64];
                     if (word.blocks == 0) word.before = blocks[k];
                     set_bit({&word.blocks, 1}, block.number % 64);
                     starts[k][blocks[k]++] = entries[k];
                   }
                   if (flat_words[k] > 0) set_bit(flats[k], row);
                   sums[k] += activation;
                   activations[slots.starts[k] + entries[k]] = activation;
                   slots[k][entries[k]++] = static_cast<std::uint16_t>(row - block.first);
                 });
  for (std::size_t k = 0; k < concepts; ++k) starts[k].back() = entries[k];
}

}  // namespace

Postings::Entries Postings::entries_of(const Block& block) const {
  if (count == 0) return {};
  const DirectoryWord& word = directory[block.number / 64];
  if (!word.lists(block.number)) return {};
  const std::uint32_t* bounds = &starts[word.position_of(block.number)];
  return {bounds[0], bounds[1] - bounds[0]};
}

void Postings::prefetch(const Block& block, float threshold) const {
  if (reads_flat(threshold)) {
    __builtin_prefetch(&flat[block.first / 64]);
    __builtin_prefetch(&flat[block.first / 64 + Mask{}.size()]);
  } else if (const Entries entries = entries_of(block); entries.count > 0) {
    __builtin_prefetch(&slots.unchecked()[entries.first]);
    __builtin_prefetch(&slots.unchecked()[entries.first + entries.count - 1]);
    if (threshold > 0) compute::prefetch(activations.unchecked().subspan(entries.first, entries.count));
  }
}

// Calls visit(slot, whether it is above the threshold).
template <class Visit>
void Postings::for_each_slot(Entries entries, float threshold, const Visit& visit) const {
  const auto rows = slots.read(entries.first, entries.count);
  if (threshold == 0) {
    for (const std::uint16_t slot : rows) visit(slot, true);
  } else {
    const auto strengths = activations.read(entries.first, entries.count);
    for (std::size_t i = 0; i < rows.size(); ++i) visit(rows[i], strengths[i] > threshold);
  }
}

Mask Postings::above(const Block& block, float threshold) const {
  if (reads_flat(threshold)) return mask_at(&flat[block.first / 64], block.first);
  Mask mask{};
  // Slots ascend, so each word's bits can accumulate in a register, and no store depends on the previous one.
  std::uint64_t bits = 0;
  unsigned word = 0;
  for_each_slot(entries_of(block), threshold, [&](unsigned slot, bool is_above) {
    bits &= 0 - std::uint64_t{slot / 64 == word};
    bits |= std::uint64_t{is_above} << (slot % 64);
    mask[word = slot / 64] = bits;
  });
  return mask;
}

std::vector<Row> Postings::list_all(const Rows& rows, float threshold) const {
  if (reads_flat(threshold)) return list_set_bits(flat, count);
  // Blocks have few entries each, so a loop over each one's entries would mostly mispredict. Instead, a block's first
  // row is noted at its first entry, and one loop carries it forward.
  std::vector<Row> found(count);
  const std::uint32_t* start = starts.data();
  for (std::uint32_t word = 0; word < directory.size(); ++word)
    for_each_bit({&directory[word].blocks, 1},
                 [&](std::uint32_t bit) { found[*start++] = rows.block(word * 64 + bit).first; });
  Row first = 0;
  std::size_t entry = 0;
  std::size_t kept = 0;
  for_each_slot({0, count}, threshold, [&](unsigned slot, bool is_above) {
    first = std::max(first, found[entry++]);
    found[kept] = first + slot;
    kept += static_cast<std::size_t>(is_above);
  });
  found.resize(kept);
  return found;
}

bool Postings::is_above(const Rows& rows, Row row, float threshold) const {
  if (!flat.empty() && (threshold == 0 || !test_bit(flat, row))) return test_bit(flat, row);
  const Block block = rows.block_of(row);
  const Entries entries = entries_of(block);
  const auto listed = slots.read(entries.first, entries.count);
  const auto found = std::ranges::lower_bound(listed, row - block.first);
  return found != listed.end() && *found == row - block.first &&
         (threshold == 0 || activations[entries.first + static_cast<std::size_t>(found - listed.begin())] > threshold);
}

std::size_t Postings::list(const Block& block, float threshold, std::size_t most, Row* out) const {
  const Entries entries = entries_of(block);
  if (entries.count > most) return kUnlisted;
  std::size_t found = 0;
  for_each_slot(entries, threshold, [&, first = block.first](unsigned slot, bool is_above) {
    out[found] = first + slot;
    found += static_cast<std::size_t>(is_above);
  });
  return found;
}

IndexFile Codes::build(const std::function<void(const Visit&)>& scan, std::size_t concepts, const Rows& rows,
                       const Address& address, std::string_view kind, NewPack pack) {
  IndexWriter out(address, kind);
  write_by_concept(write_by_row(scan, rows, out, std::move(pack)), rows, concepts, out);
  return out.finish();
}

Codes::Codes(IndexFile file)
    : file_(std::move(file)),
      values_(file_.values()),
      extents_(file_.array<Extent>("extents")),
      slots_(file_.runs<std::uint16_t>("slots")),
      activations_(file_.array<float>("activations")),
      starts_(file_.runs<std::uint32_t>("block entries")),
      directories_(file_.runs<DirectoryWord>("directories")),
      flats_(file_.runs<std::uint64_t>("flats")),
      sums_(file_.array<double>("sums")) {}

Postings Codes::postings(ConceptNumber k) const {
  const std::size_t first = slots_.starts[k];
  const std::size_t size = count(k);
  return {size,      directories_[k], starts_[k], slots_.values.part(first, size), activations_.part(first, size),
          flats_[k], &resident_};
}

}  // namespace whyvec::index

#include "engine/verification.h"

#include <algorithm>
#include <format>
#include <functional>

#include "engine/contents.h"
#include "engine/loading.h"
#include "index/segments.h"
#include "storage/coding.h"

namespace whyvec::engine {
namespace {

using index::Row;
using index::Snapshot;
using storage::SequenceNumber;

class Comparison {
 public:
  Comparison(const Snapshot& snapshot, const storage::View& view, const compute::Job& job)
      : snapshot_(snapshot), view_(view), job_(job), all_{0, snapshot.manifest.next_sequence} {}

  void run() {
    storage::scan_items(view_, all_, [&](SequenceNumber sequence, std::string_view record) {
      compare("item", sequence, [&](Row row) {
        return snapshot_.record(row) == record && snapshot_.find(storage::decode_id(record)) == row;
      });
    });
    finish("items", snapshot_.items());
    storage::scan_vectors(view_, all_, [&](SequenceNumber sequence, std::string_view bytes) {
      compare("vector", sequence, [&](Row row) {
        return std::ranges::equal(snapshot_.vector(row), compute::Floats(bytes, snapshot_.dimensions()));
      });
    });
    finish("vectors", snapshot_.items());
    storage::scan_codes(view_, all_, [&](SequenceNumber sequence, compute::SparseView code) {
      compare("code", sequence, [&](Row row) {
        const compute::SparseView indexed = snapshot_.code(row);
        return std::ranges::equal(indexed.numbers, code.numbers) && std::ranges::equal(indexed.values, code.values);
      });
    });
    finish("codes", snapshot_.spaces.empty() ? 0 : snapshot_.items());
    if (storage::read_geo_model(view_) != (snapshot_.geo() ? snapshot_.geo()->record() : ""))
      differs("disagrees with the geographic model");
    compare_pairs();
    finish("pairs", info_of(snapshot_).pairs);
  }

 private:
  [[noreturn]] void differs(std::string_view how) const { throw index::Damage(snapshot_.generation.index(), how); }

  void count(std::string_view kind, SequenceNumber sequence, bool agrees) {
    if (!agrees) differs(std::format("disagrees with the {} of sequence {}", kind, sequence));
    if (++seen_ % 65536 == 0) job_.report(std::format("comparing each {}", kind), seen_, 0);
  }

  void compare(std::string_view kind, SequenceNumber sequence, const std::function<bool(Row)>& agrees) {
    const auto row = snapshot_.find(sequence);
    count(kind, sequence, row && agrees(*row));
  }

  void finish(std::string_view kinds, std::size_t indexed) {
    if (seen_ != indexed) differs(std::format("has {} {}, and the records have {}", indexed, kinds, seen_));
    seen_ = 0;
  }

  void compare_pairs() {
    auto segment = snapshot_.segments.begin();
    std::string scratch;
    storage::scan_pairs(view_, all_, [&](SequenceNumber sequence, const storage::PairRecord& record) {
      while (sequence >= segment->record.range.end) ++segment;
      const index::Pairs& pairs = *segment->pairs;
      const auto pair = pairs.find(sequence);
      const auto agrees = [&](index::PairNumber number) {
        const index::Pairs::Ends ends = pairs.ends()[number];
        const compute::ExplanationCode code = snapshot_.explanation(pairs, number);
        return snapshot_.is_live(*segment, number) && snapshot_.sequence(ends[0]) == record.a &&
               snapshot_.sequence(ends[1]) == record.b &&
               std::string_view(code.bytes, code.size()) == index::explanation_of(record, snapshot_, ends, scratch);
      };
      count("pair", sequence, pair && agrees(*pair));
    });
  }

  const Snapshot& snapshot_;
  const storage::View& view_;
  const compute::Job& job_;
  storage::Range all_;
  std::size_t seen_ = 0;
};

}  // namespace

Findings verify(const storage::StoreFolder& folder, const compute::Job& job) {
  Findings findings;
  try {
    storage::check_records(*read_store(folder, job, nullptr, IndexFrom::kNowhere).view);
    const Reading reading = read_store(folder, job);
    findings.outdated = reading.snapshot->is_indexed_in_memory();
    index::check_files(*reading.snapshot, job);
    Comparison(*reading.snapshot, *reading.view, job).run();
  } catch (const index::Damage& damage) {
    findings.in_index.emplace_back(damage.what());
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCorruption) throw;
    findings.in_records.emplace_back(error.what());
  }
  return findings;
}

}  // namespace whyvec::engine

#include "storage/records.h"

#include <crc32c/crc32c.h>

#include <algorithm>
#include <array>
#include <bit>
#include <format>
#include <iterator>
#include <unordered_set>
#include <utility>

#include "compute/floats.h"
#include "compute/text.h"
#include "storage/coding.h"
#include "whyvec/error.h"

namespace whyvec::storage {
namespace {

constexpr std::string_view kManifest = "S";
constexpr std::string_view kBackground = "B";
constexpr std::string_view kOwnConcepts = "O";
constexpr std::string_view kGeoModel = "G";
constexpr std::string_view kGivenSpaces = "X";
constexpr std::string_view kPhrases = "W";
constexpr std::string_view kIgnored = "Z";
constexpr std::string_view kItem = "I";
constexpr std::string_view kVector = "V";
constexpr std::string_view kCode = {"C\0", 2};
constexpr std::string_view kPair = "P";
constexpr std::string_view kTombstone = "R";
constexpr std::string_view kJournal = "J";

std::string dictionary_key(std::uint8_t space) { return {'D', static_cast<char>(space)}; }
std::string names_key(std::uint8_t space) { return {'N', static_cast<char>(space)}; }

// Big-endian, so that keys sort by sequence number.
std::string key_of(std::string_view prefix, SequenceNumber sequence) {
  const SequenceNumber reversed = std::byteswap(sequence);
  return std::string(prefix).append(reinterpret_cast<const char*>(&reversed), sizeof reversed);
}

template <class Visit>
void scan_range(const View& view, std::string_view prefix, Range range, const Visit& visit) {
  view.scan(key_of(prefix, range.first), key_of(prefix, range.end), [&](std::string_view key, std::string_view value) {
    SequenceNumber reversed = 0;
    Decoder(key.substr(prefix.size()))(reversed);
    visit(std::byteswap(reversed), value);
  });
}

void fields(auto& io, MaybeConst<Manifest> auto& s) {
  io(s.metric, s.dimensions, s.pairs_per_item, s.distinct);
  io(s.writes, s.items, s.next_sequence, s.numbered, s.next_number);
  io(s.dictionary, s.names_version, s.variance, s.error, s.dead_share, s.recall, s.filtered_recall, s.new_items,
     s.new_error);
  io(s.next_file);
  io.count(s.segments);
  for (auto& segment : s.segments) io(segment.file, segment.range.first, segment.range.end);
  io(s.stage, s.recipe);
  if (io.has_more()) io(s.compactions);
  if (io.has_more()) io(s.puts_until_naming);
  if (io.has_more()) io(s.packed);
}

void fields(auto& io, MaybeConst<Dictionary> auto& d) {
  io(d.dimensions, d.active, d.grouped, d.input_length, d.first_number);
  io(d.encoder, d.encoder_bias, d.directions, d.bias, d.threshold, d.gain, d.shift);
}

void fields(auto& io, MaybeConst<std::vector<ConceptName>> auto& names) {
  io.count(names);
  for (auto& name : names) io(name.number, name.name, name.threshold, name.origin, name.strength);
}

void fields(auto& io, MaybeConst<Phrases> auto& all) {
  io.count(all.phrases);
  for (auto& p : all.phrases) io(p.text, p.step, p.threshold, p.prior, p.built_in, p.from_model);
  io(all.directions, all.item_mean, all.spread, all.model_mean);
  io.count(all.candidates);
  for (auto& list : all.candidates) {
    io.count(list);
    for (auto& candidate : list) io(candidate.phrase, candidate.alignment);
  }
  if (io.has_more()) io(all.for_photos);
}

void fields(auto& io, MaybeConst<std::vector<compute::ConceptNumber>> auto& numbers) {
  io.count(numbers);
  for (auto& number : numbers) io(number);
}

void fields(auto& io, MaybeConst<Background> auto& b) {
  io(b.model.folder, b.model.photo_probe, b.model.text_probe);
  io.count(b.queries);
  for (auto& query : b.queries) io(query);
  if (!io.has_more()) return;
  io(b.model.text_field, b.declared_fields, b.names_to_review, b.concepts_to_review);
  io.count(b.history);
  for (auto& digest : b.history) io(digest);
  if (io.has_more()) io(b.keywords, b.language, b.passages);
}

void fields(auto& io, MaybeConst<std::vector<OwnConcept>> auto& all) {
  io.count(all);
  for (auto& own : all) io(own.name, own.encoder, own.direction, own.bias, own.threshold);
  if (!io.has_more()) return;
  for (auto& own : all) io(own.examples, own.counter_examples, own.odds, own.share);
}

void fields(auto& io, MaybeConst<std::vector<ItemChange>> auto& changes) {
  io.count(changes);
  for (auto& change : changes) io(change.id, change.whole, change.vector, change.codes, change.fields);
}

std::string encode(const auto& record) {
  Encoder out;
  fields(out, record);
  return out.bytes();
}

template <class Record>
std::optional<Record> find(const View& view, std::string_view key) {
  std::optional<Record> record;
  view.scan(key, std::string(key) + '\0', [&](std::string_view /*key*/, std::string_view value) {
    Decoder in(value);
    fields(in, record.emplace());
  });
  return record;
}

void erase_range(Transaction& transaction, std::string_view prefix, Range range) {
  std::vector<SequenceNumber> sequences;
  scan_range(transaction, prefix, range,
             [&](SequenceNumber sequence, std::string_view /*value*/) { sequences.push_back(sequence); });
  for (const SequenceNumber sequence : sequences) transaction.erase(key_of(prefix, sequence));
}

template <class Record>
Record require(std::optional<Record> record, std::string_view name) {
  if (!record) throw Error(ErrorCode::kCorruption, std::format("the store has lost its {}: restore a backup", name));
  return *std::move(record);
}

// Empty if there is no such record.
std::string bytes_at(const View& view, std::string_view key) {
  std::string bytes;
  view.scan(key, std::string(key) + '\0', [&](std::string_view /*key*/, std::string_view value) { bytes = value; });
  return bytes;
}

std::string fingerprint_of(std::string_view bytes) {
  const std::size_t half = bytes.size() / 2;
  return std::format("{:08x}{:08x}", crc32c::Crc32c(bytes.substr(0, half)), crc32c::Crc32c(bytes));
}

// Reads the packs' part of a scan.
class Packs {
 public:
  Packs(const View& view, Range range) : view_(view), rest_(range) {
    if (range.first > 0) return;
    const auto manifest = find<Manifest>(view, kManifest);
    if (!manifest || !manifest->packed || manifest->segments[0].range.end == 0) return;
    file_ = manifest->segments[0].file;
    has_codes_ = !manifest->dictionary.empty();
    rest_.first = manifest->segments[0].range.end;
    const std::vector<SequenceNumber> removed = read_tombstones(view, {rest_.first, ~SequenceNumber{0}});
    removed_.insert(removed.begin(), removed.end());
  }

  Range rest() const { return rest_; }
  bool is_removed(SequenceNumber sequence) const { return removed_.contains(sequence); }

  template <class Visit>
  void scan(Packable kind, const Visit& visit) const {
    if (file_ == 0 || (kind == Packable::kCodes && !has_codes_)) return;
    scan_pack(view_, {file_, std::to_underlying(kind)}, [&](SequenceNumber sequence, std::string_view value) {
      if (!is_removed(sequence)) visit(sequence, value);
    });
  }

 private:
  const View& view_;
  Range rest_;
  std::uint64_t file_ = 0;
  bool has_codes_ = false;
  std::unordered_set<SequenceNumber> removed_;
};

void decode_pair(std::string_view value, PairRecord& pair) {
  Decoder in(value);
  pair.a = in.varint();
  pair.b = in.varint();
  std::uint8_t flags = 0;
  in(flags);
  pair.own = (flags & 1U) != 0;
  pair.explanation = flags < 2 ? "" : in.rest();
  if (flags < 2) in(pair.importances);
}

}  // namespace

void put_manifest(Sink& sink, const Manifest& manifest) { sink.put(kManifest, encode(manifest)); }
Manifest read_manifest(const View& view) { return require(find<Manifest>(view, kManifest), "manifest"); }

std::string put_dictionary(Sink& sink, std::uint8_t space, const Dictionary& dictionary) {
  const std::string bytes = encode(dictionary);
  sink.put(dictionary_key(space), bytes);
  return fingerprint_of(bytes);
}

Dictionary read_dictionary(const View& view, std::uint8_t space) {
  return require(find<Dictionary>(view, dictionary_key(space)), "dictionary");
}

std::string fingerprint(const Dictionary& dictionary) { return fingerprint_of(encode(dictionary)); }

void put_names(Sink& sink, std::uint8_t space, const std::vector<ConceptName>& names) {
  sink.put(names_key(space), encode(names));
}

std::vector<ConceptName> read_names(const View& view, std::uint8_t space) {
  return find<std::vector<ConceptName>>(view, names_key(space)).value_or(std::vector<ConceptName>{});
}

void put_phrases(Sink& sink, const Phrases& phrases) { sink.put(kPhrases, encode(phrases)); }
std::optional<Phrases> read_phrases(const View& view) { return find<Phrases>(view, kPhrases); }

void put_ignored(Sink& sink, const std::vector<compute::ConceptNumber>& ignored) {
  sink.put(kIgnored, encode(ignored));
}

std::vector<compute::ConceptNumber> read_ignored(const View& view) {
  return find<std::vector<compute::ConceptNumber>>(view, kIgnored).value_or({});
}

std::vector<std::string> Background::keyword_fields() const {
  std::vector<std::string> all = keywords;
  std::erase_if(all, [&](const std::string& field) { return compute::equal_ignoring_case(field, model.text_field); });
  if (!model.text_field.empty()) all.insert(all.begin(), model.text_field);
  return all;
}

void put_background(Sink& sink, const Background& background) { sink.put(kBackground, encode(background)); }
Background read_background(const View& view) { return find<Background>(view, kBackground).value_or(Background{}); }

void put_own_concepts(Sink& sink, const std::vector<OwnConcept>& own) { sink.put(kOwnConcepts, encode(own)); }

std::vector<OwnConcept> read_own_concepts(const View& view) {
  return find<std::vector<OwnConcept>>(view, kOwnConcepts).value_or(std::vector<OwnConcept>{});
}

void put_geo_model(Sink& sink, std::string_view bytes) { sink.put(kGeoModel, bytes); }

std::string read_geo_model(const View& view) { return bytes_at(view, kGeoModel); }

void put_given_spaces(Sink& sink, std::vector<GivenSpace> spaces) {
  sink.put(kGivenSpaces, to_bytes(GivenSpacesFile{std::move(spaces)}));
}

std::vector<GivenSpace> read_given_spaces(const View& view) {
  const std::string bytes = bytes_at(view, kGivenSpaces);
  return bytes.empty() ? std::vector<GivenSpace>() : given_spaces_from(bytes).spaces;
}

void put_item(Sink& sink, SequenceNumber sequence, std::string_view record, std::span<const float> vector) {
  sink.put(key_of(kItem, sequence), record);
  thread_local std::string scratch;
  sink.put(key_of(kVector, sequence), compute::narrow(vector, scratch));
}

void scan_items(const View& view, Range range, const std::function<void(SequenceNumber, std::string_view)>& visit) {
  scan_range(view, kItem, range, visit);
}

std::unique_ptr<PackWriter> new_pack(const View& view, std::uint64_t file, Packable kind) {
  if (kind == Packable::kVectors) {  // An interrupted merge or build may have left packs, even under this number.
    const Manifest manifest = read_manifest(view);
    discard_packs_except(view, manifest.packed ? manifest.segments[0].file : 0);
  }
  return std::make_unique<PackWriter>(view, PackId{file, std::to_underlying(kind)});
}

void discard_replaced(const Database& database, const Manifest& manifest) {
  if (!manifest.packed) return;
  discard_packs_except(*database.view(), manifest.segments[0].file);
  const auto packed = [&](std::string_view prefix) {
    return std::pair(key_of(prefix, 0), key_of(prefix, manifest.segments[0].range.end));
  };
  database.discard_ranges(std::array{packed(kVector), packed(kCode), packed(kPair)});
}

void check_records(const View& view) {
  const auto ignore = [](auto /*key*/, std::string_view /*value*/) {};
  view.scan("", "", ignore);
  const Packs packs(view, {});
  for (const Packable kind : {Packable::kVectors, Packable::kCodes, Packable::kPairs}) packs.scan(kind, ignore);
}

void copy_records(const View& view, Sink& sink, const std::function<void()>& tick) {
  const auto copy = [&](std::string_view key, std::string_view value) {
    sink.put(key, value);
    tick();
  };
  std::string first;
  for (const char skipped : {kCode[0], kJournal[0], kPair[0], kManifest[0], kVector[0]}) {
    view.scan(first, std::string(1, skipped), copy);
    first.assign(1, static_cast<char>(skipped + 1));
  }
  view.scan(first, "", copy);
  Manifest manifest = read_manifest(view);
  const Range all{0, manifest.next_sequence};
  scan_vectors(view, all,
               [&](SequenceNumber sequence, std::string_view bytes) { copy(key_of(kVector, sequence), bytes); });
  scan_codes(view, all, [&](SequenceNumber sequence, compute::SparseView code) {
    put_code(sink, sequence, code);
    tick();
  });
  scan_pairs(view, all, [&](SequenceNumber sequence, const PairRecord& pair) {
    copy(key_of(kPair, sequence), encode_pair(pair));
  });
  manifest.packed = false;
  put_manifest(sink, manifest);
}

void scan_vectors(const View& view, Range range, const std::function<void(SequenceNumber, std::string_view)>& visit) {
  const Packs packs(view, range);
  packs.scan(Packable::kVectors, visit);
  scan_range(view, kVector, packs.rest(), visit);
}

void put_code(Sink& sink, SequenceNumber sequence, compute::SparseView code) {
  Encoder out;
  out(code);
  sink.put(key_of(kCode, sequence), out.bytes());
}

void pack_code(compute::SparseView code, std::string& out) {
  out.assign(reinterpret_cast<const char*>(code.values.data()), code.values.size_bytes());
  out.append(reinterpret_cast<const char*>(code.numbers.data()), code.numbers.size_bytes());
  out.resize(compute::round_up(out.size(), sizeof(float)));
}

void scan_codes(const View& view, Range range, const std::function<void(SequenceNumber, compute::SparseView)>& visit) {
  compute::SparseVector code;
  const Packs packs(view, range);
  packs.scan(Packable::kCodes, [&](SequenceNumber sequence, std::string_view value) {
    const std::size_t size = value.size() / (sizeof(float) + sizeof(compute::ConceptNumber));
    code.values.resize(size);
    code.numbers.resize(size);
    const std::size_t read = value.copy(reinterpret_cast<char*>(code.values.data()), size * sizeof(float));
    value.copy(reinterpret_cast<char*>(code.numbers.data()), size * sizeof(compute::ConceptNumber), read);
    visit(sequence, code.view());
  });
  scan_range(view, kCode, packs.rest(), [&](SequenceNumber sequence, std::string_view value) {
    Decoder{value}(code);
    visit(sequence, code.view());
  });
}

std::string encode_pair(const PairRecord& pair) {
  Encoder out;
  out.varint(pair.a);
  out.varint(pair.b);
  out(static_cast<std::uint8_t>((pair.own ? 1 : 0) + (pair.explanation.empty() ? 0 : 2)));
  if (pair.explanation.empty()) out(pair.importances.view());
  return out.bytes() + std::string(pair.explanation);
}

void put_pair(Sink& sink, SequenceNumber sequence, const PairRecord& pair) {
  sink.put(key_of(kPair, sequence), encode_pair(pair));
}

void scan_pairs(const View& view, Range range, const std::function<void(SequenceNumber, const PairRecord&)>& visit) {
  PairRecord pair;
  const Packs packs(view, range);
  const auto take = [&](SequenceNumber sequence, std::string_view value) {
    decode_pair(value, pair);
    if (!packs.is_removed(pair.a) && !packs.is_removed(pair.b)) visit(sequence, pair);
  };
  packs.scan(Packable::kPairs, take);
  scan_range(view, kPair, packs.rest(), take);
}

void erase_item(Transaction& transaction, SequenceNumber sequence) {
  for (const std::string_view prefix : {kItem, kVector, kCode}) transaction.erase(key_of(prefix, sequence));
}

void erase_pair(Transaction& transaction, SequenceNumber sequence) { transaction.erase(key_of(kPair, sequence)); }

void put_tombstone(Sink& sink, SequenceNumber sequence, SequenceNumber removed) {
  Encoder out;
  out(removed);
  sink.put(key_of(kTombstone, sequence), out.bytes());
}

std::vector<SequenceNumber> read_tombstones(const View& view, Range range) {
  std::vector<SequenceNumber> removed;
  scan_range(view, kTombstone, range,
             [&](SequenceNumber /*sequence*/, std::string_view value) { Decoder{value}(removed.emplace_back()); });
  return removed;
}

void erase_tombstones(Transaction& transaction, Range range) { erase_range(transaction, kTombstone, range); }

void put_journal_entry(Sink& sink, Range range, const std::vector<ItemChange>& changes) {
  Encoder out;
  out(range.end);
  fields(out, changes);
  sink.put(key_of(kJournal, range.first), out.bytes());
}

std::optional<std::vector<ItemChange>> read_journal(const View& view, Range range) {
  std::vector<ItemChange> all;
  SequenceNumber reached = range.first;
  scan_range(view, kJournal, range, [&](SequenceNumber first, std::string_view value) {
    if (first != reached) return;
    Decoder in(value);
    in(reached);
    std::vector<ItemChange> changes;
    fields(in, changes);
    std::ranges::move(changes, std::back_inserter(all));
  });
  return reached == range.end ? std::optional(std::move(all)) : std::nullopt;
}

void erase_journal(Transaction& transaction) { erase_range(transaction, kJournal, {0, ~SequenceNumber{0}}); }

}  // namespace whyvec::storage

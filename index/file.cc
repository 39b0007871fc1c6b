#include "index/file.h"

#include <crc32c/crc32c.h>

#include <algorithm>
#include <format>
#include <utility>

#include "compute/matrix.h"
#include "storage/coding.h"

namespace whyvec::index {
namespace {

using storage::File;

// Index files are derived, so a change of layout needs no migration: raise this, and they are rebuilt.
constexpr std::uint32_t kLayoutVersion = 9;
constexpr std::size_t kPage = Checksums::kBlock;  // A multiple of every page size.
constexpr std::size_t kHugePage = 2U << 20U;
constexpr std::size_t kTrailerBytes = 12;  // The table's offset and its checksum.

std::uint32_t checksum(std::span<const std::byte> bytes) {
  return crc32c::Crc32c(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

std::span<const std::byte> block_of(std::span<const std::byte> bytes, std::size_t block) {
  const auto rest = bytes.subspan(block * Checksums::kBlock);
  return rest.first(std::min(Checksums::kBlock, rest.size()));
}

}  // namespace

Damage::Damage(const storage::Path& file, std::string_view what)
    : Error(ErrorCode::kCorruption,
            file.extension() == ".sst"
                ? std::format("the record file {} {}: restore a backup, or run `repair` with `salvage`", file.string(),
                              what)
                : std::format("the index file {} {}: run `whyvec repair`", file.string(), what)) {}

storage::Path Address::path(std::string_view kind) const {
  return folder / std::format("{:06}.{}{}", stamp.file, prefix, kind);
}

Checksums::Checksums(storage::Path path, std::span<const std::byte> bytes, std::vector<std::uint32_t> sums,
                     bool is_random)
    : path_(std::move(path)), bytes_(bytes), sums_(std::move(sums)), checked_(sums_.size()), is_random_(is_random) {
  if (is_random) storage::expect_random_reads(bytes);
}

std::vector<std::uint32_t> Checksums::of(std::span<const std::byte> bytes) {
  std::vector<std::uint32_t> sums(compute::ceil_div(bytes.size(), kBlock));
  for (std::size_t block = 0; block < sums.size(); ++block) sums[block] = checksum(block_of(bytes, block));
  return sums;
}

void Checksums::check_block(std::size_t block) const {
  if (block * kBlock >= bytes_.size()) throw Damage(path_, "is cut short");
  if (is_random_) storage::read_ahead(block_of(bytes_, block));
  if (checksum(block_of(bytes_, block)) != sums_[block]) {
    throw Damage(path_, std::format("is damaged in the block at byte {}", block * kBlock));
  }
  checked_[block].store(true, std::memory_order_relaxed);
}

std::span<const std::byte> IndexFile::map(storage::Path path) {
  path_ = std::move(path);
  std::size_t size = 0;
  try {
    const File file(path_, File::Mode::kRead);
    size = file.size();
    if (size < kTrailerBytes) throw Damage(path_, "is cut short");
    memory_.push_back(file.map_for_reading());
    const std::size_t last = (size - kTrailerBytes) / kPage * kPage;
    const storage::Mapping page = file.map_for_reading(last);
    last_page_ = {new compute::TruncationGuard({page.get(), size - last}), [page](const auto* guard) { delete guard; }};
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kNotFound) throw Damage(path_, "is missing");
    throw;
  }
  return {memory_[0].get(), size};
}

void IndexFile::map_pack(const Address& address) {
  const auto pack = std::shared_ptr<IndexFile>(new IndexFile);
  const std::uint64_t size = array<std::uint64_t>("pack size")[0];
  auto bytes = std::as_bytes(array<char>("pack").all()).first(0);
  try {
    bytes = pack->map(address.folder.parent_path() / "records" / as_text(array<char>("pack").all()));
    if (bytes.size() != size) throw Damage(pack->path_, "is cut short or replaced");
  } catch (const Damage&) {
    if (!address.is_salvage) throw;
  }
  pack->arrays_["values"] = {bytes.data(), size};  // The checksums guard any part that is not there.
  pack->checksums_ = std::make_shared<Checksums>(
      pack->path_, bytes, std::vector(std::from_range, array<std::uint32_t>("pack sums").all()), true);
  pack_ = pack;
}

IndexFile::IndexFile(const Address& address, std::string_view kind) {
  const std::span<const std::byte> whole = map(address.path(kind));
  const auto bytes = whole.first(whole.size() - kTrailerBytes);
  const std::string_view text(reinterpret_cast<const char*>(whole.data()), whole.size());
  std::uint64_t table = 0;
  std::uint32_t sum = 0;
  storage::Decoder(text.substr(bytes.size()))(table, sum);
  if (table >= bytes.size() || checksum(bytes.subspan(table)) != sum) throw Damage(path_, "is damaged or cut short");

  storage::Decoder in(text.substr(table));
  std::uint32_t version = 0;
  Stamp stamp;
  in(version);
  if (version != kLayoutVersion) throw Outdated(path_);
  in(stamp.generation, stamp.file, stamp.first_sequence);
  if (stamp != address.stamp) throw Damage(path_, "belongs to another store or time");
  for (std::uint64_t left = in.varint(); left > 0; --left) {
    std::string name;
    std::uint64_t offset = 0;
    std::uint64_t length = 0;
    in(name, offset, length);
    arrays_[name] = bytes.subspan(offset, length);
  }
  std::vector<std::uint32_t> sums(compute::ceil_div(table, Checksums::kBlock));
  for (std::uint32_t& block : sums) in(block);
  checksums_ = std::make_shared<Checksums>(path_, bytes.first(table), std::move(sums));
  if (has("pack")) map_pack(address);
}

std::span<const std::byte> IndexFile::find(std::string_view name) const {
  const auto found = arrays_.find(name);
  if (found == arrays_.end()) throw Damage(path_, std::format("lacks its array '{}'", name));
  return found->second;
}

void IndexFile::check_all() const {
  check_whole();
  if (checksums_) checksums_->check_all();
  if (pack_) pack_->check_all();
}

IndexWriter::IndexWriter(Address address, std::string_view kind) : address_(std::move(address)), kind_(kind) {
  if (address_.stamp.file != 0) file_.emplace(temporary_ = address_.path(kind_ + ".new"), File::Mode::kTruncate);
}

IndexWriter::~IndexWriter() {
  if (file_) storage::discard(temporary_);
}

std::byte* IndexWriter::add_bytes(const std::string& name, std::size_t size) {
  storage::Mapping memory;
  if (file_) {
    const std::uint64_t offset = compute::round_up(end_, size >= 8 * kHugePage ? kHugePage : compute::kCacheLine);
    const std::size_t lead = offset % kPage;
    const storage::Mapping pages = file_->map_for_writing(offset - lead, lead + std::max<std::size_t>(size, 1));
    memory = {pages, pages.get() + lead};
    offsets_[name] = offset;
    end_ = offset + size;
  } else {
    const auto bytes = std::make_shared<compute::AlignedVector<std::byte>>(size);
    memory = {bytes, bytes->data()};
  }
  filled_.memory_.push_back(memory);
  filled_.arrays_[name] = {memory.get(), size};
  return memory.get();
}

void IndexWriter::add_texts(const std::string& name, std::span<const std::string_view> texts) {
  std::vector<std::uint32_t> lengths(texts.size());
  std::ranges::transform(texts, lengths.begin(), &std::string_view::size);
  const auto runs = add_runs<char>(name, lengths);
  for (std::size_t i = 0; i < texts.size(); ++i) std::ranges::copy(texts[i], runs[i].begin());
}

void IndexWriter::add_all(const IndexFile& file) {
  file.check_all();
  for (const auto& [name, bytes] : file.arrays_) add(name, bytes);
}

IndexFile IndexWriter::finish() {
  if (!file_) return std::move(filled_);
  storage::Encoder table;
  table(kLayoutVersion, address_.stamp.generation, address_.stamp.file, address_.stamp.first_sequence);
  table.varint(offsets_.size());
  for (const auto& [name, offset] : offsets_) table(name, offset, std::uint64_t{filled_.find(name).size()});
  filled_.memory_.clear();
  const storage::Mapping whole = file_->map_for_reading();
  for (const std::uint32_t sum : Checksums::of({whole.get(), end_})) table(sum);
  table(end_, checksum(std::as_bytes(std::span(table.bytes()))));
  file_->write_at(end_, table.bytes());
  file_->sync();
  storage::move_into_place(temporary_, address_.path(kind_));
  return {address_, kind_};
}

}  // namespace whyvec::index

#include "storage/packs.h"

#include <rocksdb/convenience.h>
#include <rocksdb/sst_file_writer.h>

#include <algorithm>
#include <bit>
#include <format>

#include "compute/matrix.h"
#include "storage/connection.h"
#include "whyvec/error.h"

namespace whyvec::storage {
namespace {

constexpr std::size_t kChunkBytes = 256U << 10U;

// Each chunk is a block of its own. In RocksDB's table format 6, such a block is three varints (0, the key's size and
// the value's), the key with 8 more bytes, the value, and a trailer.
constexpr std::size_t kKeyBytes = 17;
constexpr std::size_t kStoredKeyBytes = kKeyBytes + 8;
constexpr std::size_t kLongestHeader = 2 + 5 + kStoredKeyBytes;
constexpr std::size_t kBlockTrailer = 13;

// A chunk's padding is split between its two ends, so that its size does not depend on its place in the file.
constexpr std::size_t kPadding = compute::kCacheLine + 8;

std::string big_endian(std::uint64_t number) {
  Encoder out;
  out(std::byteswap(number));
  return out.bytes();
}

std::string chunk_key(PackId id, std::uint64_t first_sequence) {
  return big_endian(id.file) + id.kind + big_endian(first_sequence);
}

std::vector<rocksdb::SstFileMetaData> pack_files(const Connection& connection) {
  rocksdb::ColumnFamilyMetaData family;
  connection.db->GetColumnFamilyMetaData(connection.packs.get(), &family);
  std::vector<rocksdb::SstFileMetaData> files;
  for (const auto& level : family.levels) files.append_range(level.files);
  return files;
}

}  // namespace

PackWriter::PackWriter(const View& view, PackId id)
    : connection_(*view.connection()),
      id_(id),
      temporary_(connection_.folder.parent_path() / "index" / std::format("{:06}.pack.new", id.file)) {}

PackWriter::~PackWriter() { discard(temporary_); }

std::uint64_t PackWriter::values_offset() const {
  return compute::round_up(block_offset_ + kLongestHeader + 1, compute::kCacheLine);
}

std::uint64_t PackWriter::add(std::uint64_t sequence, std::string_view value) {
  if (values_.size() >= kChunkBytes) write_chunk();
  if (directory_.bytes().empty()) chunks_.push_back({last_sequence_ = sequence});
  directory_.varint(sequence - std::exchange(last_sequence_, sequence));
  directory_.varint(value.size());
  values_ += value;
  return values_offset() + values_.size() - value.size();
}

void PackWriter::write_chunk() {
  if (!file_) {
    rocksdb::ColumnFamilyHandle* family = connection_.packs.get();
    file_ = std::make_unique<rocksdb::SstFileWriter>(rocksdb::EnvOptions(), connection_.db->GetOptions(family), family,
                                                     false);
    check(file_->Open(temporary_));
  }
  Encoder tail = std::exchange(directory_, {});
  tail(static_cast<std::uint32_t>(tail.bytes().size()));
  const std::size_t size = kPadding + values_.size() + tail.bytes().size();
  const std::uint64_t key_offset = block_offset_ + 2 + compute::ceil_div(std::bit_width(size), 7);
  const std::size_t lead = values_offset() - key_offset - kStoredKeyBytes;
  values_.insert(0, lead, '\0').append(kPadding - lead, '\0').append(tail.bytes())[0] = static_cast<char>(lead);
  check(file_->Put(chunk_key(id_, chunks_.back().first_sequence), values_));
  values_.clear();
  chunks_.back().key_offset = key_offset;
  block_offset_ = key_offset + kStoredKeyBytes + size + kBlockTrailer;
}

Path PackWriter::finish() {
  if (chunks_.empty()) chunks_.emplace_back();  // So that an empty pack differs from a lost one.
  write_chunk();
  check(file_->Finish());
  const File written(temporary_, File::Mode::kRead);
  const Mapping mapping = written.map_for_reading();
  const std::string_view bytes(reinterpret_cast<const char*>(mapping.get()), written.size());
  for (const auto [first_sequence, key_offset] : chunks_) {
    if (block_offset_ > bytes.size() || !bytes.substr(key_offset).starts_with(chunk_key(id_, first_sequence)))
      throw Error(ErrorCode::kUnsupported,
                  "this version of RocksDB lays out its files in a way that whyvec cannot map");
  }
  rocksdb::IngestExternalFileOptions options;
  options.move_files = true;
  keeps_tables = true;
  const rocksdb::Status status = connection_.db->IngestExternalFile(connection_.packs.get(), {temporary_}, options);
  keeps_tables = false;
  check(status);
  const auto files = pack_files(connection_);
  const auto ours =
      std::ranges::find(files, chunk_key(id_, chunks_[0].first_sequence), &rocksdb::SstFileMetaData::smallestkey);
  return connection_.folder / files.at(static_cast<std::size_t>(ours - files.begin())).relative_filename;
}

void scan_pack(const View& view, PackId id, const std::function<void(std::uint64_t, std::string_view)>& visit) {
  const Connection& connection = *view.connection();
  const auto missing = [&] {
    return rocksdb::Status::Corruption(std::format("an SST file is missing from {}", connection.folder.string()));
  };
  if (!connection.packs) check(missing());
  const std::string end = chunk_key(id, ~std::uint64_t{0});
  const rocksdb::Slice bound = end;
  rocksdb::ReadOptions options;
  options.iterate_upper_bound = &bound;
  const std::unique_ptr<rocksdb::Iterator> cursor(connection.db->NewIterator(options, connection.packs.get()));
  cursor->Seek(chunk_key(id, 0));
  if (!cursor->Valid() && cursor->status().ok()) check(missing());  // A reader's RocksDB passes over missing files.
  for (; cursor->Valid(); cursor->Next()) {
    std::uint64_t sequence = 0;
    Decoder(cursor->key().ToStringView().substr(kKeyBytes - sizeof sequence))(sequence);
    sequence = std::byteswap(sequence);
    const std::string_view chunk = cursor->value().ToStringView();
    std::uint32_t directory_bytes = 0;
    Decoder(chunk.substr(chunk.size() - sizeof directory_bytes))(directory_bytes);
    Decoder directory(chunk.substr(chunk.size() - sizeof directory_bytes - directory_bytes, directory_bytes));
    for (std::size_t at = static_cast<unsigned char>(chunk[0]); directory.has_more();) {
      sequence += directory.varint();
      const std::size_t size = directory.varint();
      visit(sequence, chunk.substr(std::exchange(at, at + size), size));
    }
  }
  check(cursor->status());
}

void discard_packs_except(const View& view, std::uint64_t file) {
  const Connection& connection = *view.connection();
  for (const rocksdb::SstFileMetaData& pack : pack_files(connection)) {
    if (pack.smallestkey.starts_with(big_endian(file))) continue;
    const rocksdb::Slice first = pack.smallestkey;
    const rocksdb::Slice last = pack.largestkey;
    check(rocksdb::DeleteFilesInRange(connection.db.get(), connection.packs.get(), &first, &last));
  }
}

}  // namespace whyvec::storage

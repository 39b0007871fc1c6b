#include "index/value_writer.h"

#include <array>
#include <utility>

namespace whyvec::index {

ValueWriter::ValueWriter(IndexWriter& out, NewPack pack)
    : out_(out), pack_(std::move(pack)), start_(compute::round_up(out.end_, compute::kCacheLine)) {}

std::uint64_t ValueWriter::add(storage::SequenceNumber sequence, std::string_view value) {
  if (pack_) return pack_->add(sequence, value);
  if (waiting_.size() >= 1U << 20U) flush();
  waiting_.insert(waiting_.end(), value.begin(), value.end());
  return flushed_ + waiting_.size() - value.size();
}

void ValueWriter::flush() {
  if (!out_.file_) return;
  out_.file_->write_at(start_ + flushed_, as_text(waiting_));
  flushed_ += waiting_.size();
  waiting_.clear();
}

std::string_view ValueWriter::finish() {
  flush();
  std::span<const std::byte> bytes;
  if (pack_) {
    const storage::Path path = pack_->finish();
    const storage::File file(path, storage::File::Mode::kRead);
    bytes = {out_.filled_.memory_.emplace_back(file.map_for_reading()).get(), file.size()};
    out_.add("pack", path.filename().string());
    out_.add("pack size", std::array<std::uint64_t, 1>{bytes.size()});
    out_.add("pack sums", Checksums::of(bytes));
  } else if (out_.file_ && flushed_ > 0) {
    bytes = {out_.filled_.memory_.emplace_back(out_.file_->map_for_reading()).get() + start_, flushed_};
    out_.offsets_["values"] = start_;
    out_.filled_.arrays_["values"] = bytes;
    out_.end_ = start_ + flushed_;
  } else if (waiting_.empty()) {
    out_.add<char>("values", 0);
  } else {
    const auto kept = std::make_shared<std::vector<char>>(std::move(waiting_));
    out_.filled_.memory_.emplace_back(kept, reinterpret_cast<std::byte*>(kept->data()));
    out_.filled_.arrays_["values"] = bytes = std::as_bytes(std::span(*kept));
  }
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace whyvec::index

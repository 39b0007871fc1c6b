// A journal is a signature, and then entries: a length of four bytes and a sealed record. The first record names the
// model. Each of the others has a content hash and a vector.

#include "ingest/media/known_vectors.h"

#include <format>
#include <fstream>
#include <functional>

#include "ingest/table.h"
#include "storage/coding.h"
#include "whyvec/error.h"

namespace whyvec::ingest {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kJournalSignature = "whyvec embeddings 1\n";

bool is_journal(const fs::path& file) {
  std::string start(kJournalSignature.size(), '\0');
  std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
  return start == kJournalSignature;
}

std::string entry_of(const storage::Encoder& record) {
  const std::string sealed = storage::sealed("", record.bytes());
  storage::Encoder length;
  length(static_cast<std::uint32_t>(sealed.size()));
  return length.bytes() + sealed;
}

std::uint64_t digest_of(std::span<const float> vector, ContentHash content) {
  return content ^ hash_of_content({reinterpret_cast<const char*>(vector.data()), vector.size_bytes()});
}

}  // namespace

ContentHash hash_of_content(std::string_view bytes) { return std::hash<std::string_view>()(bytes); }

void KnownVectors::sign(Item& item, ContentHash content) { item.digest = digest_of(item.vector, content); }

void KnownVectors::open_journal() {
  is_opened_ = true;
  std::error_code ignored;
  const bool exists = fs::exists(options_.journal, ignored);
  if (options_.journal.empty() || (exists && !is_journal(options_.journal))) return;
  const ModelRecord model = encoder_.record();
  storage::Encoder identity;
  identity(model.photo_probe, model.text_probe);
  header_ = std::string(kJournalSignature) + entry_of(identity);
  if (!exists) return;
  const std::string_view bytes = old_.emplace(Input::open(options_.journal)).bytes;
  if (!bytes.starts_with(header_)) return;
  try {
    for (end_ = header_.size(); end_ < bytes.size();) {
      std::uint32_t length = 0;
      storage::Decoder(bytes.substr(end_))(length);
      const std::string_view record = storage::unsealed("", bytes.substr(end_ + sizeof length, length), "the journal");
      ContentHash content = 0;
      storage::Decoder{record}(content);
      entries_.emplace(content, record.substr(sizeof content));
      end_ += sizeof length + length;
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the last entry was cut short, and is overwritten.
  }
}

std::vector<float> KnownVectors::find(const std::string& id, ContentHash content) {
  std::vector<float> vector;
  auto stored = options_.earlier != nullptr && !id.empty() ? options_.earlier->get(id) : std::nullopt;
  if (stored && stored->digest == digest_of(stored->vector, content)) {
    vector = std::move(stored->vector);
  } else {
    if (!is_opened_) open_journal();
    const auto entry = entries_.find(content);
    if (entry == entries_.end()) return vector;
    storage::Decoder{entry->second}(vector);
  }
  ++found_;
  return vector;
}

void KnownVectors::add(ContentHash content, const std::vector<float>& vector) {
  if (header_.empty()) return;
  storage::Encoder record;
  record(content, vector);
  pending_ += entry_of(record);
}

void KnownVectors::keep() {
  if (pending_.empty()) return;
  try {
    const storage::File file(options_.journal,
                             end_ == 0 ? storage::File::Mode::kTruncate : storage::File::Mode::kWrite);
    if (end_ == 0) {
      std::error_code ignored;
      fs::permissions(options_.journal, fs::perms::owner_read | fs::perms::owner_write, ignored);
      pending_.insert(0, header_);
    }
    file.write_at(end_, pending_);
    end_ += pending_.size();
  } catch (const Error&) {
    header_.clear();
  }
  pending_.clear();
}

void KnownVectors::finish(std::size_t total, std::string_view things) const {
  if (found_ > 0)
    notify(options_, std::format("{} of {} {} were embedded before, and have not changed", found_, total, things));
}

void discard_journal(const fs::path& file) {
  if (is_journal(file)) storage::discard(file);
}

}  // namespace whyvec::ingest

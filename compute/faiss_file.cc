#include "compute/faiss_file.h"

#include <faiss/IndexFlat.h>
#include <faiss/IndexHNSW.h>
#include <faiss/IndexIDMap.h>
#include <faiss/IndexIVFFastScan.h>
#include <faiss/IndexIVFFlat.h>
#include <faiss/IndexNSG.h>
#include <faiss/IndexPreTransform.h>
#include <faiss/IndexRefine.h>
#include <faiss/impl/io.h>
#include <faiss/index_io.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <format>
#include <ranges>
#include <utility>

#include "compute/job.h"
#include "whyvec/error.h"
#include "whyvec/limits.h"

namespace whyvec::compute {
namespace {

// A file starts with four letters, dimensions (i32), size (i64), this value twice (i64), a flag and a metric (i32).
constexpr std::int64_t kFiller = 1 << 20;
constexpr std::size_t kFillerAt = 16;
constexpr std::size_t kMetricAt = 33;

template <class T>
T number_at(std::string_view bytes, std::size_t offset) {
  T number{};
  std::memcpy(&number, bytes.data() + offset, sizeof number);
  return number;
}

struct Reader final : faiss::IOReader {
  std::size_t operator()(void* out, std::size_t size, std::size_t count) override {
    count = size == 0 ? count : std::min(count, rest.size() / size);
    rest.remove_prefix(rest.copy(static_cast<char*>(out), size * count));
    return count;
  }

  std::string_view rest;
};

template <class Work>
void call_faiss(const std::string& name, const Work& work) {
  try {
    const ThreadBudget budget(1);
    work();
  } catch (const std::exception& error) {
    const std::string_view text = error.what();
    throw Error(ErrorCode::kInvalidInput,
                std::format("{}: this FAISS index is damaged, or of a kind whose vectors cannot be read back ({:.200})",
                            name, text.substr(std::min(text.rfind(": ") + 2, text.size()))));
  }
}

}  // namespace

struct FaissFile::Parts {
  std::unique_ptr<faiss::Index> whole;
  const faiss::Index* holder = nullptr;                     // The inner index that holds the vectors.
  std::vector<const faiss::IndexPreTransform*> transforms;  // The innermost first.
  std::vector<std::array<std::int64_t, 3>> entries;         // Of an inverted file, by id: the id, list and offset.
};

bool FaissFile::starts(std::string_view bytes) {
  return bytes.size() >= kMetricAt + 4 && bytes[0] == 'I' && number_at<std::int64_t>(bytes, kFillerAt) == kFiller &&
         number_at<std::int64_t>(bytes, kFillerAt + 8) == kFiller;
}

std::optional<Metric> FaissFile::metric_in(std::string_view bytes) {
  const std::int32_t metric = starts(bytes) ? number_at<std::int32_t>(bytes, kMetricAt) : -1;
  if (metric == faiss::METRIC_L2) return Metric::kL2;
  return metric == faiss::METRIC_INNER_PRODUCT ? std::optional(Metric::kDot) : std::nullopt;
}

FaissFile::FaissFile(std::string_view bytes, std::string name)
    : name_(std::move(name)), parts_(std::make_shared<Parts>()) {
  call_faiss(name_, [&] {
    const auto width = number_at<std::uint32_t>(bytes, 4);
    if (width == 0 || width > kMaxDimensions) throw std::invalid_argument(std::format(": {} dimensions", width));
    Reader reader;
    reader.rest = bytes;
    parts_->whole.reset(faiss::read_index(&reader, faiss::IO_FLAG_READ_ONLY | faiss::IO_FLAG_SKIP_PRECOMPUTE_TABLE));
  });
  const faiss::IndexIDMap* map = nullptr;
  const faiss::Index* index = parts_->whole.get();
  for (const faiss::Index* outer = nullptr; std::exchange(outer, index) != index;) {
    if (const auto* mapped = dynamic_cast<const faiss::IndexIDMap*>(index)) index = (map = mapped)->index;
    if (const auto* refined = dynamic_cast<const faiss::IndexRefine*>(index)) index = refined->refine_index;
    if (const auto* graph = dynamic_cast<const faiss::IndexHNSW*>(index); graph != nullptr && graph->storage != nullptr)
      index = graph->storage;
    if (const auto* graph = dynamic_cast<const faiss::IndexNSG*>(index)) index = graph->storage;
    if (const auto* transform = dynamic_cast<const faiss::IndexPreTransform*>(index)) {
      parts_->transforms.insert(parts_->transforms.begin(), transform);
      index = transform->index;
    }
  }
  parts_->holder = index;
  lossy_ = !parts_->transforms.empty() || (dynamic_cast<const faiss::IndexFlat*>(index) == nullptr &&
                                           dynamic_cast<const faiss::IndexIVFFlat*>(index) == nullptr);

  if (const auto* inverted = dynamic_cast<const faiss::IndexIVF*>(index)) {
    for (std::size_t list = 0; list < inverted->nlist; ++list) {
      for (std::size_t i = 0; i < inverted->get_list_size(list); ++i)
        parts_->entries.push_back({inverted->invlists->get_single_id(list, i), static_cast<std::int64_t>(list),
                                   static_cast<std::int64_t>(i)});
    }
    std::ranges::sort(parts_->entries);
    for (const auto& entry : parts_->entries) ids_.push_back(entry[0]);
  } else {
    ids_.assign_range(std::views::iota(std::int64_t{0}, index->ntotal));
  }
  call_faiss(name_, [&] {
    // FAISS loads this kind of index without the state that is needed to decode its vectors.
    if (dynamic_cast<const faiss::IndexIVFFastScan*>(index) != nullptr) throw std::invalid_argument(": IVF fast-scan");
    if (ids_.size() != size()) throw std::invalid_argument(": its counts disagree");
    for (std::int64_t& id : ids_) id = map != nullptr ? map->id_map.at(static_cast<std::size_t>(id)) : id;
  });
  if (std::ranges::equal(ids_, std::views::iota(std::int64_t{0}, std::ssize(ids_)))) ids_ = {};
}

std::size_t FaissFile::size() const { return static_cast<std::size_t>(parts_->whole->ntotal); }
std::size_t FaissFile::dimensions() const { return static_cast<std::size_t>(parts_->whole->d); }

void FaissFile::read(std::size_t position, std::span<float> vector) const {
  call_faiss(name_, [&] {
    std::vector<float> values(static_cast<std::size_t>(parts_->holder->d));
    if (const auto* inverted = dynamic_cast<const faiss::IndexIVF*>(parts_->holder)) {
      inverted->reconstruct_from_offset(parts_->entries[position][1], parts_->entries[position][2], values.data());
    } else {
      parts_->holder->reconstruct(static_cast<faiss::idx_t>(position), values.data());
    }
    for (const faiss::IndexPreTransform* transform : parts_->transforms) {
      std::vector<float> before(static_cast<std::size_t>(transform->d));
      transform->reverse_chain(1, values.data(), before.data());
      values = std::move(before);
    }
    std::copy_n(values.begin(), std::min(values.size(), vector.size()), vector.begin());
  });
}

}  // namespace whyvec::compute

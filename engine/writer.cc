#include "engine/writer.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <ranges>
#include <utility>

#include "engine/applying.h"
#include "engine/changes.h"
#include "engine/naming.h"
#include "engine/scrubbing.h"
#include "engine/validation.h"
#include "index/segments.h"
#include "indexing/merging.h"

namespace whyvec::engine {

using index::Snapshot;
using storage::Database;

Writer::Writer(storage::StoreFolder folder, Published& published, const compute::Job& job, const Progress& progress)
    : folder_(std::move(folder)), claim_(folder_.claim_writing()), published_(published), job_(job) {
  const storage::FileLock generation = folder_.hold_generation();
  open(progress);
}

Writer::~Writer() {
  try {
    settle();
  } catch (...) {  // NOLINT(bugprone-empty-catch): the records are whole, and the next writer merges again.
  }
  merge_.reset();
}

void Writer::open(const Progress& progress) {
  must_reopen_ = true;
  cancel_merge();
  database_.reset();
  const storage::Generation generation = folder_.current();
  // Opening for writing replaces the log, so first check as a reader that no write is missing from it.
  const SharedSnapshot known =
      read_store(folder_, compute::Job(job_.threads()), published_.get().get(), IndexFrom::kNowhere).snapshot;
  // The index of an earlier format is outdated. Rebuilding it below packs the records, in one commit.
  if (generation.format < storage::kFormatVersion) folder_.set_current(generation);
  database_ = std::make_unique<Database>(generation.records(), Database::Access::kWrite);
  const auto view = database_->transaction();  // A view would keep discarded records on disk.
  Snapshot snapshot = load_records(generation, *view, known.get());
  next_file_ = snapshot.manifest.next_file;
  try {
    load_index(snapshot, *view, nullptr, compute::Job(job_.threads()));
    generation.acknowledge(snapshot.manifest.writes);
    index::discard_other_files(snapshot);
    storage::discard_replaced(*database_, snapshot.manifest);
    published_.set(std::make_shared<Snapshot>(std::move(snapshot)));
  } catch (const index::Damage&) {
    reindex(load_records(generation, *view, known.get()), progress);
  }
  must_reopen_ = false;
}

void Writer::in_turn(const std::function<void()>& work) {
  const std::scoped_lock lock(turn_);
  const storage::FileLock generation = folder_.hold_generation();
  try_to_install_merge();
  if (must_reopen_ || folder_.current().id != published_.get()->generation.id) open({});
  try {
    index::check_files_whole(*published_.get());
    work();
  } catch (const index::Damage&) {
    reindex(*published_.get(), {});
    work();
  } catch (const Error& error) {
    must_reopen_ |= error.code() == ErrorCode::kIo;
    throw;
  }
}

void Writer::apply_changes(const Changes& changes, Snapshot& next, storage::Transaction& transaction,
                           std::uint64_t file, const Progress& progress) {
  const SharedSnapshot before = published_.get();
  apply(changes, next, transaction, file, job_.reporting_to(progress));
  mark_for_review(*before, changes.removed_items, next, transaction);
  const storage::Range sequences{before->manifest.next_sequence, next.manifest.next_sequence};
  if (sequences.first < sequences.end && next.generation.pending_rebuild())
    storage::put_journal_entry(transaction, sequences, changes.journal);
}

void Writer::commit(storage::Transaction& transaction, Snapshot next) {
  remember_fields(next, transaction);
  const auto before = next.manifest.segments;
  indexing::list_segments(next);
  assert(!next.manifest.segments.empty());
  // A new first segment holds no removed items, so the tombstones in its range are no longer needed.
  const bool is_anew = before.empty() || before[0] != next.manifest.segments[0];
  if (is_anew) storage::erase_tombstones(transaction, next.manifest.segments[0].range);
  ++next.manifest.writes;
  storage::put_manifest(transaction, next.manifest);

  const bool was_broken = std::exchange(must_reopen_, true);
  transaction.commit();
  const auto snapshot = std::make_shared<const Snapshot>(std::move(next));
  published_.set(snapshot);
  snapshot->generation.acknowledge(snapshot->manifest.writes);
  if (before != snapshot->manifest.segments) {
    index::discard_other_files(*snapshot);
    set_merge_failure({});
  }
  if (is_anew) {
    try {
      storage::discard_replaced(*database_, snapshot->manifest);
    } catch (const Error&) {  // The commit stands, and reopening tries again.
      return;
    }
  }
  must_reopen_ = was_broken;
}

void Writer::name_again(Snapshot& next, storage::Sink& sink, const Progress& progress) {
  try {
    name_concepts(next, {next.spaces.lexicon.get()}, phrase_encoder_, sink, job_.reporting_to(progress));
  } catch (const Error& error) {  // A write that brings its own vectors must not fail because the model does.
    if (error.code() == ErrorCode::kCancelled || !phrase_encoder_.embed) throw;
    name_concepts(next, {next.spaces.lexicon.get()}, {}, sink, job_.reporting_to(progress));
  }
}

WriteResult Writer::write(const Batch& batch, const Progress& progress, const std::string& text_field) {
  if (batch.changes().empty()) return {};
  return queue_.run({batch, text_field}, [&](std::span<WriteQueue::Write* const> writes) {
    in_turn([&] { write_together(writes, writes.size() == 1 ? progress : Progress()); });
  });
}

void Writer::write_together(std::span<WriteQueue::Write* const> writes, const Progress& progress) {
  const SharedSnapshot before = published_.get();
  std::vector<WriteQueue::Write*> valid;
  std::vector<const Batch*> batches;
  Snapshot next = *before;
  Changes changes;
  const auto resolve_valid = [&] {
    batches.assign_range(valid | std::views::transform([](const auto* write) { return &write->batch; }));
    changes = resolve(batches, *before, next.manifest = before->manifest);
  };
  try {
    valid.assign_range(writes);
    resolve_valid();
  } catch (const Error& error) {
    if (writes.size() == 1 || error.code() == ErrorCode::kCorruption) throw;
    valid.clear();
    for (WriteQueue::Write* write : writes) {  // One write's bad input must not fail the others.
      write->failure = nullptr;
      try {
        valid.push_back(write);
        resolve_valid();
      } catch (const index::Damage&) {
        throw;
      } catch (const Error&) {
        valid.pop_back();
        write->failure = std::current_exception();
      }
    }
    resolve_valid();
  }
  const auto answer = [&] {
    for (std::size_t i = 0; i < valid.size(); ++i) valid[i]->result = std::move(changes.results[i]);
  };
  if (changes.journal.empty() && changes.pairs.empty() && changes.erased_pairs.empty()) return answer();

  const bool anew = needs_new_cells(changes, next);
  if (anew) cancel_merge();
  const auto transaction = database_->transaction();
  apply_changes(changes, next, *transaction, anew ? next_file_++ : 0, progress);
  if (!writes[0]->text_field.empty() && next.background->model.text_field.empty()) {
    storage::Background background = *next.background;
    background.model.text_field = writes[0]->text_field;
    set_background(next, std::move(background), *transaction);
  }
  if (std::uint64_t& left = next.manifest.puts_until_naming; left > 0) {
    left -= std::min<std::uint64_t>(left, changes.updated.size() + changes.fresh.size());
    if (left == 0) name_again(next, *transaction, progress);
  }
  for (const std::string& field : before->fields()) {
    if (next.kinds(field).size() < 2 || before->kinds(field).size() != 1) continue;
    for (auto [batch, result] : std::views::zip(batches, changes.results)) {
      if (batches.size() == 1 || sets_field(*batch, field)) result.mixed_fields.push_back(field);
    }
  }
  next.manifest.writes += valid.size() - 1;
  commit(*transaction, std::move(next));
  answer();
  start_merge_if_due();
}

void Writer::change_concepts(const std::function<void(Snapshot&, storage::Sink&)>& change) {
  in_turn([&] {
    Snapshot next = *published_.get();
    next.sae();
    ++next.manifest.names_version;
    const auto transaction = database_->transaction();
    change(next, *transaction);
    commit(*transaction, std::move(next));
  });
}

void Writer::rename(const std::function<std::vector<ConceptName>(const Snapshot&)>& choose) {
  change_concepts([&](Snapshot& next, storage::Sink& sink) {
    next.spaces.set_sae(next.sae().with_names(choose(next)));
    storage::put_names(sink, 0, next.sae().names());
  });
}

void Writer::redefine(const std::function<std::vector<OwnConcept>(const Snapshot&)>& choose) {
  change_concepts([&](Snapshot& next, storage::Sink& sink) {
    const std::vector<OwnConcept> own = choose(next);
    check_own_concepts(own, next.manifest.dimensions);
    next.set_own_concepts(own);
    storage::put_own_concepts(sink, own);
  });
}

void Writer::set_phrase_encoder(PhraseEncoder encoder) {
  const std::scoped_lock lock(turn_);
  phrase_encoder_ = std::move(encoder);
}

void Writer::give(const ExternalChange& change, const Progress& progress) {
  in_turn([&] {
    const SharedSnapshot before = published_.get();
    Snapshot next = *before;
    const Batch batch = engine::give(change, next);
    ++next.manifest.names_version;
    const auto transaction = database_->transaction();
    storage::put_given_spaces(*transaction, next.given_spaces());
    if (!batch.changes().empty())
      apply_changes(resolve(std::array{&batch}, *before, next.manifest), next, *transaction, 0, progress);
    commit(*transaction, std::move(next));
    start_merge_if_due();
  });
}

void Writer::set_geo_model(std::string_view record, const Progress& progress) {
  in_turn([&] {
    cancel_merge();
    Snapshot next = *published_.get();
    ++next.manifest.names_version;
    const auto transaction = database_->transaction();
    storage::put_geo_model(*transaction, record);
    indexing::index_anew(next, *transaction, next_file_++, job_.reporting_to(progress));
    commit(*transaction, std::move(next));
  });
}

void Writer::remember(const ModelRecord& model) {
  change_background([&](storage::Background& background) {
    ModelRecord& known = background.model;
    const std::string text_field = known.text_field.empty() ? model.text_field : known.text_field;
    if (known.folder.empty()) {
      check_model(model, published_.get()->manifest.dimensions);
      known = model;
    }
    known.text_field = text_field;
  });
}

void Writer::change_background(const std::function<void(storage::Background&)>& change) {
  in_turn([&] {
    Snapshot next = *published_.get();
    storage::Background background = *next.background;
    change(background);
    if (background == *next.background) return;
    const auto transaction = database_->transaction();
    set_background(next, std::move(background), *transaction);
    commit(*transaction, std::move(next));
  });
}

void Writer::continue_numbering(const storage::Manifest& manifest) {
  in_turn([&] {
    Snapshot next = *published_.get();
    next.manifest.numbered = manifest.numbered;
    next.manifest.next_number = manifest.next_number;
    commit(*database_->transaction(), std::move(next));
  });
}

bool Writer::refresh() {
  const std::uint64_t before = published_.get()->generation.id;
  if (folder_.current().id == before) return false;
  in_turn([] {});
  return true;
}

void Writer::reindex(Snapshot snapshot, const Progress& progress) {
  cancel_merge();
  storage::make_folder(snapshot.generation.index());
  const auto transaction = database_->transaction();
  indexing::index_anew(snapshot, *transaction, next_file_++, job_.reporting_to(progress));
  commit(*transaction, std::move(snapshot));
}

void Writer::rebuild_index(const Progress& progress) {
  in_turn([&] { reindex(*published_.get(), progress); });
}

CompactionResult Writer::compact(const Progress& progress) {
  CompactionResult result;
  in_turn([&] {
    cancel_merge();
    Snapshot next = *published_.get();
    auto transaction = database_->transaction();
    result = scrub(next, *transaction, job_.reporting_to(progress));
    ++next.manifest.compactions;
    storage::make_folder(next.generation.index());
    indexing::index_anew(next, *transaction, next_file_++, job_.reporting_to(progress));
    // The journal holds the ids of removed items. Without it, an interrupted rebuild is refused when it is repeated.
    if (folder_.discard_leftovers()) storage::erase_journal(*transaction);
    commit(*transaction, std::move(next));
    transaction.reset();
    database_->purge();
  });
  return result;
}

void Writer::settle() {
  in_turn([&] {
    // A merge of everything starts again, on all threads and with the latest writes, which might need another.
    if (merging_ && !merge_->has_ended() && indexing::due_merge(*published_.get()) == 0) cancel_merge();
    if (merging_) merge_->wait();
    try_to_install_merge();  // The cause of an earlier failure may be gone.
    if (must_reopen_) open({});
    no_merge_before_ = {};
    for (start_merge_if_due(job_.threads()); merging_; start_merge_if_due(job_.threads())) {
      merge_->wait();
      install_merge();
    }
  });
}

void Writer::start_merge_if_due(int threads) {
  const SharedSnapshot snapshot = published_.get();
  const auto first = indexing::due_merge(*snapshot);
  if (!first || merging_ || std::chrono::steady_clock::now() < no_merge_before_) return;
  // The merge thread must not block on the write lock, because its holder may be waiting for that thread.
  const auto offer = [this] {
    const std::unique_lock lock(turn_, std::try_to_lock);
    if (lock) try_to_install_merge();
    return lock.owns_lock();
  };
  merge_ = std::make_unique<BackgroundMerge>(*snapshot, *first, database_->view(), next_file_++, threads, offer);
  merging_ = true;
}

// A merge changes no item, so it is safe to install even if a rebuild has replaced the generation.
void Writer::install_merge() {
  assert(merging_ && merge_);
  merging_ = false;
  try {
    commit_merge(merge_->take());
  } catch (const std::exception& error) {
    must_reopen_ = true;
    set_merge_failure(error.what());
    throw;
  }
}

void Writer::commit_merge(Snapshot next) {
  const SharedSnapshot latest = published_.get();
  assert(next.generation.id == latest->generation.id && next.end_sequence() <= latest->manifest.next_sequence);
  next.manifest = latest->manifest;
  next.share_concepts(*latest);
  const auto transaction = database_->transaction();
  if (next.end_sequence() < next.manifest.next_sequence) {
    const auto later = std::ranges::upper_bound(latest->segments, next.end_sequence(), {},
                                                [](const index::Segment& segment) { return segment.record.range.end; });
    const auto end = *next.cells == *latest->cells ? latest->segments.end() : later;
    index::add_segment(next, *transaction, next.manifest.next_sequence, 0, compute::Job(1), {later, end});
  }
  commit(*transaction, std::move(next));
}

void Writer::try_to_install_merge() noexcept {
  try {
    if (merging_ && !must_reopen_ && merge_->has_ended()) install_merge();
  } catch (...) {  // The records are intact. settle() retries, and reports the error.
    no_merge_before_ = std::chrono::steady_clock::now() + std::chrono::seconds(10);
  }
}

void Writer::set_merge_failure(const std::string& message) {
  merge_failure_ = std::make_shared<std::string>(message);
  published_.get()->generation.set_merge_failure(message);
}

void Writer::cancel_merge() {
  merge_.reset();
  merging_ = false;
}

}  // namespace whyvec::engine

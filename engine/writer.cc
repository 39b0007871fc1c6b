#include "engine/writer.h"

#include <algorithm>
#include <utility>

#include "engine/applying.h"
#include "engine/changes.h"
#include "engine/merging.h"
#include "engine/validation.h"
#include "index/segments.h"

namespace whyvec::engine {

using index::Snapshot;
using storage::Database;

Writer::Writer(storage::StoreFolder folder, Published& published, const compute::Job& job, const Progress& progress)
    : folder_(std::move(folder)), claim_(folder_.claim_writing()), published_(published), job_(job) {
  const storage::File generation = folder_.hold_generation();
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
  // Opening for writing replaces the log, so first see as a reader that it is whole.
  const SharedSnapshot known =
      read_store(folder_, compute::Job(job_.threads()), published_.get().get(), false).snapshot;
  database_ = std::make_unique<Database>(generation.records(), Database::Access::kWrite);
  const auto view = database_->view();
  Snapshot snapshot = load_records(generation, *view, known.get());
  next_file_ = snapshot.settings.next_file;
  try {
    load_index(snapshot, *view, nullptr, compute::Job(job_.threads()));
    generation.acknowledge(snapshot.settings.writes);
    index::discard_other_files(snapshot);
    published_.set(std::make_shared<Snapshot>(std::move(snapshot)));
  } catch (const index::Damage&) {
    reindex(load_records(generation, *view, known.get()), progress);
  }
  must_reopen_ = false;
}

void Writer::in_turn(const std::function<void()>& work) {
  const std::scoped_lock lock(turn_);
  const storage::File generation = folder_.hold_generation();
  try_to_install_merge();
  if (must_reopen_ || folder_.current().id != published_.get()->generation.id) open({});
  try {
    work();
  } catch (const index::Damage&) {
    reindex(*published_.get(), {});
    work();
  }
}

void Writer::commit(storage::Transaction& transaction, Snapshot next) {
  const auto before = next.settings.segments;
  list_segments(next);
  // New cells come with a segment that starts at 0, which leaves nothing for removals to refer to.
  if (before.empty() || before[0] != next.settings.segments[0])
    storage::erase_removals(transaction, next.settings.segments[0].range);
  ++next.settings.writes;
  storage::put_settings(transaction, next.settings);

  const bool was_broken = std::exchange(must_reopen_, true);
  transaction.commit();
  const auto snapshot = std::make_shared<const Snapshot>(std::move(next));
  published_.set(snapshot);
  snapshot->generation.acknowledge(snapshot->settings.writes);
  if (before != snapshot->settings.segments) index::discard_other_files(*snapshot);
  must_reopen_ = was_broken;
}

WriteResult Writer::write(const Batch& batch, const Progress& progress) {
  WriteResult result;
  if (batch.changes().empty()) return result;
  in_turn([&] {
    const SharedSnapshot before = published_.get();
    Snapshot next = *before;
    Changes changes = resolve(batch, *before, next.settings);
    const bool anew = needs_new_cells(changes, next);
    if (anew) cancel_merge();
    const auto transaction = database_->transaction();
    apply(changes, next, *transaction, anew ? next_file_++ : 0, job_.reporting_to(progress));
    for (const std::string& field : before->fields()) {
      if (next.kinds(field).size() > 1 && before->kinds(field).size() == 1)
        changes.result.mixed_fields.push_back(field);
    }
    commit(*transaction, std::move(next));
    result = std::move(changes.result);
    start_merge_if_due();
  });
  return result;
}

void Writer::rename(const std::function<std::vector<ConceptName>(const Snapshot&)>& choose) {
  in_turn([&] {
    Snapshot next = *published_.get();
    const auto space = std::make_shared<concepts::Space>(next.sae().with_names(choose(next)));
    next.spaces[0] = space;
    ++next.settings.names_version;
    const auto transaction = database_->transaction();
    storage::put_names(*transaction, 0, space->names());
    commit(*transaction, std::move(next));
  });
}

void Writer::redefine(const std::function<std::vector<OwnConcept>(const Snapshot&)>& choose) {
  in_turn([&] {
    Snapshot next = *published_.get();
    next.sae();
    const std::vector<OwnConcept> own = choose(next);
    check_own_concepts(own, next.settings.dimensions);
    next.set_own_concepts(own);
    ++next.settings.names_version;
    const auto transaction = database_->transaction();
    storage::put_own_concepts(*transaction, own);
    commit(*transaction, std::move(next));
  });
}

void Writer::give(const Gift& gift, const Progress& progress) {
  in_turn([&] {
    const SharedSnapshot before = published_.get();
    Snapshot next = *before;
    const Batch batch = engine::give(gift, next);
    ++next.settings.names_version;
    const auto transaction = database_->transaction();
    storage::put_given_spaces(*transaction, next.given_spaces());
    if (!batch.changes().empty())
      apply(resolve(batch, *before, next.settings), next, *transaction, 0, job_.reporting_to(progress));
    commit(*transaction, std::move(next));
    start_merge_if_due();
  });
}

void Writer::set_geo_model(std::string_view record, const Progress& progress) {
  in_turn([&] {
    cancel_merge();
    Snapshot next = *published_.get();
    ++next.settings.names_version;
    const auto transaction = database_->transaction();
    storage::put_geo_model(*transaction, record);
    merge_into_files(next, 0, *transaction, next_file_++, job_.reporting_to(progress));
    commit(*transaction, std::move(next));
  });
}

void Writer::remember(const ModelRecord& model) {
  in_turn([&] {
    Snapshot next = *published_.get();
    if (model.folder.empty() || !next.background->model.folder.empty()) return;
    check_model(model, next.settings.dimensions);
    next.background = std::make_shared<storage::Background>(model, next.background->queries);
    ++next.settings.names_version;
    const auto transaction = database_->transaction();
    storage::put_background(*transaction, *next.background);
    commit(*transaction, std::move(next));
  });
}

void Writer::continue_numbering(const storage::Settings& settings) {
  in_turn([&] {
    Snapshot next = *published_.get();
    next.settings.numbered = settings.numbered;
    next.settings.next_number = settings.next_number;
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
  merge_into_files(snapshot, 0, *transaction, next_file_++, job_.reporting_to(progress));
  commit(*transaction, std::move(snapshot));
}

void Writer::rebuild_index(const Progress& progress) {
  in_turn([&] { reindex(*published_.get(), progress); });
}

void Writer::compact(const Progress& progress) {
  in_turn([&] {
    reindex(*published_.get(), progress);
    database_->purge();
    folder_.discard_leftovers();
  });
}

void Writer::settle() {
  in_turn([&] {
    if (merging_) merge_->wait();
    try_to_install_merge();  // What made it fail may have passed.
    if (must_reopen_) open({});
    no_merge_before_ = {};
    for (start_merge_if_due(); merging_; start_merge_if_due()) {
      merge_->wait();
      install_merge();
    }
  });
}

void Writer::start_merge_if_due() {
  const SharedSnapshot snapshot = published_.get();
  const auto first = due_merge(*snapshot);
  if (!first || merging_ || std::chrono::steady_clock::now() < no_merge_before_) return;
  // The thread never waits for the turn: whoever has it may be waiting for the thread.
  const auto offer = [this] {
    const std::unique_lock lock(turn_, std::try_to_lock);
    if (lock) try_to_install_merge();
    return lock.owns_lock();
  };
  merge_ = std::make_unique<BackgroundMerge>(*snapshot, *first, database_->view(), next_file_++, offer);
  merging_ = true;
}

// A merge changes no item, so it is harmless to a generation that a rebuild has replaced meanwhile.
void Writer::install_merge() {
  merging_ = false;
  Snapshot next = merge_->take();
  const SharedSnapshot latest = published_.get();
  next.settings = latest->settings;
  next.share_concepts(*latest);
  const auto transaction = database_->transaction();
  if (next.end_serial() < next.settings.next_serial) {
    index::add_segment(next, *transaction, next.settings.next_serial, 0, compute::Job(1));
  }
  commit(*transaction, std::move(next));
}

void Writer::try_to_install_merge() noexcept {
  try {
    if (merging_ && !must_reopen_ && merge_->has_ended()) install_merge();
  } catch (...) {  // The records are whole. settle() tries again, and reports.
    no_merge_before_ = std::chrono::steady_clock::now() + std::chrono::seconds(10);
  }
}

void Writer::cancel_merge() {
  merge_.reset();
  merging_ = false;
}

}  // namespace whyvec::engine

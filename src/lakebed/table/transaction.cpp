#include "lakebed/table/transaction.hpp"

#include <mutex>
#include <utility>

#include "lakebed/model/error.hpp"
#include "lakebed/table/commit.hpp"
#include "lakebed/table/holdings.hpp"
#include "lakebed/table/operations.hpp"
#include "lakebed/table/restore_check.hpp"

namespace lakebed {

struct Transaction::State {
  State(TablePtr opened, std::string name)
      : table(std::move(opened)), branch(std::move(name)), holdings(*table), files(*table) {}

  void StartAt(SnapshotPtr snapshot) {
    base = std::move(snapshot);
    draft = std::make_shared<Draft>();
    draft->base = base;
    reads.clear();
    operations.clear();
    files.DeleteAll();
  }

  // Views share the draft, so it is copied before a change while one of them lives.
  Draft& Edit() {
    if (draft.use_count() > 1) draft = std::make_shared<Draft>(*draft);
    return *draft;
  }

  void CheckExists() const {
    if (!draft->Exists()) throw Error(ErrorKind::kNotFound, "Table ", table->name, " does not exist");
  }

  [[noreturn]] void RefuseCompany(const char* what) const {
    throw Error(ErrorKind::kUnsupported, what, " must be its transaction's only change to table ", table->name,
                ". Run it outside BEGIN ... COMMIT.");
  }

  void CheckJoinable() const {
    if (draft->restored) RefuseCompany("RESTORE");
    if (draft->ref_edit) RefuseCompany("A change of a branch or tag");
    if (draft->maintenance) RefuseCompany("Upkeep of the metadata");
  }

  // A commit says for all its files together whether they change rows.
  Draft& EditRows() {
    CheckExists();
    CheckJoinable();
    if (draft->only_moves_rows) RefuseCompany("A compaction");
    return Edit();
  }

  void CheckMayDelete() const {
    if (draft->Exists() && draft->metadata().rules.append_only) {
      throw Error(ErrorKind::kConstraint, "Table ", table->name,
                  " is append-only, so its rows cannot be updated or deleted. Set delta.appendOnly to false first.");
    }
  }

  Admission Admit(TableMetadata proposed, bool replaces) const {
    CheckJoinable();
    const TableMetadata* current = draft->Exists() ? &draft->metadata() : nullptr;
    return table->format->Admit(base.get(), current, std::move(proposed), replaces);
  }

  // Without the draft around it, which a read would otherwise keep from being changed in place.
  std::shared_ptr<const TableMetadata> SharedMetadata() const {
    return draft->new_metadata ? draft->new_metadata : std::shared_ptr<const TableMetadata>(base, &base->metadata());
  }

  TablePtr table;
  std::string branch;
  SnapshotPtr base;
  std::shared_ptr<Draft> draft;
  std::vector<RecordedRead> reads;
  std::vector<Operation> operations;
  Holdings holdings;
  NewFiles files;
  std::unique_ptr<Turn> turn;
  // The base that the format has found writable.
  SnapshotPtr writable;
  // Recursive, because the methods that check and change call each other.
  std::recursive_mutex mutex;
};

Transaction::Transaction(TablePtr table, std::string branch)
    : state_(std::make_unique<State>(std::move(table), std::move(branch))) {
  Restart();
}

Transaction::~Transaction() = default;

const Table& Transaction::table() const { return *state_->table; }

const std::string& Transaction::branch() const { return state_->branch; }

const SnapshotPtr& Transaction::base() const { return state_->base; }

ViewPtr Transaction::view() const {
  const std::lock_guard lock(state_->mutex);
  const Draft& draft = *state_->draft;
  if (draft.restored) return draft.restored;
  return draft.new_metadata || draft.HasFileChanges() ? ViewPtr(state_->draft) : state_->base;
}

bool Transaction::HasChanges() const {
  const std::lock_guard lock(state_->mutex);
  return state_->draft->HasChanges();
}

bool Transaction::HasRowChanges() const {
  const std::lock_guard lock(state_->mutex);
  return state_->draft->HasFileChanges() && !state_->draft->only_moves_rows;
}

void Transaction::RecordRead(ReadCondition condition) {
  const std::lock_guard lock(state_->mutex);
  if (state_->base) state_->reads.push_back({std::move(condition), state_->SharedMetadata()});
}

const Lease* Transaction::lease() const { return state_->holdings.head_lease(); }

void Transaction::Hold(int64_t floor) {
  const std::lock_guard lock(state_->mutex);
  state_->holdings.Hold(floor);
}

void Transaction::HoldWhole(const Snapshot& version) {
  if (!version.version() || (state_->base && version.version() == state_->base->version())) return;
  Hold(version.ordinal());
  if (const std::optional<std::string> kept = table().format->WhatOutlived(version)) {
    CheckReadable(table(), version, *kept);
  }
}

void Transaction::CheckWritable() {
  const std::lock_guard lock(state_->mutex);
  if (table().read_only) {
    throw Error(ErrorKind::kUnsupported, "Table ", table().name,
                " is read-only. Attach it without READ_ONLY to write.");
  }
  if (state_->base == state_->writable) return;
  if (state_->base) table().format->CheckWritable(*state_->base);
  state_->writable = state_->base;
}

std::string Transaction::SetMetadata(TableMetadata proposed) {
  const std::lock_guard lock(state_->mutex);
  CheckWritable();
  Admission admission = state_->Admit(std::move(proposed), /*replaces=*/false);
  // A new rule is checked against all the rows, even if the transaction then drops it again.
  if (state_->base && NewRowRule(state_->draft->metadata(), admission.metadata)) RecordRead(ReadCondition());
  Draft& draft = state_->Edit();
  draft.SetMetadata(std::move(admission.metadata));
  draft.alters = true;
  return admission.notice;
}

std::string Transaction::Replace(TableMetadata proposed) {
  const std::lock_guard lock(state_->mutex);
  CheckWritable();
  state_->CheckMayDelete();
  Admission admission = state_->Admit(std::move(proposed), /*replaces=*/true);
  RecordRead({});  // Rows that are added meanwhile would outlive their schema.
  Draft& draft = state_->Edit();
  draft.StartOver(std::move(admission.metadata));
  draft.alters = true;
  return admission.notice;
}

std::string Transaction::NewFilePath(const std::vector<Value>& partition, bool change_feed) {
  const std::lock_guard lock(state_->mutex);
  CheckWritable();
  state_->CheckExists();
  std::string path = table().format->NewFilePath(state_->draft->metadata(), partition, change_feed);
  state_->files.Track(path);
  return path;
}

void Transaction::AddFiles(FileSet files) {
  const std::lock_guard lock(state_->mutex);
  CheckWritable();
  for (DataFile& file : files) {
    if (file.row_count != 0) state_->EditRows().Add(std::move(file));
  }
}

void Transaction::RemoveFiles(FileSet files) {
  const std::lock_guard lock(state_->mutex);
  CheckWritable();
  if (!files.empty()) state_->CheckMayDelete();
  for (DataFile& file : files) state_->EditRows().Remove(std::move(file));
}

void Transaction::DeleteRows(const DataFile& file, const RowSet& rows) {
  CheckWritable();
  if (rows.isEmpty()) return;
  RowSet earlier = file.deletes_id.empty() ? RowSet() : view()->DeletedRows(file);
  const std::lock_guard lock(state_->mutex);
  state_->CheckMayDelete();
  state_->EditRows().Delete({file, rows, std::move(earlier)});
}

void Transaction::AddChangeFiles(FileSet files) {
  const std::lock_guard lock(state_->mutex);
  CheckWritable();
  for (DataFile& file : files) state_->EditRows().change_files.push_back(std::move(file));
}

void Transaction::RewriteFiles(FileSet removed, FileSet added) {
  const std::lock_guard lock(state_->mutex);
  CheckWritable();
  state_->CheckJoinable();
  if (removed.empty() && added.empty()) return;
  if (HasRowChanges()) state_->RefuseCompany("A compaction");
  Draft& draft = state_->Edit();
  draft.only_moves_rows = true;
  for (DataFile& file : removed) draft.Remove(std::move(file));
  for (DataFile& file : added) {
    if (file.row_count != 0) draft.Add(std::move(file));
  }
}

void Transaction::AdvanceIdentity(FieldId column, int64_t high_water_mark) {
  const std::lock_guard lock(state_->mutex);
  CheckWritable();
  Draft& draft = state_->EditRows();
  TableMetadata advanced = draft.metadata();
  ApplyMarks({{column, high_water_mark}}, advanced.schema);
  draft.new_metadata = std::make_shared<const TableMetadata>(std::move(advanced));
}

void Transaction::SetBatch(AppBatch batch) {
  const std::lock_guard lock(state_->mutex);
  CheckWritable();
  const std::optional<AppBatch>& earlier = state_->draft->batch;
  if (earlier && (earlier->app_id != batch.app_id || earlier->number != batch.number)) {
    state_->RefuseCompany("A numbered batch");
  }
  state_->Edit().batch = std::move(batch);
}

std::pair<FileSet, FileSet> Transaction::HandOverFiles() {
  const std::lock_guard lock(state_->mutex);
  Change change = state_->draft->ToChange();
  std::vector<std::string> paths;
  for (const FileSet* files : {&change.added, &change.change_files}) {
    for (const DataFile& file : *files) paths.push_back(file.path);
  }
  state_->files.Sync(paths);
  state_->files.Release(paths);
  state_->StartAt(state_->base);
  return {std::move(change.added), std::move(change.change_files)};
}

void Transaction::Restore(const SnapshotPtr& target) {
  const std::lock_guard lock(state_->mutex);
  CheckWritable();
  state_->CheckExists();
  if (HasChanges()) state_->RefuseCompany("RESTORE");
  if (!target->version()) throw Error(ErrorKind::kVersionNotFound, "Table ", table().name, " has no version yet");
  state_->holdings.HoldToRevive(*target);
  const FileDifference difference = table().format->Compare(state_->base.get(), *target, FileFilter());
  if (!difference.before.empty()) state_->CheckMayDelete();
  CheckRestorable(table(), *target, difference.after);
  state_->Edit().restored = target;
}

void Transaction::EditRef(RefEdit edit) {
  const std::lock_guard lock(state_->mutex);
  CheckWritable();
  state_->CheckExists();
  if (HasChanges()) state_->RefuseCompany("A change of a branch or tag");
  state_->Edit().ref_edit = std::move(edit);
}

void Transaction::Maintain(Maintenance maintenance) {
  const std::lock_guard lock(state_->mutex);
  CheckWritable();
  state_->CheckExists();
  if (HasChanges()) state_->RefuseCompany("Upkeep of the metadata");
  state_->Edit().maintenance = std::move(maintenance);
}

void Transaction::RecordOperation(Operation operation) {
  const std::lock_guard lock(state_->mutex);
  state_->operations.push_back(std::move(operation));
}

bool Transaction::CanCommitWith(const Transaction& other) const {
  const auto& ours = table().registration;
  const auto& theirs = other.table().registration;
  // Two branches of one table would each need the other's metadata file as their base.
  return this == &other || (ours && theirs && &ours->publisher() == &theirs->publisher() &&
                            ours->publisher().IsAtomicAcrossTables() && table().format != other.table().format);
}

std::vector<CommitResult> Transaction::Commit(std::span<Transaction* const> transactions) {
  std::vector<Transaction*> writers;
  std::vector<Participant> participants;
  const auto end_all = [&] {
    for (Participant& participant : participants) participant.turn.reset();
    for (Transaction* transaction : transactions) {
      transaction->state_->turn.reset();
      transaction->state_->StartAt(transaction->base());
    }
  };
  try {
    for (Transaction* transaction : transactions) {
      if (!transaction->HasChanges()) continue;
      for (const Transaction* writer : writers) {
        if (writer->CanCommitWith(*transaction)) continue;
        throw Error(ErrorKind::kUnsupported, "Tables ", writer->table().name, " and ", transaction->table().name,
                    " cannot be committed atomically. Use two transactions, or one SQL or REST catalog for both.");
      }
      writers.push_back(transaction);
      State& state = *transaction->state_;
      participants.push_back({*state.table, state.branch, std::move(state.Edit()), std::move(state.reads),
                              JoinOperations(state.operations), state.files, state.holdings, std::move(state.turn)});
    }
    CommitTogether(participants);
  } catch (...) {
    end_all();
    throw;
  }
  end_all();

  std::vector<CommitResult> results(transactions.size());
  for (size_t index = 0, writer = 0; writer < writers.size(); ++index) {
    if (transactions[index] == writers[writer]) results[index] = participants[writer++].result;
  }
  return results;
}

CommitResult Transaction::Commit() {
  Transaction* const self = this;
  return Commit({&self, 1}).front();
}

void Transaction::Discard() {
  const std::lock_guard lock(state_->mutex);
  state_->StartAt(state_->base);
  state_->turn.reset();
  state_->holdings.Release();
}

void Transaction::Restart(bool keep_turn) {
  const std::lock_guard lock(state_->mutex);
  state_->StartAt(state_->base);  // First, so that no change survives a failure below.
  state_->turn.reset();
  if (keep_turn) state_->turn = table().runtime.storage().TakeTurn(table().format->root());
  state_->StartAt(state_->holdings.TakeHead(state_->branch));
}

}  // namespace lakebed

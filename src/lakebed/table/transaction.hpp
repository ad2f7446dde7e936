#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lakebed/model/change.hpp"
#include "lakebed/table/table.hpp"

namespace lakebed {

class Lease;

// The rows that one scan depended on. A commit that adds or deletes such a row conflicts with the transaction.
struct ReadCondition {
  Predicate bounds;
  // Whether any row of the view meets the scan's exact condition. Empty: every row of a file within `bounds` does.
  std::function<bool(const ViewPtr& rows)> matches_any;
};

struct CommitResult {
  // False when there was nothing to commit, or the batch had landed before.
  bool committed = false;
  // The head that the commit replaced, and the one that it made.
  std::optional<Version> previous;
  std::optional<Version> version;
};

// One table within one transaction: a fixed snapshot, what was read from it, and the changes to publish as one commit.
// It holds a lease on that snapshot. Destroying it uncommitted deletes the files that it wrote. Several threads may
// read and change it at once, but `Commit` and `Restart` need it to themselves.
class Transaction {
 public:
  // Starts at the head of the branch (empty: main). The table need not exist.
  explicit Transaction(TablePtr table, std::string branch = "");
  ~Transaction();

  const Table& table() const;
  const std::string& branch() const;
  // Null when there was no table.
  const SnapshotPtr& base() const;
  // The base under the changes so far; later changes do not alter it. Null when there is no table.
  ViewPtr view() const;
  bool HasChanges() const;
  // Whether the changes so far hold deleted or inserted rows.
  bool HasRowChanges() const;

  void RecordRead(ReadCondition condition);

  // The one on `base()`. Null when the table is read-only or it could not be written.
  const Lease* lease() const;
  // Keeps a clean-up from taking any more of the versions whose ordinal is `floor` or higher.
  void Hold(int64_t floor);
  // Likewise from this version on, and throws kVersionNotFound if a clean-up has already taken one of its files.
  void HoldWhole(const Snapshot& version);

  // Throws, naming the reason, unless the table may be written. Every method below calls it.
  void CheckWritable();
  // Creates the table, or changes its schema, partitioning or properties. Returns the format's notice.
  std::string SetMetadata(TableMetadata proposed);
  // Creates the table, or removes every row and starts over with any schema, keeping the history.
  std::string Replace(TableMetadata proposed);
  // A path for a new file, which is deleted again unless a commit that holds it lands or may have landed.
  std::string NewFilePath(const std::vector<Value>& partition, bool change_feed = false);

  // The files are as `view()` lists them, and the rows are live in it.
  void AddFiles(FileSet files);
  void RemoveFiles(FileSet files);
  void DeleteRows(const DataFile& file, const RowSet& rows);
  void AddChangeFiles(FileSet files);
  // Replaces files by others with the same live rows. It conflicts only with commits that touch those files, and
  // cannot share a transaction with a change of rows.
  void RewriteFiles(FileSet removed, FileSet added);
  // Records a new high-water mark. It conflicts only with another change of that column.
  void AdvanceIdentity(FieldId column, int64_t high_water_mark);
  // Makes the commit a no-op if the application has committed this batch or a later one.
  void SetBatch(AppBatch batch);
  // Makes the added data files and change files durable, for another process to commit, and drops every change.
  std::pair<FileSet, FileSet> HandOverFiles();
  // These three must be the transaction's only change. A restore is refused when one of the target's files is gone.
  void Restore(const SnapshotPtr& target);
  void EditRef(RefEdit edit);
  void Maintain(Maintenance maintenance);

  // Describes a statement that changed something. Several in one transaction are joined into one history entry.
  void RecordOperation(Operation operation);

  // Publishes the changes of all the transactions atomically, trying again after each lost race without a conflict.
  // Throws kConflict or kCommitUnknown. Afterwards, whatever happened, each needs `Restart` to be used again.
  static std::vector<CommitResult> Commit(std::span<Transaction* const> transactions);
  CommitResult Commit();
  // Whether changes to both could be published as one.
  bool CanCommitWith(const Transaction& other) const;

  // Drops the changes and reads, deletes the files that were written, and gives up the turn and the leases.
  void Discard();
  // Likewise but for the leases on older versions, and starts again at the current head. With `keep_turn` it first
  // takes this machine's turn at the table and holds it through the commit, so that a statement that is run again does
  // not starve.
  void Restart(bool keep_turn = false);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lakebed

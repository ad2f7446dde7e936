#include "lakebed/table/conflicts.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "lakebed/model/error.hpp"
#include "lakebed/table/row_changes.hpp"

namespace lakebed {
namespace {

// Words that follow "the other commit". Nothing: no conflict.
using Objection = std::optional<std::string>;

std::string DescribeCommit(const CommitRecord& record) {
  const Operation& operation = record.operation;
  return Concat("version ", record.version, " (", operation.name.empty() ? "a commit" : operation.name, " by ",
                operation.user.empty() ? "an unnamed user" : operation.user, ")");
}

// Judges all the commits in between by their joint effect, in one comparison however many they are. Only when that
// objects does it look at each, to excuse those that merely moved rows, and to name the one that is to blame.
class Rebaser {
 public:
  Rebaser(const Table& table, Draft& draft, std::span<const RecordedRead> reads, SnapshotPtr head)
      : table_(table), draft_(draft), reads_(reads), base_(draft.base), head_(std::move(head)) {}

  void Run() {
    CheckSameTable();
    if (draft_.restored && (base_->version() != head_->version() || !SameDefinition(Before(), After()))) {
      Fail("came between the RESTORE and the version that it was to replace", NewestCommit());
    }
    if (!draft_.restored && !draft_.ref_edit && !draft_.maintenance) {
      try {
        CheckAndMove();
      } catch (const Error& error) {
        const bool is_missing = error.kind() == ErrorKind::kVersionNotFound || error.kind() == ErrorKind::kCorrupt;
        if (!is_missing) throw;
        Fail("came first, and what it changed can no longer be read (" + error.message() + ")", std::nullopt);
      }
    }
    draft_.base = head_;
  }

 private:
  const TableMetadata& Before() const { return base_->metadata(); }
  const TableMetadata& After() const { return head_->metadata(); }

  void CheckSameTable() const {
    if (!base_) Fail("created the table first", NewestCommit());
    if (!head_) Fail("dropped the table", std::nullopt);
    if (Before().id != After().id) Fail("dropped the table and made another in its place", std::nullopt);
  }

  void CheckAndMove() {
    if (const Objection objection = ToMetadata(After())) Blame(*objection);
    const bool looks_at_files = !reads_.empty() || draft_.TakesAway() || draft_.BringsFilesBack();
    if (looks_at_files && base_->version() != head_->version()) {
      const RowChanges changes = ChangesBetween(base_, head_);
      if (const Objection objection = ToWrites(changes)) Blame(*objection);
      if (const Objection objection = ToReads(changes)) {
        if (!BlameOneCommit()) Fail(*objection, std::nullopt);
      }
      MoveDeletions(changes);
    }
    MoveMetadata();
  }

  RowChanges ChangesBetween(const SnapshotPtr& from, const SnapshotPtr& to) const {
    std::vector<FieldId> wanted;
    for (const RecordedRead& read : reads_) {
      const FileFilter filter = FilterOf(read, to->metadata());
      wanted.insert(wanted.end(), filter.fields().begin(), filter.fields().end());
    }
    return {from, to, table_.format->Compare(from.get(), *to, FileFilter(to->metadata(), Predicate(), wanted))};
  }

  // Bounds on columns that the transaction itself added or retyped say nothing about other writers' files.
  FileFilter FilterOf(const RecordedRead& read, const TableMetadata& metadata) const {
    FileFilter filter(metadata, read.condition.bounds);
    const auto is_known = [&](FieldId id) { return metadata.schema.Find(id) != nullptr; };
    const bool fits = !draft_.alters || (KeepsFieldTypes(metadata.schema, read.metadata->schema) &&
                                         std::ranges::all_of(filter.fields(), is_known));
    return fits ? filter : FileFilter();
  }

  Objection ToMetadata(const TableMetadata& theirs) const {
    if (draft_.new_metadata) {
      const IdentityMarks ours = MovedMarks(Before().schema, draft_.metadata().schema);
      for (const auto& [column, mark] : MovedMarks(Before().schema, theirs.schema)) {
        if (ours.contains(column)) return "used the same identity values of " + theirs.schema.Find(column)->name;
      }
    }
    if (SameDefinition(Before(), theirs)) return std::nullopt;
    if (draft_.alters) return "also changed the table's definition";
    Objection objection = BrokenLayout(Before(), theirs);
    if (!objection && draft_.has_added_rows && !draft_.only_moves_rows) objection = NewRowRule(Before(), theirs);
    if (!objection && (draft_.TakesAway() || draft_.has_deleted_rows || !draft_.change_files.empty())) {
      objection = NewDeleteRule(Before().rules, theirs.rules);
    }
    return objection;
  }

  Objection ToWrites(const RowChanges& changes) const {
    for (const auto& [path, file] : changes.files()) {
      if (draft_.removed.contains(path)) return "changed a file that this transaction removes or rewrites";
      if (draft_.Adds(path)) return "brought back the same file as this transaction";
      const auto deletion = draft_.deletions.find(path);
      if (deletion == draft_.deletions.end()) continue;
      if (!file.after) return "removed or rewrote a file from which this transaction deletes rows";
      if (!(deletion->second.rows & changes.to().DeletedRows(*file.after)).isEmpty()) {
        return "deleted or updated a row that this transaction also does";
      }
    }
    return std::nullopt;
  }

  Objection ToReads(const RowChanges& changes) const {
    for (const RecordedRead& read : reads_) {
      const FileFilter filter = FilterOf(read, changes.to().metadata());
      const auto& matches_any = read.condition.matches_any;
      const ViewPtr rows = changes.Select(*read.metadata, filter);
      if (rows && (!matches_any || matches_any(rows))) return "added or deleted rows that this transaction looked for";
    }
    return std::nullopt;
  }

  // Throws for the first commit that conflicts on its own. False if the commits cannot be told apart any more.
  bool BlameOneCommit() const {
    if (base_->version() == head_->version()) return false;
    const auto commits = table_.format->CommitsBetween(base_.get(), *head_);
    if (!commits) return false;
    SnapshotPtr from = base_;
    for (const CommitRecord& record : *commits) {
      const SnapshotPtr to = record.version == head_->version() ? head_ : table_.format->AtVersion(record.version);
      Objection objection = ToMetadata(to->metadata());
      if (!objection) {
        const RowChanges changes = ChangesBetween(from, to);
        objection = ToWrites(changes);
        if (!objection && record.changes_rows) objection = ToReads(changes);
      }
      if (objection) Fail(*objection, record);
      from = to;
    }
    return true;
  }

  [[noreturn]] void Blame(const std::string& objection) const {
    BlameOneCommit();
    Fail(objection, std::nullopt);
  }

  std::optional<CommitRecord> NewestCommit() const {
    std::optional<CommitRecord> newest;
    table_.format->VisitHistory(*head_, [&](CommitRecord record) {
      newest = std::move(record);
      return false;
    });
    return newest;
  }

  [[noreturn]] void Fail(const std::string& objection, const std::optional<CommitRecord>& culprit) const {
    throw Error(ErrorKind::kConflict, "Conflict on table ", table_.name, ": ",
                culprit ? DescribeCommit(*culprit) : "another writer", " ", objection,
                ". Nothing was committed; run the transaction again.");
  }

  // The new deletion vector of a file must also hold the rows that the others took from it.
  void MoveDeletions(const RowChanges& changes) {
    for (const auto& [path, file] : changes.files()) {
      if (auto deletion = draft_.deletions.extract(path)) {
        draft_.Delete({*file.after, std::move(deletion.mapped().rows), head_->DeletedRows(*file.after)});
      }
    }
  }

  // Keeps both sides' identity marks.
  void MoveMetadata() {
    if (!draft_.new_metadata) return;
    const TableMetadata& kept = draft_.alters ? draft_.metadata() : After();
    const TableMetadata& other = draft_.alters ? After() : draft_.metadata();
    TableMetadata merged = kept;
    ApplyMarks(MovedMarks(Before().schema, other.schema), merged.schema);
    draft_.new_metadata = std::make_shared<const TableMetadata>(std::move(merged));
  }

  const Table& table_;
  Draft& draft_;
  std::span<const RecordedRead> reads_;
  SnapshotPtr base_;
  SnapshotPtr head_;
};

}  // namespace

void Rebase(const Table& table, Draft& draft, std::span<const RecordedRead> reads, const SnapshotPtr& head) {
  if (head == draft.base) return;
  Rebaser(table, draft, reads, head).Run();
  table.format->CheckWritable(*head);
}

}  // namespace lakebed

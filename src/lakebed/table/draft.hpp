#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "lakebed/model/change.hpp"
#include "lakebed/table/metadata_changes.hpp"
#include "lakebed/table/snapshot.hpp"

namespace lakebed {

// A transaction's changes on top of a snapshot, netted out, and the view of the table that they give.
class Draft : public TableView {
 public:
  // Null when there is no table.
  SnapshotPtr base;

  // Set once the transaction has altered the table or advanced an identity column.
  std::shared_ptr<const TableMetadata> new_metadata;
  // Whether `new_metadata` differs in more than those marks.
  bool alters = false;
  // As `base` lists them, by path.
  std::map<std::string, DataFile> removed;
  std::map<std::string, RowDeletion> deletions;
  // Rows that the transaction added and then deleted leave no other trace, but were subject to the table's rules.
  bool has_added_rows = false;
  bool has_deleted_rows = false;
  FileSet change_files;
  // The added files hold the same rows as the removed ones.
  bool only_moves_rows = false;
  std::optional<AppBatch> batch;
  SnapshotPtr restored;
  std::optional<RefEdit> ref_edit;
  std::optional<Maintenance> maintenance;

  bool Exists() const { return base || new_metadata; }
  bool AddsFiles() const { return !added_.empty(); }
  bool Adds(const std::string& path) const { return positions_.contains(path); }
  // Whether an added file was part of the table before.
  bool BringsFilesBack() const;
  // Whether rows or files of `base` are taken away.
  bool TakesAway() const;
  bool HasFileChanges() const { return AddsFiles() || TakesAway(); }
  bool HasChanges() const { return HasFileChanges() || new_metadata || restored || ref_edit || maintenance; }

  void Add(DataFile file);
  // The file is as this view lists it.
  void Remove(DataFile file);
  // Takes `earlier` only for a file that has no deletion yet. A file with no rows left is removed.
  void Delete(RowDeletion deletion);
  void SetMetadata(TableMetadata admitted);
  // Removes every file, whatever the new schema is.
  void StartOver(TableMetadata admitted);

  // All but the id, the operation, the branch and `blind`.
  Change ToChange() const;

  const TableMetadata& metadata() const override { return new_metadata ? *new_metadata : base->metadata(); }
  FileSet Files(const FileFilter& filter) const override;
  RowSet DeletedRows(const DataFile& file) const override;
  TableTotals Totals() const override;

 private:
  FileSet BaseFiles(const FileFilter& filter) const;
  DataFile WithDeletion(DataFile file) const;

  // In the order in which they were added, and each one's place in it.
  std::map<size_t, DataFile> added_;
  std::unordered_map<std::string, size_t> positions_;
  // No file of `base` is left, and its schema may have nothing to do with the new one.
  bool starts_over_ = false;
  // Some change of rows is in no change file. Readers trust a commit's change files alone, so it must have none: they
  // then take its changes from the files that it adds and removes.
  bool feed_has_gap_ = false;
};

}  // namespace lakebed

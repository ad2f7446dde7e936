#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lakebed/model/change.hpp"
#include "lakebed/table/publisher.hpp"
#include "lakebed/table/snapshot.hpp"

namespace lakebed {

class Inventory;
struct InventoryRequest;

// A small result that a format words itself, such as a metadata table.
struct Listing {
  // With no rows yet.
  static Listing Of(std::initializer_list<std::pair<const char*, LogicalType>> columns) {
    Listing listing;
    for (const auto& [name, type] : columns) {
      listing.names.emplace_back(name);
      listing.types.push_back(type);
    }
    return listing;
  }

  std::vector<std::string> names;
  std::vector<LogicalType> types;
  std::vector<std::vector<Value>> rows;
};

// A schema, partitioning or property change that a format has accepted.
struct Admission {
  TableMetadata metadata;
  // For the user, such as a reader feature that the change adds. Usually empty.
  std::string notice;
};

// What DESCRIBE DETAIL shows beyond the metadata and the totals.
struct FormatDetail {
  std::optional<Millis> created;
  Millis modified = 0;
  std::vector<std::string> clustering_columns;
  int32_t reader_version = 0;
  int32_t writer_version = 0;
  std::vector<std::string> features;
};

// One table's metadata in one format. It caches what it has read and is safe to share between threads. Snapshots that
// it is given are ones that it returned; they stay valid on their own.
class Format {
 public:
  virtual ~Format() = default;

  // `delta` or `iceberg`.
  virtual std::string_view name() const = 0;
  // The table's folder, canonical.
  virtual std::string root() const = 0;

  // The head of the branch (empty: main) as the store has it now, or null when there is no table. Returns the same
  // pointer while nothing has changed, and never a stale state, even after a log clean-up or a drop.
  virtual SnapshotPtr Latest(const std::string& branch) = 0;
  // Each throws kVersionNotFound, naming the range that can be read.
  virtual SnapshotPtr AtVersion(Version version) = 0;
  virtual SnapshotPtr AtTime(Millis time) = 0;
  virtual SnapshotPtr AtRef(const std::string& name) = 0;

  // Visits the commits that still have a record, newest first from `head`, until `visit` returns false. On Iceberg
  // these are the snapshots that were the head of `head`'s branch at some time.
  virtual void VisitHistory(const Snapshot& head, const std::function<bool(CommitRecord)>& visit) = 0;
  // The commits that lead from `from`, exclusive, to `to`, oldest first; `from` may be null. Nothing when that chain
  // is broken, by a rollback or by expiry.
  virtual std::optional<std::vector<CommitRecord>> CommitsBetween(const Snapshot* from, const Snapshot& to) = 0;
  // For any two snapshots, at a cost that follows what changed between them; `from` may be null. Leaves out files
  // that the filter, made for `to`'s metadata, rejects.
  virtual FileDifference Compare(const Snapshot* from, const Snapshot& to, const FileFilter& filter) = 0;
  // The change feed files that the version's own commit recorded; they also have a `_change_type` column.
  virtual FileSet ChangeFiles(const Snapshot& snapshot) = 0;

  // Such as `snapshots` or `files`, in lower case. Nothing for a name that the format does not have.
  virtual std::optional<Listing> MetadataTable(const Snapshot& snapshot, std::string_view table) = 0;
  virtual FormatDetail Detail(const Snapshot& snapshot) = 0;

  // Throws kUnsupported with the reason when Lakebed may not write to the table or clean it up.
  virtual void CheckWritable(const Snapshot& base) = 0;
  // Checks `proposed` as the successor of `current`, the metadata of `base` or an earlier admission on it, and
  // completes it: stored types, ids, physical names, default properties and rules. Both are null for a new table.
  // With `replaces`, no file will survive, so any schema may follow, with a new table's default properties.
  virtual Admission Admit(const Snapshot* base, const TableMetadata* current, TableMetadata proposed,
                          bool replaces) = 0;
  // A path for a new data file of `metadata.spec`, or with `change_feed` for a change file.
  virtual std::string NewFilePath(const TableMetadata& metadata, const std::vector<Value>& partition,
                                  bool change_feed) = 0;

  // Writes, unsynced, all that the change needs on top of `base` (null: the change creates the table). `previous` is
  // the attempt that lost, from which it keeps what still holds. Reads no file list for an append. If it throws, it
  // leaves no new file behind.
  virtual std::unique_ptr<PreparedCommit> Prepare(const SnapshotPtr& base, const Change& change,
                                                  const PreparedCommit* previous) = 0;
  // Whether `base` still belongs to this table's history and has not been cleaned away, so that a commit published by
  // path right after it is not in a hole. The commit loop asks before and after publishing.
  virtual bool StillHolds(const Snapshot& base) = 0;
  // Whether the attempt is in the table's history (kPublished), can never be (kLost), or may yet land (kUnknown).
  virtual Outcome Resolve(const PreparedCommit& commit) = 0;
  // Follows up on a commit that landed: caches, hints, checkpoints. The commit stands even if this throws.
  virtual void Published(const PreparedCommit& commit) = 0;

  // Of the table as the store has it now.
  virtual std::unique_ptr<Inventory> TakeInventory(const InventoryRequest& request) = 0;
  // Asks the store whether a clean-up has given the version up. If so, a sentence that says which ones it has kept.
  virtual std::optional<std::string> WhatOutlived(const Snapshot& version) = 0;
  // Lists the snapshot's files for engines that read neither format.
  virtual void WriteSymlinkManifest(const Snapshot& snapshot) = 0;
};

}  // namespace lakebed

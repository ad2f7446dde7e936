#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "lakebed/delta/checkpoint.hpp"
#include "lakebed/delta/definition.hpp"
#include "lakebed/delta/tail.hpp"
#include "lakebed/table/snapshot.hpp"

namespace lakebed::delta {

using CommitPtr = std::shared_ptr<const Commit>;

// The log, replayed up to one version. The next version's starts as a copy, which shares nearly everything.
struct Replay {
  Version version = -1;
  // Null when the tail starts at version 0.
  std::shared_ptr<const Checkpoint> checkpoint;
  Tail tail;
  std::shared_ptr<const TableState> state = std::make_shared<const TableState>();
  DefinitionPtr definition;
  // A few small commits up to `version`, oldest first, which a writer that lost a race is about to ask for.
  std::vector<CommitPtr> recent;
  // The version's commit, or its checkpoint if it has none. While that is the same file, this is still the table's.
  FileInfo anchor;
  Millis timestamp = 0;

  Version CheckpointVersion() const { return checkpoint ? checkpoint->version() : -1; }
};

class DeltaSnapshot : public Snapshot {
 public:
  DeltaSnapshot(LogFolder folder, Replay replay) : folder_(std::move(folder)), replay_(std::move(replay)) {}

  // A format is only given snapshots that it returned.
  static const DeltaSnapshot& Of(const Snapshot& snapshot) { return dynamic_cast<const DeltaSnapshot&>(snapshot); }

  const LogFolder& folder() const { return folder_; }
  const Replay& replay() const { return replay_; }
  const Definition& definition() const { return *replay_.definition; }
  const TableState& state() const { return *replay_.state; }

  std::optional<Version> version() const override { return replay_.version; }
  Millis timestamp() const override { return replay_.timestamp; }
  int64_t ordinal() const override { return replay_.version; }
  std::optional<int64_t> LastBatch(const std::string& app_id) const override;

  const TableMetadata& metadata() const override { return definition().metadata; }
  FileSet Files(const FileFilter& filter) const override;
  RowSet DeletedRows(const DataFile& file) const override;
  TableTotals Totals() const override;

  // The live files, and the removed ones that the log still names.
  void VisitAdds(Order order, const BatchVisitor& visit) const;
  void VisitRemoves(const BatchVisitor& visit) const;
  const TailIndex& tail_index() const;

  // This version's commit or an earlier one; null when its file is gone.
  CommitPtr ReadCommit(Version version) const;
  // Likewise for `first` to `last`, read in parallel.
  std::vector<CommitPtr> ReadCommits(Version first, Version last) const;
  // Gives each to `take` on the thread that read it, with its distance from `first`.
  void ReadCommits(Version first, Version last, const std::function<void(size_t, CommitPtr)>& take) const;

 private:
  void Visit(bool removes, Order order, const BatchVisitor& visit) const;
  // The same version; null if there is no such checkpoint.
  std::shared_ptr<const DeltaSnapshot> FromLaterCheckpoint() const;
  BatchVisitor WithoutOverridden(const BatchVisitor& visit) const;

  LogFolder folder_;
  Replay replay_;
  mutable std::mutex mutex_;
  mutable std::unique_ptr<const TailIndex> tail_index_;
  mutable std::optional<TableTotals> totals_;
};

using DeltaSnapshotPtr = std::shared_ptr<const DeltaSnapshot>;

// What RESTORE sets an application's batch number to, to say that it has none. Spark reads it the same way.
inline constexpr int64_t kNoBatch = -1;

}  // namespace lakebed::delta

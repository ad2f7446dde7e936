#include "lakebed/delta/delta.hpp"

#include <atomic>
#include <utility>

#include "lakebed/delta/admit.hpp"
#include "lakebed/delta/checkpoint_writer.hpp"
#include "lakebed/delta/commit.hpp"
#include "lakebed/delta/compare.hpp"
#include "lakebed/delta/file_lister.hpp"
#include "lakebed/delta/history.hpp"
#include "lakebed/delta/inventory.hpp"
#include "lakebed/delta/log.hpp"
#include "lakebed/delta/log_trimmer.hpp"
#include "lakebed/delta/metadata_tables.hpp"
#include "lakebed/delta/replay.hpp"
#include "lakebed/delta/symlink_manifest.hpp"
#include "lakebed/delta/values.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/model/text.hpp"
#include "lakebed/storage/partition_path.hpp"
#include "lakebed/storage/path.hpp"
#include "lakebed/storage/round_trips.hpp"
#include "lakebed/table/horizon.hpp"

namespace lakebed::delta {
namespace {

[[noreturn]] void RefuseRef(const std::string& name) {
  throw Error(ErrorKind::kUnsupported, "There is no '", name, "': branches and tags are Iceberg's. A Delta table has ",
              "numbered versions: use VERSION AS OF with a number, or RESTORE.");
}

const DeltaSnapshot* AsDelta(const Snapshot* snapshot) {
  return snapshot != nullptr ? &DeltaSnapshot::Of(*snapshot) : nullptr;
}

class DeltaFormat : public Format {
 public:
  explicit DeltaFormat(LogFolder folder) : log_(std::move(folder)) {}

  std::string_view name() const override { return "delta"; }
  std::string root() const override { return folder().root(); }

  void Preload(const LogSurvey& survey) { log_.Preload(survey); }

  SnapshotPtr Latest(const std::string& branch) override {
    if (!branch.empty()) RefuseRef(branch);
    return log_.Latest();
  }
  SnapshotPtr AtVersion(Version version) override { return log_.AtVersion(version); }
  SnapshotPtr AtTime(Millis time) override { return log_.AtTime(time); }
  SnapshotPtr AtRef(const std::string& name) override {
    if (const std::optional<Version> version = ParseNumber<Version>(name)) return AtVersion(*version);
    RefuseRef(name);
  }

  void VisitHistory(const Snapshot& head, const std::function<bool(CommitRecord)>& visit) override {
    VisitCommits(DeltaSnapshot::Of(head), visit);
  }

  std::optional<std::vector<CommitRecord>> CommitsBetween(const Snapshot* from, const Snapshot& to) override {
    if (from != nullptr && (from->ordinal() > to.ordinal() || from->metadata().id != to.metadata().id))
      return std::nullopt;
    return CommitsFrom(from != nullptr ? from->ordinal() + 1 : 0, DeltaSnapshot::Of(to));
  }

  FileDifference Compare(const Snapshot* from, const Snapshot& to, const FileFilter& filter) override {
    if (from == nullptr) return {.after = to.Files(filter)};
    return CompareSnapshots(DeltaSnapshot::Of(*from), DeltaSnapshot::Of(to), filter);
  }

  FileSet ChangeFiles(const Snapshot& snapshot) override {
    const DeltaSnapshot& delta = DeltaSnapshot::Of(snapshot);
    FileSet files;
    if (const CommitPtr commit = delta.ReadCommit(delta.ordinal())) {
      const FileFilter keep_all;
      FileLister lister(folder().root(), delta.definition(), keep_all);
      commit->actions.change_files.ForEach([&](const FileAction& action, const char*) { lister.List(action, files); });
    }
    return files;
  }

  std::optional<Listing> MetadataTable(const Snapshot& snapshot, std::string_view table) override {
    return ListMetadata(DeltaSnapshot::Of(snapshot), table);
  }

  FormatDetail Detail(const Snapshot& snapshot) override {
    const DeltaSnapshot& delta = DeltaSnapshot::Of(snapshot);
    const Protocol& protocol = delta.definition().protocol;
    const Features features = protocol.AllFeatures();
    FormatDetail detail{.created = delta.definition().action.created,
                        .modified = delta.replay().anchor.modified,
                        .reader_version = protocol.reader_version,
                        .writer_version = protocol.writer_version,
                        .features = {features.begin(), features.end()}};
    const Schema& schema = delta.metadata().schema;
    for (const Field* column : ClusteringColumns(delta.state(), schema)) {
      detail.clustering_columns.push_back(Join(schema.PathTo(column->id), ".", &Field::name));
    }
    return detail;
  }

  void CheckWritable(const Snapshot& base) override {
    DeltaSnapshot::Of(base).definition().protocol.CheckWritable(root());
  }

  Admission Admit(const Snapshot* base, const TableMetadata* current, TableMetadata proposed, bool replaces) override {
    return AdmitMetadata(folder(), AsDelta(base), current, std::move(proposed), replaces);
  }

  std::string NewFilePath(const TableMetadata& metadata, const std::vector<Value>& partition,
                          bool change_feed) override {
    std::string directory = change_feed ? JoinPath(root(), "_change_data") : root();
    for (size_t position = 0; position < partition.size(); ++position) {
      const Field& column = *metadata.schema.Find(metadata.spec.fields.at(position).source_id);
      directory =
          JoinPath(directory, PartitionDirectory(column.FileName(), PartitionText(partition[position], column.name)));
    }
    return JoinPath(directory, (change_feed ? "cdc-" : "part-") + folder().runtime().NewUuid() + ".parquet");
  }

  std::unique_ptr<PreparedCommit> Prepare(const SnapshotPtr& base, const Change& change,
                                          const PreparedCommit* previous) override {
    if (change.ref_edit || !change.branch.empty()) RefuseRef(change.ref_edit ? change.ref_edit->name : change.branch);
    const DeltaSnapshotPtr restored = change.restore ? log_.AtVersion(*change.restore) : nullptr;
    return PrepareCommit(folder(), std::dynamic_pointer_cast<const DeltaSnapshot>(base), change, restored.get(),
                         dynamic_cast<const DeltaCommit*>(previous));
  }

  bool StillHolds(const Snapshot& base) override {
    return folder().Follow(base.ordinal(), DeltaSnapshot::Of(base).replay().anchor).has_value();
  }

  Outcome Resolve(const PreparedCommit& prepared) override {
    const auto& commit = dynamic_cast<const DeltaCommit&>(prepared);
    if (!commit.base) return ResolveCreation(commit);
    const std::optional<std::string> found = folder().storage().Read(commit.path, kMaxJsonBytes);
    // Once the base is gone, ours may lie in a hole, or may have landed and been replaced by a commit that does.
    if (!found) return Outcome::kUnknown;
    if (!StillHolds(*commit.base)) {
      return *found == commit.bytes && WithdrawFromOtherTable(commit) ? Outcome::kLost : Outcome::kUnknown;
    }
    return *found == commit.bytes ? Outcome::kPublished : Outcome::kLost;
  }

  // The next `Latest` reads the commit like anyone else's, which costs no more than making sure of a cached copy.
  void Published(const PreparedCommit& prepared) override {
    const auto& commit = dynamic_cast<const DeltaCommit&>(prepared);
    const Version version = *commit.version;
    if (commit.wants_checkpoint) {
      WriteCheckpoint(*log_.AtVersion(version));
      TrimLogIfDue();
    } else if (version > 0 && version % kCompactionInterval == 0) {
      WriteCompaction(*log_.AtVersion(version));
    }
  }

  std::unique_ptr<Inventory> TakeInventory(const InventoryRequest& request) override {
    return delta::TakeInventory(log_, request);
  }

  std::optional<std::string> WhatOutlived(const Snapshot& version) override {
    if (version.ordinal() >= ReadHorizon(folder().storage(), root(), version.metadata().id)) return std::nullopt;
    return log_.ReadableRange(*log_.ExistingHead());
  }

  void WriteSymlinkManifest(const Snapshot& snapshot) override {
    delta::WriteSymlinkManifest(DeltaSnapshot::Of(snapshot));
  }

 private:
  const LogFolder& folder() const { return log_.folder(); }

  // It lists the log, so it waits until a good share of that can have expired.
  void TrimLogIfDue() {
    constexpr int64_t kTrimsPerRetention = 30;
    const DeltaSnapshotPtr head = log_.ExistingHead();
    const std::optional<Millis> retention = LogRetentionOf(head->metadata());
    const Millis now = folder().runtime().Now();
    if (!retention || now - last_trim_ < *retention / kTrimsPerRetention) return;
    last_trim_ = now;
    TrimLog(*head);
  }

  // Version 0 may have fallen into the hole that another table's clean-up left.
  Outcome ResolveCreation(const DeltaCommit& commit) {
    const DeltaSnapshotPtr head = log_.Latest();
    if (!head) return Outcome::kUnknown;
    if (head->metadata().id == commit.table_id) return Outcome::kPublished;
    if (folder().storage().Read(commit.path, kMaxJsonBytes) == commit.bytes)
      folder().storage().Delete({&commit.path, 1});
    return Outcome::kLost;
  }

  // A writer that stalls just before it publishes may wake up in the log of a new table at the same path.
  bool WithdrawFromOtherTable(const DeltaCommit& commit) const {
    Storage& storage = folder().storage();
    if (!storage.Stat(folder().CommitPath(0)) || storage.Stat(folder().CommitPath(*commit.version + 1))) return false;
    if (ReplayTo(folder(), Replay(), 0, LogSurvey())->metadata().id == commit.base->metadata().id) return false;
    storage.Delete({&commit.path, 1});
    return true;
  }

  Log log_;
  std::atomic<Millis> last_trim_ = 0;
};

}  // namespace

Sighting Look(Runtime& runtime, const std::string& root) {
  const LogFolder folder(runtime, CanonicalPath(root));
  if (!folder.is_remote()) {
    return {[folder] { return folder.storage().Stat(folder.CommitPath(0)) || folder.Survey().Newest(); }};
  }
  FirstPage page = ListFirstPage(folder.storage(), folder.path(), {});
  const auto survey = std::make_shared<const LogSurvey>(folder.SurveyOf(std::move(page.files)));
  if (!page.is_whole) return {[folder, survey] { return survey->last_commit || folder.Survey().Newest(); }};
  return {[survey] { return survey->Newest().has_value(); },
          [survey](Format& format) { dynamic_cast<DeltaFormat&>(format).Preload(*survey); }};
}

std::shared_ptr<Format> Open(Runtime& runtime, std::string root) {
  root = CanonicalPath(root);
  return std::make_shared<DeltaFormat>(LogFolder(runtime, std::move(root)));
}

}  // namespace lakebed::delta

#include "lakebed/iceberg/commit.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "lakebed/iceberg/batches.hpp"
#include "lakebed/iceberg/expiry.hpp"
#include "lakebed/iceberg/history.hpp"
#include "lakebed/iceberg/manifest_rewrite.hpp"
#include "lakebed/iceberg/metadata_edits.hpp"
#include "lakebed/iceberg/metadata_folder.hpp"
#include "lakebed/iceberg/properties.hpp"
#include "lakebed/iceberg/rest_updates.hpp"
#include "lakebed/model/sums.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed::iceberg {
namespace {

bool AsksFor(const Change& change, Maintenance::Action action) {
  return change.maintenance && change.maintenance->action == action;
}

// Adds one snapshot to the next metadata file, and makes it the head of a branch.
class SnapshotMaker {
 public:
  SnapshotMaker(SnapshotFiles& files, const Change& change, MetadataFile& next, IcebergCommit& commit)
      : files_(files), state_(files.state()), change_(change), next_(next), commit_(commit) {}

  void Make(const std::string& branch, const IcebergCommit* previous) {
    const RecordPtr head = state_.Head(branch);
    // Java's expiry deletes a file that an ancestor removed, even if it is live again. So a restore does not add the
    // files back: it continues from the snapshot that had them.
    const RecordPtr parent = change_.restore ? SnapshotWithId(state_, *change_.restore) : head;
    record_->id = files_.snapshot_id();
    if (parent) record_->parent_id = parent->id;
    if (next_.format_version >= 2) record_->sequence_number = ++next_.last_sequence_number;
    record_->timestamp = next_.last_updated;
    record_->schema_id = next_.current_schema_id;

    commit_.data = AddDataFiles(files_, change_.added, previous ? previous->data : nullptr);
    commit_.deletes = AddDeletes(files_, change_.deletions, previous ? previous->deletes : nullptr);
    ManifestList carried = LiveManifestsOf(files_, *files_.table().manifests.ListOf(state_, parent.get()));
    const FileCounts removed = RemoveEntries(files_, change_, carried);
    if (!change_.restore) MergeManifests(files_, carried, AsksFor(change_, Maintenance::Action::kRewriteManifests));
    const int64_t first_row_id = next_.next_row_id;
    WriteList(Assemble(std::move(carried)), first_row_id);

    FileCounts added = commit_.data->counts;
    added.Add(commit_.deletes->counts);
    Properties summary = MakeSummary(change_, added, removed, parent.get(), next_.Head(branch));
    Batches batches = BatchesAt(state_, parent);
    if (change_.batch) batches[change_.batch->app_id] = change_.batch->number;
    WriteBatches(batches, summary);
    if (branch == kMainBranch) SetMainBatches(batches, record_->timestamp, next_.properties);
    record_->json = RecordJson(summary, first_row_id);

    next_.snapshots.push_back(record_);
    MoveBranch(branch, record_->id, next_);
    commit_.snapshot = record_;
    commit_.written = files_.Recent();
    for (const AdditionsPtr& additions : {commit_.data, commit_.deletes}) {
      commit_.written.insert(commit_.written.end(), additions->written.begin(), additions->written.end());
    }
  }

 private:
  // Puts the new manifests first, and gives them this attempt's sequence number and row ids.
  ManifestList Assemble(ManifestList carried) {
    ManifestList list = commit_.data->manifests;
    list.insert(list.end(), commit_.deletes->manifests.begin(), commit_.deletes->manifests.end());
    std::ranges::move(carried, std::back_inserter(list));
    std::ranges::stable_partition(list, [](const ManifestFile& row) { return !row.holds_deletes; });
    for (ManifestFile& row : list) {
      for (int64_t* number : {&row.sequence_number, &row.min_sequence_number}) {
        if (*number == kInheritedSequenceNumber) *number = record_->sequence_number;
      }
      if (next_.format_version >= 3 && !row.holds_deletes && !row.first_row_id) {
        row.first_row_id = next_.next_row_id;
        next_.next_row_id = WrappingSum(next_.next_row_id, row.rows.Live());
      }
    }
    return list;
  }

  void WriteList(ManifestList list, int64_t first_row_id) {
    Properties header = {{"snapshot-id", std::to_string(record_->id)},
                         {"parent-snapshot-id", record_->parent_id ? std::to_string(*record_->parent_id) : "null"}};
    if (next_.format_version >= 2) header["sequence-number"] = std::to_string(record_->sequence_number);
    if (next_.format_version >= 3) header["first-row-id"] = std::to_string(first_row_id);
    const std::string path =
        files_.WriteManifestList(EncodeManifestList(list, next_.format_version, std::move(header)));
    record_->manifest_list = state_.locations().Stored(path);
    commit_.manifests = std::make_shared<const ManifestList>(std::move(list));
  }

  std::string RecordJson(const Properties& summary, int64_t first_row_id) const {
    JsonWriter json;
    json.BeginObject().Key("snapshot-id").Int(record_->id);
    if (record_->parent_id) json.Key("parent-snapshot-id").Int(*record_->parent_id);
    if (next_.format_version >= 2) json.Key("sequence-number").Int(record_->sequence_number);
    json.Key("timestamp-ms").Int(record_->timestamp).Key("summary").StringMap(summary);
    json.Key("manifest-list").String(record_->manifest_list).Key("schema-id").Int(*record_->schema_id);
    if (next_.format_version >= 3) {
      json.Key("first-row-id").Int(first_row_id).Key("added-rows").Int(next_.next_row_id - first_row_id);
    }
    return json.EndObject().Take();
  }

  SnapshotFiles& files_;
  const TableState& state_;
  const Change& change_;
  MetadataFile& next_;
  IcebergCommit& commit_;
  const std::shared_ptr<SnapshotRecord> record_ = std::make_shared<SnapshotRecord>();
};

// Caches may still hold what a clean-up has deleted, so this asks the store. The caller checks the data files.
void CheckRestorable(TableFiles& table, const TableState& base, const SnapshotRecord& target) {
  const std::shared_ptr<const ManifestList> manifests = table.manifests.ListOf(base, &target);
  std::set<std::string> stored;
  ManifestRows delete_manifests;
  for (const ManifestFile& row : *manifests) {
    if (!row.MayHaveLiveFiles()) continue;
    stored.insert(row.path);
    if (row.holds_deletes) delete_manifests.push_back(&row);
  }
  using Paths = std::vector<std::string>;
  const auto collect = [](const ManifestFile&, const ManifestEntry& entry, Paths& paths) {
    paths.emplace_back(entry.path);
  };
  for (const Paths& paths : table.manifests.Scan<Paths>(base, delete_manifests, collect)) {
    stored.insert(paths.begin(), paths.end());
  }
  const Paths paths(stored.begin(), stored.end());
  Storage& storage = table.runtime.storage();
  const auto check = [&](size_t index) {
    const std::string path = base.locations().Actual(paths[index]);
    if (storage.Stat(path)) return;
    throw Error(ErrorKind::kVersionNotFound, "Cannot restore version ", target.id, ": the file ", path,
                " is gone. A clean-up may have deleted it; choose a later version.");
  };
  table.runtime.ParallelFor(paths.size(), check, storage.IsRemote(base.locations().root()));
}

Version NewSnapshotId(Runtime& runtime, const TableState& state) {
  for (;;) {
    const auto id = static_cast<Version>(runtime.Random() >> 1);
    const auto has_id = [&](const RecordPtr& snapshot) { return snapshot->id == id; };
    if (id > 0 && std::ranges::none_of(state.file().snapshots, has_id)) return id;
  }
}

// As in Spark, a branch of a table without snapshots starts at an empty one.
bool StartsEmptyBranch(const Change& change, const TableState* base) {
  const std::optional<RefEdit>& edit = change.ref_edit;
  return edit && edit->action == RefEdit::Action::kCreateBranch && !edit->version && !edit->name.empty() &&
         !base->file().Head(kMainBranch) && !base->file().Head(edit->name);
}

bool ChangesFiles(const Change& change) {
  return !change.added.empty() || !change.removed.empty() || !change.deletions.empty() || change.batch ||
         change.restore || (change.maintenance && !AsksFor(change, Maintenance::Action::kExpire));
}

}  // namespace

std::unique_ptr<IcebergCommit> PrepareCommit(TableFiles& table, MetadataStore& store, const StatePtr& base,
                                             const Change& change, const IcebergCommit* previous) {
  auto commit = std::make_unique<IcebergCommit>();
  commit->base = base;
  const std::string root = base ? base->locations().root() : store.Root();
  const std::string branch = change.branch.empty() ? kMainBranch : change.branch;
  MetadataFile next = BeginNextFile(base.get(), root, table.runtime.Now());
  if (change.metadata) ApplyMetadata(*change.metadata, base.get(), next);
  if (next.uuid.empty() && next.format_version >= 2) next.uuid = table.runtime.NewUuid();
  if (change.restore) {
    const RecordPtr target = SnapshotWithId(*base, *change.restore);
    CheckRestorable(table, *base, *target);
    RestoreSchema(*base, *target, branch, next);
  }

  if (AsksFor(change, Maintenance::Action::kExpire)) ApplyExpiry(*change.maintenance, *base, next);

  const bool starts_branch = StartsEmptyBranch(change, base.get());
  std::optional<std::string> moved_branch;
  if (change.ref_edit && !starts_branch) moved_branch = ApplyRefEdit(*change.ref_edit, *base, next);

  StatePtr defining = base;
  std::optional<SnapshotFiles> files;
  if (ChangesFiles(change) || starts_branch) {
    if (change.metadata || change.restore)
      defining = std::make_shared<TableState>(next, base ? base->path() : root, root);
    // The manifests of the previous attempt hold its snapshot id.
    const bool continues =
        previous && previous->snapshot && previous->next->file().format_version == next.format_version;
    files.emplace(table, *defining, continues ? previous->snapshot->id : NewSnapshotId(table.runtime, *defining));
    SnapshotMaker(*files, change, next, *commit)
        .Make(starts_branch ? change.ref_edit->name : branch, continues ? previous : nullptr);
    if (starts_branch) SetRetention(*change.ref_edit, next.refs.at(change.ref_edit->name));
  }
  commit->version = next.Head(moved_branch.value_or(branch));
  SealCommit(store, std::move(next), branch, *commit);
  if (files) files->Keep();
  return commit;
}

void SealCommit(MetadataStore& store, MetadataFile next, const std::string& branch, IcebergCommit& commit) {
  const TableState* base = commit.base.get();
  const std::vector<MetadataLogEntry> dropped = TrimMetadataLog(next);
  commit.registration = store.registration();
  commit.path = store.NextPath(base, next);
  commit.bytes = MetadataFileJson(next);
  if (base != nullptr) commit.base_path = base->path();

  if (commit.registration && commit.registration->TakesUpdates()) {
    commit.requirements = RestRequirements(base ? &base->file() : nullptr, next, branch);
    commit.updates = RestUpdates(base ? &base->file() : nullptr, next);
  } else if (DeletesOldMetadata(next.properties)) {
    for (const MetadataLogEntry& entry : dropped) {
      // The log is untrusted: only an earlier metadata file, from where this table keeps them, may go.
      const std::string path = base->locations().Actual(entry.file);
      if (IsMetadataFileName(path) && ParentOf(path) == ParentOf(commit.path) &&
          IsInside(path, base->locations().root()) && path != commit.path && path != CanonicalPath(base->path())) {
        std::ranges::move(store.Retired(path), std::back_inserter(commit.retired));
      }
    }
  }
  std::string root = base ? base->locations().root() : store.Root();
  commit.next = std::make_shared<TableState>(std::move(next), commit.path, std::move(root), commit.bytes);
}

}  // namespace lakebed::iceberg

#include "lakebed/delta/commit.hpp"

#include <algorithm>
#include <utility>

#include "lakebed/delta/checkpoint_writer.hpp"
#include "lakebed/delta/file_changes.hpp"
#include "lakebed/delta/properties.hpp"
#include "lakebed/delta/restore.hpp"
#include "lakebed/model/error.hpp"

namespace lakebed::delta {
namespace {

constexpr const char* kRowTrackingDomain = "delta.rowTracking";

int64_t RowIdHighWaterMark(const TableState& state) {
  const auto domain = state.domains.find(kRowTrackingDomain);
  if (domain == state.domains.end() || domain->second.removed) return -1;
  return JsonParser()
      .Parse(domain->second.configuration, "The table's delta.rowTracking domain")["rowIdHighWaterMark"]
      .Int();
}

// Puts one attempt together.
class CommitBuilder {
 public:
  CommitBuilder(const LogFolder& folder, DeltaSnapshotPtr base, const Change& change, TableState state)
      : folder_(folder),
        base_(std::move(base)),
        change_(change),
        version_(base_ ? base_->ordinal() + 1 : 0),
        now_(folder.runtime().Now()),
        // File times never go back either, which is what turning in-commit timestamps on must build upon.
        timestamp_(base_ ? std::max(now_, base_->timestamp() + 1) : now_),
        state_(std::move(state)),
        definition_(change.metadata ? Redefine(*change.metadata) : base_->replay().definition) {}

  std::unique_ptr<DeltaCommit> Build(const DeltaCommit* previous) {
    auto commit = std::make_unique<DeltaCommit>();
    const TableState none;
    FileChanges files(folder_, *definition_,
                      ClusteringColumns(base_ ? base_->state() : none, definition_->metadata.schema), change_, now_);
    commit->vector_bytes = std::make_shared<const std::string>(files.vector_bytes());
    const bool reuses_vectors = previous != nullptr && *previous->vector_bytes == *commit->vector_bytes;
    if (!commit->vector_bytes->empty()) {
      commit->vector_location =
          reuses_vectors ? previous->vector_location : VectorFile::Location(folder_.runtime().NewUuid());
      files.PlaceVectors(commit->vector_location);
      commit->written.push_back(
          *VectorPath(folder_.root(), {.storage_type = "u", .location = commit->vector_location}));
    }
    if (definition_->assigns_row_ids) AssignRowIds(files);
    if (change_.batch) state_.transactions[change_.batch->app_id] = {change_.batch->number, now_};

    JsonWriter json;
    WriteCommitInfo(json, Record(files), definition_->has_commit_timestamps);
    WriteState(json, state_);
    files.Write(json);
    if (std::ssize(json.text()) > kMaxJsonBytes) {
      throw Error(ErrorKind::kUnsupported, "One commit cannot exceed 1 GB of log. Write fewer files at a time.");
    }
    commit->version = version_;
    commit->path = folder_.CommitPath(version_);
    commit->bytes = json.Take();
    commit->base = base_;
    commit->table_id = definition_->metadata.id;
    commit->base_path = base_ ? base_->replay().anchor.path : "";
    commit->wants_checkpoint = IsCheckpointDue(base_.get(), *definition_, files.size());
    if (!commit->written.empty() && !reuses_vectors) WriteVectors(commit->written.front(), *commit->vector_bytes);
    return commit;
  }

 private:
  DefinitionPtr Redefine(const TableMetadata& metadata) {
    const Definition* before = base_ ? &base_->definition() : nullptr;
    Protocol protocol = ListedProtocol(metadata.properties);
    MetadataAction action = ActionOf(metadata, before != nullptr ? before->action : MetadataAction{.created = now_});
    action.configuration.erase(kCommitTimestampsFromVersion);
    action.configuration.erase(kCommitTimestampsFromTime);
    if (before != nullptr) {
      protocol = Merged(before->protocol, protocol);
      if (IsOn(action.configuration, kCommitTimestamps)) NoteTimestampsStart(*before, action.configuration);
    }
    if (before == nullptr || protocol != before->protocol) state_.protocol = protocol;
    state_.metadata = action;
    auto definition = std::make_shared<const Definition>(protocol, action, folder_.root(), "The new metadata");
    if (before != nullptr) DropStaleClustering(*definition);
    return definition;
  }

  static Protocol Merged(Protocol protocol, const Protocol& other) {
    protocol.Merge(other);
    return protocol;
  }

  void NoteTimestampsStart(const Definition& before, Properties& configuration) const {
    if (before.has_commit_timestamps) {
      CopyProperty(before.action.configuration, kCommitTimestampsFromVersion, configuration);
      CopyProperty(before.action.configuration, kCommitTimestampsFromTime, configuration);
    } else {
      configuration[kCommitTimestampsFromVersion] = std::to_string(version_);
      configuration[kCommitTimestampsFromTime] = std::to_string(timestamp_);
    }
  }

  // A table that was replaced may be partitioned now, or lack the columns that it was clustered by.
  void DropStaleClustering(const Definition& definition) {
    const size_t before = ClusteringColumns(base_->state(), base_->metadata().schema).size();
    const bool holds = definition.partition_columns.empty() &&
                       ClusteringColumns(base_->state(), definition.metadata.schema).size() == before;
    if (before > 0 && !holds) state_.domains.emplace(kClusteringDomain, Domain{R"({"clusteringColumns":[]})"});
  }

  void AssignRowIds(FileChanges& files) {
    const auto promises_ids = [](const Definition& definition) {
      return IsOn(definition.action.configuration, kRowTracking);
    };
    if (base_ && promises_ids(*definition_) && !promises_ids(base_->definition())) files.AddAgainWithoutRowIds(*base_);
    const int64_t before = base_ ? RowIdHighWaterMark(base_->state()) : -1;
    const int64_t after = files.AssignRowIds(before, version_);
    if (after != before) state_.domains[kRowTrackingDomain] = {Concat(R"({"rowIdHighWaterMark":)", after, "}")};
  }

  CommitRecord Record(const FileChanges& files) const {
    CommitRecord record{.timestamp = definition_->has_commit_timestamps ? timestamp_ : now_,
                        .id = change_.id,
                        .operation = change_.operation,
                        .read_version = base_ ? base_->version() : std::nullopt,
                        .blind = change_.blind,
                        .isolation_level = change_.changes_rows ? "Serializable" : "SnapshotIsolation"};
    files.AddMetrics(record.operation);
    return record;
  }

  void WriteVectors(const std::string& path, const std::string& bytes) const {
    try {
      folder_.storage().Write(path, bytes);
    } catch (const std::exception&) {
      folder_.storage().Delete({&path, 1});
      throw;
    }
  }

  const LogFolder& folder_;
  DeltaSnapshotPtr base_;
  const Change& change_;
  Version version_;
  Millis now_;
  Millis timestamp_;
  // What the commit sets.
  TableState state_;
  DefinitionPtr definition_;
};

}  // namespace

std::unique_ptr<DeltaCommit> PrepareCommit(const LogFolder& folder, const DeltaSnapshotPtr& base, const Change& change,
                                           const DeltaSnapshot* restored, const DeltaCommit* previous) {
  if (restored == nullptr) return CommitBuilder(folder, base, change, {}).Build(previous);
  Restoration restoration = PlanRestore(*base, *restored, change);
  return CommitBuilder(folder, base, restoration.change, std::move(restoration.state)).Build(previous);
}

}  // namespace lakebed::delta

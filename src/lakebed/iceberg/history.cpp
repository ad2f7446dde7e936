#include "lakebed/iceberg/history.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "lakebed/iceberg/summary.hpp"
#include "lakebed/model/sql_values.hpp"
#include "lakebed/model/text.hpp"

namespace lakebed::iceberg {
namespace {

// The head that the snapshot replaced. Only a restore's is not its parent.
std::optional<Version> ReplacedHead(const SnapshotRecord& snapshot) {
  const bool may_restore = snapshot.json.find("lakebed.replaced") != std::string::npos;
  return may_restore ? CommitRecordOf(snapshot).previous : snapshot.parent_id;
}

}  // namespace

std::string ReadableSnapshots(const TableState& state) {
  const std::vector<RecordPtr>& snapshots = state.file().snapshots;
  if (snapshots.empty()) return "The table has no snapshots yet.";
  const auto [oldest, newest] = std::ranges::minmax(snapshots, {}, &SnapshotRecord::Ordinal);
  return Concat("Versions from ", oldest->id, " (", TimeText(oldest->timestamp), ") to ", newest->id, " (",
                TimeText(newest->timestamp), ") can be read; DESCRIBE HISTORY lists them.");
}

RecordPtr SnapshotWithId(const TableState& state, Version id) {
  if (RecordPtr snapshot = state.FindSnapshot(id)) return snapshot;
  throw Error(ErrorKind::kVersionNotFound, "The table in ", state.locations().root(), " has no version ", id,
              ". An Iceberg version is a snapshot id. ", ReadableSnapshots(state));
}

RecordPtr SnapshotAtTime(const TableState& state, Millis time) {
  const SnapshotLogEntry* chosen = nullptr;
  std::optional<Millis> earliest;
  for (const SnapshotLogEntry& entry : state.file().snapshot_log) {
    if (entry.timestamp <= time && (chosen == nullptr || entry.timestamp >= chosen->timestamp)) chosen = &entry;
  }
  if (RecordPtr snapshot = chosen ? state.FindSnapshot(chosen->snapshot_id) : nullptr) return snapshot;
  for (const SnapshotLogEntry& entry : state.file().snapshot_log) {
    if (entry.timestamp > time && state.FindSnapshot(entry.snapshot_id)) {
      earliest = std::min(earliest.value_or(entry.timestamp), entry.timestamp);
    }
  }
  throw Error(ErrorKind::kVersionNotFound, "The table in ", state.locations().root(), " has no version at ",
              TimeText(time), ". ",
              earliest ? Concat("Times from ", TimeText(*earliest), " on can be read.") : ReadableSnapshots(state));
}

const Ref& RefNamed(const TableState& state, const std::string& name) {
  const auto found = state.file().refs.find(name);
  if (found != state.file().refs.end()) return found->second;
  const std::string names = Join(state.file().refs, ", ", [](const auto& ref) { return ref.first; });
  throw Error(ErrorKind::kVersionNotFound, "The table in ", state.locations().root(), " has no branch or tag \"", name,
              "\". It has ", names.empty() ? "none" : names, ".");
}

void VisitHistory(const IcebergSnapshot& head, const std::function<bool(CommitRecord)>& visit) {
  const TableState& state = *head.state();
  std::vector<RecordPtr> snapshots;
  std::unordered_set<Version> seen;
  const auto collect = [&](RecordPtr snapshot) {
    for (; snapshot && seen.insert(snapshot->id).second; snapshot = state.FindSnapshot(ReplacedHead(*snapshot))) {
      snapshots.push_back(snapshot);
    }
  };
  collect(head.record());
  // Only the main branch logs the snapshots that it was rolled back from.
  if (head.branch() == kMainBranch) {
    for (const SnapshotLogEntry& entry : state.file().snapshot_log) collect(state.FindSnapshot(entry.snapshot_id));
    std::ranges::stable_sort(snapshots, std::greater(), &SnapshotRecord::Ordinal);
  }
  for (const RecordPtr& snapshot : snapshots) {
    if (!visit(CommitRecordOf(*snapshot))) return;
  }
}

std::optional<std::vector<CommitRecord>> CommitsBetween(std::optional<Version> from, const IcebergSnapshot& to) {
  const TableState& state = *to.state();
  std::vector<CommitRecord> commits;
  for (std::optional<Version> version = to.version(); version != from; version = commits.back().previous) {
    const RecordPtr snapshot = state.FindSnapshot(version);
    if (!snapshot || commits.size() == state.file().snapshots.size()) return std::nullopt;
    commits.push_back(CommitRecordOf(*snapshot));
  }
  std::ranges::reverse(commits);
  return commits;
}

}  // namespace lakebed::iceberg

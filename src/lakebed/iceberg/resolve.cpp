#include <algorithm>

#include "lakebed/iceberg/commit.hpp"
#include "lakebed/iceberg/schema_json.hpp"

namespace lakebed::iceberg {
namespace {

bool HasOurBytes(Storage& storage, const IcebergCommit& commit) {
  return storage.Read(commit.path, kMaxJsonBytes) == commit.bytes;
}

// The metadata log tells which file followed the base, as far back as it reaches.
std::optional<Outcome> ByMetadataLog(Storage& storage, const TableState& head, const IcebergCommit& commit) {
  std::vector<MetadataLogEntry> log = head.file().metadata_log;
  log.push_back({head.file().last_updated, head.path()});
  const auto find = [&](const std::string& path) {
    const std::string wanted = head.locations().Actual(path);
    return std::ranges::find_if(log, [&](const auto& entry) { return head.locations().Actual(entry.file) == wanted; });
  };
  const auto ours = find(commit.path);
  if (ours == log.end()) {
    const bool base_has_successor = commit.base && find(commit.base_path) < log.end() - 1;
    return base_has_successor ? std::optional(Outcome::kLost) : std::nullopt;
  }
  // A catalog's file has a name that only we use. By path, the winner has the same name, and may have the same time.
  if (commit.registration) return Outcome::kPublished;
  if (ours->timestamp != commit.next->file().last_updated) return Outcome::kLost;
  const std::optional<std::string> bytes = storage.Read(commit.path, kMaxJsonBytes);
  return bytes ? std::optional(*bytes == commit.bytes ? Outcome::kPublished : Outcome::kLost) : std::nullopt;
}

// Our snapshot is not in the head. It may have landed and expired since, unless another has taken its place.
bool SnapshotWasDisplaced(const TableState& head, const IcebergCommit& commit) {
  const SnapshotRecord& ours = *commit.snapshot;
  const bool takes_updates = commit.registration && commit.registration->TakesUpdates();
  if (ours.sequence_number > head.file().last_sequence_number) return !takes_updates;
  return std::ranges::any_of(head.file().snapshots, [&](const RecordPtr& other) {
    if (ours.sequence_number > 0) return other->sequence_number == ours.sequence_number;
    return takes_updates && other->id == head.file().Head(kMainBranch) && other->parent_id == ours.parent_id &&
           !commit.base->FindSnapshot(other->id);
  });
}

// A catalog that writes the metadata itself leaves no trace of a commit without a snapshot but its effect.
bool HasEffect(const TableState& head, const IcebergCommit& commit) {
  const MetadataFile& ours = commit.next->file();
  const TableMetadata& wanted = commit.next->CurrentLayout().metadata;
  const TableMetadata& found = head.CurrentLayout().metadata;
  const MetadataFile& base = commit.base->file();
  const auto agree_where_changed = [](const auto& before, const auto& after, const auto& now) {
    const auto agrees = [&](const auto& member) {
      const auto value_in = [&](const auto& map) {
        return map.contains(member.first) ? std::optional(map.at(member.first)) : std::nullopt;
      };
      return value_in(before) == value_in(after) || value_in(now) == value_in(after);
    };
    return std::ranges::all_of(before, agrees) && std::ranges::all_of(after, agrees);
  };
  const bool keeps_snapshots = ours.snapshots.size() == base.snapshots.size() ||
                               std::ranges::none_of(base.snapshots, [&](const RecordPtr& snapshot) {
                                 return !commit.next->FindSnapshot(snapshot->id) && head.FindSnapshot(snapshot->id);
                               });
  return keeps_snapshots && head.file().format_version >= ours.format_version &&
         SchemaJson(found.schema, 0) == SchemaJson(wanted.schema, 0) && found.spec.fields == wanted.spec.fields &&
         agree_where_changed(base.properties, ours.properties, head.file().properties) &&
         agree_where_changed(base.refs, ours.refs, head.file().refs);
}

}  // namespace

Outcome ResolveCommit(Storage& storage, MetadataStore& store, const IcebergCommit& commit) {
  const bool base_is_gone = commit.base && !store.IsInPlace(*commit.base);
  const StatePtr head = store.Current();
  if (!head || head->path() == commit.base_path) return Outcome::kUnknown;
  if (base_is_gone && head->path() == commit.path) {
    // No clean-up takes the file before the newest, so the table was dropped, and ours must not pass for its head.
    if (HasOurBytes(storage, commit)) storage.Delete({&commit.path, 1});
    return Outcome::kLost;
  }
  if (head->file().uuid != commit.next->file().uuid &&
      (!commit.base || head->file().uuid != commit.base->file().uuid)) {
    // If ours landed, it went with the dropped table.
    if (commit.base) return Outcome::kUnknown;
    // A first file may have fallen into the hole that another table's clean-up left.
    if (!commit.registration && HasOurBytes(storage, commit)) storage.Delete({&commit.path, 1});
    return Outcome::kLost;
  }
  if (!commit.base || (commit.snapshot && head->FindSnapshot(commit.snapshot->id))) return Outcome::kPublished;

  const bool takes_updates = commit.registration && commit.registration->TakesUpdates();
  if (const std::optional<Outcome> logged = takes_updates ? std::nullopt : ByMetadataLog(storage, *head, commit)) {
    return *logged;
  }
  if (commit.snapshot) return SnapshotWasDisplaced(*head, commit) ? Outcome::kLost : Outcome::kUnknown;
  return takes_updates && HasEffect(*head, commit) ? Outcome::kPublished : Outcome::kUnknown;
}

}  // namespace lakebed::iceberg

#include "lakebed/iceberg/metadata_tables.hpp"

#include <unordered_set>
#include <utility>

#include "lakebed/iceberg/history.hpp"
#include "lakebed/iceberg/partition_text.hpp"
#include "lakebed/model/sql_values.hpp"

namespace lakebed::iceberg {
namespace {

Listing SnapshotsTable(const TableState& state) {
  Listing listing = Listing::Of({{"committed_at", LogicalType::TIMESTAMP_TZ},
                                 {"snapshot_id", LogicalType::BIGINT},
                                 {"parent_id", LogicalType::BIGINT},
                                 {"operation", LogicalType::VARCHAR},
                                 {"manifest_list", LogicalType::VARCHAR},
                                 {"summary", TextMap()}});
  for (const RecordPtr& snapshot : state.file().snapshots) {
    Properties summary = snapshot->Summary();
    auto operation = summary.extract("operation");
    listing.rows.push_back({TimeValue(snapshot->timestamp), Value::BIGINT(snapshot->id),
                            IntegerValue(snapshot->parent_id), TextOrNull(operation ? operation.mapped() : ""),
                            TextOrNull(snapshot->manifest_list), PropertiesValue(summary)});
  }
  return listing;
}

Listing HistoryTable(const TableState& state) {
  Listing listing = Listing::Of({{"made_current_at", LogicalType::TIMESTAMP_TZ},
                                 {"snapshot_id", LogicalType::BIGINT},
                                 {"parent_id", LogicalType::BIGINT},
                                 {"is_current_ancestor", LogicalType::BOOLEAN}});
  std::unordered_set<Version> ancestors;
  state.VisitAncestors(state.Head(kMainBranch),
                       [&](const RecordPtr& snapshot) { return ancestors.insert(snapshot->id).second; });
  for (const SnapshotLogEntry& entry : state.file().snapshot_log) {
    const RecordPtr snapshot = state.FindSnapshot(entry.snapshot_id);
    listing.rows.push_back({TimeValue(entry.timestamp), Value::BIGINT(entry.snapshot_id),
                            IntegerValue(snapshot ? snapshot->parent_id : std::nullopt),
                            Value::BOOLEAN(ancestors.contains(entry.snapshot_id))});
  }
  return listing;
}

Listing RefsTable(const TableState& state) {
  Listing listing = Listing::Of({{"name", LogicalType::VARCHAR},
                                 {"type", LogicalType::VARCHAR},
                                 {"snapshot_id", LogicalType::BIGINT},
                                 {"max_reference_age_in_ms", LogicalType::BIGINT},
                                 {"min_snapshots_to_keep", LogicalType::INTEGER},
                                 {"max_snapshot_age_in_ms", LogicalType::BIGINT}});
  for (const auto& [name, ref] : state.file().refs) {
    listing.rows.push_back({Value(name), Value(ref.is_tag ? "TAG" : "BRANCH"), Value::BIGINT(ref.snapshot_id),
                            IntegerValue(ref.max_ref_age),
                            IntegerValue(ref.min_snapshots).DefaultCastAs(LogicalType::INTEGER),
                            IntegerValue(ref.max_snapshot_age)});
  }
  return listing;
}

Listing MetadataLogTable(const TableState& state) {
  Listing listing = Listing::Of({{"timestamp", LogicalType::TIMESTAMP_TZ},
                                 {"file", LogicalType::VARCHAR},
                                 {"latest_snapshot_id", LogicalType::BIGINT},
                                 {"latest_schema_id", LogicalType::INTEGER},
                                 {"latest_sequence_number", LogicalType::BIGINT}});
  std::vector<MetadataLogEntry> entries = state.file().metadata_log;
  entries.push_back({state.file().last_updated, state.locations().Stored(state.path())});
  const std::vector<SnapshotLogEntry>& log = state.file().snapshot_log;
  auto later = log.begin();
  for (const MetadataLogEntry& entry : entries) {
    while (later != log.end() && later->timestamp <= entry.timestamp) ++later;
    const RecordPtr snapshot = later == log.begin() ? nullptr : state.FindSnapshot(std::prev(later)->snapshot_id);
    listing.rows.push_back(
        {TimeValue(entry.timestamp), Value(entry.file),
         IntegerValue(snapshot ? std::optional(snapshot->id) : std::nullopt),
         snapshot && snapshot->schema_id ? Value::INTEGER(*snapshot->schema_id) : Value(LogicalType::INTEGER),
         IntegerValue(snapshot ? std::optional(snapshot->sequence_number) : std::nullopt)});
  }
  return listing;
}

Value SummariesValue(const ManifestFile& manifest, const PartitionType& type, const LogicalType& summary_type) {
  const std::vector<ColumnStats> stats = manifest.PartitionStats(type);
  duckdb::vector<Value> summaries;
  for (size_t i = 0; i < std::min(stats.size(), manifest.partitions.size()); ++i) {
    const PartitionSummary& summary = manifest.partitions[i];
    const auto text = [&](const Value& bound) { return Value(PartitionText(type.spec.fields[i].transform, bound)); };
    summaries.push_back(Value::STRUCT(
        summary_type, {Value::BOOLEAN(summary.contains_null),
                       summary.contains_nan ? Value::BOOLEAN(*summary.contains_nan) : Value(LogicalType::BOOLEAN),
                       text(stats[i].lower), text(stats[i].upper)}));
  }
  return Value::LIST(summary_type, std::move(summaries));
}

Listing ManifestsTable(const IcebergSnapshot& snapshot) {
  const LogicalType summary_type = LogicalType::STRUCT({{"contains_null", LogicalType::BOOLEAN},
                                                        {"contains_nan", LogicalType::BOOLEAN},
                                                        {"lower_bound", LogicalType::VARCHAR},
                                                        {"upper_bound", LogicalType::VARCHAR}});
  Listing listing = Listing::Of({{"content", LogicalType::INTEGER},
                                 {"path", LogicalType::VARCHAR},
                                 {"length", LogicalType::BIGINT},
                                 {"partition_spec_id", LogicalType::INTEGER},
                                 {"added_snapshot_id", LogicalType::BIGINT},
                                 {"added_data_files_count", LogicalType::INTEGER},
                                 {"existing_data_files_count", LogicalType::INTEGER},
                                 {"deleted_data_files_count", LogicalType::INTEGER},
                                 {"added_delete_files_count", LogicalType::INTEGER},
                                 {"existing_delete_files_count", LogicalType::INTEGER},
                                 {"deleted_delete_files_count", LogicalType::INTEGER},
                                 {"partition_summaries", LogicalType::LIST(summary_type)}});
  for (const ManifestFile& manifest : snapshot.manifests()) {
    std::vector<Value> row = {Value::INTEGER(manifest.holds_deletes ? 1 : 0), Value(manifest.path),
                              Value::BIGINT(manifest.length), Value::INTEGER(manifest.spec_id),
                              Value::BIGINT(manifest.added_snapshot_id)};
    for (const bool of_deletes : {false, true}) {
      const EntryCounts counts = of_deletes == manifest.holds_deletes ? manifest.files : EntryCounts();
      for (const int64_t count : {counts.added, counts.existing, counts.deleted}) {
        row.push_back(count < 0 ? Value(LogicalType::INTEGER) : Value::INTEGER(static_cast<int32_t>(count)));
      }
    }
    const PartitionType& type = snapshot.state()->PartitionTypeOf(snapshot.layout(), manifest.spec_id);
    row.push_back(SummariesValue(manifest, type, summary_type));
    listing.rows.push_back(std::move(row));
  }
  return listing;
}

}  // namespace

std::optional<Listing> MetadataTable(const IcebergSnapshot& snapshot, std::string_view name) {
  if (name == "snapshots") return SnapshotsTable(*snapshot.state());
  if (name == "history") return HistoryTable(*snapshot.state());
  if (name == "refs") return RefsTable(*snapshot.state());
  if (name == "metadata_log_entries") return MetadataLogTable(*snapshot.state());
  if (name == "manifests") return ManifestsTable(snapshot);
  if (name == "files") return FilesTable(snapshot, true, true);
  if (name == "data_files") return FilesTable(snapshot, true, false);
  if (name == "delete_files") return FilesTable(snapshot, false, true);
  if (name == "partitions") return PartitionsTable(snapshot);
  return std::nullopt;
}

}  // namespace lakebed::iceberg

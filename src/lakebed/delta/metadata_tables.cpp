#include "lakebed/delta/metadata_tables.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "lakebed/delta/history.hpp"
#include "lakebed/model/sql_values.hpp"

namespace lakebed::delta {
namespace {

Value SummaryOf(const Operation& operation) {
  Properties summary = operation.parameters;
  for (const auto& [name, number] : operation.metrics) summary[name] = std::to_string(number);
  return PropertiesValue(summary);
}

// Oldest first.
void ListCommits(const DeltaSnapshot& head, const std::function<std::vector<Value>(const CommitRecord&)>& row_of,
                 Listing& listing) {
  VisitCommits(head, [&](const CommitRecord& record) {
    listing.rows.push_back(row_of(record));
    return true;
  });
  std::ranges::reverse(listing.rows);
}

Listing ListSnapshots(const DeltaSnapshot& head) {
  Listing listing = Listing::Of({{"committed_at", LogicalType::TIMESTAMP_TZ},
                                 {"snapshot_id", LogicalType::BIGINT},
                                 {"parent_id", LogicalType::BIGINT},
                                 {"operation", LogicalType::VARCHAR},
                                 {"summary", TextMap()}});
  const auto row_of = [](const CommitRecord& record) -> std::vector<Value> {
    const std::string& operation = record.operation.name;
    return {TimeValue(record.timestamp), record.version, IntegerValue(record.previous),
            operation.empty() ? Value(LogicalType::VARCHAR) : Value(operation), SummaryOf(record.operation)};
  };
  ListCommits(head, row_of, listing);
  return listing;
}

Listing ListHistory(const DeltaSnapshot& head) {
  Listing listing = Listing::Of({{"made_current_at", LogicalType::TIMESTAMP_TZ},
                                 {"snapshot_id", LogicalType::BIGINT},
                                 {"parent_id", LogicalType::BIGINT},
                                 {"is_current_ancestor", LogicalType::BOOLEAN}});
  const auto row_of = [](const CommitRecord& record) -> std::vector<Value> {
    return {TimeValue(record.timestamp), record.version, IntegerValue(record.previous), Value::BOOLEAN(true)};
  };
  ListCommits(head, row_of, listing);
  return listing;
}

// Only a partitioned table has the column.
void InsertPartitions(const Definition& definition, const std::vector<const DataFile*>& files, size_t position,
                      Listing& listing) {
  duckdb::child_list_t<LogicalType> members;
  for (const Field& column : definition.partition_columns) members.emplace_back(column.name, column.type);
  if (members.empty()) return;
  const LogicalType type = LogicalType::STRUCT(std::move(members));
  listing.names.insert(listing.names.begin() + position, "partition");
  listing.types.insert(listing.types.begin() + position, type);
  for (size_t row = 0; row < files.size(); ++row) {
    const std::vector<Value>& values = files[row]->partition;
    listing.rows[row].insert(listing.rows[row].begin() + position, Value::STRUCT(type, {values.begin(), values.end()}));
  }
}

Listing ListFiles(const DeltaSnapshot& snapshot) {
  Listing listing = Listing::Of({{"content", LogicalType::INTEGER},
                                 {"file_path", LogicalType::VARCHAR},
                                 {"file_format", LogicalType::VARCHAR},
                                 {"spec_id", LogicalType::INTEGER},
                                 {"record_count", LogicalType::BIGINT},
                                 {"file_size_in_bytes", LogicalType::BIGINT},
                                 {"deleted_record_count", LogicalType::BIGINT},
                                 {"stats", LogicalType::VARCHAR}});
  const FileSet files = snapshot.Files(FileFilter());
  std::vector<const DataFile*> listed;
  for (const DataFile& file : files) {
    const std::string_view stats = OwnedAction::Of(file)->stats;
    listing.rows.push_back({0, file.path, "PARQUET", file.spec_id, IntegerValue(file.row_count), file.size,
                            IntegerValue(file.deleted_count),
                            stats.empty() ? Value(LogicalType::VARCHAR) : Value(stats)});
    listed.push_back(&file);
  }
  InsertPartitions(snapshot.definition(), listed, 4, listing);
  return listing;
}

Listing ListPartitions(const DeltaSnapshot& snapshot) {
  struct Partition {
    const DataFile* first = nullptr;
    TableTotals totals{.rows = 0};
    int64_t deleted = 0;
  };
  const FileSet files = snapshot.Files(FileFilter());
  std::map<std::string, Partition> partitions;
  for (const DataFile& file : files) {
    std::string key;
    for (const Value& value : file.partition) PackEntry({value.IsNull() ? "" : value.ToString(), std::nullopt}, key);
    auto& [first, totals, deleted] = partitions.try_emplace(key, Partition{&file}).first->second;
    ++totals.files;
    totals.bytes += file.size;
    totals.rows = totals.rows && file.row_count ? std::optional(*totals.rows + *file.row_count) : std::nullopt;
    deleted += file.deleted_count.value_or(0);
  }
  Listing listing = Listing::Of({{"spec_id", LogicalType::INTEGER},
                                 {"record_count", LogicalType::BIGINT},
                                 {"file_count", LogicalType::INTEGER},
                                 {"total_data_file_size_in_bytes", LogicalType::BIGINT},
                                 {"position_delete_record_count", LogicalType::BIGINT}});
  std::vector<const DataFile*> listed;
  for (const auto& [key, partition] : partitions) {
    listing.rows.push_back({partition.first->spec_id, IntegerValue(partition.totals.rows),
                            static_cast<int32_t>(partition.totals.files), partition.totals.bytes, partition.deleted});
    listed.push_back(partition.first);
  }
  InsertPartitions(snapshot.definition(), listed, 0, listing);
  return listing;
}

}  // namespace

std::optional<Listing> ListMetadata(const DeltaSnapshot& snapshot, std::string_view table) {
  if (table == "snapshots") return ListSnapshots(snapshot);
  if (table == "history") return ListHistory(snapshot);
  if (table == "files") return ListFiles(snapshot);
  if (table == "partitions") return ListPartitions(snapshot);
  return std::nullopt;
}

}  // namespace lakebed::delta

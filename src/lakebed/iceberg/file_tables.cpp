#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "duckdb/common/string_util.hpp"
#include "lakebed/iceberg/history.hpp"
#include "lakebed/iceberg/metadata_tables.hpp"
#include "lakebed/iceberg/summary.hpp"
#include "lakebed/iceberg/values.hpp"
#include "lakebed/model/sql_values.hpp"
#include "lakebed/model/sums.hpp"

namespace lakebed::iceberg {
namespace {

// One struct for the partitions of all the table's specs.
class PartitionColumn {
 public:
  explicit PartitionColumn(const IcebergSnapshot& snapshot) : snapshot_(snapshot) {
    std::map<FieldId, Field> fields;
    for (const auto& [spec_id, type] : snapshot.layout().partition_types) {
      for (size_t i = 0; i < type.fields.size(); ++i) {
        const bool is_void = type.spec.fields[i].transform.kind == Transform::Kind::kVoid;
        if (!is_void || !fields.contains(type.fields[i].id)) fields[type.fields[i].id] = type.fields[i];
      }
    }
    std::set<std::string> names;
    duckdb::child_list_t<LogicalType> members;
    for (auto& [id, field] : fields) {
      while (!names.insert(duckdb::StringUtil::Lower(field.name)).second) field.name += "_" + std::to_string(id);
      members.emplace_back(duckdb::Identifier(field.name), field.type);
      fields_.push_back(field);
    }
    if (exists()) type_ = LogicalType::STRUCT(std::move(members));
  }

  // A table that was never partitioned has no such column.
  bool exists() const { return !fields_.empty(); }
  const LogicalType& type() const { return type_; }

  Value Of(const ManifestFile& manifest, const ManifestEntry& entry) const {
    const PartitionType& type = snapshot_.state()->PartitionTypeOf(snapshot_.layout(), manifest.spec_id);
    const std::vector<Value> partition = type.Decode(entry.partition, entry.manifest_path);
    duckdb::vector<Value> members;
    for (const Field& field : fields_) {
      const size_t index = std::ranges::find(type.fields, field.id, &Field::id) - type.fields.begin();
      members.push_back(index < partition.size() ? partition[index] : Value(field.type));
    }
    return Value::STRUCT(type_, std::move(members));
  }

 private:
  const IcebergSnapshot& snapshot_;
  std::vector<Field> fields_;
  LogicalType type_;
};

ManifestRows LiveManifests(const IcebergSnapshot& snapshot, bool with_data, bool with_deletes) {
  ManifestRows rows;
  for (const ManifestFile& row : snapshot.manifests()) {
    if (row.MayHaveLiveFiles() && (row.holds_deletes ? with_deletes : with_data)) rows.push_back(&row);
  }
  return rows;
}

Value IdMapValue(const ManifestEntry& entry, const AvroSlice& map, const LogicalType& value_type) {
  if (map.type == nullptr) return Value(LogicalType::MAP(LogicalType::INTEGER, value_type));
  std::map<FieldId, Value> pairs;
  if (value_type == LogicalType::BLOB) {
    entry.ForEachBound(map, [&](FieldId id, std::string_view bytes) { pairs[id] = Value::BLOB_RAW(bytes); });
  } else {
    entry.ForEachCount(map, [&](FieldId id, int64_t count) { pairs[id] = Value::BIGINT(count); });
  }
  duckdb::vector<Value> keys;
  duckdb::vector<Value> values;
  for (auto& [id, value] : pairs) {
    keys.push_back(Value::INTEGER(id));
    values.push_back(std::move(value));
  }
  return Value::MAP(LogicalType::INTEGER, value_type, std::move(keys), std::move(values));
}

Value NumbersValue(const ManifestEntry& entry, const AvroSlice& list, const LogicalType& item_type) {
  if (list.type == nullptr) return Value(LogicalType::LIST(item_type));
  duckdb::vector<Value> items;
  for (const int64_t number : entry.Numbers(list)) items.push_back(FromStoredInteger(number, item_type));
  return Value::LIST(item_type, std::move(items));
}

Value OptionalBytesValue(std::optional<std::string_view> bytes, const LogicalType& type) {
  return bytes ? FromBytes(*bytes, type) : Value(type);
}

std::vector<Value> FileRow(const ManifestFile& manifest, const ManifestEntry& entry) {
  return {Value::INTEGER(static_cast<int32_t>(entry.content)),
          FromBytes(entry.path, LogicalType::VARCHAR),
          FromBytes(duckdb::StringUtil::Upper(std::string(entry.format)), LogicalType::VARCHAR),
          Value::INTEGER(manifest.spec_id),
          Value::BIGINT(entry.record_count),
          Value::BIGINT(entry.size),
          IdMapValue(entry, entry.column_sizes, LogicalType::BIGINT),
          IdMapValue(entry, entry.value_counts, LogicalType::BIGINT),
          IdMapValue(entry, entry.null_counts, LogicalType::BIGINT),
          IdMapValue(entry, entry.nan_counts, LogicalType::BIGINT),
          IdMapValue(entry, entry.lower_bounds, LogicalType::BLOB),
          IdMapValue(entry, entry.upper_bounds, LogicalType::BLOB),
          OptionalBytesValue(entry.key_metadata, LogicalType::BLOB),
          NumbersValue(entry, entry.split_offsets, LogicalType::BIGINT),
          NumbersValue(entry, entry.equality_ids, LogicalType::INTEGER),
          IntegerValue(entry.sort_order_id).DefaultCastAs(LogicalType::INTEGER),
          IntegerValue(entry.first_row_id),
          OptionalBytesValue(entry.referenced_data_file, LogicalType::VARCHAR),
          IntegerValue(entry.content_offset),
          IntegerValue(entry.content_size)};
}

struct PartitionTotals {
  Value partition;
  int32_t spec_id = 0;
  FileCounts counts;
  int64_t data_bytes = 0;
  RecordPtr last_update;

  void Add(const PartitionTotals& other) {
    counts.Add(other.counts);
    data_bytes = WrappingSum(data_bytes, other.data_bytes);
    if (other.last_update && (!last_update || other.last_update->timestamp > last_update->timestamp)) {
      last_update = other.last_update;
      spec_id = other.spec_id;
    }
  }
};

// By the partition as SQL.
using TotalsByPartition = std::map<std::string, PartitionTotals>;

void AddTotals(TotalsByPartition& all, const std::string& key, const PartitionTotals& totals) {
  const auto [place, is_new] = all.emplace(key, totals);
  if (!is_new) place->second.Add(totals);
}

std::vector<Value> PartitionRow(const PartitionTotals& totals) {
  const FileCounts& counts = totals.counts;
  const auto small = [](int64_t count) { return FromStoredInteger(count, LogicalType::INTEGER); };
  return {Value::BIGINT(counts.records),
          small(counts.data_files),
          Value::BIGINT(totals.data_bytes),
          Value::BIGINT(counts.position_deletes),
          small(counts.position_delete_files + counts.vectors),
          Value::BIGINT(counts.equality_deletes),
          small(counts.equality_delete_files),
          totals.last_update ? TimeValue(totals.last_update->timestamp) : Value(LogicalType::TIMESTAMP_TZ),
          totals.last_update ? Value::BIGINT(totals.last_update->id) : Value(LogicalType::BIGINT)};
}

}  // namespace

Listing FilesTable(const IcebergSnapshot& snapshot, bool with_data, bool with_deletes) {
  constexpr size_t kPartitionPosition = 4;
  const LogicalType counts = LogicalType::MAP(LogicalType::INTEGER, LogicalType::BIGINT);
  const LogicalType bounds = LogicalType::MAP(LogicalType::INTEGER, LogicalType::BLOB);
  Listing listing = Listing::Of({{"content", LogicalType::INTEGER},
                                 {"file_path", LogicalType::VARCHAR},
                                 {"file_format", LogicalType::VARCHAR},
                                 {"spec_id", LogicalType::INTEGER},
                                 {"record_count", LogicalType::BIGINT},
                                 {"file_size_in_bytes", LogicalType::BIGINT},
                                 {"column_sizes", counts},
                                 {"value_counts", counts},
                                 {"null_value_counts", counts},
                                 {"nan_value_counts", counts},
                                 {"lower_bounds", bounds},
                                 {"upper_bounds", bounds},
                                 {"key_metadata", LogicalType::BLOB},
                                 {"split_offsets", LogicalType::LIST(LogicalType::BIGINT)},
                                 {"equality_ids", LogicalType::LIST(LogicalType::INTEGER)},
                                 {"sort_order_id", LogicalType::INTEGER},
                                 {"first_row_id", LogicalType::BIGINT},
                                 {"referenced_data_file", LogicalType::VARCHAR},
                                 {"content_offset", LogicalType::BIGINT},
                                 {"content_size_in_bytes", LogicalType::BIGINT}});
  const PartitionColumn partition(snapshot);
  if (partition.exists()) {
    listing.names.insert(listing.names.begin() + kPartitionPosition, "partition");
    listing.types.insert(listing.types.begin() + kPartitionPosition, partition.type());
  }
  using Rows = std::vector<std::vector<Value>>;
  const auto add_row = [&](const ManifestFile& manifest, const ManifestEntry& entry, Rows& rows) {
    std::vector<Value>& row = rows.emplace_back(FileRow(manifest, entry));
    if (partition.exists()) row.insert(row.begin() + kPartitionPosition, partition.Of(manifest, entry));
  };
  const ManifestRows manifests = LiveManifests(snapshot, with_data, with_deletes);
  for (Rows& rows : snapshot.files().manifests.Scan<Rows>(*snapshot.state(), manifests, add_row)) {
    std::ranges::move(rows, std::back_inserter(listing.rows));
  }
  return listing;
}

Listing PartitionsTable(const IcebergSnapshot& snapshot) {
  Listing listing = Listing::Of({{"record_count", LogicalType::BIGINT},
                                 {"file_count", LogicalType::INTEGER},
                                 {"total_data_file_size_in_bytes", LogicalType::BIGINT},
                                 {"position_delete_record_count", LogicalType::BIGINT},
                                 {"position_delete_file_count", LogicalType::INTEGER},
                                 {"equality_delete_record_count", LogicalType::BIGINT},
                                 {"equality_delete_file_count", LogicalType::INTEGER},
                                 {"last_updated_at", LogicalType::TIMESTAMP_TZ},
                                 {"last_updated_snapshot_id", LogicalType::BIGINT}});
  const PartitionColumn partition(snapshot);
  if (partition.exists()) {
    listing.names.insert(listing.names.begin(), {"partition", "spec_id"});
    listing.types.insert(listing.types.begin(), {partition.type(), LogicalType::INTEGER});
  }
  const TableState& state = *snapshot.state();
  const auto count = [&](const ManifestFile& manifest, const ManifestEntry& entry, TotalsByPartition& all) {
    PartitionTotals one{.partition = partition.exists() ? partition.Of(manifest, entry) : Value(),
                        .spec_id = manifest.spec_id,
                        .data_bytes = manifest.holds_deletes ? 0 : entry.size,
                        .last_update = state.FindSnapshot(entry.snapshot_id)};
    one.counts.Count(entry.content, entry.record_count, entry.size, entry.content_size);
    AddTotals(all, one.partition.ToSQLString(), one);
  };
  TotalsByPartition all;
  for (const auto& part :
       snapshot.files().manifests.Scan<TotalsByPartition>(state, LiveManifests(snapshot, true, true), count)) {
    for (const auto& [key, totals] : part) AddTotals(all, key, totals);
  }
  for (const auto& [key, totals] : all) {
    std::vector<Value>& row = listing.rows.emplace_back(PartitionRow(totals));
    if (partition.exists()) row.insert(row.begin(), {totals.partition, Value::INTEGER(totals.spec_id)});
  }
  return listing;
}

}  // namespace lakebed::iceberg

#include "lakebed/iceberg/manifest_writer.hpp"

#include <algorithm>
#include <utility>

#include "lakebed/iceberg/avro_layout.hpp"
#include "lakebed/iceberg/schema_json.hpp"
#include "lakebed/iceberg/values.hpp"
#include "lakebed/model/sums.hpp"

namespace lakebed::iceberg {
namespace {

constexpr int64_t kVersionOneBlockSize = int64_t{64} << 20;

// An optional map from field ids to counts or bounds.
class IdMapEncoder {
 public:
  void Add(FieldId id, int64_t count) {
    Begin(id);
    pairs_.Long(count);
  }
  void Add(FieldId id, std::string_view bound) {
    Begin(id);
    pairs_.Bytes(bound);
  }
  // Empty rather than null, on which PyIceberg's metadata tables fail.
  void WriteTo(AvroEncoder& encoder) {
    encoder.Optional(true);
    encoder.Collection(count_, pairs_.bytes());
  }

 private:
  void Begin(FieldId id) {
    ++count_;
    pairs_.Long(id);
  }

  size_t count_ = 0;
  AvroEncoder pairs_;
};

// Iceberg orders -0.0 below 0.0, and DuckDB does not tell them apart.
std::optional<std::string> BoundBytes(const Value& bound, bool is_lower) {
  if (bound.IsNull() || IsNan(bound)) return std::nullopt;
  if (bound.type().IsFloating() && bound.GetValue<double>() == 0) {
    return ToBytes(Value::DOUBLE(is_lower ? -0.0 : 0.0).DefaultCastAs(bound.type()));
  }
  return ToBytes(bound);
}

void EncodeNewStats(const FileStats& stats, AvroEncoder& encoder) {
  IdMapEncoder().WriteTo(encoder);  // Column sizes.
  for (const auto member : {&ColumnStats::value_count, &ColumnStats::null_count, &ColumnStats::nan_count}) {
    IdMapEncoder map;
    for (const auto& [id, column] : stats) {
      if (column.*member) map.Add(id, *(column.*member));
    }
    map.WriteTo(encoder);
  }
  for (const bool is_lower : {true, false}) {
    IdMapEncoder map;
    for (const auto& [id, column] : stats) {
      if (const auto bytes = BoundBytes(is_lower ? column.lower : column.upper, is_lower)) map.Add(id, *bytes);
    }
    map.WriteTo(encoder);
  }
}

// Whether the map has the layout that the specification gives, and that Lakebed writes.
bool HasPlainLayout(const AvroType& map, AvroType::Kind value_kind) {
  if (map.kind != AvroType::Kind::kArray) return false;
  const AvroType& pair = *map.children[0].type;
  return pair.kind == AvroType::Kind::kRecord && pair.children.size() == 2 &&
         pair.children[0].type->kind == AvroType::Kind::kInteger && pair.children[1].type->kind == value_kind;
}

void CopyIdMap(const ManifestEntry& entry, const AvroSlice& slice, AvroType::Kind value_kind, AvroEncoder& encoder) {
  if (slice.type != nullptr && HasPlainLayout(*slice.type, value_kind)) {
    encoder.Optional(true);
    encoder.Raw(slice.bytes);
    return;
  }
  IdMapEncoder map;
  const auto add = [&](FieldId id, auto value) { map.Add(id, value); };
  value_kind == AvroType::Kind::kInteger ? entry.ForEachCount(slice, add) : entry.ForEachBound(slice, add);
  map.WriteTo(encoder);
}

void EncodeNumbers(const std::vector<int64_t>& numbers, AvroEncoder& encoder) {
  if (!encoder.Optional(!numbers.empty())) return;
  AvroEncoder items;
  for (const int64_t number : numbers) items.Long(number);
  encoder.Collection(numbers.size(), items.bytes());
}

int64_t& CountOfStatus(EntryCounts& counts, EntryStatus status) {
  if (status == EntryStatus::kAdded) return counts.added;
  return status == EntryStatus::kExisting ? counts.existing : counts.deleted;
}

}  // namespace

ManifestWriter::ManifestWriter(const ManifestContext& context, const PartitionType& partition_type, bool holds_deletes)
    : context_(context), partition_type_(partition_type), ranges_(partition_type.fields.size()) {
  partition_type.CheckWritable();
  row_.spec_id = partition_type.spec.id;
  row_.holds_deletes = holds_deletes;
  row_.added_snapshot_id = context.snapshot_id;
  row_.sequence_number = row_.min_sequence_number = kInheritedSequenceNumber;
}

void ManifestWriter::Add(const NewFile& added) {
  ManifestEntry entry;
  entry.snapshot_id = context_.snapshot_id;
  entry.content = added.content;
  entry.path = added.file.path;
  entry.format = added.vector ? "PUFFIN" : added.is_orc ? "ORC" : "PARQUET";
  entry.record_count = added.file.row_count.value();
  entry.size = added.file.size;
  entry.first_row_id = added.file.first_row_id;
  entry.referenced_data_file = added.referenced_data_file;
  if (added.vector) {
    entry.content_offset = added.vector->offset;
    entry.content_size = added.vector->size;
  }
  // The column may have been promoted since the file was written, earlier in the same transaction.
  std::vector<Value> partition;
  for (size_t i = 0; i < ranges_.size(); ++i) {
    partition.push_back(added.file.partition.at(i).DefaultCastAs(partition_type_.fields[i].type));
  }
  SetPartition(partition);
  BeginEntry(entry);
  EncodeNewStats(added.file.stats, file_.encoder());
  EndEntry(entry);
}

void ManifestWriter::Copy(const ManifestEntry& entry, EntryStatus status) {
  ManifestEntry copy = entry;
  copy.status = status;
  if (status == EntryStatus::kDeleted) {
    copy.snapshot_id = context_.snapshot_id;
  } else if (row_.files.existing == 0 || entry.sequence_number < row_.min_sequence_number) {
    row_.min_sequence_number = entry.sequence_number;
  }
  SetPartition(partition_type_.Decode(entry.partition, entry.manifest_path));
  BeginEntry(copy);
  for (const AvroSlice* counts : {&entry.column_sizes, &entry.value_counts, &entry.null_counts, &entry.nan_counts}) {
    CopyIdMap(entry, *counts, AvroType::Kind::kInteger, file_.encoder());
  }
  CopyIdMap(entry, entry.lower_bounds, AvroType::Kind::kBytes, file_.encoder());
  CopyIdMap(entry, entry.upper_bounds, AvroType::Kind::kBytes, file_.encoder());
  EndEntry(copy);
}

void ManifestWriter::SetPartition(const std::vector<Value>& partition) {
  AvroEncoder encoder;
  partition_type_.Encode(partition, encoder);
  if (encoder.bytes() == partition_bytes_) return;
  partition_bytes_ = std::move(encoder.bytes());
  for (size_t i = 0; i < ranges_.size(); ++i) {
    Range& range = ranges_[i];
    const Value& value = partition[i];
    if (value.IsNull()) {
      range.has_null = true;
    } else if (IsNan(value)) {
      range.has_nan = true;
    } else {
      if (range.lower.IsNull() || value < range.lower) range.lower = value;
      if (range.upper.IsNull() || value > range.upper) range.upper = value;
    }
  }
}

// Up to the statistics.
void ManifestWriter::BeginEntry(const ManifestEntry& entry) {
  AvroEncoder& encoder = file_.encoder();
  encoder.Long(static_cast<int64_t>(entry.status));
  if (context_.format_version == 1) {
    encoder.Long(entry.snapshot_id);
  } else {
    encoder.OptionalLong(entry.snapshot_id);
    encoder.OptionalLong(entry.status == EntryStatus::kAdded ? std::nullopt : std::optional(entry.sequence_number));
    encoder.OptionalLong(entry.file_sequence_number);
    encoder.Long(static_cast<int64_t>(entry.content));
  }
  encoder.Bytes(entry.path);
  encoder.Bytes(entry.format);
  encoder.Raw(partition_bytes_);
  encoder.Long(entry.record_count);
  encoder.Long(entry.size);
  if (context_.format_version == 1) encoder.Long(kVersionOneBlockSize);
}

void ManifestWriter::EndEntry(const ManifestEntry& entry) {
  AvroEncoder& encoder = file_.encoder();
  encoder.OptionalBytes(entry.key_metadata);
  EncodeNumbers(entry.Numbers(entry.split_offsets), encoder);
  if (context_.format_version >= 2) EncodeNumbers(entry.Numbers(entry.equality_ids), encoder);
  encoder.OptionalLong(entry.sort_order_id);
  if (context_.format_version >= 3) encoder.OptionalLong(entry.first_row_id);
  if (context_.format_version >= 2) encoder.OptionalBytes(entry.referenced_data_file);
  if (context_.format_version >= 3) {
    encoder.OptionalLong(entry.content_offset);
    encoder.OptionalLong(entry.content_size);
  }
  file_.EndRecord();
  ++CountOfStatus(row_.files, entry.status);
  int64_t& rows = CountOfStatus(row_.rows, entry.status);
  rows = WrappingSum(rows, entry.record_count);
}

ManifestWriter::Result ManifestWriter::Finish() {
  for (const Range& range : ranges_) {
    row_.partitions.push_back(
        {range.has_null, range.has_nan, BoundBytes(range.lower, true), BoundBytes(range.upper, false)});
  }
  std::map<std::string, std::string> header = {
      {"schema", std::string(context_.schema_json)},
      {"schema-id", std::to_string(context_.schema_id)},
      {"partition-spec", SpecFieldsJson(partition_type_.spec)},
      {"partition-spec-id", std::to_string(partition_type_.spec.id)},
      {"format-version", std::to_string(context_.format_version)},
  };
  if (context_.format_version >= 2) header["content"] = row_.holds_deletes ? "deletes" : "data";
  std::string bytes = file_.Finish(ManifestAvroSchema(context_.format_version, partition_type_), std::move(header));
  row_.length = static_cast<int64_t>(bytes.size());
  return {std::move(row_), std::move(bytes)};
}

}  // namespace lakebed::iceberg

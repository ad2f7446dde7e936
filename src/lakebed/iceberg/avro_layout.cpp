#include "lakebed/iceberg/avro_layout.hpp"

#include "lakebed/model/error.hpp"
#include "lakebed/model/json.hpp"

namespace lakebed::iceberg {
namespace {

constexpr std::string_view kAvroBoolean = R"("boolean")";
constexpr std::string_view kAvroInt = R"("int")";
constexpr std::string_view kAvroLong = R"("long")";
constexpr std::string_view kAvroString = R"("string")";
constexpr std::string_view kAvroBytes = R"("bytes")";

class RecordLayout {
 public:
  explicit RecordLayout(std::string_view name) {
    json_.BeginObject().Key("type").String("record").Key("name").String(name).Key("fields").BeginArray();
  }

  RecordLayout& Required(int32_t id, std::string_view name, std::string_view type) {
    json_.BeginObject().Key("name").String(name).Key("type").Raw(type).Key("field-id").Int(id).EndObject();
    return *this;
  }

  RecordLayout& Optional(int32_t id, std::string_view name, std::string_view type) {
    json_.BeginObject().Key("name").String(name).Key("type").BeginArray().String("null").Raw(type).EndArray();
    json_.Key("default").Null().Key("field-id").Int(id).EndObject();
    return *this;
  }

  std::string Finish() { return json_.EndArray().EndObject().Take(); }

 private:
  JsonWriter json_;
};

std::string ListLayout(int32_t element_id, std::string_view type) {
  return Concat(R"({"type":"array","items":)", type, R"(,"element-id":)", element_id, "}");
}

std::string IdMapLayout(int32_t key_id, std::string_view value_type) {
  RecordLayout pair(Concat("k", key_id, "_v", key_id + 1));
  pair.Required(key_id, "key", kAvroInt).Required(key_id + 1, "value", value_type);
  return Concat(R"({"type":"array","items":)", pair.Finish(), R"(,"logicalType":"map"})");
}

std::string DataFileLayout(int format_version, const PartitionType& partition) {
  RecordLayout file("r2");
  if (format_version >= 2) file.Required(kFileContentId, "content", kAvroInt);
  file.Required(kFilePathId, "file_path", kAvroString)
      .Required(kFileFormatId, "file_format", kAvroString)
      .Required(kPartitionId, "partition",
                R"({"type":"record","name":"r102","fields":)" + partition.AvroFieldsJson() + "}")
      .Required(kRecordCountId, "record_count", kAvroLong)
      .Required(kFileSizeId, "file_size_in_bytes", kAvroLong);
  if (format_version == 1) file.Required(kBlockSizeId, "block_size_in_bytes", kAvroLong);
  file.Optional(kColumnSizesId, "column_sizes", IdMapLayout(117, kAvroLong))
      .Optional(kValueCountsId, "value_counts", IdMapLayout(119, kAvroLong))
      .Optional(kNullCountsId, "null_value_counts", IdMapLayout(121, kAvroLong))
      .Optional(kNanCountsId, "nan_value_counts", IdMapLayout(138, kAvroLong))
      .Optional(kLowerBoundsId, "lower_bounds", IdMapLayout(126, kAvroBytes))
      .Optional(kUpperBoundsId, "upper_bounds", IdMapLayout(129, kAvroBytes))
      .Optional(kKeyMetadataId, "key_metadata", kAvroBytes)
      .Optional(kSplitOffsetsId, "split_offsets", ListLayout(133, kAvroLong));
  if (format_version >= 2) file.Optional(kEqualityIdsId, "equality_ids", ListLayout(136, kAvroInt));
  file.Optional(kSortOrderId, "sort_order_id", kAvroInt);
  if (format_version >= 3) file.Optional(kFileFirstRowId, "first_row_id", kAvroLong);
  if (format_version >= 2) file.Optional(kReferencedFileId, "referenced_data_file", kAvroString);
  if (format_version >= 3) {
    file.Optional(kContentOffsetId, "content_offset", kAvroLong)
        .Optional(kContentSizeId, "content_size_in_bytes", kAvroLong);
  }
  return file.Finish();
}

}  // namespace

std::string ManifestAvroSchema(int format_version, const PartitionType& partition) {
  RecordLayout entry("manifest_entry");
  entry.Required(kStatusId, "status", kAvroInt);
  if (format_version == 1) {
    entry.Required(kSnapshotIdId, "snapshot_id", kAvroLong);
  } else {
    entry.Optional(kSnapshotIdId, "snapshot_id", kAvroLong)
        .Optional(kDataSequenceId, "sequence_number", kAvroLong)
        .Optional(kFileSequenceId, "file_sequence_number", kAvroLong);
  }
  return entry.Required(kDataFileId, "data_file", DataFileLayout(format_version, partition)).Finish();
}

std::string ManifestListAvroSchema(int format_version) {
  RecordLayout summary("r508");
  summary.Required(kContainsNullId, "contains_null", kAvroBoolean)
      .Optional(kContainsNanId, "contains_nan", kAvroBoolean)
      .Optional(kSummaryLowerId, "lower_bound", kAvroBytes)
      .Optional(kSummaryUpperId, "upper_bound", kAvroBytes);
  RecordLayout row("manifest_file");
  row.Required(kManifestPathId, "manifest_path", kAvroString)
      .Required(kManifestLengthId, "manifest_length", kAvroLong)
      .Required(kManifestSpecId, "partition_spec_id", kAvroInt);
  if (format_version >= 2) {
    row.Required(kManifestContentId, "content", kAvroInt)
        .Required(kManifestSequenceId, "sequence_number", kAvroLong)
        .Required(kMinSequenceId, "min_sequence_number", kAvroLong);
  }
  row.Required(kAddedSnapshotId, "added_snapshot_id", kAvroLong)
      .Required(kAddedFilesId, "added_files_count", kAvroInt)
      .Required(kExistingFilesId, "existing_files_count", kAvroInt)
      .Required(kDeletedFilesId, "deleted_files_count", kAvroInt)
      .Required(kAddedRowsId, "added_rows_count", kAvroLong)
      .Required(kExistingRowsId, "existing_rows_count", kAvroLong)
      .Required(kDeletedRowsId, "deleted_rows_count", kAvroLong)
      .Optional(kSummariesId, "partitions", ListLayout(508, summary.Finish()));
  if (format_version >= 3) row.Optional(kManifestFirstRowId, "first_row_id", kAvroLong);
  return row.Finish();
}

}  // namespace lakebed::iceberg

#include "lakebed/iceberg/manifest_list.hpp"

#include <utility>

#include "lakebed/iceberg/avro_layout.hpp"
#include "lakebed/iceberg/schema_json.hpp"
#include "lakebed/iceberg/values.hpp"
#include "lakebed/model/sums.hpp"

namespace lakebed::iceberg {
namespace {

constexpr size_t kMaxPartitionFields = 1000;
constexpr size_t kMaxListedManifests = 500'000;

PartitionSummary ReadPartitionSummary(AvroDecoder& decoder, const AvroType& record) {
  PartitionSummary summary;
  decoder.ForEachField(record, [&](int32_t id, const AvroType& type) {
    switch (id) {
      case kContainsNullId:
        summary.contains_null = decoder.OptionalBool(type).value_or(true);
        break;
      case kContainsNanId:
        summary.contains_nan = decoder.OptionalBool(type);
        break;
      case kSummaryLowerId:
        summary.lower = decoder.OptionalBytes(type);
        break;
      case kSummaryUpperId:
        summary.upper = decoder.OptionalBytes(type);
        break;
      default:
        decoder.Skip(type);
    }
  });
  return summary;
}

int64_t* CountField(ManifestFile& manifest, int32_t id) {
  switch (id) {
    case kAddedFilesId:
      return &manifest.files.added;
    case kExistingFilesId:
      return &manifest.files.existing;
    case kDeletedFilesId:
      return &manifest.files.deleted;
    case kAddedRowsId:
      return &manifest.rows.added;
    case kExistingRowsId:
      return &manifest.rows.existing;
    case kDeletedRowsId:
      return &manifest.rows.deleted;
    default:
      return nullptr;
  }
}

ManifestFile ReadManifestRow(AvroDecoder& decoder, const AvroType& record) {
  constexpr int kCountFields = 6;
  ManifestFile manifest;
  int counts = 0;
  decoder.ForEachField(record, [&](int32_t id, const AvroType& type) {
    switch (id) {
      case kManifestPathId:
        manifest.path = decoder.OptionalBytes(type).value_or("");
        break;
      case kManifestLengthId:
        manifest.length = decoder.OptionalLong(type).value_or(0);
        break;
      case kManifestSpecId:
        manifest.spec_id = decoder.OptionalInt(type).value_or(0);
        break;
      case kManifestContentId:
        manifest.holds_deletes = decoder.OptionalLong(type).value_or(0) != 0;
        break;
      case kManifestSequenceId:
        manifest.sequence_number = decoder.OptionalLong(type).value_or(0);
        break;
      case kMinSequenceId:
        manifest.min_sequence_number = decoder.OptionalLong(type).value_or(0);
        break;
      case kAddedSnapshotId:
        manifest.added_snapshot_id = decoder.OptionalLong(type).value_or(0);
        break;
      case kManifestFirstRowId:
        manifest.first_row_id = decoder.OptionalLong(type);
        break;
      case kSummariesId:
        decoder.ForEachItem(type, [&](const AvroType& item) {
          if (manifest.partitions.size() == kMaxPartitionFields) decoder.Fail("a manifest has too many summaries");
          manifest.partitions.push_back(ReadPartitionSummary(decoder, item));
        });
        break;
      default:
        if (int64_t* count = CountField(manifest, id)) {
          *count = decoder.OptionalLong(type).value_or(-1);
          counts += *count >= 0 ? 1 : 0;
        } else {
          decoder.Skip(type);
        }
    }
  });
  if (manifest.path.empty()) decoder.Fail("a manifest has no path");
  manifest.counted = counts == kCountFields;
  return manifest;
}

void EncodeManifestRow(const ManifestFile& manifest, int format_version, AvroEncoder& encoder) {
  encoder.Bytes(manifest.path);
  encoder.Long(manifest.length);
  encoder.Long(manifest.spec_id);
  if (format_version >= 2) {
    encoder.Long(manifest.holds_deletes ? 1 : 0);
    encoder.Long(manifest.sequence_number);
    encoder.Long(manifest.min_sequence_number);
  }
  encoder.Long(manifest.added_snapshot_id);
  for (const EntryCounts& counts : {manifest.files, manifest.rows}) {
    for (const int64_t count : {counts.added, counts.existing, counts.deleted}) encoder.Long(count);
  }
  AvroEncoder summaries;
  for (const PartitionSummary& summary : manifest.partitions) {
    summaries.Bool(summary.contains_null);
    if (summaries.Optional(summary.contains_nan.has_value())) summaries.Bool(*summary.contains_nan);
    summaries.OptionalBytes(summary.lower);
    summaries.OptionalBytes(summary.upper);
  }
  encoder.Optional(true);
  encoder.Collection(manifest.partitions.size(), summaries.bytes());
  if (format_version >= 3) encoder.OptionalLong(manifest.first_row_id);
}

}  // namespace

void ManifestFile::CheckComplete(const AvroFile& manifest) const {
  const bool has_all_entries = counted && manifest.record_count() >= WrappingSum(files.Live(), files.deleted);
  if (manifest.file_size() < length && !has_all_entries) {
    ThrowDamaged(manifest.path(), "it has ", manifest.file_size(), " bytes, and its manifest list says ", length);
  }
}

std::vector<ColumnStats> ManifestFile::PartitionStats(const PartitionType& type) const {
  std::vector<ColumnStats> stats(type.fields.size());
  if (partitions.size() != stats.size()) return stats;
  for (size_t i = 0; i < stats.size(); ++i) {
    const PartitionSummary& summary = partitions[i];
    const LogicalType& value_type = type.fields[i].type;
    if (type.fields[i].format_data.contains(kReadOnlyType)) continue;
    if (summary.lower) stats[i].lower = FromBytes(*summary.lower, value_type);
    if (summary.upper) stats[i].upper = FromBytes(*summary.upper, value_type);
    if (IsNan(stats[i].lower) || IsNan(stats[i].upper)) {
      stats[i] = ColumnStats();
      continue;
    }
    if (!summary.contains_nan.value_or(value_type.IsFloating())) stats[i].nan_count = 0;
    if (!summary.contains_null) {
      stats[i].null_count = 0;
    } else if (!summary.lower && !summary.upper && stats[i].nan_count) {
      stats[i].null_count = stats[i].value_count = 1;
    }
  }
  return stats;
}

ManifestList ReadManifestList(const AvroFile& file) {
  if (std::cmp_greater(file.record_count(), kMaxListedManifests)) {
    ThrowDamaged(file.path(), "it lists more than ", kMaxListedManifests, " manifests");
  }
  ManifestList manifests;
  for (size_t part = 0; part < file.part_count(); ++part) {
    file.ForEachRecord(
        part, [&](AvroDecoder& decoder, const AvroType& type) { manifests.push_back(ReadManifestRow(decoder, type)); });
  }
  return manifests;
}

std::string EncodeManifestList(const ManifestList& manifests, int format_version,
                               std::map<std::string, std::string> header) {
  AvroFileWriter writer;
  for (const ManifestFile& manifest : manifests) {
    EncodeManifestRow(manifest, format_version, writer.encoder());
    writer.EndRecord();
  }
  header["format-version"] = std::to_string(format_version);
  return writer.Finish(ManifestListAvroSchema(format_version), std::move(header));
}

}  // namespace lakebed::iceberg

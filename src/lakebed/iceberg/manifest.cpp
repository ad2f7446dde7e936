#include "lakebed/iceberg/manifest.hpp"

#include <algorithm>

#include "lakebed/iceberg/avro_layout.hpp"
#include "lakebed/iceberg/values.hpp"
#include "lakebed/model/sums.hpp"

namespace lakebed::iceberg {
namespace {

// Both of a manifest's enumerations count from 0 to 2.
template <typename Enumeration>
Enumeration ReadEnumeration(AvroDecoder& decoder, const AvroType& type) {
  const int64_t number = decoder.OptionalLong(type).value_or(0);
  if (number < 0 || number > 2) decoder.Fail("an entry has an unknown status or content");
  return static_cast<Enumeration>(number);
}

void ReadFileField(AvroDecoder& decoder, int32_t id, const AvroType& type, ManifestEntry& entry) {
  switch (id) {
    case kFileContentId:
      entry.content = ReadEnumeration<FileContent>(decoder, type);
      break;
    case kFilePathId:
      entry.path = decoder.OptionalBytes(type).value_or("");
      break;
    case kFileFormatId:
      entry.format = decoder.OptionalBytes(type).value_or("");
      break;
    case kPartitionId:
      entry.partition = decoder.Slice(type);
      break;
    case kRecordCountId:
      entry.record_count = decoder.OptionalLong(type).value_or(-1);
      break;
    case kFileSizeId:
      entry.size = decoder.OptionalLong(type).value_or(-1);
      break;
    case kColumnSizesId:
      entry.column_sizes = decoder.Slice(type);
      break;
    case kValueCountsId:
      entry.value_counts = decoder.Slice(type);
      break;
    case kNullCountsId:
      entry.null_counts = decoder.Slice(type);
      break;
    case kNanCountsId:
      entry.nan_counts = decoder.Slice(type);
      break;
    case kLowerBoundsId:
      entry.lower_bounds = decoder.Slice(type);
      break;
    case kUpperBoundsId:
      entry.upper_bounds = decoder.Slice(type);
      break;
    case kKeyMetadataId:
      entry.key_metadata = decoder.OptionalBytes(type);
      break;
    case kSplitOffsetsId:
      entry.split_offsets = decoder.Slice(type);
      break;
    case kEqualityIdsId:
      entry.equality_ids = decoder.Slice(type);
      break;
    case kSortOrderId:
      entry.sort_order_id = decoder.OptionalInt(type);
      break;
    case kFileFirstRowId:
      entry.first_row_id = decoder.OptionalLong(type);
      break;
    case kReferencedFileId:
      entry.referenced_data_file = decoder.OptionalBytes(type);
      break;
    case kContentOffsetId:
      entry.content_offset = decoder.OptionalLong(type);
      break;
    case kContentSizeId:
      entry.content_size = decoder.OptionalLong(type);
      break;
    default:
      decoder.Skip(type);
  }
}

ManifestEntry ReadEntry(AvroDecoder& decoder, const AvroType& record, const ManifestFile& row) {
  ManifestEntry entry;
  std::optional<int64_t> sequence_number;
  entry.snapshot_id = row.added_snapshot_id;
  decoder.ForEachField(record, [&](int32_t id, const AvroType& type) {
    switch (id) {
      case kStatusId:
        entry.status = ReadEnumeration<EntryStatus>(decoder, type);
        break;
      case kSnapshotIdId:
        entry.snapshot_id = decoder.OptionalLong(type).value_or(row.added_snapshot_id);
        break;
      case kDataSequenceId:
        sequence_number = decoder.OptionalLong(type);
        break;
      case kFileSequenceId:
        entry.file_sequence_number = decoder.OptionalLong(type);
        break;
      case kDataFileId:
        decoder.ForEachField(type, [&](int32_t file_id, const AvroType& file_type) {
          ReadFileField(decoder, file_id, file_type, entry);
        });
        break;
      default:
        decoder.Skip(type);
    }
  });
  // A manifest of version 1 has sequence number 0, for all its entries.
  const bool inherits = entry.status == EntryStatus::kAdded || row.sequence_number == 0;
  if (inherits && !entry.file_sequence_number) entry.file_sequence_number = row.sequence_number;
  entry.sequence_number = sequence_number.value_or(row.sequence_number);
  if (entry.status == EntryStatus::kDeleted) return entry;
  if (!sequence_number && !inherits) decoder.Fail("an existing file has no sequence number");
  if (entry.path.empty() || entry.size < 0) decoder.Fail("an entry has no path or no size");
  if ((entry.content != FileContent::kData) != row.holds_deletes) decoder.Fail("it mixes data files and delete files");
  return entry;
}

}  // namespace

bool ManifestEntry::HasFormat(std::string_view lower_case_name) const {
  return std::ranges::equal(format, lower_case_name,
                            [](char stored, char wanted) { return (stored | 0x20) == wanted; });
}

void ManifestEntry::DecodeStats(std::span<const TypedField> fields, FileStats& stats) const {
  if (fields.empty()) return;
  for (const TypedField& field : fields) stats[field.id] = ColumnStats();
  const auto decode_counts = [&](const AvroSlice& map, std::optional<int64_t> ColumnStats::* member) {
    ForEachCount(map, [&](FieldId id, int64_t count) {
      if (count >= 0 && std::ranges::find(fields, id, &TypedField::id) != fields.end()) stats[id].*member = count;
    });
  };
  const auto decode_bounds = [&](const AvroSlice& map, Value ColumnStats::* member) {
    ForEachBound(map, [&](FieldId id, std::string_view bytes) {
      const auto field = std::ranges::find(fields, id, &TypedField::id);
      if (field != fields.end()) stats[id].*member = FromBytes(bytes, field->type);
    });
  };
  decode_counts(value_counts, &ColumnStats::value_count);
  decode_counts(null_counts, &ColumnStats::null_count);
  decode_counts(nan_counts, &ColumnStats::nan_count);
  decode_bounds(lower_bounds, &ColumnStats::lower);
  decode_bounds(upper_bounds, &ColumnStats::upper);
  for (const TypedField& field : fields) {
    if (!field.type.IsFloating()) continue;
    // A writer that let NaN into one bound compared with it, which spoils the other too.
    ColumnStats& column = stats[field.id];
    if (IsNan(column.lower) || IsNan(column.upper)) {
      column.lower = column.upper = Value();
      column.nan_count.reset();
    }
  }
}

std::optional<std::string_view> ManifestEntry::Bound(const AvroSlice& bounds, FieldId field) const {
  std::optional<std::string_view> bound;
  ForEachBound(bounds, [&](FieldId id, std::string_view bytes) {
    if (id == field) bound = bytes;
  });
  return bound;
}

std::optional<std::string_view> ManifestEntry::TargetPath() const {
  if (content != FileContent::kPositionDeletes) return std::nullopt;
  if (referenced_data_file) return referenced_data_file;
  const std::optional<std::string_view> lower = Bound(lower_bounds, kDeletedPathId);
  return lower == Bound(upper_bounds, kDeletedPathId) ? lower : std::nullopt;
}

std::vector<int64_t> ManifestEntry::Numbers(const AvroSlice& list) const {
  std::vector<int64_t> numbers;
  if (list.type == nullptr) return numbers;
  AvroDecoder decoder(list.bytes, manifest_path);
  decoder.ForEachItem(*list.type, [&](const AvroType& item) {
    constexpr size_t kMaxNumbers = size_t{1} << 20;
    if (numbers.size() == kMaxNumbers) decoder.Fail("an entry has too long a list");
    if (const std::optional<int64_t> number = decoder.OptionalLong(item)) numbers.push_back(*number);
  });
  return numbers;
}

// Row ids are counted from the first entry on, so such a manifest cannot be split.
size_t Manifest::part_count() const { return row_.first_row_id ? 1 : file_.part_count(); }

void Manifest::VisitLive(size_t part, const EntryVisitor& visit) const {
  VisitParts(part, row_.first_row_id ? file_.part_count() : part + 1, visit);
}

void Manifest::VisitLive(const EntryVisitor& visit) const { VisitParts(0, file_.part_count(), visit); }

void Manifest::VisitParts(size_t first, size_t end, const EntryVisitor& visit) const {
  std::optional<int64_t> next_row_id = row_.holds_deletes ? std::nullopt : row_.first_row_id;
  for (size_t part = first; part < end; ++part) {
    file_.ForEachRecord(part, [&](AvroDecoder& decoder, const AvroType& type) {
      ManifestEntry entry = ReadEntry(decoder, type, row_);
      if (entry.status == EntryStatus::kDeleted) return;
      entry.manifest_path = file_.path();
      if (next_row_id && !entry.first_row_id) {
        entry.first_row_id = next_row_id;
        next_row_id = WrappingSum(*next_row_id, entry.record_count);
      }
      visit(entry);
    });
  }
}

}  // namespace lakebed::iceberg

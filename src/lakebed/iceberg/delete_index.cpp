#include "lakebed/iceberg/delete_index.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace lakebed::iceberg {
namespace {

std::vector<TypedField> EqualityKey(const ManifestEntry& entry, const TableState& state, const Layout& layout) {
  std::vector<int64_t> ids = entry.Numbers(entry.equality_ids);
  if (ids.empty()) ThrowDamaged(entry.manifest_path, "the equality delete file ", entry.path, " names no columns");
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  std::vector<TypedField> key;
  for (const int64_t wide_id : ids) {
    const auto id = static_cast<FieldId>(wide_id);
    const SchemaRecord* schema = state.SchemaWith({id}, layout.schema_id);
    if (schema == nullptr)
      ThrowDamaged(entry.manifest_path, entry.path, " deletes by field ", id, ", which no schema has");
    key.push_back({id, schema->Parsed(state.path()).Find(id)->type});
  }
  return key;
}

bool MayShareValue(const ColumnStats& left, const ColumnStats& right, const LogicalType& type) {
  if (left.null_count != 0 && right.null_count != 0) return true;
  if (type.IsFloating() && left.nan_count != 0 && right.nan_count != 0) return true;
  const auto is_below = [](const Value& upper, const Value& lower) {
    return !upper.IsNull() && !lower.IsNull() && upper < lower;
  };
  return !is_below(left.upper, right.lower) && !is_below(right.upper, left.lower);
}

bool MayShareKey(const DeleteFile& file, const FileStats& data_stats) {
  return std::ranges::all_of(file.key, [&](const TypedField& field) {
    return MayShareValue(file.key_stats.at(field.id), data_stats.at(field.id), field.type);
  });
}

bool MayName(const DeleteFile& file, std::string_view path) {
  return (!file.lowest_target || *file.lowest_target <= path) && (!file.highest_target || path <= *file.highest_target);
}

}  // namespace

DeleteFile::DeleteFile(const ManifestEntry& entry, const TableState& state, const Layout& layout, int32_t spec_id)
    : content(entry.content),
      path(state.locations().Actual(entry.path)),
      size(entry.size),
      record_count(entry.record_count),
      sequence_number(entry.sequence_number),
      target(entry.TargetPath()) {
  if (content == FileContent::kPositionDeletes && entry.HasFormat("puffin")) {
    if (!entry.content_offset || !entry.content_size || !entry.referenced_data_file) {
      ThrowDamaged(entry.manifest_path, "a deletion vector in ", entry.path, " has no place or no data file");
    }
    vector = {*entry.content_offset, *entry.content_size};
  } else if (!entry.HasFormat("parquet") && !entry.HasFormat("orc")) {
    foreign_format = entry.format.empty() ? "unnamed" : entry.format;
  }
  fingerprint = std::hash<std::string>()(path + "@" + std::to_string(vector ? vector->offset : -1));
  if (target) return;

  const PartitionType& type = state.PartitionTypeOf(layout, spec_id);
  if (content == FileContent::kPositionDeletes || !type.IsUnpartitioned()) {
    partition = type.Key(type.Decode(entry.partition, entry.manifest_path));
  }
  if (content == FileContent::kPositionDeletes) {
    lowest_target = entry.Bound(entry.lower_bounds, kDeletedPathId);
    highest_target = entry.Bound(entry.upper_bounds, kDeletedPathId);
  } else {
    key = EqualityKey(entry, state, layout);
    entry.DecodeStats(key, key_stats);
  }
}

std::optional<int64_t> DeleteFile::ExactCount() const {
  const bool is_exact = record_count >= 0 && (vector || (target && path.ends_with(kOwnDeletesEnding)));
  return is_exact ? std::optional(record_count) : std::nullopt;
}

DeleteIndex::DeleteIndex(DeleteFiles files) : files_(std::move(files)) {
  for (const auto& file : files_) {
    (file->target ? by_target_[*file->target] : by_partition_[file->partition]).push_back(file);
    for (const TypedField& field : file->key) {
      if (std::ranges::find(key_fields_, field.id, &TypedField::id) == key_fields_.end()) key_fields_.push_back(field);
    }
  }
}

DeleteFiles DeleteIndex::For(const ManifestEntry& data_file, const PartitionType& type,
                             const std::vector<Value>& partition) const {
  DeleteFiles deletes;
  FileStats stats;
  const auto consider = [&](const auto& index, std::string_view key) {
    const auto found = index.find(key);
    if (found == index.end()) return;
    for (const auto& file : found->second) {
      if (file->content == FileContent::kPositionDeletes) {
        if (data_file.sequence_number <= file->sequence_number && MayName(*file, data_file.path))
          deletes.push_back(file);
      } else if (data_file.sequence_number < file->sequence_number) {
        if (stats.empty()) data_file.DecodeStats(key_fields_, stats);
        if (MayShareKey(*file, stats)) deletes.push_back(file);
      }
    }
  };
  if (!by_target_.empty()) consider(by_target_, data_file.path);
  if (!by_partition_.empty()) {
    consider(by_partition_, type.Key(partition));
    consider(by_partition_, "");
  }
  // A deletion vector has absorbed every position that was deleted before it.
  if (std::ranges::any_of(deletes, [](const auto& file) { return file->vector.has_value(); })) {
    std::erase_if(deletes,
                  [](const auto& file) { return file->content == FileContent::kPositionDeletes && !file->vector; });
  }
  return deletes;
}

std::string DeletesId(const DeleteFiles& deletes) {
  if (deletes.empty()) return "";
  uint64_t sum = 0;
  for (const auto& file : deletes) sum += file->fingerprint;
  return std::to_string(sum);
}

std::optional<int64_t> DeletedCount(const DeleteFiles& deletes) {
  if (deletes.empty()) return 0;
  return deletes.size() == 1 ? deletes[0]->ExactCount() : std::nullopt;
}

}  // namespace lakebed::iceberg

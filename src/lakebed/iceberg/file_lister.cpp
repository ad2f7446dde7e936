#include "lakebed/iceberg/file_lister.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "lakebed/model/sums.hpp"

namespace lakebed::iceberg {
namespace {

std::optional<int64_t> RowCountOf(const ManifestEntry& entry) {
  return entry.record_count >= 0 ? std::optional(entry.record_count) : std::nullopt;
}

}  // namespace

// Walks one stretch of one manifest.
struct FileLister::Cursor {
  const PartitionType* type = nullptr;
  std::shared_ptr<const std::string> manifest;
  // Neighbours often share their partition, which is then decoded once.
  std::string partition_bytes;
  DataFile file;

  FileSet files;
  TableTotals totals{.rows = 0};
};

FileLister::FileLister(const IcebergSnapshot& snapshot, const FileFilter& filter)
    : snapshot_(snapshot), state_(*snapshot.state()), filter_(filter) {
  for (const FieldId id : filter.fields()) {
    const std::vector<const Field*> path = snapshot.metadata().schema.PathTo(id);
    // Writers disagree on what the counts of a field within a list or a map mean.
    const auto is_repeated = [](const Field* field) {
      return field->type.InternalType() == duckdb::PhysicalType::LIST;
    };
    if (!path.empty() && !path.back()->type.IsNested() && std::ranges::none_of(path, is_repeated)) {
      stats_fields_.push_back({id, path.back()->type});
    }
  }
}

ManifestRows FileLister::Manifests(bool of_deletes) const {
  ManifestRows rows;
  for (const ManifestFile& row : snapshot_.manifests()) {
    if (row.holds_deletes != of_deletes || !row.MayHaveLiveFiles()) continue;
    const PartitionType& type = state_.PartitionTypeOf(snapshot_.layout(), row.spec_id);
    if (filter_.KeepsAll() || filter_.MayMatchPartitions(row.spec_id, row.PartitionStats(type))) rows.push_back(&row);
  }
  std::ranges::reverse(rows);
  return rows;
}

DeleteIndex FileLister::ReadDeletes(const ManifestRows& manifests) const {
  const auto read = [&](const ManifestFile& manifest, const ManifestEntry& entry, DeleteFiles& files) {
    files.push_back(std::make_shared<DeleteFile>(entry, state_, snapshot_.layout(), manifest.spec_id));
  };
  DeleteFiles all;
  for (DeleteFiles& files : snapshot_.files().manifests.Scan<DeleteFiles>(state_, manifests, read)) {
    std::ranges::move(files, std::back_inserter(all));
  }
  return DeleteIndex(std::move(all));
}

bool FileLister::Advance(Cursor& cursor, const ManifestFile& manifest, const ManifestEntry& entry) const {
  const bool is_first = cursor.type == nullptr;
  if (is_first) {
    cursor.type = &state_.PartitionTypeOf(snapshot_.layout(), manifest.spec_id);
    cursor.file.spec_id = manifest.spec_id;
  }
  if (is_first || entry.partition.bytes != cursor.partition_bytes) {
    cursor.file.partition = cursor.type->Decode(entry.partition, entry.manifest_path);
    cursor.partition_bytes = entry.partition.bytes;
  }
  cursor.file.row_count = RowCountOf(entry);
  entry.DecodeStats(stats_fields_, cursor.file.stats);
  return filter_.MayMatch(cursor.file);
}

DataFile FileLister::Materialize(Cursor& cursor, const ManifestFile& manifest, const ManifestEntry& entry,
                                 const DeleteIndex& deletes) const {
  if (!entry.HasFormat("parquet") && !entry.HasFormat("orc")) {
    throw Error(ErrorKind::kUnsupported, "The data file ", entry.path, " of ", entry.manifest_path,
                " is in the format ", JsonQuote(entry.format),
                ", and Lakebed reads Parquet and ORC. Rewrite it with the engine that wrote it.");
  }
  if (!cursor.manifest) cursor.manifest = std::make_shared<const std::string>(manifest.path);
  auto origin = std::make_shared<EntryOrigin>();
  origin->path = entry.path;
  origin->manifest = cursor.manifest;
  origin->deletes = deletes.For(entry, *cursor.type, cursor.file.partition);

  DataFile file = cursor.file;
  file.path = state_.locations().Actual(entry.path);
  file.size = entry.size;
  file.deletes_id = DeletesId(origin->deletes);
  file.deleted_count = DeletedCount(origin->deletes);
  file.first_row_id = entry.first_row_id;
  if (entry.first_row_id) file.sequence_number = entry.sequence_number;
  file.origin = std::move(origin);
  return file;
}

FileSet FileLister::ReadFiles(const ManifestRows& manifests, const DeleteIndex& deletes,
                              const DeleteIndex* touched_by) const {
  const auto read = [&](const ManifestFile& manifest, const ManifestEntry& entry, Cursor& cursor) {
    if (!Advance(cursor, manifest, entry)) return;
    if (touched_by != nullptr && touched_by->For(entry, *cursor.type, cursor.file.partition).empty()) return;
    cursor.files.push_back(Materialize(cursor, manifest, entry, deletes));
  };
  std::vector<Cursor> cursors = snapshot_.files().manifests.Scan<Cursor>(state_, manifests, read);
  size_t count = 0;
  for (const Cursor& cursor : cursors) count += cursor.files.size();
  FileSet files;
  files.reserve(count);
  for (Cursor& cursor : cursors) std::ranges::move(std::exchange(cursor.files, {}), std::back_inserter(files));
  return files;
}

TableTotals FileLister::CountFiles() const {
  const auto add = [](TableTotals& sum, const TableTotals& part) {
    sum.files += part.files;
    sum.bytes = WrappingSum(sum.bytes, part.bytes);
    sum.rows = sum.rows && part.rows ? std::optional(WrappingSum(*sum.rows, *part.rows)) : std::nullopt;
  };
  const DeleteIndex deletes = ReadDeletes(DeleteManifests());
  const auto count = [&](const ManifestFile& manifest, const ManifestEntry& entry, Cursor& cursor) {
    Advance(cursor, manifest, entry);
    cursor.file.deleted_count = DeletedCount(deletes.For(entry, *cursor.type, cursor.file.partition));
    add(cursor.totals, {1, entry.size, cursor.file.LiveRows()});
  };
  TableTotals totals{.rows = 0};
  for (const Cursor& cursor : snapshot_.files().manifests.Scan<Cursor>(state_, DataManifests(), count)) {
    add(totals, cursor.totals);
  }
  return totals;
}

}  // namespace lakebed::iceberg

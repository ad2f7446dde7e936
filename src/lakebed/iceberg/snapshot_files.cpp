#include "lakebed/iceberg/snapshot_files.hpp"

#include <utility>

#include "lakebed/iceberg/partition_text.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed::iceberg {

SnapshotFiles::SnapshotFiles(TableFiles& table, const TableState& state, Version snapshot_id)
    : table_(table), state_(state), snapshot_id_(snapshot_id), uuid_(table.runtime.NewUuid()) {}

SnapshotFiles::~SnapshotFiles() {
  if (is_kept_ || paths_.empty()) return;
  try {
    table_.runtime.storage().Delete(paths_);
  } catch (const std::exception&) {
    // The failure that brought us here is the one to report. A clean-up will find what is left.
  }
}

void SnapshotFiles::ParallelFor(size_t count, const std::function<void(size_t)>& work) const {
  table_.runtime.ParallelFor(count, work, table_.runtime.storage().IsRemote(state_.locations().root()));
}

std::string SnapshotFiles::NewDeletePath(const DataFile* partition_of, std::string_view ending) {
  std::string folder = state_.locations().Directory("data", state_.file().properties);
  if (partition_of != nullptr) {
    const PartitionSpec& spec = state_.PartitionTypeOf(state_.CurrentLayout(), partition_of->spec_id).spec;
    folder = PartitionFolder(std::move(folder), spec, partition_of->partition);
  }
  return Track(JoinPath(folder, Concat(uuid_, "-", next_number_++, ending)));
}

ManifestWriter SnapshotFiles::NewManifest(int32_t spec_id, bool holds_deletes) const {
  const MetadataFile& file = state_.file();
  const PartitionType& type = state_.PartitionTypeOf(state_.CurrentLayout(), spec_id);
  std::vector<FieldId> sources;
  for (const PartitionField& field : type.spec.fields) sources.push_back(field.source_id);
  const SchemaRecord* schema = state_.SchemaWith(sources, file.current_schema_id);
  if (schema == nullptr) schema = file.FindSchema(file.current_schema_id);
  return {{file.format_version, snapshot_id_, schema->id, schema->json}, type, holds_deletes};
}

ManifestFile SnapshotFiles::Write(ManifestWriter& manifest) {
  ManifestWriter::Result result = manifest.Finish();
  const std::string folder = state_.locations().Directory("metadata", state_.file().properties);
  const std::string path = Track(JoinPath(folder, Concat(uuid_, "-m", next_number_++, ".avro")));
  table_.runtime.storage().Write(path, result.bytes);
  result.row.path = state_.locations().Stored(path);
  return std::move(result.row);
}

std::string SnapshotFiles::WriteManifestList(std::string_view bytes) {
  const std::string folder = state_.locations().Directory("metadata", state_.file().properties);
  std::string path = Track(JoinPath(folder, Concat("snap-", snapshot_id_, "-1-", uuid_, ".avro")));
  table_.runtime.storage().Write(path, bytes);
  return path;
}

std::vector<std::string> SnapshotFiles::Recent() {
  const std::lock_guard lock(mutex_);
  return {paths_.begin() + static_cast<ptrdiff_t>(std::exchange(reported_, paths_.size())), paths_.end()};
}

std::string SnapshotFiles::Track(std::string path) {
  const std::lock_guard lock(mutex_);
  return paths_.emplace_back(std::move(path));
}

}  // namespace lakebed::iceberg

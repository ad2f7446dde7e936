#include "lakebed/iceberg/manifest_reader.hpp"

#include <algorithm>
#include <utility>

#include "lakebed/iceberg/properties.hpp"

namespace lakebed::iceberg {
namespace {

constexpr size_t kListCacheBytes = size_t{4} << 20;
constexpr size_t kManifestCacheBytes = size_t{48} << 20;
constexpr int64_t kBatchBytes = int64_t{16} << 20;
constexpr int64_t kSmallBatchBytes = int64_t{64} << 10;

size_t ListMemory(const ManifestList& list) {
  size_t size = list.capacity() * sizeof(ManifestFile);
  for (const ManifestFile& row : list) size += row.path.size() + row.partitions.size() * sizeof(PartitionSummary);
  return size;
}

}  // namespace

ManifestReader::ManifestReader(Runtime& runtime)
    : runtime_(runtime),
      lists_(kListCacheBytes, ListMemory),
      manifests_(kManifestCacheBytes, [](const AvroFile& file) { return file.memory_size(); }) {}

std::shared_ptr<const ManifestList> ManifestReader::ListOf(const TableState& state, const SnapshotRecord* snapshot) {
  if (snapshot == nullptr) return std::make_shared<ManifestList>();
  if (snapshot->manifest_list.empty()) return std::make_shared<ManifestList>(ListOfNamedManifests(state, *snapshot));
  const std::string path = state.locations().Actual(snapshot->manifest_list);
  return lists_.Get(path, [&] {
    auto list = std::make_shared<ManifestList>(ReadManifestList(AvroFile(ReadWhole(path), path, schemas_)));
    // A list that was cut right after its header is still valid Avro.
    if (list->empty() && IntegerProperty(snapshot->Summary(), "total-data-files") > 0) {
      ThrowDamaged(path, "it lists no manifests, and its snapshot has data files");
    }
    return list;
  });
}

ManifestList ManifestReader::ListOfNamedManifests(const TableState& state, const SnapshotRecord& snapshot) {
  ManifestList list(snapshot.manifests.size());
  Run(list.size(), false, runtime_.storage().IsRemote(state.locations().root()), [&](size_t index) {
    ManifestFile& row = list[index];
    row.path = snapshot.manifests[index];
    row.counted = false;
    row.added_snapshot_id = snapshot.id;
    const std::shared_ptr<const AvroFile> file = Open(state, row);
    row.length = file->file_size();
    row.spec_id = file->spec_id();
  });
  return list;
}

void ManifestReader::RememberList(const std::string& path, std::shared_ptr<const ManifestList> list) {
  lists_.Get(path, [&] { return std::move(list); });
}

std::shared_ptr<const AvroFile> ManifestReader::Open(const TableState& state, const ManifestFile& row) {
  const std::string path = state.locations().Actual(row.path);
  return manifests_.Get(path, [&] {
    auto file = std::make_shared<AvroFile>(ReadWhole(path), path, schemas_);
    row.CheckComplete(*file);
    return file;
  });
}

ManifestReader::Batch ManifestReader::OpenBatch(const TableState& state, std::span<const ManifestFile* const> rows) {
  size_t count = 0;
  int64_t bytes = 0;
  while (count < rows.size() && bytes < kBatchBytes)
    bytes += std::clamp<int64_t>(rows[count++]->length, 0, kBatchBytes);
  Batch batch{.is_small = bytes < kSmallBatchBytes};
  batch.files.resize(count);
  const bool is_remote = runtime_.storage().IsRemote(state.locations().root());
  Run(count, batch.is_small && !is_remote, is_remote, [&](size_t i) { batch.files[i] = Open(state, *rows[i]); });
  for (size_t i = 0; i < count; ++i) {
    const size_t parts = Manifest(*batch.files[i], *rows[i]).part_count();
    for (size_t part = 0; part < parts; ++part) batch.parts.push_back({rows[i], batch.files[i].get(), part});
  }
  return batch;
}

void ManifestReader::Run(size_t count, bool in_this_thread, bool waits, const std::function<void(size_t)>& work) {
  if (!in_this_thread) return runtime_.ParallelFor(count, work, waits);
  for (size_t index = 0; index < count; ++index) work(index);
}

std::string ManifestReader::ReadWhole(const std::string& path) {
  std::optional<std::string> bytes = runtime_.storage().Read(path, kMaxAvroFileBytes);
  if (!bytes) throw Error(ErrorKind::kCorrupt, path, " is missing. If its snapshot has expired, read a later one.");
  return std::move(*bytes);
}

}  // namespace lakebed::iceberg

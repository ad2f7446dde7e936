#include "lakebed/iceberg/additions.hpp"

#include <algorithm>
#include <map>

#include "duckdb/common/vector/flat_vector.hpp"
#include "lakebed/iceberg/properties.hpp"
#include "lakebed/parquet/file_kind.hpp"
#include "lakebed/parquet/writer.hpp"

namespace lakebed::iceberg {
namespace {

// Fills one manifest for each spec, and starts another when one is full.
class ManifestRoller {
 public:
  ManifestRoller(SnapshotFiles& files, bool holds_deletes, Additions& result)
      : files_(files),
        holds_deletes_(holds_deletes),
        target_size_(MergePolicyOf(files.state().file().properties).target_size),
        result_(result) {}

  void Add(const NewFile& added) {
    auto open = open_.find(added.file.spec_id);
    if (open == open_.end()) {
      open = open_.emplace(added.file.spec_id, files_.NewManifest(added.file.spec_id, holds_deletes_)).first;
    }
    open->second.Add(added);
    result_.counts.Count(added.content, *added.file.row_count, added.file.size,
                         added.vector ? std::optional(added.vector->size) : std::nullopt);
    if (std::cmp_greater_equal(open->second.size(), target_size_)) {
      result_.manifests.push_back(files_.Write(open->second));
      open_.erase(open);
    }
  }

  void Finish() {
    for (auto& [spec_id, manifest] : open_) result_.manifests.push_back(files_.Write(manifest));
    std::ranges::reverse(result_.manifests);
    result_.written = files_.Recent();
  }

 private:
  SnapshotFiles& files_;
  const bool holds_deletes_;
  const int64_t target_size_;
  Additions& result_;
  std::map<int32_t, ManifestWriter> open_;
};

NewFile DeletesOf(const DataFile& file, const std::string& target, const RowSet& rows) {
  NewFile deletes{.content = FileContent::kPositionDeletes, .referenced_data_file = target};
  deletes.file.spec_id = file.spec_id;
  deletes.file.partition = file.partition;
  deletes.file.row_count = static_cast<int64_t>(rows.cardinality());
  return deletes;
}

void WritePositionFile(SnapshotFiles& files, NewFile& deletes, const RowSet& rows) {
  const std::string path = files.NewDeletePath(&deletes.file, kOwnDeletesEnding);
  const Schema schema = PositionDeleteSchema();
  const Value target(*deletes.referenced_data_file);
  const TableMetadata& table = files.state().CurrentLayout().metadata;
  parquet::FileWriter writer(files.table().runtime, path, schema,
                             {.compression = WritesOrc(table.properties) ? "" : table.rules.compression});
  duckdb::DataChunk chunk;
  chunk.Initialize(duckdb::Allocator::DefaultAllocator(), schema.Types());
  auto row = rows.begin();
  for (uint64_t left = rows.cardinality(); left > 0; left -= chunk.size()) {
    const uint64_t count = std::min<uint64_t>(left, STANDARD_VECTOR_SIZE);
    chunk.Reset();
    chunk.data[0].Reference(target, duckdb::count_t(count));
    auto* positions = duckdb::FlatVector::GetDataMutable<int64_t>(chunk.data[1]);
    for (uint64_t i = 0; i < count; ++i, ++row) positions[i] = static_cast<int64_t>(*row);
    duckdb::FlatVector::SetSize(chunk.data[1], count);
    chunk.CheckCardinality(count);
    writer.Append(chunk);
  }
  deletes.file.size = writer.Finish().size;
  deletes.file.path = files.state().locations().Stored(path);
  // Readers that predate `referenced_data_file` tell from equal bounds that the file is for one data file.
  deletes.file.stats[kDeletedPathId] = {.lower = target, .upper = target};
  deletes.file.stats[kDeletedPositionId] = {.lower = Value::BIGINT(static_cast<int64_t>(rows.minimum())),
                                            .upper = Value::BIGINT(static_cast<int64_t>(rows.maximum()))};
}

void WriteVectors(SnapshotFiles& files, std::vector<NewFile>& deletes, const Additions& additions) {
  PuffinWriter puffin;
  for (size_t i = 0; i < deletes.size(); ++i) {
    deletes[i].vector = puffin.Add(additions.subjects[i].first, additions.subjects[i].second);
  }
  const std::string bytes = puffin.Finish();
  const std::string path = files.NewDeletePath(nullptr, "-deletes.puffin");
  files.table().runtime.storage().Write(path, bytes);
  for (NewFile& vector : deletes) {
    vector.file.path = files.state().locations().Stored(path);
    vector.file.size = static_cast<int64_t>(bytes.size());
  }
}

}  // namespace

std::string StoredPathOf(const DataFile& file, const TableState& state) {
  const EntryOrigin* origin = EntryOrigin::Of(file);
  // A file that is brought back under a new name may still carry the origin of the old one.
  const bool is_listed = origin != nullptr && state.locations().Actual(origin->path) == file.path;
  return is_listed ? origin->path : state.locations().Stored(file.path);
}

AdditionsPtr AddDataFiles(SnapshotFiles& files, const FileSet& added, const AdditionsPtr& earlier) {
  auto additions = std::make_shared<Additions>();
  for (const DataFile& file : added) additions->subjects.emplace_back(StoredPathOf(file, files.state()), RowSet());
  if (earlier && earlier->subjects == additions->subjects) return earlier;
  if (added.empty()) return additions;

  const MetricsPolicy metrics(files.state().CurrentLayout().metadata);
  ManifestRoller roller(files, false, *additions);
  for (size_t i = 0; i < added.size(); ++i) {
    const DataFile& file = added[i];
    roller.Add({.file = {.path = additions->subjects[i].first,
                         .size = file.size,
                         .row_count = file.row_count,
                         .spec_id = file.spec_id,
                         .partition = file.partition,
                         .stats = metrics.Apply(file.stats),
                         .first_row_id = file.first_row_id},
                .is_orc = parquet::IsOrcFile(files.table().runtime.storage(), file.path)});
  }
  roller.Finish();
  return additions;
}

AdditionsPtr AddDeletes(SnapshotFiles& files, const std::vector<RowDeletion>& deletions, const AdditionsPtr& earlier) {
  auto additions = std::make_shared<Additions>();
  std::vector<NewFile> deletes;
  for (const RowDeletion& deletion : deletions) {
    RowSet rows = deletion.rows | deletion.earlier;
    if (rows.isEmpty()) continue;
    const auto& subject = additions->subjects.emplace_back(StoredPathOf(deletion.file, files.state()), std::move(rows));
    deletes.push_back(DeletesOf(deletion.file, subject.first, subject.second));
  }
  if (earlier && earlier->subjects == additions->subjects) return earlier;
  if (deletes.empty()) return additions;

  const int format_version = files.state().file().format_version;
  if (format_version == 1) {
    throw Error(ErrorKind::kUnsupported, "An Iceberg table of format version 1 cannot record deleted rows. Set the ",
                "property 'format-version' to 2.");
  }
  if (format_version == 2) {
    files.ParallelFor(deletes.size(),
                      [&](size_t i) { WritePositionFile(files, deletes[i], additions->subjects[i].second); });
  } else {
    WriteVectors(files, deletes, *additions);
  }
  ManifestRoller roller(files, true, *additions);
  for (const NewFile& file : deletes) roller.Add(file);
  roller.Finish();
  return additions;
}

}  // namespace lakebed::iceberg

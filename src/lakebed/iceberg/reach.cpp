#include "lakebed/iceberg/reach.hpp"

#include <atomic>
#include <map>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "lakebed/iceberg/expiry.hpp"
#include "lakebed/iceberg/manifest_reader.hpp"
#include "lakebed/iceberg/puffin.hpp"

namespace lakebed::iceberg {
namespace {

FileKind KindOfContent(FileContent content) {
  if (content == FileContent::kData) return FileKind::kData;
  return content == FileContent::kPositionDeletes ? FileKind::kPositionDeletes : FileKind::kEqualityDeletes;
}

class ReachWalk {
 public:
  ReachWalk(Runtime& runtime, const TableState& state, const InventoryRequest& request, Inventory& inventory)
      : runtime_(runtime), state_(state), request_(request), inventory_(inventory), reader_(runtime) {}

  void Run(const std::vector<KnownVersion>& versions) {
    ForEach(versions.size(), 0, [&](size_t index) { NoteSnapshot(versions[index]); });
    std::vector<const ListedManifest*> manifests;
    manifests.reserve(manifests_.size());
    for (const auto& [path, manifest] : manifests_) manifests.push_back(&manifest);
    ForEach(manifests.size(), 0.5, [&](size_t index) { NoteManifest(*manifests[index]); });

    std::unordered_map<Version, Need> needs;
    for (const KnownVersion& version : versions) needs[version.version] = version.need();
    for (const StatisticsFile& file : StatisticsFilesOf(state_)) {
      // A catalog that expires snapshots itself may leave their statistics listed.
      const bool is_stray = !state_.FindSnapshot(file.snapshot_id);
      if (!is_stray && !needs.contains(file.snapshot_id)) continue;
      const std::string path = state_.locations().Actual(file.path);
      inventory_.Note(path, FileKind::kStatistics, needs[file.snapshot_id]).size = file.size;
    }
  }

 private:
  struct ListedManifest {
    ManifestFile row;
    Need need;
  };

  // Half of the work, of which the share `before` is done.
  void ForEach(size_t count, double before, const std::function<void(size_t)>& work) {
    std::atomic<size_t> done = 0;
    const auto step = [&](size_t index) {
      work(index);
      request_.progress(before + static_cast<double>(++done) / static_cast<double>(2 * count));
    };
    runtime_.ParallelFor(count, step, runtime_.storage().IsRemote(state_.locations().root()));
  }

  void NoteDamage(const std::string& path, const Need& need, const std::function<void()>& read) {
    try {
      read();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kCorrupt) throw;
      const std::lock_guard lock(mutex_);
      inventory_.problems.push_back({path, error.message(), need});
    }
  }

  void NoteSnapshot(const KnownVersion& version) {
    const RecordPtr snapshot = state_.FindSnapshot(version.version);
    const bool has_list = !snapshot->manifest_list.empty();
    const std::string path = has_list ? state_.locations().Actual(snapshot->manifest_list) : state_.path();
    if (const std::lock_guard lock(mutex_); has_list) inventory_.Note(path, FileKind::kManifestList, version.need());
    NoteDamage(path, version.need(), [&] {
      const std::shared_ptr<const ManifestList> list = reader_.ListOf(state_, snapshot.get());
      const std::lock_guard lock(mutex_);
      for (const ManifestFile& row : *list) {
        const auto [known, is_new] = manifests_.try_emplace(row.path);
        if (is_new) known->second.row = row;
        known->second.need.Add(version.need());
      }
    });
  }

  void NoteManifest(const ListedManifest& manifest) {
    const std::string path = state_.locations().Actual(manifest.row.path);
    std::vector<std::pair<std::string, NeededFile>> entries;
    std::vector<FileCheck> checks;
    NoteDamage(path, manifest.need, [&] {
      const std::shared_ptr<const AvroFile> file = reader_.Open(state_, manifest.row);
      Manifest(*file, manifest.row).VisitLive([&](const ManifestEntry& entry) {
        const bool is_vector = entry.HasFormat("puffin");
        // Writers disagree on whether a vector's size is its own or its file's.
        entries.emplace_back(state_.locations().Actual(entry.path),
                             NeededFile{.kind = KindOfContent(entry.content),
                                        .holds_rows = entry.HasFormat("parquet") || entry.HasFormat("orc"),
                                        .size = is_vector ? -1 : entry.size,
                                        .rows = entry.record_count});
        if (is_vector && request_.with_checks)
          checks.push_back(CheckOfVector(entries.back().first, entry, manifest.need));
      });
    });
    const std::lock_guard lock(mutex_);
    inventory_.Note(path, FileKind::kManifest, manifest.need).size = manifest.row.length;
    for (auto& [entry_path, found] : entries) {
      NeededFile& file = inventory_.Note(std::move(entry_path), found.kind, manifest.need);
      found.need = file.need;
      file = found;
    }
    std::ranges::move(checks, std::back_inserter(inventory_.checks));
  }

  FileCheck CheckOfVector(const std::string& path, const ManifestEntry& entry, const Need& need) const {
    const BlobRange range{entry.content_offset.value_or(-1), entry.content_size.value_or(-1)};
    return {path, need, [&storage = runtime_.storage(), path, range, rows = entry.record_count, size = entry.size] {
              ReadDeletionVector(storage, path, range, rows);
              if (storage.Stat(path).value_or(FileInfo{}).size < size) ThrowDamaged(path, "it is truncated");
            }};
  }

  Runtime& runtime_;
  const TableState& state_;
  const InventoryRequest& request_;
  Inventory& inventory_;
  // Its own, so that nothing comes from a cache.
  ManifestReader reader_;
  std::mutex mutex_;
  // By their stored paths.
  std::unordered_map<std::string, ListedManifest> manifests_;
};

}  // namespace

void NoteReach(Runtime& runtime, const TableState& state, const std::vector<KnownVersion>& versions,
               const InventoryRequest& request, Inventory& inventory) {
  ReachWalk(runtime, state, request, inventory).Run(versions);
}

}  // namespace lakebed::iceberg

#pragma once

#include <functional>
#include <iterator>
#include <memory>
#include <span>
#include <vector>

#include "lakebed/iceberg/file_cache.hpp"
#include "lakebed/iceberg/manifest.hpp"
#include "lakebed/iceberg/table_state.hpp"
#include "lakebed/storage/runtime.hpp"

namespace lakebed::iceberg {

using ManifestRows = std::vector<const ManifestFile*>;

// Reads and caches one table's manifest lists and manifests. Safe to share between threads.
class ManifestReader {
 public:
  explicit ManifestReader(Runtime& runtime);

  // Empty without a snapshot.
  std::shared_ptr<const ManifestList> ListOf(const TableState& state, const SnapshotRecord* snapshot);
  // For a list that was just committed.
  void RememberList(const std::string& path, std::shared_ptr<const ManifestList> list);
  std::shared_ptr<const AvroFile> Open(const TableState& state, const ManifestFile& row);

  // Visits the manifests' live entries in parallel. `visit(row, entry, result)` has one `Result` to itself for each
  // stretch of entries; they are returned in the order of the entries.
  template <typename Result, typename Visit>
  std::vector<Result> Scan(const TableState& state, std::span<const ManifestFile* const> rows, const Visit& visit) {
    std::vector<Result> results;
    while (!rows.empty()) {
      const Batch batch = OpenBatch(state, rows);
      rows = rows.subspan(batch.files.size());
      const size_t first = results.size();
      results.resize(first + batch.parts.size());
      Run(batch.parts.size(), batch.is_small, false, [&](size_t index) {
        const Part& part = batch.parts[index];
        Manifest(*part.file, *part.row).VisitLive(part.index, [&](const ManifestEntry& entry) {
          visit(*part.row, entry, results[first + index]);
        });
      });
    }
    return results;
  }

 private:
  struct Part {
    const ManifestFile* row = nullptr;
    const AvroFile* file = nullptr;
    size_t index = 0;
  };
  // As many of the manifests as are held in memory at once.
  struct Batch {
    std::vector<std::shared_ptr<const AvroFile>> files;
    std::vector<Part> parts;
    // Too little work to be worth a thread.
    bool is_small = false;
  };

  Batch OpenBatch(const TableState& state, std::span<const ManifestFile* const> rows);
  void Run(size_t count, bool in_this_thread, bool waits, const std::function<void(size_t)>& work);
  std::string ReadWhole(const std::string& path);
  ManifestList ListOfNamedManifests(const TableState& state, const SnapshotRecord& snapshot);

  Runtime& runtime_;
  AvroSchemaCache schemas_;
  FileCache<ManifestList> lists_;
  FileCache<AvroFile> manifests_;
};

}  // namespace lakebed::iceberg

#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "lakebed/iceberg/manifest_writer.hpp"
#include "lakebed/iceberg/snapshot.hpp"

namespace lakebed::iceberg {

// Names and writes the files of one attempt at a snapshot, and deletes them again unless they are taken. Safe to share
// between threads.
class SnapshotFiles {
 public:
  // `state` has the schema and specs that the snapshot is written with. Both references must outlive this.
  SnapshotFiles(TableFiles& table, const TableState& state, Version snapshot_id);
  SnapshotFiles(const SnapshotFiles&) = delete;
  SnapshotFiles& operator=(const SnapshotFiles&) = delete;
  ~SnapshotFiles();

  TableFiles& table() const { return table_; }
  const TableState& state() const { return state_; }
  Version snapshot_id() const { return snapshot_id_; }

  void ParallelFor(size_t count, const std::function<void(size_t)>& work) const;

  // Beside the partition's data files. The caller writes it.
  std::string NewDeletePath(const DataFile* partition_of, std::string_view ending);
  ManifestWriter NewManifest(int32_t spec_id, bool holds_deletes) const;
  ManifestFile Write(ManifestWriter& manifest);
  // Returns its path.
  std::string WriteManifestList(std::string_view bytes);

  // The paths that were handed out since the last call.
  std::vector<std::string> Recent();
  void Keep() { is_kept_ = true; }

 private:
  std::string Track(std::string path);

  TableFiles& table_;
  const TableState& state_;
  const Version snapshot_id_;
  const std::string uuid_;
  std::atomic<int> next_number_ = 0;
  std::mutex mutex_;
  std::vector<std::string> paths_;
  size_t reported_ = 0;
  bool is_kept_ = false;
};

}  // namespace lakebed::iceberg

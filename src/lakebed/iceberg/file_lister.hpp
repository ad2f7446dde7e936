#pragma once

#include <vector>

#include "lakebed/iceberg/snapshot.hpp"

namespace lakebed::iceberg {

// Turns a snapshot's manifests into the files that pass a filter. The snapshot and the filter must outlive it.
class FileLister {
 public:
  FileLister(const IcebergSnapshot& snapshot, const FileFilter& filter);

  // Those that may hold a live file that passes, oldest first.
  ManifestRows DataManifests() const { return Manifests(false); }
  ManifestRows DeleteManifests() const { return Manifests(true); }

  DeleteIndex ReadDeletes(const ManifestRows& manifests) const;
  // With `touched_by`, only the files to which one of those deletes applies.
  FileSet ReadFiles(const ManifestRows& manifests, const DeleteIndex& deletes,
                    const DeleteIndex* touched_by = nullptr) const;
  // Of all the snapshot's files.
  TableTotals CountFiles() const;

 private:
  struct Cursor;

  ManifestRows Manifests(bool of_deletes) const;
  // Decodes what the filter looks at into the cursor's file, and says whether it passes.
  bool Advance(Cursor& cursor, const ManifestFile& manifest, const ManifestEntry& entry) const;
  DataFile Materialize(Cursor& cursor, const ManifestFile& manifest, const ManifestEntry& entry,
                       const DeleteIndex& deletes) const;

  const IcebergSnapshot& snapshot_;
  const TableState& state_;
  const FileFilter& filter_;
  std::vector<TypedField> stats_fields_;
};

// As `Format::Compare`.
FileDifference CompareSnapshots(const IcebergSnapshot* from, const IcebergSnapshot& to, const FileFilter& filter);

}  // namespace lakebed::iceberg

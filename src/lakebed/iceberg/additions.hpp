#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "lakebed/iceberg/snapshot_files.hpp"
#include "lakebed/iceberg/summary.hpp"
#include "lakebed/model/change.hpp"

namespace lakebed::iceberg {

// The manifests of the data files, or of the deletes, that a commit adds. Their entries inherit the sequence number, so
// the next attempt can use them again if it adds the same.
struct Additions {
  // Each data file, with all its deleted rows if these are deletes.
  std::vector<std::pair<std::string, RowSet>> subjects;
  ManifestList manifests;
  FileCounts counts;
  std::vector<std::string> written;
};
using AdditionsPtr = std::shared_ptr<const Additions>;

// Both return `earlier`, which may be null, if it still fits.
AdditionsPtr AddDataFiles(SnapshotFiles& files, const FileSet& added, const AdditionsPtr& earlier);
// One position delete file or deletion vector for each data file, which holds its earlier deletes too.
AdditionsPtr AddDeletes(SnapshotFiles& files, const std::vector<RowDeletion>& deletions, const AdditionsPtr& earlier);

// As manifests and delete files spell it.
std::string StoredPathOf(const DataFile& file, const TableState& state);

}  // namespace lakebed::iceberg

#pragma once

#include <map>
#include <optional>
#include <string>

#include "lakebed/table/snapshot.hpp"

namespace lakebed {

// The rows that one snapshot has and another lacks, either way round, known by their file and position.
class RowChanges {
 public:
  // As each side lists it, if it does.
  struct ChangedFile {
    std::optional<DataFile> before;
    std::optional<DataFile> after;
  };

  RowChanges(SnapshotPtr from, SnapshotPtr to, FileDifference difference);

  const Snapshot& to() const { return *to_; }
  // By path.
  const std::map<std::string, ChangedFile>& files() const { return files_; }

  // Those in the files that pass the filter, to be read with the schema of `metadata`. Null when there are none.
  ViewPtr Select(const TableMetadata& metadata, const FileFilter& filter) const;

 private:
  SnapshotPtr from_;
  SnapshotPtr to_;
  std::map<std::string, ChangedFile> files_;
};

}  // namespace lakebed

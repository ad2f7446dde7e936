#pragma once

#include <cstdint>

#include "lakebed/model/data_file.hpp"
#include "lakebed/model/metadata.hpp"

namespace lakebed {

struct CompactionGoal {
  enum class Scope : uint8_t {
    kSmallFiles,  // And those with deleted rows or of an earlier partitioning.
    kFilesWithDeletes,
    kAllFiles,
  };

  Scope scope = Scope::kSmallFiles;
  int64_t target_size = 0;
  // How many small files a partition needs for them to be worth joining.
  int64_t least_files = 2;
};

// Those of the files that are to be rewritten, partition by partition.
FileSet ChooseFilesToRewrite(FileSet files, const TableMetadata& metadata, const CompactionGoal& goal);

}  // namespace lakebed

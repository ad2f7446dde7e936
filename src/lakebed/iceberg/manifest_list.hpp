#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lakebed/iceberg/avro_file.hpp"
#include "lakebed/iceberg/damage.hpp"
#include "lakebed/iceberg/partition_type.hpp"
#include "lakebed/model/data_file.hpp"
#include "lakebed/model/sums.hpp"

namespace lakebed::iceberg {

// The values of one partition field over a manifest's entries.
struct PartitionSummary {
  bool contains_null = true;
  std::optional<bool> contains_nan;
  std::optional<std::string> lower;
  std::optional<std::string> upper;
};

struct EntryCounts {
  int64_t added = 0;
  int64_t existing = 0;
  int64_t deleted = 0;

  int64_t Live() const { return WrappingSum(added, existing); }
};

// One row of a manifest list.
struct ManifestFile {
  // As stored.
  std::string path;
  int64_t length = 0;
  int32_t spec_id = 0;
  bool holds_deletes = false;
  int64_t sequence_number = 0;
  int64_t min_sequence_number = 0;
  int64_t added_snapshot_id = 0;
  // False where a version 1 writer left the counts out.
  bool counted = true;
  EntryCounts files;
  EntryCounts rows;
  // Empty when unknown.
  std::vector<PartitionSummary> partitions;
  std::optional<int64_t> first_row_id;

  bool MayHaveLiveFiles() const { return !counted || files.Live() != 0; }
  // Throws kCorrupt when the manifest was cut short, which at the end of a block leaves valid Avro.
  void CheckComplete(const AvroFile& manifest) const;
  // For `FileFilter::MayMatchPartitions`.
  std::vector<ColumnStats> PartitionStats(const PartitionType& type) const;
};

// Newest first, as writers keep it.
using ManifestList = std::vector<ManifestFile>;

ManifestList ReadManifestList(const AvroFile& file);
// The manifests must be counted.
std::string EncodeManifestList(const ManifestList& manifests, int format_version,
                               std::map<std::string, std::string> header);

}  // namespace lakebed::iceberg

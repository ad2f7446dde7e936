#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "lakebed/iceberg/partition_type.hpp"

// The Avro schemas that Lakebed writes manifests and manifest lists with, and the ids of their fields.
namespace lakebed::iceberg {

enum ManifestFieldId : int32_t {
  kStatusId = 0,
  kSnapshotIdId = 1,
  kDataFileId = 2,
  kDataSequenceId = 3,
  kFileSequenceId = 4,
  kFilePathId = 100,
  kFileFormatId = 101,
  kPartitionId = 102,
  kRecordCountId = 103,
  kFileSizeId = 104,
  kBlockSizeId = 105,
  kColumnSizesId = 108,
  kValueCountsId = 109,
  kNullCountsId = 110,
  kLowerBoundsId = 125,
  kUpperBoundsId = 128,
  kKeyMetadataId = 131,
  kSplitOffsetsId = 132,
  kFileContentId = 134,
  kEqualityIdsId = 135,
  kNanCountsId = 137,
  kSortOrderId = 140,
  kFileFirstRowId = 142,
  kReferencedFileId = 143,
  kContentOffsetId = 144,
  kContentSizeId = 145,

  kManifestPathId = 500,
  kManifestLengthId = 501,
  kManifestSpecId = 502,
  kAddedSnapshotId = 503,
  kAddedFilesId = 504,
  kExistingFilesId = 505,
  kDeletedFilesId = 506,
  kSummariesId = 507,
  kContainsNullId = 509,
  kSummaryLowerId = 510,
  kSummaryUpperId = 511,
  kAddedRowsId = 512,
  kExistingRowsId = 513,
  kDeletedRowsId = 514,
  kManifestSequenceId = 515,
  kMinSequenceId = 516,
  kManifestContentId = 517,
  kContainsNanId = 518,
  kManifestFirstRowId = 520,
};

// The order of the fields is that of `ManifestWriter` and of `EncodeManifestList`.
std::string ManifestAvroSchema(int format_version, const PartitionType& partition);
std::string ManifestListAvroSchema(int format_version);

}  // namespace lakebed::iceberg

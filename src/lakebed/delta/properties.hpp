#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lakebed/model/metadata.hpp"

namespace lakebed::delta {

inline constexpr const char* kAppendOnly = "delta.appendOnly";
inline constexpr const char* kChangeFeed = "delta.enableChangeDataFeed";
inline constexpr const char* kCheckpointInterval = "delta.checkpointInterval";
inline constexpr const char* kCheckpointPolicy = "delta.checkpointPolicy";
inline constexpr const char* kCodec = "delta.parquet.compression.codec";
inline constexpr const char* kCommitTimestamps = "delta.enableInCommitTimestamps";
inline constexpr const char* kCommitTimestampsFromTime = "delta.inCommitTimestampEnablementTimestamp";
inline constexpr const char* kCommitTimestampsFromVersion = "delta.inCommitTimestampEnablementVersion";
inline constexpr const char* kDeletionVectors = "delta.enableDeletionVectors";
inline constexpr const char* kFileRetention = "delta.deletedFileRetentionDuration";
inline constexpr const char* kIndexedColumns = "delta.dataSkippingNumIndexedCols";
inline constexpr const char* kLogCleanup = "delta.enableExpiredLogCleanup";
inline constexpr const char* kLogRetention = "delta.logRetentionDuration";
inline constexpr const char* kMappingMode = "delta.columnMapping.mode";
inline constexpr const char* kMaxColumnId = "delta.columnMapping.maxColumnId";
inline constexpr const char* kRowIdColumnName = "delta.rowTracking.materializedRowIdColumnName";
inline constexpr const char* kRowTracking = "delta.enableRowTracking";
inline constexpr const char* kRowTrackingSuspended = "delta.rowTrackingSuspended";
inline constexpr const char* kRowVersionColumnName = "delta.rowTracking.materializedRowCommitVersionColumnName";
inline constexpr const char* kStatsAsJson = "delta.checkpoint.writeStatsAsJson";
inline constexpr const char* kStatsColumns = "delta.dataSkippingStatsColumns";
inline constexpr const char* kStringPrefixLength = "delta.dataSkippingStringPrefixLength";
inline constexpr const char* kTargetFileSize = "delta.targetFileSize";
inline constexpr const char* kTransactionRetention = "delta.setTransactionRetentionDuration";
inline constexpr const char* kTypeWidening = "delta.enableTypeWidening";
inline constexpr std::string_view kConstraintPrefix = "delta.constraints.";

inline constexpr Millis kDefaultFileRetention = Millis{7} * 24 * 3600 * 1000;
inline constexpr int64_t kDefaultStringPrefixLength = 32;

// A value that is missing or cannot be understood reads as unset.
std::optional<bool> FlagProperty(const Properties& properties, const std::string& key);
std::optional<int64_t> NumberProperty(const Properties& properties, const std::string& key);
std::optional<int64_t> SizeProperty(const Properties& properties, const std::string& key);
std::optional<Millis> DurationProperty(const Properties& properties, const std::string& key);
// In lower case; empty when unset.
std::string WordProperty(const Properties& properties, const std::string& key);

inline bool IsOn(const Properties& properties, const std::string& key) {
  return FlagProperty(properties, key).value_or(false);
}

// Gives `to` the value that `from` has, or none.
void CopyProperty(const Properties& from, const std::string& key, Properties& to);

// The columns of a list such as "a, `b c`.d", each as its names from the top.
std::vector<std::vector<std::string>> ParseColumnList(std::string_view text);

// Returns `proposed` with Delta's keys in their usual spelling. Throws kInvalidInput for a `delta.` key or value that
// is not in `current` and that Lakebed would not obey.
Properties CheckedProperties(const Properties& proposed, const Properties& current);

}  // namespace lakebed::delta

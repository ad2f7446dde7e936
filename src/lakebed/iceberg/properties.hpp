#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "lakebed/model/data_file.hpp"
#include "lakebed/model/metadata.hpp"

// What table properties mean. When they are read, a value that makes no sense counts as unset.
namespace lakebed::iceberg {

// Users see these two as properties, or as the comment; only the second is stored as one.
inline constexpr const char* kFormatVersionProperty = "format-version";
inline constexpr const char* kCommentProperty = "comment";
// Lakebed's own records, among the properties and in summaries. Users do not see them as properties.
inline constexpr std::string_view kBatchPrefix = "lakebed.batch.";

std::optional<int64_t> ParseInteger(std::string_view text);
std::optional<int64_t> IntegerProperty(const Properties& properties, const std::string& key);
std::string TextProperty(const Properties& properties, const std::string& key, std::string_view fallback = "");

TableRules RulesOf(const Properties& properties, int format_version);
void AddNewTableDefaults(Properties& properties, int format_version);
// Throws kInvalidInput for a value in `proposed` that makes no sense and that `current` does not have already.
void CheckProperties(const Properties& proposed, const Properties& current);

// Whether new data files are ORC. Delete files are Parquet all the same.
bool WritesOrc(const Properties& properties);

// How many earlier metadata files the metadata log names, and whether those that drop off it are deleted.
int64_t KeptMetadataFiles(const Properties& properties);
bool DeletesOldMetadata(const Properties& properties);

struct MergePolicy {
  bool enabled = true;
  int64_t min_count = 0;
  int64_t target_size = 0;
};
MergePolicy MergePolicyOf(const Properties& properties);

// Cuts a data file's statistics to what `write.metadata.metrics.*` lets a manifest hold.
class MetricsPolicy {
 public:
  explicit MetricsPolicy(const TableMetadata& metadata);
  FileStats Apply(const FileStats& stats) const;

 private:
  // By field, the length of its bounds; 0 for counts alone.
  std::map<FieldId, size_t> bound_lengths_;
};

}  // namespace lakebed::iceberg

#include "lakebed/iceberg/properties.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <functional>
#include <limits>

#include "duckdb/common/string_util.hpp"
#include "lakebed/model/bounds.hpp"
#include "lakebed/model/error.hpp"

namespace lakebed::iceberg {
namespace {

constexpr Millis kDayMillis = Millis{24} * 60 * 60 * 1000;
constexpr std::array kModeProperties = {"write.delete.mode", "write.update.mode", "write.merge.mode"};
constexpr const char* kSnapshotAgeProperty = "history.expire.max-snapshot-age-ms";
constexpr const char* kKeptSnapshotsProperty = "history.expire.min-snapshots-to-keep";
constexpr const char* kDeleteMetadataProperty = "write.metadata.delete-after-commit.enabled";
constexpr const char* kKeptMetadataProperty = "write.metadata.previous-versions-max";
constexpr const char* kCodecProperty = "write.parquet.compression-codec";
constexpr const char* kFormatProperty = "write.format.default";
constexpr const char* kOrcCodecProperty = "write.orc.compression-codec";
constexpr const char* kTargetSizeProperty = "write.target-file-size-bytes";
constexpr const char* kGcProperty = "gc.enabled";
constexpr const char* kMergeProperty = "commit.manifest-merge.enabled";
constexpr const char* kDefaultMetricsProperty = "write.metadata.metrics.default";
constexpr std::string_view kColumnMetricsPrefix = "write.metadata.metrics.column.";
constexpr std::array<std::string_view, 7> kParquetCodecs = {"zstd",    "snappy", "gzip",        "lz4",
                                                            "lz4_raw", "brotli", "uncompressed"};
constexpr std::array<std::string_view, 5> kOrcCodecs = {"zstd", "zlib", "snappy", "lz4", "none"};

std::string LowerProperty(const Properties& properties, const std::string& key, std::string_view fallback = "") {
  return duckdb::StringUtil::Lower(TextProperty(properties, key, fallback));
}

bool FlagProperty(const Properties& properties, const std::string& key, bool fallback) {
  return properties.contains(key) ? LowerProperty(properties, key) == "true" : fallback;
}

std::optional<int64_t> CountProperty(const Properties& properties, const std::string& key, int64_t lowest = 0) {
  const std::optional<int64_t> value = IntegerProperty(properties, key);
  return value >= lowest ? value : std::nullopt;
}

// The length of bounds; 0 for `counts`. Nothing for `none`, and for what is no mode.
std::optional<size_t> BoundLength(std::string_view mode) {
  constexpr std::string_view kTruncate = "truncate(";
  if (mode == "counts") return 0;
  if (mode == "full") return std::numeric_limits<size_t>::max();
  if (!mode.starts_with(kTruncate) || !mode.ends_with(')')) return std::nullopt;
  const auto length = ParseInteger(mode.substr(kTruncate.size(), mode.size() - kTruncate.size() - 1));
  return length > 0 ? std::optional<size_t>(*length) : std::nullopt;
}

Field LineageField(FieldId id, const char* name) {
  Field field = Field::Of(name, LogicalType::BIGINT);
  field.id = id;
  return field;
}

// What the value should have been; empty when it is fine.
std::string_view ExpectedValue(std::string_view key, const std::string& value) {
  if (std::ranges::find(kModeProperties, key) != kModeProperties.end()) {
    return value == "merge-on-read" || value == "copy-on-write" ? "" : "'merge-on-read' or 'copy-on-write'";
  }
  if (key == kGcProperty || key == kDeleteMetadataProperty || key == kMergeProperty) {
    return value == "true" || value == "false" ? "" : "'true' or 'false'";
  }
  if (key == kCodecProperty) {
    const bool is_known = std::ranges::find(kParquetCodecs, value) != kParquetCodecs.end();
    return is_known ? "" : "one of zstd, snappy, gzip, lz4, brotli and uncompressed";
  }
  if (key == kOrcCodecProperty) {
    return std::ranges::find(kOrcCodecs, value) != kOrcCodecs.end() ? "" : "one of zstd, zlib, snappy, lz4 and none";
  }
  if (key == kFormatProperty) return value == "parquet" || value == "orc" ? "" : "'parquet' or 'orc'";
  if (key == kDefaultMetricsProperty || key.starts_with(kColumnMetricsPrefix)) {
    return value == "none" || BoundLength(value) ? "" : "one of none, counts, truncate(N) and full";
  }
  if (key == kTargetSizeProperty || key == kKeptMetadataProperty || key == kKeptSnapshotsProperty) {
    return ParseInteger(value) > 0 ? "" : "a whole number above 0";
  }
  if (key.starts_with("commit.retry.") || key.starts_with("commit.manifest.") || key.starts_with("history.expire.")) {
    return ParseInteger(value) >= 0 ? "" : "a whole number, 0 or more";
  }
  return "";
}

// Whoever sets one of these counts on it to keep their rows, so it must not be stored without effect.
void CheckTakesEffect(const std::string& key) {
  const std::string lower = duckdb::StringUtil::Lower(key);
  if (lower == "delta.appendonly") {
    throw Error(ErrorKind::kInvalidInput, "Property '", key, "' is Delta's. An Iceberg table cannot be append-only.");
  }
  const bool is_known =
      key == kSnapshotAgeProperty || key == kKeptSnapshotsProperty || key == "history.expire.max-ref-age-ms";
  if (lower == "delta.deletedfileretentionduration" || lower == "delta.logretentionduration" ||
      (lower.starts_with("history.expire.") && !is_known)) {
    throw Error(ErrorKind::kInvalidInput, "Property '", key, "' would not keep an Iceberg table's history. Set '",
                kSnapshotAgeProperty, "' instead.");
  }
}

}  // namespace

std::optional<int64_t> ParseInteger(std::string_view text) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

std::optional<int64_t> IntegerProperty(const Properties& properties, const std::string& key) {
  const auto found = properties.find(key);
  return found == properties.end() ? std::nullopt : ParseInteger(found->second);
}

std::string TextProperty(const Properties& properties, const std::string& key, std::string_view fallback) {
  const auto found = properties.find(key);
  return found == properties.end() ? std::string(fallback) : found->second;
}

bool WritesOrc(const Properties& properties) { return LowerProperty(properties, kFormatProperty) == "orc"; }

TableRules RulesOf(const Properties& properties, int format_version) {
  const auto mode = [&](const char* key) {
    const bool on_read = format_version >= 2 && LowerProperty(properties, key) == "merge-on-read";
    return on_read ? WriteMode::kMergeOnRead : WriteMode::kCopyOnWrite;
  };
  TableRules rules;
  rules.delete_mode = mode(kModeProperties[0]);
  rules.update_mode = mode(kModeProperties[1]);
  rules.merge_mode = mode(kModeProperties[2]);
  rules.widens_types = true;
  if (format_version >= 3) {
    rules.row_lineage = {LineageField(2147483540, "_row_id"),
                         LineageField(2147483539, "_last_updated_sequence_number")};
  }
  rules.partition_columns_in_files = true;
  rules.field_ids_in_files = true;
  rules.target_file_size = CountProperty(properties, kTargetSizeProperty, 1).value_or(rules.target_file_size);
  const char* codec_property = WritesOrc(properties) ? kOrcCodecProperty : kCodecProperty;
  const std::string codec = LowerProperty(properties, codec_property);
  if (ExpectedValue(codec_property, codec).empty()) rules.compression = codec;
  rules.may_delete_files = FlagProperty(properties, kGcProperty, true);
  rules.retention = CountProperty(properties, kSnapshotAgeProperty).value_or(5 * kDayMillis);
  rules.retry = {.retries = CountProperty(properties, "commit.retry.num-retries"),
                 .min_wait = CountProperty(properties, "commit.retry.min-wait-ms"),
                 .max_wait = CountProperty(properties, "commit.retry.max-wait-ms"),
                 .total_timeout = CountProperty(properties, "commit.retry.total-timeout-ms")};
  return rules;
}

void AddNewTableDefaults(Properties& properties, int format_version) {
  if (format_version >= 2) {
    for (const char* key : kModeProperties) properties.emplace(key, "merge-on-read");
  }
  properties.emplace(kSnapshotAgeProperty, std::to_string(7 * kDayMillis));
  properties.emplace(kDeleteMetadataProperty, "true");
}

void CheckProperties(const Properties& proposed, const Properties& current) {
  for (const auto& [key, value] : proposed) {
    if (const auto old = current.find(key); old != current.end() && old->second == value) continue;
    if (key.starts_with(kBatchPrefix) || key == "encryption.key-id") {
      throw Error(ErrorKind::kInvalidInput, "Property '", key, "' cannot be set: it is reserved.");
    }
    CheckTakesEffect(key);
    const std::string_view expected = ExpectedValue(key, duckdb::StringUtil::Lower(value));
    if (!expected.empty()) {
      throw Error(ErrorKind::kInvalidInput, "Property '", key, "' cannot be '", value, "'. It must be ", expected, ".");
    }
  }
}

int64_t KeptMetadataFiles(const Properties& properties) {
  return std::clamp<int64_t>(IntegerProperty(properties, kKeptMetadataProperty).value_or(100), 1, INT32_MAX);
}

bool DeletesOldMetadata(const Properties& properties) {
  return FlagProperty(properties, kDeleteMetadataProperty, false) && FlagProperty(properties, kGcProperty, true);
}

MergePolicy MergePolicyOf(const Properties& properties) {
  return {
      .enabled = FlagProperty(properties, kMergeProperty, true),
      .min_count = std::max<int64_t>(2, CountProperty(properties, "commit.manifest.min-count-to-merge").value_or(100)),
      .target_size = CountProperty(properties, "commit.manifest.target-size-bytes", 1).value_or(int64_t{8} << 20)};
}

MetricsPolicy::MetricsPolicy(const TableMetadata& metadata) {
  const Properties& properties = metadata.properties;
  const std::string default_mode = LowerProperty(properties, kDefaultMetricsProperty, "truncate(16)");
  // Unless the table sets a mode, a wide one keeps statistics for its first fields only.
  int64_t defaults_left =
      properties.contains(kDefaultMetricsProperty)
          ? INT64_MAX
          : CountProperty(properties, "write.metadata.metrics.max-inferred-column-defaults").value_or(100);
  const std::function<void(const std::vector<Field>&, const std::string&)> add = [&](const auto& fields,
                                                                                     const std::string& prefix) {
    for (const Field& field : fields) {
      if (field.type.id() == LogicalTypeId::STRUCT) add(field.children, prefix + field.name + ".");
      if (field.type.IsNested()) continue;
      const std::string_view fallback = defaults_left-- > 0 ? std::string_view(default_mode) : "none";
      if (const auto length = BoundLength(LowerProperty(properties, prefix + field.name, fallback))) {
        bound_lengths_[field.id] = *length;
      }
    }
  };
  add(metadata.schema.fields, std::string(kColumnMetricsPrefix));
}

FileStats MetricsPolicy::Apply(const FileStats& stats) const {
  FileStats kept;
  for (const auto& [id, column] : stats) {
    const auto length = bound_lengths_.find(id);
    if (length == bound_lengths_.end()) continue;
    ColumnStats& cut = kept.emplace(id, column).first->second;
    cut.lower = length->second == 0 ? Value() : TruncateLowerBound(column.lower, length->second);
    cut.upper = length->second == 0 ? Value() : TruncateUpperBound(column.upper, length->second);
  }
  return kept;
}

}  // namespace lakebed::iceberg

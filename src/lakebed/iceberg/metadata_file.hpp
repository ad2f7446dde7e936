#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lakebed/iceberg/lazy.hpp"
#include "lakebed/model/json.hpp"
#include "lakebed/model/metadata.hpp"

namespace lakebed::iceberg {

inline constexpr int kHighestFormatVersion = 3;
inline constexpr const char* kMainBranch = "main";

// Snapshots, schemas and sort orders keep their JSON, with which they are carried from file to file.
struct SnapshotRecord {
  Version id = 0;
  std::optional<Version> parent_id;
  int64_t sequence_number = 0;
  Millis timestamp = 0;
  std::optional<int32_t> schema_id;
  // As stored. A snapshot of version 1 may name its manifests in place of a list.
  std::string manifest_list;
  std::vector<std::string> manifests;
  std::string json;

  Properties Summary() const { return ParseSummary().TextMap(); }
  // Valid until this thread parses the next one.
  Json ParseSummary() const;
  // Grows with the order of commits, also across an upgrade from version 1, which has no sequence numbers.
  int64_t Ordinal() const;
};
using RecordPtr = std::shared_ptr<const SnapshotRecord>;

struct SchemaRecord {
  int32_t id = 0;
  std::string json;

  const Schema& Parsed(std::string_view path) const;

  Lazy<Schema> parsed;
};

struct SortOrder {
  int32_t id = 0;
  std::vector<FieldId> sources;
  std::string json;

  static SortOrder Unsorted() { return {0, {}, R"({"order-id":0,"fields":[]})"}; }
};

struct Ref {
  Version snapshot_id = 0;
  bool is_tag = false;
  std::optional<Millis> max_ref_age;
  std::optional<Millis> max_snapshot_age;
  std::optional<int64_t> min_snapshots;

  // Into an object that is open.
  void WriteMembers(JsonWriter& json) const;
  bool operator==(const Ref&) const = default;
};

struct SnapshotLogEntry {
  Millis timestamp = 0;
  Version snapshot_id = 0;
};

struct MetadataLogEntry {
  Millis timestamp = 0;
  std::string file;
};

// The content of one `*.metadata.json`, with what version 1 leaves out filled in. Cheap to copy.
struct MetadataFile {
  int format_version = 2;
  std::string uuid;
  std::string location;
  int64_t last_sequence_number = 0;
  Millis last_updated = 0;
  FieldId last_column_id = 0;
  FieldId last_partition_id = 0;
  int64_t next_row_id = 0;

  std::vector<std::shared_ptr<const SchemaRecord>> schemas;
  int32_t current_schema_id = 0;
  std::vector<PartitionSpec> specs;
  int32_t default_spec_id = 0;
  std::vector<SortOrder> sort_orders = {SortOrder::Unsorted()};
  int32_t default_sort_order_id = 0;
  Properties properties;

  std::vector<RecordPtr> snapshots;
  // Has `main` whenever there is a current snapshot.
  std::map<std::string, Ref> refs;
  std::vector<SnapshotLogEntry> snapshot_log;
  std::vector<MetadataLogEntry> metadata_log;
  // The JSON of every other member, such as `statistics`.
  Properties other_members;

  // Null when there is none.
  const SchemaRecord* FindSchema(int32_t id) const;
  const PartitionSpec* FindSpec(int32_t id) const;
  std::optional<Version> Head(const std::string& ref) const;
};

// Takes gzip too. Shares the snapshots that `earlier`, which may be null, has already parsed. Throws kCorrupt with
// `path`, or kUnsupported for a later format version.
MetadataFile ParseMetadataFile(std::string_view bytes, std::string_view path, const MetadataFile* earlier);
std::string MetadataFileJson(const MetadataFile& file);

}  // namespace lakebed::iceberg

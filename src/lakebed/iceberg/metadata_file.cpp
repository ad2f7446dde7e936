#include "lakebed/iceberg/metadata_file.hpp"

#include <algorithm>

#include "lakebed/iceberg/schema_json.hpp"

namespace lakebed::iceberg {
namespace {

void WriteDefinitions(JsonWriter& json, const MetadataFile& file) {
  if (file.format_version == 1) {
    json.Key("schema").Raw(file.FindSchema(file.current_schema_id)->json);
    json.Key("partition-spec").Raw(SpecFieldsJson(*file.FindSpec(file.default_spec_id)));
  }
  json.Key("last-column-id").Int(file.last_column_id).Key("current-schema-id").Int(file.current_schema_id);
  json.Key("schemas").BeginArray();
  for (const auto& schema : file.schemas) json.Raw(schema->json);
  json.EndArray().Key("default-spec-id").Int(file.default_spec_id).Key("partition-specs").BeginArray();
  for (const PartitionSpec& spec : file.specs) json.Raw(SpecJson(spec));
  json.EndArray().Key("last-partition-id").Int(file.last_partition_id);
  json.Key("default-sort-order-id").Int(file.default_sort_order_id).Key("sort-orders").BeginArray();
  for (const SortOrder& order : file.sort_orders) json.Raw(order.json);
  json.EndArray().Key("properties").StringMap(file.properties);
}

void WriteSnapshots(JsonWriter& json, const MetadataFile& file) {
  const std::optional<Version> current = file.Head(kMainBranch);
  json.Key("current-snapshot-id");
  current || file.format_version < 3 ? json.Int(current.value_or(-1)) : json.Null();
  json.Key("refs").BeginObject();
  for (const auto& [name, ref] : file.refs) {
    ref.WriteMembers(json.Key(name).BeginObject());
    json.EndObject();
  }
  json.EndObject().Key("snapshots").BeginArray();
  for (const RecordPtr& snapshot : file.snapshots) json.Raw(snapshot->json);
  // One piece for each entry, since this log is as long as the history.
  json.EndArray().Key("snapshot-log").BeginArray();
  std::string entry_json;
  for (const SnapshotLogEntry& entry : file.snapshot_log) {
    entry_json.assign(R"({"timestamp-ms":)").append(std::to_string(entry.timestamp));
    json.Raw(entry_json.append(R"(,"snapshot-id":)").append(std::to_string(entry.snapshot_id)).append("}"));
  }
  json.EndArray();
}

}  // namespace

Json SnapshotRecord::ParseSummary() const {
  thread_local JsonParser parser;
  return parser.Parse(json, "A snapshot")["summary"];
}

int64_t SnapshotRecord::Ordinal() const {
  constexpr int64_t kAfterEveryTime = int64_t{1} << 50;
  return sequence_number > 0 ? kAfterEveryTime + std::min(sequence_number, kAfterEveryTime) : timestamp;
}

const Schema& SchemaRecord::Parsed(std::string_view path) const {
  return parsed.Get([&] { return ParseSchema(json, path); });
}

void Ref::WriteMembers(JsonWriter& json) const {
  json.Key("snapshot-id").Int(snapshot_id).Key("type").String(is_tag ? "tag" : "branch");
  if (min_snapshots) json.Key("min-snapshots-to-keep").Int(*min_snapshots);
  if (max_snapshot_age) json.Key("max-snapshot-age-ms").Int(*max_snapshot_age);
  if (max_ref_age) json.Key("max-ref-age-ms").Int(*max_ref_age);
}

const SchemaRecord* MetadataFile::FindSchema(int32_t id) const {
  const auto found = std::ranges::find_if(schemas, [&](const auto& schema) { return schema->id == id; });
  return found == schemas.end() ? nullptr : found->get();
}

const PartitionSpec* MetadataFile::FindSpec(int32_t id) const {
  const auto found = std::ranges::find(specs, id, &PartitionSpec::id);
  return found == specs.end() ? nullptr : &*found;
}

std::optional<Version> MetadataFile::Head(const std::string& ref) const {
  const auto found = refs.find(ref);
  return found == refs.end() ? std::nullopt : std::optional(found->second.snapshot_id);
}

std::string MetadataFileJson(const MetadataFile& file) {
  JsonWriter json;
  json.BeginObject().Key("format-version").Int(file.format_version);
  if (!file.uuid.empty()) json.Key("table-uuid").String(file.uuid);
  json.Key("location").String(file.location).Key("last-updated-ms").Int(file.last_updated);
  if (file.format_version >= 2) json.Key("last-sequence-number").Int(file.last_sequence_number);
  if (file.format_version >= 3) json.Key("next-row-id").Int(file.next_row_id);
  WriteDefinitions(json, file);
  for (const auto& [key, value] : file.other_members) json.Key(key).Raw(value);
  json.Key("metadata-log").BeginArray();
  for (const MetadataLogEntry& entry : file.metadata_log) {
    json.BeginObject().Key("timestamp-ms").Int(entry.timestamp).Key("metadata-file").String(entry.file).EndObject();
  }
  WriteSnapshots(json.EndArray(), file);
  return json.EndObject().Take();
}

}  // namespace lakebed::iceberg

#include "lakebed/delta/actions.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/model/release.hpp"

namespace lakebed::delta {
namespace {

JsonWriter& BeginAction(JsonWriter& json, std::string_view kind) { return json.BeginObject().Key(kind).BeginObject(); }
void EndAction(JsonWriter& json) { json.EndObject().EndObject().EndLine(); }

void WriteIfSet(JsonWriter& json, std::string_view key, std::string_view text) {
  if (!text.empty()) json.Key(key).String(text);
}

void WriteIfSet(JsonWriter& json, std::string_view key, std::optional<int64_t> number) {
  if (number) json.Key(key).Int(*number);
}

void WritePackedMap(JsonWriter& json, std::string_view map) {
  json.BeginObject();
  while (!map.empty()) {
    const PackedEntry entry = TakeEntry(map);
    json.Key(entry.key);
    entry.value ? json.String(*entry.value) : json.Null();
  }
  json.EndObject();
}

void WriteProtocol(JsonWriter& json, const Protocol& protocol) {
  BeginAction(json, "protocol").Key("minReaderVersion").Int(protocol.reader_version);
  json.Key("minWriterVersion").Int(protocol.writer_version);
  if (protocol.reader_version >= 3) json.Key("readerFeatures").StringArray(protocol.reader_features);
  if (protocol.writer_version >= 7) json.Key("writerFeatures").StringArray(protocol.writer_features);
  EndAction(json);
}

void WriteMetadataAction(JsonWriter& json, const MetadataAction& metadata) {
  BeginAction(json, "metaData").Key("id").String(metadata.id);
  WriteIfSet(json, "name", metadata.name);
  WriteIfSet(json, "description", metadata.description);
  json.Key("format").BeginObject().Key("provider").String("parquet");
  json.Key("options").StringMap(metadata.format_options).EndObject();
  json.Key("schemaString").String(metadata.schema).Key("partitionColumns").StringArray(metadata.partition_columns);
  json.Key("configuration").StringMap(metadata.configuration);
  WriteIfSet(json, "createdTime", metadata.created);
  EndAction(json);
}

}  // namespace

void WriteState(JsonWriter& json, const TableState& state) {
  if (state.protocol) WriteProtocol(json, *state.protocol);
  if (state.metadata) WriteMetadataAction(json, *state.metadata);
  for (const auto& [app, transaction] : state.transactions) {
    BeginAction(json, "txn").Key("appId").String(app).Key("version").Int(transaction.version);
    WriteIfSet(json, "lastUpdated", transaction.updated);
    EndAction(json);
  }
  for (const auto& [name, domain] : state.domains) {
    BeginAction(json, "domainMetadata").Key("domain").String(name).Key("configuration").String(domain.configuration);
    EndAction(json.Key("removed").Bool(domain.removed));
  }
}

void WriteFileAction(JsonWriter& json, const FileAction& action) {
  BeginAction(json, action.removes ? "remove" : "add").Key("path").String(action.uri);
  if (action.complete || !action.removes) {
    WritePackedMap(json.Key("partitionValues"), action.partition_values);
    json.Key("size").Int(action.size);
  }
  json.Key(action.removes ? "deletionTimestamp" : "modificationTime").Int(action.time);
  json.Key("dataChange").Bool(action.changes_rows);
  if (action.removes) json.Key("extendedFileMetadata").Bool(action.complete);
  WriteIfSet(json, "stats", action.stats);
  if (!action.tags.empty()) WritePackedMap(json.Key("tags"), action.tags);
  if (const VectorDescriptor& vector = action.vector) {
    json.Key("deletionVector").BeginObject().Key("storageType").String(vector.storage_type);
    json.Key("pathOrInlineDv").String(vector.location);
    WriteIfSet(json, "offset", vector.offset);
    json.Key("sizeInBytes").Int(vector.size).Key("cardinality").Int(vector.cardinality).EndObject();
  }
  WriteIfSet(json, "baseRowId", action.base_row_id);
  WriteIfSet(json, "defaultRowCommitVersion", action.row_version);
  if (!action.removes) WriteIfSet(json, "clusteringProvider", action.clustering_provider);
  EndAction(json);
}

void WriteChangeFile(JsonWriter& json, const FileAction& action) {
  WritePackedMap(BeginAction(json, "cdc").Key("path").String(action.uri).Key("partitionValues"),
                 action.partition_values);
  EndAction(json.Key("size").Int(action.size).Key("dataChange").Bool(false));
}

void WriteCommitInfo(JsonWriter& json, const CommitRecord& record, bool in_commit_timestamp) {
  const Operation& operation = record.operation;
  BeginAction(json, "commitInfo");
  if (in_commit_timestamp) json.Key("inCommitTimestamp").Int(record.timestamp);
  json.Key("timestamp").Int(record.timestamp);
  WriteIfSet(json, "userName", operation.user);
  json.Key("operation").String(operation.name).Key("operationParameters").StringMap(operation.parameters);
  WriteIfSet(json, "readVersion", record.read_version);
  json.Key("isolationLevel").String(record.isolation_level).Key("isBlindAppend").Bool(record.blind.value_or(false));
  json.Key("operationMetrics").BeginObject();
  for (const auto& [name, number] : operation.metrics) json.Key(name).String(std::to_string(number));
  json.EndObject();
  WriteIfSet(json, "userMetadata", operation.message);
  EndAction(json.Key("engineInfo").String(Concat(kEngineName, "/", kRelease)).Key("txnId").String(record.id));
}

}  // namespace lakebed::delta

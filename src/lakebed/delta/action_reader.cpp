#include <algorithm>
#include <initializer_list>

#include "lakebed/delta/actions.hpp"
#include "lakebed/delta/values.hpp"
#include "lakebed/model/changed_rows.hpp"
#include "lakebed/model/error.hpp"

namespace lakebed::delta {
namespace {

Protocol ReadProtocol(const Json& json) {
  Protocol protocol{.reader_version = json["minReaderVersion"].Int32(),
                    .writer_version = json["minWriterVersion"].Int32()};
  for (const Json& feature : json["readerFeatures"].Items()) protocol.reader_features.emplace(feature.String());
  for (const Json& feature : json["writerFeatures"].Items()) protocol.writer_features.emplace(feature.String());
  return protocol;
}

MetadataAction ReadMetadataAction(const Json& json) {
  MetadataAction metadata{.id = json["id"].StringOr(),
                          .name = json["name"].StringOr(),
                          .description = json["description"].StringOr(),
                          .format_options = json["format"]["options"].TextMap(),
                          .schema = json["schemaString"].StringOr(),
                          .configuration = json["configuration"].TextMap(),
                          .created = json["createdTime"].OptionalInt()};
  for (const Json& column : json["partitionColumns"].Items()) metadata.partition_columns.emplace_back(column.String());
  return metadata;
}

std::string PackedMapOf(const Json& json) {
  std::string map;
  for (const auto& [key, value] : json.Members()) {
    const std::string text = value.Text();
    PackEntry({key, value ? std::optional<std::string_view>(text) : std::nullopt}, map);
  }
  return map;
}

int64_t CountOf(const Json& json) {
  if (json.Int() < 0) json.Reject("zero or more");
  return json.Int();
}

void ReadFileAction(const Json& json, bool removes, Version version, FileActionList& list) {
  FileAction action{.removes = removes, .version = version};
  std::string partition_values;
  std::string tags;
  bool has_size = false;
  bool has_partition_values = false;
  for (const auto& [key, value] : json.Members()) {
    if (!value) continue;
    if (key == "path") {
      action.uri = value.String();
    } else if (key == "partitionValues") {
      action.partition_values = partition_values = PackedMapOf(value);
      has_partition_values = true;
    } else if (key == "size") {
      action.size = CountOf(value);
      has_size = true;
    } else if (key == "modificationTime" || key == "deletionTimestamp") {
      action.time = value.Int();
    } else if (key == "dataChange") {
      action.changes_rows = value.Bool();
    } else if (key == "stats") {
      action.stats = value.String();
    } else if (key == "tags") {
      action.tags = tags = PackedMapOf(value);
    } else if (key == "deletionVector") {
      action.vector = {value["storageType"].String(), value["pathOrInlineDv"].String(), value["offset"].OptionalInt(),
                       CountOf(value["sizeInBytes"]), CountOf(value["cardinality"])};
      if (!action.vector) value["storageType"].Reject("u, p or i");
    } else if (key == "baseRowId") {
      action.base_row_id = value.Int();
    } else if (key == "defaultRowCommitVersion") {
      action.row_version = value.Int();
    } else if (key == "clusteringProvider") {
      action.clustering_provider = value.String();
    }
  }
  if (action.uri.empty()) json["path"].Reject("a file's path");
  action.complete = has_size && has_partition_values;
  list.Add(action);
}

// It may be any JSON, so a member of another type is skipped.
void ReadCommitInfo(const Json& json, Commit& commit) {
  if (!json.IsObject()) return;
  CommitRecord& record = commit.record;
  for (const auto& [key, value] : json.Members()) {
    if (value.IsString()) {
      std::string* const text = key == "operation"        ? &record.operation.name
                                : key == "userName"       ? &record.operation.user
                                : key == "userMetadata"   ? &record.operation.message
                                : key == "userId"         ? &record.user_id
                                : key == "txnId"          ? &record.id
                                : key == "isolationLevel" ? &record.isolation_level
                                : key == "engineInfo"     ? &record.engine
                                                          : nullptr;
      if (text != nullptr) *text = value.String();
    } else if (key == "inCommitTimestamp" && value.IsInt()) {
      commit.commit_timestamp = value.Int();
    } else if (key == "readVersion" && value.IsInt()) {
      record.read_version = value.Int();
    } else if (key == "isBlindAppend" && value.IsBool()) {
      record.blind = value.Bool();
    } else if (key == "operationParameters" && value.IsObject()) {
      record.operation.parameters = value.TextMap();
    } else if (key == "operationMetrics" && value.IsObject()) {
      for (const auto& [name, metric] : value.Members()) {
        if (const auto number = ParseNumber<int64_t>(metric.Text())) record.operation.metrics.emplace(name, *number);
      }
    }
  }
  record.changed_rows = ChangedRows(record.operation);
}

void ParseLines(std::string_view lines, const std::string& path, Version version, Actions& actions, Commit* commit) {
  // Setting a parser up costs more than a small commit's parse. One that a long line made large is not kept.
  constexpr size_t kLongLine = 1 << 20;
  thread_local JsonParser kept_parser;
  std::optional<JsonParser> large_parser;
  bool any = false;
  while (!lines.empty()) {
    const std::string_view line = lines.substr(0, lines.find('\n'));
    lines.remove_prefix(std::min(lines.size(), line.size() + 1));
    if (line.find_first_not_of(" \t\r") == std::string_view::npos) continue;
    any = true;
    JsonParser& parser = line.size() < kLongLine ? kept_parser : large_parser.emplace();
    const Json object = parser.Parse(line, path);
    if (!object.IsObject()) object.Reject("one object on each line");
    for (const auto& [kind, json] : object.Members()) {
      if (!json) continue;
      if (kind == "add" || kind == "remove") {
        ReadFileAction(json, kind == "remove", version, actions.files);
      } else if (kind == "commitInfo") {
        if (commit != nullptr) ReadCommitInfo(json, *commit);
      } else if (kind == "cdc") {
        if (commit != nullptr) ReadFileAction(json, false, version, actions.change_files);
      } else if (kind == "protocol") {
        actions.state.protocol = ReadProtocol(json);
      } else if (kind == "metaData") {
        actions.state.metadata = ReadMetadataAction(json);
        actions.state.metadata_source = path;
      } else if (kind == "txn") {
        actions.state.transactions[std::string(json["appId"].String())] = {json["version"].Int(),
                                                                           json["lastUpdated"].OptionalInt()};
      } else if (kind == "domainMetadata") {
        actions.state.domains[std::string(json["domain"].String())] = {json["configuration"].StringOr(),
                                                                       json["removed"].BoolOr(false)};
      } else if (kind == "sidecar") {
        actions.sidecars.push_back({std::string(json["path"].String()), CountOf(json["sizeInBytes"])});
      }
    }
  }
  if (!any) throw Error(ErrorKind::kCorrupt, path, " is damaged: it is empty");
}

}  // namespace

void TableState::Apply(const TableState& newer) {
  if (newer.protocol) protocol = newer.protocol;
  if (newer.metadata) {
    metadata = newer.metadata;
    metadata_source = newer.metadata_source;
  }
  for (const auto& [app, transaction] : newer.transactions) transactions[app] = transaction;
  for (const auto& [name, domain] : newer.domains) domains[name] = domain;
}

void ParseActions(std::string_view lines, const std::string& path, Version version, Actions& actions) {
  ParseLines(lines, path, version, actions, nullptr);
}

Commit ParseCommit(std::string_view lines, const std::string& path, Version version) {
  Commit commit;
  ParseLines(lines, path, version, commit.actions, &commit);
  commit.record.version = version;
  if (version > 0) commit.record.previous = version - 1;
  commit.record.sets_metadata = commit.actions.state.metadata.has_value();
  commit.record.changes_rows = false;
  commit.actions.files.ForEach(
      [&](const FileAction& action, const char*) { commit.record.changes_rows |= action.changes_rows; });
  return commit;
}

}  // namespace lakebed::delta

#include "lakebed/sql/functions/describe.hpp"

#include "lakebed/model/error.hpp"
#include "lakebed/model/text.hpp"
#include "lakebed/sql/catalog/open_table.hpp"
#include "lakebed/sql/functions/command.hpp"
#include "lakebed/sql/functions/history_reader.hpp"

namespace lakebed::sql {
namespace {

using duckdb::ClientContext;

LogicalType TextMap() { return LogicalType::MAP(LogicalType::VARCHAR, LogicalType::VARCHAR); }

LogicalType StructOfTexts(std::initializer_list<const char*> names) {
  duckdb::child_list_t<LogicalType> members;
  for (const char* name : names) members.emplace_back(name, LogicalType::VARCHAR);
  return LogicalType::STRUCT(std::move(members));
}

ResultColumns HistoryColumns() {
  const LogicalType text = LogicalType::VARCHAR;
  return {{"version", LogicalType::BIGINT},
          {"timestamp", LogicalType::TIMESTAMP_TZ},
          {"operation", text},
          {"operationParameters", TextMap()},
          {"numOutputRows", LogicalType::BIGINT},
          {"userName", text},
          {"userId", text},
          {"job", StructOfTexts({"jobId", "jobName", "jobRunId", "runId", "jobOwnerId", "triggerType"})},
          {"notebook", StructOfTexts({"notebookId"})},
          {"clusterId", text},
          {"readVersion", LogicalType::BIGINT},
          {"isolationLevel", text},
          {"isBlindAppend", LogicalType::BOOLEAN},
          {"operationMetrics", TextMap()},
          {"userMetadata", text},
          {"engineInfo", text}};
}

std::vector<Value> HistoryRow(const CommitRecord& commit) {
  Properties metrics;
  for (const auto& [name, count] : commit.operation.metrics) metrics[name] = std::to_string(count);
  return {Value::BIGINT(commit.version),
          TimeValue(commit.timestamp),
          TextOrNull(commit.operation.name),
          PropertiesValue(commit.operation.parameters),
          IntegerValue(commit.changed_rows),
          TextOrNull(commit.operation.user),
          TextOrNull(commit.user_id),
          Value(),
          Value(),
          Value(),
          IntegerValue(commit.read_version),
          TextOrNull(commit.isolation_level),
          commit.blind ? Value::BOOLEAN(*commit.blind) : Value(),
          PropertiesValue(metrics),
          TextOrNull(commit.operation.message),
          TextOrNull(commit.engine)};
}

NextRows StreamHistory(ClientContext& context, const Arguments& arguments) {
  return StreamCommits(*OpenTable::Resolve(context, arguments.TableParts()), arguments.Integer("limit"), HistoryRow);
}

// As Spark lists them.
Properties ShownProperties(const TableMetadata& metadata) {
  Properties properties = metadata.properties;
  for (const auto& [name, condition] : metadata.checks) properties["delta.constraints." + name] = condition;
  return properties;
}

// As PARTITIONED BY spells them.
std::vector<std::string> PartitionKeys(const TableMetadata& metadata) {
  std::vector<std::string> keys;
  for (const PartitionField& field : metadata.spec.fields) {
    if (field.transform.kind == Transform::Kind::kVoid) continue;
    const std::string source = Join(metadata.schema.PathTo(field.source_id), ".", &Field::name);
    const std::string transform = field.transform.ToString();
    const std::string number = field.transform.parameter > 0 ? Concat(field.transform.parameter, ", ") : "";
    const bool is_identity = field.transform.kind == Transform::Kind::kIdentity;
    keys.push_back(is_identity ? source : Concat(transform.substr(0, transform.find('[')), "(", number, source, ")"));
  }
  return keys;
}

ResultColumns DetailColumns() {
  const LogicalType text = LogicalType::VARCHAR;
  return {{"format", text},
          {"id", text},
          {"name", text},
          {"description", text},
          {"location", text},
          {"createdAt", LogicalType::TIMESTAMP_TZ},
          {"lastModified", LogicalType::TIMESTAMP_TZ},
          {"partitionColumns", TextList()},
          {"clusteringColumns", TextList()},
          {"numFiles", LogicalType::BIGINT},
          {"sizeInBytes", LogicalType::BIGINT},
          {"properties", TextMap()},
          {"minReaderVersion", LogicalType::INTEGER},
          {"minWriterVersion", LogicalType::INTEGER},
          {"tableFeatures", TextList()}};
}

ResultRows DescribeDetail(ClientContext& context, const Arguments& arguments) {
  const auto table = OpenTable::Resolve(context, arguments.TableParts());
  const ViewPtr view = table->transaction().view();
  const TableMetadata& metadata = view->metadata();
  const TableTotals totals = view->Totals();
  // A table that this transaction is creating has no commit to describe.
  const SnapshotPtr& head = table->transaction().base();
  const FormatDetail detail = head ? table->format().Detail(*head) : FormatDetail();
  // The protocol has columns of its own.
  Properties properties = ShownProperties(metadata);
  std::erase_if(properties, [](const auto& property) {
    const std::string& key = property.first;
    return key == "delta.minReaderVersion" || key == "delta.minWriterVersion" || key.starts_with("delta.feature.");
  });
  return {{Value(std::string(table->format().name())), TextOrNull(metadata.id), Value(table->table().name),
           TextOrNull(metadata.comment), Value(table->format().root()),
           detail.created ? TimeValue(*detail.created) : Value(), head ? TimeValue(detail.modified) : Value(),
           TextListValue(PartitionKeys(metadata)), TextListValue(detail.clustering_columns),
           Value::BIGINT(totals.files), Value::BIGINT(totals.bytes), PropertiesValue(properties),
           head ? Value::INTEGER(detail.reader_version) : Value(),
           head ? Value::INTEGER(detail.writer_version) : Value(), TextListValue(detail.features)}};
}

ResultRows ShowProperties(ClientContext& context, const Arguments& arguments) {
  const auto table = OpenTable::Resolve(context, arguments.TableParts());
  const Properties properties = ShownProperties(table->transaction().view()->metadata());
  if (arguments.Has("key")) {
    const auto found = properties.find(arguments.Text("key"));
    return {{arguments.Get("key"), found == properties.end() ? Value() : Value(found->second)}};
  }
  ResultRows rows;
  for (const auto& [key, value] : properties) rows.push_back({Value(key), Value(value)});
  return rows;
}

}  // namespace

void RegisterDescribe(duckdb::ExtensionLoader& loader) {
  RegisterCommand(loader, {.name = "lakebed_describe_history",
                           .parameters = {TableParameter(), {"limit", LogicalType::BIGINT}},
                           .columns = HistoryColumns(),
                           .stream = StreamHistory});
  RegisterCommand(loader, {"lakebed_describe_detail", {TableParameter()}, DetailColumns(), DescribeDetail});
  RegisterCommand(loader, {.name = "lakebed_show_properties",
                           .parameters = {TableParameter(), {"key", LogicalType::VARCHAR}},
                           .columns = {{"key", LogicalType::VARCHAR}, {"value", LogicalType::VARCHAR}},
                           .run = ShowProperties});
}

}  // namespace lakebed::sql

#include "lakebed/sql/functions/describe.hpp"

#include <set>

#include "duckdb/common/sql_identifier.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/model/text.hpp"
#include "lakebed/sql/catalog/open_table.hpp"
#include "lakebed/sql/functions/command.hpp"
#include "lakebed/sql/functions/definition_text.hpp"

namespace lakebed::sql {
namespace {

using duckdb::ClientContext;

// As Spark lists them.
Properties ShownProperties(const TableMetadata& metadata) {
  Properties properties = metadata.properties;
  for (const auto& [name, condition] : metadata.checks) properties["delta.constraints." + name] = condition;
  return properties;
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

// In Spark's layout, which scripts search for rows such as `Location`.
ResultRows DescribeExtended(ClientContext& context, const Arguments& arguments) {
  const auto table = OpenTable::Resolve(context, arguments.TableParts());
  const ViewPtr view = table->transaction().view();
  const TableMetadata& metadata = view->metadata();
  ResultRows rows;
  for (const Field& field : metadata.schema.fields) {
    rows.push_back({Value(field.name), Value(field.type.ToString()), TextOrNull(field.comment)});
  }
  const auto add = [&](const std::string& name, const std::string& text = "") {
    rows.push_back({Value(name), Value(text), Value("")});
  };
  const std::vector<std::string> keys = PartitionKeys(metadata);
  if (!keys.empty()) add("# Partitioning");
  for (size_t index = 0; index < keys.size(); ++index) add(Concat("Part ", index), keys[index]);
  add("");
  add("# Detailed Table Information");
  add("Name", table->table().name);
  if (!metadata.comment.empty()) add("Comment", metadata.comment);
  add("Location", table->format().root());
  add("Provider", std::string(table->format().name()));
  const auto pair = [](const auto& property) { return property.first + "=" + property.second; };
  add("Table Properties", "[" + Join(ShownProperties(metadata), ",", pair) + "]");
  return rows;
}

ResultRows ShowCreate(ClientContext& context, const Arguments& arguments) {
  const std::vector<std::string> parts = arguments.TableParts();
  const auto table = OpenTable::Resolve(context, parts);
  const std::string format(table->format().name());
  const auto quoted = [](const std::string& part) { return duckdb::SQLIdentifier::ToString(part); };
  const bool is_path = parts.back().find('/') != std::string::npos;
  const std::string name = is_path ? format + "." + quoted(parts.back()) : Join(parts, ".", quoted);
  return {{Value(CreateTableSql(name, format, table->transaction().view()->metadata()))}};
}

ResultRows ShowColumns(ClientContext& context, const Arguments& arguments) {
  const ViewPtr view = OpenTable::Resolve(context, arguments.TableParts())->transaction().view();
  ResultRows rows;
  for (const Field& field : view->metadata().schema.fields) rows.push_back({Value(field.name)});
  return rows;
}

ResultRows ShowPartitions(ClientContext& context, const Arguments& arguments) {
  const auto table = OpenTable::Resolve(context, arguments.TableParts());
  const ViewPtr view = table->transaction().view();
  if (PartitionKeys(view->metadata()).empty()) {
    throw Error(ErrorKind::kInvalidInput, "Table ", table->table().name, " is not partitioned");
  }
  std::set<std::string> partitions;
  for (const DataFile& file : view->Files({})) {
    if (file.LiveRows() == 0) continue;
    const std::vector<PartitionField>& fields = view->metadata().Spec(file.spec_id).fields;
    std::vector<std::string> pairs;
    for (size_t index = 0; index < fields.size(); ++index) {
      if (fields[index].transform.kind == Transform::Kind::kVoid) continue;
      const Value& value = file.partition[index];
      pairs.push_back(fields[index].name + "=" + (value.IsNull() ? "null" : value.ToString()));
    }
    partitions.insert(Join(pairs, "/"));
  }
  ResultRows rows;
  for (const std::string& partition : partitions) rows.push_back({Value(partition)});
  return rows;
}

ResultRows RequireTable(ClientContext& context, const Arguments& arguments) {
  OpenTable::Resolve(context, arguments.TableParts());
  return {};
}

}  // namespace

void RegisterDescribe(duckdb::ExtensionLoader& loader) {
  RegisterCommand(loader, {"lakebed_describe_detail", {TableParameter()}, DetailColumns(), DescribeDetail});
  RegisterCommand(loader, {.name = "lakebed_show_properties",
                           .parameters = {TableParameter(), {"key", LogicalType::VARCHAR}},
                           .columns = {{"key", LogicalType::VARCHAR}, {"value", LogicalType::VARCHAR}},
                           .run = ShowProperties});
  const LogicalType text = LogicalType::VARCHAR;
  RegisterCommand(loader, {"lakebed_describe_extended",
                           {TableParameter()},
                           {{"col_name", text}, {"data_type", text}, {"comment", text}},
                           DescribeExtended});
  RegisterCommand(loader, {"lakebed_show_create", {TableParameter()}, {{"createtab_stmt", text}}, ShowCreate});
  RegisterCommand(loader, {"lakebed_show_columns", {TableParameter()}, {{"col_name", text}}, ShowColumns});
  RegisterCommand(loader, {"lakebed_show_partitions", {TableParameter()}, {{"partition", text}}, ShowPartitions});
  RegisterCommand(loader, {"lakebed_refresh", {TableParameter()}, {}, RequireTable});
}

}  // namespace lakebed::sql

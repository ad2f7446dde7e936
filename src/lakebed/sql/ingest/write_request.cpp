#include "lakebed/sql/ingest/write_request.hpp"

#include <algorithm>
#include <map>

#include "duckdb/common/sql_identifier.hpp"
#include "duckdb/parser/parser.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/model/text.hpp"
#include "lakebed/sql/ddl/clauses.hpp"
#include "lakebed/sql/ingest/exact_values.hpp"
#include "lakebed/sql/ingest/target.hpp"

namespace lakebed::sql {
namespace {

using duckdb::SQLQuotedIdentifier;
using duckdb::SQLString;
using Mode = WriteRequest::Mode;

Mode ModeNamed(const std::string& name) {
  static const std::map<std::string, Mode> modes = {{"error", Mode::kError},
                                                    {"ignore", Mode::kIgnore},
                                                    {"append", Mode::kAppend},
                                                    {"overwrite", Mode::kOverwrite},
                                                    {"overwrite_partitions", Mode::kOverwritePartitions}};
  if (const auto mode = modes.find(name); mode != modes.end()) return mode->second;
  throw Error(ErrorKind::kInvalidInput, "There is no mode '", name,
              "'. Choose append, overwrite, overwrite_partitions, error or ignore.");
}

std::string CommaList(const std::vector<std::string>& items) { return Join(items, ", "); }

// An entry is a column's name, whatever characters that has, or else a transform.
std::vector<std::string> PartitionKeysSql(duckdb::ClientContext& context, const std::vector<std::string>& entries,
                                          const Schema& schema) {
  std::vector<std::string> keys;
  for (const std::string& entry : entries) {
    const bool is_column = schema.Find(entry) != nullptr || entry.find_first_of("(.") == std::string::npos;
    keys.push_back(is_column ? SQLQuotedIdentifier::ToString(entry) : OneExpression(context, entry, "A partition"));
  }
  return keys;
}

std::vector<PartitionField> ActiveFields(const TableMetadata& metadata) {
  std::vector<PartitionField> fields = metadata.spec.fields;
  std::erase_if(fields, [](const PartitionField& field) { return field.transform.kind == Transform::Kind::kVoid; });
  return fields;
}

void CheckSamePartitioning(duckdb::ClientContext& context, const std::vector<std::string>& entries,
                           const TableMetadata& metadata) {
  const std::vector<PartitionField> fields = ActiveFields(metadata);
  const auto is_same = [&](const std::string& text, const PartitionField& field) {
    const PartitionKey key = PartitionKey::Of(*duckdb::Parser(context).ParseExpressionList(text).at(0));
    return key.transform == field.transform &&
           std::ranges::equal(key.source, metadata.schema.PathTo(field.source_id), [](const auto& name, auto* part) {
             return duckdb::StringUtil::CIEquals(name, part->name);
           });
  };
  if (std::ranges::equal(PartitionKeysSql(context, entries, metadata.schema), fields, is_same)) return;
  throw Error(ErrorKind::kInvalidInput, "The table is partitioned by (", Join(fields, ", ", &PartitionField::name),
              "), not by (", CommaList(entries),
              "). Leave the partitioning out, or replace the table with overwrite_schema.");
}

void CheckSameProperties(const Properties& wanted, const TableMetadata& metadata) {
  for (const auto& [key, value] : wanted) {
    if (const auto has = metadata.properties.find(key); has == metadata.properties.end() || has->second != value) {
      throw Error(ErrorKind::kInvalidInput, "The table exists, and its property ", key,
                  " is not the one given. Change it with ALTER TABLE ... SET TBLPROPERTIES.");
    }
  }
}

// `replaced` is null for a new table.
std::string CreateSql(duckdb::ClientContext& context, const WriteRequest& request, const Target& target,
                      const IncomingRows& rows, const TableMetadata* replaced) {
  std::string sql = Concat(replaced != nullptr ? "CREATE OR REPLACE TABLE " : "CREATE TABLE ", target.Sql());
  if (!request.format.empty()) sql += " USING " + SQLQuotedIdentifier(request.format);
  if (request.partition_by && !request.partition_by->empty()) {
    sql += " PARTITIONED BY (" + CommaList(PartitionKeysSql(context, *request.partition_by, rows.schema())) + ")";
  }
  Properties properties = request.properties;
  if (replaced != nullptr) {
    properties.insert(replaced->properties.begin(), replaced->properties.end());
    if (!replaced->comment.empty()) sql += " COMMENT " + SQLString(replaced->comment);
  }
  std::vector<std::string> pairs;
  for (const auto& [key, value] : properties) pairs.push_back(SQLString(key) + " = " + SQLString(value));
  if (!pairs.empty()) sql += " TBLPROPERTIES (" + CommaList(pairs) + ")";
  return sql + " AS " + rows.ExactSql(nullptr, false, request.local_times);
}

std::string InsertSql(duckdb::ClientContext& context, const WriteRequest& request, const Target& target,
                      const IncomingRows& rows, const TableMetadata& metadata) {
  if (request.partition_by) CheckSamePartitioning(context, *request.partition_by, metadata);
  CheckSameProperties(request.properties, metadata);
  const bool overwrites = request.mode != Mode::kAppend && request.replace_where.empty();
  std::string sql = Concat("INSERT", request.merge_schema ? " WITH SCHEMA EVOLUTION" : "",
                           overwrites ? " OVERWRITE TABLE " : " INTO TABLE ", target.Sql());
  if (request.mode == Mode::kOverwritePartitions) {
    std::vector<std::string> names;
    for (const PartitionField& field : ActiveFields(metadata))
      names.push_back(SQLQuotedIdentifier::ToString(field.name));
    if (!names.empty()) sql += " PARTITION (" + CommaList(names) + ")";
  }
  if (!request.replace_where.empty()) {
    sql += " REPLACE WHERE (" + OneExpression(context, request.replace_where, "replace_where") + ")";
  }
  return sql + " BY NAME " + rows.ExactSql(&metadata, request.merge_schema, request.local_times);
}

}  // namespace

std::vector<Parameter> WriteRequest::Parameters() {
  const LogicalType text = LogicalType::VARCHAR;
  const LogicalType flag = LogicalType::BOOLEAN;
  return {{"table", text, true},
          {"query", text, true},
          {"mode", text},
          {"format", text},
          {"partition_by", TextList()},
          {"properties", LogicalType::MAP(text, text)},
          {"merge_schema", flag},
          {"overwrite_schema", flag},
          {"replace_where", text},
          {"local_times", flag},
          {"app_id", text},
          {"batch", LogicalType::BIGINT}};
}

WriteRequest::WriteRequest(const Arguments& arguments)
    : table(arguments.Text("table")),
      query(arguments.Text("query")),
      mode(arguments.Has("mode") ? ModeNamed(arguments.Text("mode")) : Mode::kError),
      format(duckdb::StringUtil::Lower(arguments.Text("format"))),
      merge_schema(arguments.Flag("merge_schema")),
      overwrite_schema(arguments.Flag("overwrite_schema")),
      replace_where(arguments.Text("replace_where")),
      local_times(arguments.Flag("local_times")) {
  if (arguments.Has("partition_by")) partition_by = arguments.Texts("partition_by");
  if (const Value given = arguments.Get("properties"); !given.IsNull()) {
    for (const Value& entry : duckdb::MapValue::GetChildren(given)) {
      const auto& pair = duckdb::StructValue::GetChildren(entry);
      properties[pair[0].ToString()] = pair[1].ToString();
    }
  }
  const auto refuse_if = [](bool is_wrong, const char* message) {
    if (is_wrong) throw Error(ErrorKind::kInvalidInput, message);
  };
  const bool has_condition = arguments.Has("replace_where");
  refuse_if(has_condition && replace_where.empty(), "replace_where is empty. Leave it out to replace every row.");
  refuse_if(has_condition && mode != Mode::kOverwrite, "replace_where needs the mode overwrite");
  refuse_if(overwrite_schema && mode != Mode::kOverwrite, "overwrite_schema needs the mode overwrite");
  refuse_if(overwrite_schema && has_condition, "overwrite_schema replaces every row, so it takes no replace_where");
  refuse_if(arguments.Has("app_id") != arguments.Has("batch"), "Give both app_id and batch, or neither");
  if (!arguments.Has("batch")) return;
  batch = {arguments.Text("app_id"), *arguments.Integer("batch")};
  refuse_if(batch->app_id.empty() || batch->number < 0, "app_id may not be empty, nor batch negative");
}

std::optional<std::string> WriteSql(duckdb::ClientContext& context, const WriteRequest& request) {
  const Target target = Target::Find(context, request.table, request.format);
  if (!target.table) return CreateSql(context, request, target, IncomingRows(context, request.query), nullptr);

  // The commit looks again, in case the batch lands meanwhile.
  const SnapshotPtr& base = target.table->transaction().base();
  const bool is_repeat = request.batch && base && base->LastBatch(request.batch->app_id) >= request.batch->number;
  if (is_repeat || request.mode == Mode::kIgnore) return std::nullopt;
  if (request.mode == Mode::kError) {
    throw Error(ErrorKind::kAlreadyExists, "The table ", request.table,
                " already exists. To change it, choose the mode append or overwrite.");
  }
  const IncomingRows rows(context, request.query);
  const ViewPtr view = target.table->transaction().view();
  return request.overwrite_schema ? CreateSql(context, request, target, rows, &view->metadata())
                                  : InsertSql(context, request, target, rows, view->metadata());
}

}  // namespace lakebed::sql

#include "lakebed/sql/functions/definition_text.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "duckdb/common/sql_identifier.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/model/text.hpp"
#include "lakebed/sql/spark/spark_sql.hpp"

namespace lakebed::sql {
namespace {

using duckdb::SQLString;

std::string NameSql(const std::string& name) { return duckdb::SQLIdentifier::ToString(name); }

// What Lakebed cannot translate is shown as Spark stored it.
std::string ExpressionSql(const std::string& stored, const Schema& schema) {
  try {
    return FromSparkSql(stored, schema)->ToString();
  } catch (const Error&) {
    return stored;
  }
}

std::string ColumnSql(const Field& field, const Schema& schema) {
  std::string sql = NameSql(field.name) + " " + field.type.ToString();
  if (!field.generation_expression.empty()) {
    sql += " GENERATED ALWAYS AS (" + ExpressionSql(field.generation_expression, schema) + ")";
  }
  if (const auto& identity = field.identity) {
    sql += Concat(" GENERATED ", identity->allow_explicit_insert ? "BY DEFAULT" : "ALWAYS", " AS IDENTITY (START WITH ",
                  identity->start, " INCREMENT BY ", identity->step, ")");
  }
  if (field.required) sql += " NOT NULL";
  if (!field.default_expression.empty()) {
    sql += " DEFAULT " + ExpressionSql(field.default_expression, {});
  } else if (!field.write_default.IsNull()) {
    sql += " DEFAULT " + field.write_default.ToSQLString();
  }
  if (!field.comment.empty()) sql += " COMMENT " + SQLString(field.comment);
  return sql;
}

// The formats note these about one table's own past, and they would be wrong for another.
bool IsBookkeeping(const std::string& key) {
  constexpr std::array<std::string_view, 5> kStarts = {
      "delta.columnMapping.maxColumnId", "delta.inCommitTimestampEnablement", "delta.rowTracking.materialized",
      "schema.name-mapping.", "lakebed."};
  return std::ranges::any_of(kStarts, [&](std::string_view start) { return key.starts_with(start); });
}

}  // namespace

std::vector<std::string> PartitionKeys(const TableMetadata& metadata,
                                       const std::function<std::string(const std::string&)>& spell) {
  std::vector<std::string> keys;
  for (const PartitionField& field : metadata.spec.fields) {
    if (field.transform.kind == Transform::Kind::kVoid) continue;
    const std::string source =
        Join(metadata.schema.PathTo(field.source_id), ".", [&](const Field* part) { return spell(part->name); });
    const std::string transform = field.transform.ToString();
    const std::string number = field.transform.parameter > 0 ? Concat(field.transform.parameter, ", ") : "";
    const bool is_identity = field.transform.kind == Transform::Kind::kIdentity;
    keys.push_back(is_identity ? source : Concat(transform.substr(0, transform.find('[')), "(", number, source, ")"));
  }
  return keys;
}

std::string CreateTableSql(const std::string& name, std::string_view format, const TableMetadata& metadata) {
  const Schema& schema = metadata.schema;
  std::string sql = Concat("CREATE TABLE ", name, " (\n  ",
                           Join(schema.fields, ",\n  ", [&](const Field& field) { return ColumnSql(field, schema); }));
  for (const auto& [check, condition] : metadata.checks) {
    sql += Concat(",\n  CONSTRAINT ", NameSql(check), " CHECK (", ExpressionSql(condition, schema), ")");
  }
  sql += Concat(")\nUSING ", format);
  if (const auto keys = PartitionKeys(metadata, NameSql); !keys.empty()) {
    sql += "\nPARTITIONED BY (" + Join(keys, ", ") + ")";
  }
  if (!metadata.comment.empty()) sql += "\nCOMMENT " + SQLString(metadata.comment);
  std::vector<std::string> properties;
  for (const auto& [key, value] : metadata.properties) {
    if (!IsBookkeeping(key)) properties.push_back(SQLString(key) + " = " + SQLString(value));
  }
  if (!properties.empty()) sql += "\nTBLPROPERTIES (\n  " + Join(properties, ",\n  ") + ")";
  return sql;
}

}  // namespace lakebed::sql

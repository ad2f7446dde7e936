// The DESCRIBE and SHOW statements. Each is a query, so it can stand in a subquery.

#include "duckdb/parser/tableref/showref.hpp"
#include "lakebed/sql/grammar/call.hpp"
#include "lakebed/sql/grammar/rules.hpp"

namespace lakebed::sql {
namespace {

using QueryPtr = duckdb::unique_ptr<duckdb::QueryNode>;

QueryPtr DescribeHistoryQuery(const Syntax& syntax) {
  Call call("lakebed_describe_history", syntax.TableParts());
  if (const auto limit = syntax.Find("NumberLiteral"))
    call.With("limit", duckdb::ConstantExpression::Number(limit->Text()));
  return call.Query();
}

QueryPtr DescribeDetailQuery(const Syntax& syntax) {
  return Call("lakebed_describe_detail", syntax.TableParts()).Query();
}

QueryPtr DescribeStorageQuery(const Syntax& syntax) {
  return Call("lakebed_describe_storage", syntax.TableParts()).Query();
}

QueryPtr DescribeExtendedQuery(const Syntax& syntax) {
  return Call("lakebed_describe_extended", syntax.TableParts()).Query();
}

QueryPtr ShowCreateQuery(const Syntax& syntax) { return Call("lakebed_show_create", syntax.TableParts()).Query(); }

QueryPtr ShowColumnsQuery(const Syntax& syntax) { return Call("lakebed_show_columns", syntax.TableParts()).Query(); }

QueryPtr ShowPartitionsQuery(const Syntax& syntax) {
  return Call("lakebed_show_partitions", syntax.TableParts()).Query();
}

QueryPtr ShowPropertiesQuery(const Syntax& syntax) {
  Call call("lakebed_show_properties", syntax.TableParts());
  if (const auto key = syntax.Find("LakePropertyKey")) call.With("", Value(key->Text()));
  return call.Query();
}

QueryPtr ShowTablesQuery(const Syntax& syntax) {
  return duckdb::PEGTransformerFactory::TransformShowTables(syntax.transformer(), duckdb::ShowType::SHOW_FROM,
                                                            syntax["QualifiedName"].As<duckdb::QualifiedName>());
}

}  // namespace

void AddDescribeRules(Rules& rules) {
  // These come first, or DuckDB's rule would describe a table called `history`. With no name after it, it still does.
  const std::string choice = "DescribeStatement";
  rules.Prepend(choice, "LakeDescribeHistory <- DescribeRule 'HISTORY' BaseTableName ('LIMIT' NumberLiteral LakeEnd)?",
                DescribeHistoryQuery);
  rules.Prepend(choice, "LakeDescribeDetail <- DescribeRule 'DETAIL' BaseTableName", DescribeDetailQuery);
  rules.Prepend(choice, "LakeDescribeStorage <- DescribeRule 'STORAGE' BaseTableName", DescribeStorageQuery);
  rules.Prepend(choice, "LakeDescribeExtended <- DescribeRule 'TABLE'? ('EXTENDED' / 'FORMATTED') BaseTableName",
                DescribeExtendedQuery);
  rules.Prepend(choice, "LakeShowCreate <- 'SHOW' 'CREATE' 'TABLE' BaseTableName", ShowCreateQuery);
  rules.Prepend(choice, "LakeShowColumns <- 'SHOW' 'COLUMNS' ('IN' / 'FROM') BaseTableName", ShowColumnsQuery);
  rules.Prepend(choice, "LakeShowPartitions <- 'SHOW' 'PARTITIONS' BaseTableName", ShowPartitionsQuery);
  rules.Prepend(choice, "LakeShowProperties <- 'SHOW' 'TBLPROPERTIES' BaseTableName Parens(LakePropertyKey)?",
                ShowPropertiesQuery);
  rules.Prepend(choice, "LakeShowTables <- 'SHOW' 'TABLES' 'IN' QualifiedName", ShowTablesQuery);
}

}  // namespace lakebed::sql

#pragma once

#include <memory>
#include <string>
#include <vector>

#include "duckdb/parser/qualified_name.hpp"
#include "duckdb/parser/query_node.hpp"
#include "duckdb/parser/tableref.hpp"
#include "lakebed/sql/catalog/open_table.hpp"

namespace lakebed::sql {

// A table that a caller named by text, and that may not exist yet.
struct Target {
  // As a statement would name it: a path has its format before it.
  std::vector<std::string> parts;
  // Null when there is no table.
  std::shared_ptr<OpenTable> table;

  // `format` is that of a new table, and one that exists must have it. Empty: any, and Delta for a new table.
  static Target Find(duckdb::ClientContext& context, const std::string& text, const std::string& format = "");
  // Throws kNotFound when there is no table.
  static Target Require(duckdb::ClientContext& context, const std::string& text, const std::string& format = "");

  duckdb::QualifiedName Name() const;
  std::string Sql() const;
};

// Throws unless the text is one SELECT.
duckdb::unique_ptr<duckdb::QueryNode> ParseSelect(duckdb::ClientContext& context, const std::string& text);
duckdb::unique_ptr<duckdb::TableRef> SubqueryOf(duckdb::unique_ptr<duckdb::QueryNode> query);
// A caller's expression as text that is safe to put into a statement. `what` names it in the error.
std::string OneExpression(duckdb::ClientContext& context, const std::string& text, const char* what);

}  // namespace lakebed::sql

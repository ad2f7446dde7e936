#pragma once

#include <string>
#include <vector>

#include "duckdb/parser/expression/function_expression.hpp"
#include "duckdb/parser/query_node.hpp"
#include "duckdb/parser/sql_statement.hpp"
#include "lakebed/model/schema.hpp"

namespace lakebed::sql {

// Builds the call of a table function that a statement stands for.
class Call {
 public:
  explicit Call(std::string function) : function_(std::move(function)) {}
  // With the parts of a table's name as the first argument.
  Call(std::string function, const std::vector<std::string>& table);

  // Adds an argument, by position if `name` is empty.
  Call& With(const std::string& name, duckdb::unique_ptr<duckdb::ParsedExpression> value);
  Call& With(const std::string& name, const Value& value);
  // Adds `name := true` if the flag is set.
  Call& Flag(const std::string& name, bool is_set) { return is_set ? With(name, Value::BOOLEAN(true)) : *this; }

  // Each uses the arguments up.
  duckdb::unique_ptr<duckdb::SQLStatement> Statement();
  duckdb::unique_ptr<duckdb::QueryNode> Query();

 private:
  duckdb::unique_ptr<duckdb::FunctionExpression> Function();

  std::string function_;
  duckdb::vector<duckdb::FunctionArgument> arguments_;
};

}  // namespace lakebed::sql

#include "lakebed/sql/grammar/call.hpp"

#include "duckdb/parser/expression/constant_expression.hpp"
#include "duckdb/parser/expression/star_expression.hpp"
#include "duckdb/parser/query_node/select_node.hpp"
#include "duckdb/parser/statement/call_statement.hpp"
#include "duckdb/parser/tableref/table_function_ref.hpp"
#include "lakebed/model/sql_values.hpp"

namespace lakebed::sql {

Call::Call(std::string function, const std::vector<std::string>& table) : function_(std::move(function)) {
  With("", TextListValue(table));
}

Call& Call::With(const std::string& name, duckdb::unique_ptr<duckdb::ParsedExpression> value) {
  // The binder reads an argument's name from its alias, and printing reads it from the argument.
  value->SetAlias(duckdb::Identifier(name));
  arguments_.emplace_back(duckdb::Identifier(name), std::move(value));
  return *this;
}

Call& Call::With(const std::string& name, const Value& value) {
  return With(name, duckdb::ConstantExpression::FromValue(value));
}

duckdb::unique_ptr<duckdb::FunctionExpression> Call::Function() {
  return duckdb::make_uniq<duckdb::FunctionExpression>(duckdb::Identifier(function_), std::move(arguments_));
}

duckdb::unique_ptr<duckdb::SQLStatement> Call::Statement() {
  auto statement = duckdb::make_uniq<duckdb::CallStatement>();
  statement->function = Function();
  return statement;
}

duckdb::unique_ptr<duckdb::QueryNode> Call::Query() {
  auto source = duckdb::make_uniq<duckdb::TableFunctionRef>();
  source->function = Function();
  auto query = duckdb::make_uniq<duckdb::SelectNode>();
  query->select_list.push_back(duckdb::make_uniq<duckdb::StarExpression>());
  query->from_table = std::move(source);
  return query;
}

}  // namespace lakebed::sql

#pragma once

#include <string>

#include "duckdb/parser/parsed_expression.hpp"
#include "lakebed/model/schema.hpp"

namespace lakebed::sql {

// Spells DuckDB's expression in Spark SQL. Whether Lakebed can read the result back is for the caller to check.
std::string WriteSparkSql(const duckdb::ParsedExpression& expression, const Schema& schema);

// A value that is not nested.
std::string SparkLiteral(const Value& value);

}  // namespace lakebed::sql

#pragma once

#include <string>
#include <vector>

#include "duckdb/parser/parsed_expression.hpp"
#include "lakebed/model/schema.hpp"

namespace lakebed::sql {

// Translate the expressions that Delta stores, over the columns of `schema`, so that both engines compute the same
// value. Anything outside the supported subset throws kUnsupported, naming it.
duckdb::unique_ptr<duckdb::ParsedExpression> FromSparkSql(const std::string& text, const Schema& schema);
// Also refuses an expression that is not of `type`.
std::string ToSparkSql(const duckdb::ParsedExpression& expression, const Schema& schema,
                       const LogicalType& type = LogicalType::ANY);

// Whether the stored expression, supported or not, names the column or member, a part of it or what it is part of.
bool SparkSqlMentions(const std::string& text, const std::vector<std::string>& path);

// The value of a column that an INSERT leaves out. Null when that is NULL, or the column is generated or an identity.
duckdb::unique_ptr<duckdb::ParsedExpression> DefaultOf(const Field& field);

}  // namespace lakebed::sql

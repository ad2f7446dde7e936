#pragma once

#include <string>

#include "duckdb/parser/parsed_expression.hpp"
#include "lakebed/model/schema.hpp"

namespace lakebed::sql {

// Translate the expressions that Delta stores, over the columns of `schema`, so that both engines compute the same
// value. Anything outside the supported subset throws kUnsupported, naming it.
duckdb::unique_ptr<duckdb::ParsedExpression> FromSparkSql(const std::string& text, const Schema& schema);
std::string ToSparkSql(const duckdb::ParsedExpression& expression, const Schema& schema);

// The value of a column that an INSERT leaves out. Null when that is NULL, or the column is generated or an identity.
duckdb::unique_ptr<duckdb::ParsedExpression> DefaultOf(const Field& field);

}  // namespace lakebed::sql

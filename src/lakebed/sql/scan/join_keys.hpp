#pragma once

#include "duckdb/planner/expression/bound_function_expression.hpp"

namespace lakebed::sql {

// A hash join hands a scan its keys as a bitmap that lives only as long as the join, and then gives no other bounds.
// Turns a call of that filter into a test for a few ranges that cover the keys. Null if their type has no such ranges.
duckdb::unique_ptr<duckdb::Expression> CoverJoinKeys(const duckdb::BoundFunctionExpression& call);

}  // namespace lakebed::sql

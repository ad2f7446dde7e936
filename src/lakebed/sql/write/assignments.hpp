#pragma once

#include "duckdb/planner/logical_operator.hpp"

namespace lakebed::sql {

// Looks at the casts with which a bound write fits values to its columns, before the optimizer folds them away. Refuses
// one that would drop a struct's member, and gives a constant that does not fit an error that names its column.
void CheckAssignments(duckdb::ClientContext& context, duckdb::LogicalOperator& write);

}  // namespace lakebed::sql

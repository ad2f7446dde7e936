#pragma once

#include "duckdb/planner/logical_operator.hpp"

namespace lakebed::sql {

// Makes an optimized plan with one write commit it before giving its result. If `rerunnable`, a conflict executes the
// plan again on the table's new head, and inputs that might not give the same rows twice are spooled for that.
void AddAutocommit(duckdb::unique_ptr<duckdb::LogicalOperator>& plan, bool rerunnable);

}  // namespace lakebed::sql

#pragma once

#include "duckdb/parser/statement/merge_into_statement.hpp"

namespace lakebed::sql {

// What DuckDB's INSERT and MERGE cannot say travels as a CTE of the statement, which no query refers to.

// INSERT OVERWRITE. Selects one item for each entry of the PARTITION clause: the constant, with its column as the
// alias, or a bare reference to a dynamic column. Without that clause it selects `*`. The statement's query leaves out
// the columns that were given a constant.
inline constexpr const char* kOverwriteMarker = "__lakebed_overwrite";
// INSERT INTO ... PARTITION (...), with the same items.
inline constexpr const char* kPartitionMarker = "__lakebed_partition";
// INSERT INTO ... REPLACE WHERE. Selects the condition.
inline constexpr const char* kReplaceWhereMarker = "__lakebed_replace_where";
// INSERT or MERGE WITH SCHEMA EVOLUTION. Selects 1.
inline constexpr const char* kEvolveMarker = "__lakebed_evolve";

// A MERGE action that was written as `UPDATE SET *` or `INSERT *` is marked in a member that only the other kind of
// action uses. It must be one that `Copy` keeps, or a prepared statement would match the columns by position.
inline void MarkUpdateAsStar(duckdb::MergeIntoAction& action) { action.default_values = true; }
inline void MarkInsertAsStar(duckdb::MergeIntoAction& action) {
  action.update_info = duckdb::make_uniq<duckdb::UpdateSetInfo>();
}
inline bool IsStar(const duckdb::MergeIntoAction& action) {
  if (action.action_type == duckdb::MergeActionType::MERGE_UPDATE) return action.default_values;
  return action.update_info != nullptr;
}

}  // namespace lakebed::sql

#pragma once

#include <optional>

#include "duckdb/parser/query_node/insert_query_node.hpp"
#include "duckdb/parser/query_node/merge_query_node.hpp"
#include "duckdb/planner/binder.hpp"
#include "lakebed/sql/catalog/lake_table.hpp"

namespace lakebed::sql {

// Both return the metadata that the table needs for the source's columns, if that is not the one it has, and make the
// statement bind against it.
std::optional<TableMetadata> EvolveForInsert(duckdb::Binder& binder, const LakeTable& table,
                                             duckdb::InsertQueryNode& insert);

// Also spells out `UPDATE SET *` and `INSERT *` by name, as Spark reads them, when the source has the table's columns.
// Otherwise they keep DuckDB's meaning, which is by position.
std::optional<TableMetadata> MatchMergeColumns(duckdb::Binder& binder, const LakeTable& table,
                                               duckdb::MergeQueryNode& merge, bool evolves);

}  // namespace lakebed::sql

#pragma once

#include "duckdb/main/extension/extension_loader.hpp"

namespace lakebed::sql {

// All of the following.
void RegisterHistory(duckdb::ExtensionLoader& loader);

// table_diff, table_changes, row_history and schema_diff.
void RegisterComparisons(duckdb::ExtensionLoader& loader);
void RegisterDescribeHistory(duckdb::ExtensionLoader& loader);
void RegisterTimeline(duckdb::ExtensionLoader& loader);
void RegisterUndo(duckdb::ExtensionLoader& loader);
void RegisterRestore(duckdb::ExtensionLoader& loader);
// The procedures that move a branch, and the statements on branches and tags.
void RegisterRefs(duckdb::ExtensionLoader& loader);

}  // namespace lakebed::sql

#pragma once

#include "duckdb/main/extension/extension_loader.hpp"

namespace lakebed::sql {

// All of the below.
void RegisterUpkeep(duckdb::ExtensionLoader& loader);

// VACUUM, expire_snapshots and remove_orphan_files.
void RegisterCleanUp(duckdb::ExtensionLoader& loader);
// OPTIMIZE, REORG, rewrite_data_files and rewrite_manifests.
void RegisterCompaction(duckdb::ExtensionLoader& loader);
// DESCRIBE STORAGE, VERIFY TABLE and GENERATE.
void RegisterInspection(duckdb::ExtensionLoader& loader);
// The function that `ZOrderSql` calls.
void RegisterZOrder(duckdb::ExtensionLoader& loader);

}  // namespace lakebed::sql

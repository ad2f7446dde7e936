#pragma once

#include "duckdb/main/extension/extension_loader.hpp"
#include "lakebed/storage/router.hpp"

namespace lakebed::sql {

// Makes `CREATE SECRET` work for each remote store, without DuckDB's httpfs extension.
void RegisterSecrets(duckdb::ExtensionLoader& loader);

// Serves the remote stores' paths with the database's secrets.
void MountStores(StorageRouter& router, duckdb::DatabaseInstance& database);

}  // namespace lakebed::sql

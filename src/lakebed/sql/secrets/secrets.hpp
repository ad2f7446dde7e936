#pragma once

#include "duckdb/main/extension/extension_loader.hpp"
#include "lakebed/storage/router.hpp"

namespace lakebed::sql {

// Makes `CREATE SECRET (TYPE s3, ...)` work without DuckDB's httpfs extension.
void RegisterSecrets(duckdb::ExtensionLoader& loader);

// Serves `s3://` paths with the database's secrets.
void MountS3(StorageRouter& router, duckdb::DatabaseInstance& database);

}  // namespace lakebed::sql

#pragma once

#include <memory>

#include "duckdb/main/extension/extension_loader.hpp"
#include "lakebed/storage/runtime.hpp"

namespace lakebed::sql {

// Adds `ATTACH ... (TYPE lakebed)`, tables by path and Lakebed's settings. The database keeps `runtime` alive.
void RegisterCatalog(duckdb::ExtensionLoader& loader, std::shared_ptr<Runtime> runtime);

Runtime& GetRuntime(duckdb::DatabaseInstance& database);

}  // namespace lakebed::sql

#pragma once

#include "duckdb/main/extension/extension_loader.hpp"

namespace lakebed::sql {

// Hooks into DuckDB's planning of write statements: before binding, after it, and after optimizing.
void RegisterWrites(duckdb::ExtensionLoader& loader);

}  // namespace lakebed::sql

#pragma once

#include "duckdb/main/extension/extension_loader.hpp"

namespace lakebed::sql {

// The statements that give a name to a table that has none: UNDROP TABLE and system.register_table.
void RegisterTableNaming(duckdb::ExtensionLoader& loader);

}  // namespace lakebed::sql

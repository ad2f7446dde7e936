#pragma once

#include "duckdb/main/extension/extension_loader.hpp"

namespace lakebed::sql {

// Sends ALTER TABLE, plain VACUUM and `CALL system...` to Lakebed where they concern its tables.
void RegisterRouting(duckdb::ExtensionLoader& loader);

}  // namespace lakebed::sql

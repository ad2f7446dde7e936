#pragma once

#include "duckdb/main/extension/extension_loader.hpp"

namespace lakebed::sql {

// DESCRIBE HISTORY, DESCRIBE DETAIL and SHOW TBLPROPERTIES.
void RegisterDescribe(duckdb::ExtensionLoader& loader);

}  // namespace lakebed::sql

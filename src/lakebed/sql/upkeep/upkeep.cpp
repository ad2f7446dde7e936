#include "lakebed/sql/upkeep/upkeep.hpp"

namespace lakebed::sql {

void RegisterUpkeep(duckdb::ExtensionLoader& loader) {
  RegisterCleanUp(loader);
  RegisterCompaction(loader);
  RegisterInspection(loader);
  RegisterZOrder(loader);
}

}  // namespace lakebed::sql

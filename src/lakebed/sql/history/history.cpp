#include "lakebed/sql/history/history.hpp"

#include "lakebed/sql/history/ledger.hpp"

namespace lakebed::sql {

void RegisterHistory(duckdb::ExtensionLoader& loader) {
  RegisterLedger(loader);
  RegisterComparisons(loader);
  RegisterDescribeHistory(loader);
  RegisterTimeline(loader);
  RegisterUndo(loader);
  RegisterRestore(loader);
  RegisterRefs(loader);
}

}  // namespace lakebed::sql

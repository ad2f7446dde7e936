#include "lakebed/sql/extension.hpp"

#include <mutex>
#include <string>

#include "duckdb/main/database.hpp"
#include "duckdb/main/extension.hpp"
#include "duckdb/main/extension/extension_loader.hpp"
#include "duckdb_static_extension.h"
#include "lakebed/parquet/file_system.hpp"
#include "lakebed/sql/catalog/attach.hpp"
#include "lakebed/sql/functions/describe.hpp"
#include "lakebed/sql/functions/routing.hpp"
#include "lakebed/sql/grammar/grammar.hpp"
#include "lakebed/sql/history/history.hpp"
#include "lakebed/sql/ingest/ingest.hpp"
#include "lakebed/sql/scan/scan.hpp"
#include "lakebed/sql/secrets/secrets.hpp"
#include "lakebed/sql/upkeep/upkeep.hpp"
#include "lakebed/sql/write/planner_hooks.hpp"
#include "lakebed/storage/router.hpp"

namespace lakebed::sql {
namespace {

class LakebedExtension : public duckdb::Extension {
 public:
  std::string Name() override { return "lakebed"; }

  void Load(duckdb::ExtensionLoader& loader) override {
    auto router = std::make_shared<StorageRouter>();
    MountStores(*router, loader.GetDatabaseInstance());
    auto runtime = std::make_shared<Runtime>(router, loader.GetDatabaseInstance());
    parquet::RegisterFileSystem(*runtime);
    RegisterCatalog(loader, runtime);
    RegisterSecrets(loader);
    RegisterScan(loader);
    RegisterIngest(loader);
    RegisterWrites(loader);
    RegisterHistory(loader);
    RegisterUpkeep(loader);
    RegisterRouting(loader);
    RegisterDescribe(loader);
    RegisterGrammar(loader);
  }
};

}  // namespace
}  // namespace lakebed::sql

extern "C" void lakebed_register() {
  static std::once_flag once;
  std::call_once(once, [] {
    duckdb_register_static_extension(&duckdb::StaticExtensionDescriber<lakebed::sql::LakebedExtension>::Describe);
  });
}

#include "lakebed/sql/catalog/attach.hpp"

#include <string>
#include <utility>

#include "duckdb/catalog/catalog_search_path.hpp"
#include "duckdb/main/attached_database.hpp"
#include "duckdb/main/client_data.hpp"
#include "duckdb/main/config.hpp"
#include "duckdb/main/connection.hpp"
#include "duckdb/main/database.hpp"
#include "duckdb/main/database_manager.hpp"
#include "duckdb/parser/parsed_data/attach_info.hpp"
#include "duckdb/planner/extension_callback.hpp"
#include "duckdb/storage/storage_extension.hpp"
#include "lakebed/sql/catalog/lake_catalog.hpp"
#include "lakebed/sql/catalog/lake_transaction.hpp"
#include "lakebed/sql/catalog/open_table.hpp"
#include "lakebed/sql/catalog/session.hpp"
#include "lakebed/sql/grammar/path_names.hpp"

namespace lakebed::sql {
namespace {

constexpr const char* kStorageType = "lakebed";
constexpr const char* kStartSetting = "lakebed_start_catalog";

// USE holds for one connection, and Python's cursors are connections of their own.
class StartInCatalog : public duckdb::ExtensionCallback {
 public:
  void OnConnectionOpened(duckdb::ClientContext& context) override {
    Value catalog;
    if (!context.db->TryGetCurrentSetting(kStartSetting, catalog) || catalog.IsNull()) return;
    const duckdb::Identifier name(catalog.ToString());
    if (!duckdb::DatabaseManager::Get(*context.db).GetDatabase(name)) return;
    duckdb::ClientData::Get(context).catalog_search_path->Set(duckdb::CatalogSearchEntry(name, kDefaultSchema),
                                                              duckdb::CatalogSetPathType::SET_DIRECTLY);
  }
};

struct RuntimeHolder : duckdb::StorageExtensionInfo {
  std::shared_ptr<Runtime> runtime;
};

duckdb::unique_ptr<duckdb::Catalog> AttachLake(duckdb::optional_ptr<duckdb::StorageExtensionInfo> /*storage*/,
                                               duckdb::ClientContext& context, duckdb::AttachedDatabase& database,
                                               const std::string& name, duckdb::AttachInfo& info,
                                               duckdb::AttachOptions& options) {
  Runtime& runtime = GetRuntime(context);
  if (name == kPathCatalog) return duckdb::make_uniq<LakeCatalog>(database, OpenPathCatalog(runtime), "");

  CheckExternalAccess(context, info.path);
  CatalogOptions wanted;
  wanted.address = info.path;
  wanted.name = name;
  wanted.read_only = options.access_mode == duckdb::AccessMode::READ_ONLY;
  for (const auto& [key, value] : options.options) wanted.options[duckdb::StringUtil::Lower(key)] = value.ToString();
  // DuckDB shows what is left here in `duckdb_databases()`, and it may hold secrets.
  options.options.clear();
  return duckdb::make_uniq<LakeCatalog>(database, OpenCatalog(runtime, wanted), DisplayAddress(info.path));
}

duckdb::unique_ptr<duckdb::TransactionManager> NewTransactionManager(
    duckdb::optional_ptr<duckdb::StorageExtensionInfo> /*storage*/, duckdb::AttachedDatabase& database,
    duckdb::Catalog& catalog) {
  return duckdb::make_uniq<LakeTransactionManager>(database, catalog.Cast<LakeCatalog>());
}

void AttachPathCatalog(duckdb::DatabaseInstance& database) {
  duckdb::AttachInfo info;
  info.name = kPathCatalog;
  duckdb::AttachOptions options(database.config.options);
  options.db_type = kStorageType;
  options.visibility = duckdb::AttachVisibility::HIDDEN;
  const auto connection = duckdb::Connection::CreateInternal(database);
  connection.context->RunFunctionInTransaction(
      [&] { duckdb::DatabaseManager::Get(database).AttachDatabase(*connection.context, info, options); });
}

}  // namespace

void RegisterCatalog(duckdb::ExtensionLoader& loader, std::shared_ptr<Runtime> runtime) {
  duckdb::DatabaseInstance& database = loader.GetDatabaseInstance();
  auto holder = duckdb::make_shared_ptr<RuntimeHolder>();
  holder->runtime = std::move(runtime);
  auto extension = duckdb::make_shared_ptr<duckdb::StorageExtension>();
  extension->attach = AttachLake;
  extension->create_transaction_manager = NewTransactionManager;
  extension->storage_info = std::move(holder);
  duckdb::StorageExtension::Register(database.config, kStorageType, std::move(extension));

  database.config.AddExtensionOption(kUserSetting, "The user that commits record; by default the account's name",
                                     LogicalType::VARCHAR, Value(""));
  database.config.AddExtensionOption(kMessageSetting, "The message that commits record", LogicalType::VARCHAR,
                                     Value(""));
  database.config.AddExtensionOption(kStartSetting, "The Lakebed catalog that new connections start in",
                                     LogicalType::VARCHAR, Value(), nullptr, duckdb::SetScope::GLOBAL);
  duckdb::ExtensionCallback::Register(database.config, duckdb::make_shared_ptr<StartInCatalog>());
  AttachPathCatalog(database);
}

Runtime& GetRuntime(duckdb::DatabaseInstance& database) {
  return *dynamic_cast<RuntimeHolder&>(*duckdb::StorageExtension::Find(database.config, kStorageType)->storage_info)
              .runtime;
}

Runtime& GetRuntime(duckdb::ClientContext& context) { return GetRuntime(*context.db); }

}  // namespace lakebed::sql

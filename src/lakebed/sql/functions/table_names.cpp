#include "lakebed/sql/functions/table_names.hpp"

#include "duckdb/catalog/catalog_search_path.hpp"
#include "duckdb/main/client_data.hpp"
#include "duckdb/main/database_manager.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/sql/catalog/lake_catalog.hpp"
#include "lakebed/sql/catalog/open_table.hpp"
#include "lakebed/sql/catalog/session.hpp"
#include "lakebed/sql/ddl/clauses.hpp"
#include "lakebed/sql/functions/command.hpp"

namespace lakebed::sql {
namespace {

struct FreeName {
  LakeCatalog& catalog;
  TableName name;
};

// Where a table of that name would be. Neither it nor its schema need exist.
FreeName LocateName(duckdb::ClientContext& context, std::vector<std::string> parts, const std::string& given_catalog) {
  if (parts.empty()) throw Error(ErrorKind::kInvalidInput, "A table needs a name");
  const auto& current = duckdb::ClientData::Get(context).catalog_search_path->GetDefault();
  const duckdb::Identifier current_catalog = duckdb::DatabaseManager::GetDefaultDatabase(context);
  duckdb::Identifier catalog_name = given_catalog.empty() ? current_catalog : duckdb::Identifier(given_catalog);
  // A procedure's catalog is named already, so only a third part can name another.
  const bool may_name_catalog = parts.size() > (given_catalog.empty() ? 1U : 2U);
  if (may_name_catalog && duckdb::Catalog::GetCatalogEntry(context, duckdb::Identifier(parts[0]))) {
    catalog_name = duckdb::Identifier(parts[0]);
    parts.erase(parts.begin());
  }
  LakeCatalog* catalog = LakeCatalog::From(duckdb::Catalog::GetCatalog(context, catalog_name));
  if (!catalog) throw Error(ErrorKind::kInvalidInput, "Catalog ", catalog_name, " holds no Delta or Iceberg tables");

  TableName name = {kDefaultSchema, parts.back()};
  parts.pop_back();
  if (!parts.empty()) {
    name.schema = Dotted(parts);
  } else if (current.GetCatalog() == catalog_name) {
    name.schema = Dotted(duckdb::IdentifiersToStrings(current.GetSchemaPath()));
  }
  return {*catalog, std::move(name)};
}

ResultRows UndropTable(duckdb::ClientContext& context, const Arguments& arguments) {
  const auto [catalog, name] = LocateName(context, arguments.TableParts(), "");
  catalog.CheckImmediateChange(context, "UNDROP TABLE");
  if (catalog.IsByPath()) CheckExternalAccess(context, name.table);
  catalog.tables().Undrop(name);
  return {};
}

ResultRows RegisterTable(duckdb::ClientContext& context, const Arguments& arguments) {
  const auto [catalog, name] = LocateName(context, NameParts(arguments.Text("table")), arguments.Text("catalog"));
  catalog.CheckImmediateChange(context, "register_table");
  const std::string location = arguments.Text("metadata_file");
  CheckExternalAccess(context, location);
  catalog.tables().Adopt(name, {.location = location});
  const SnapshotPtr head = catalog.tables().Find(name)->Latest("");
  if (!head) throw Error(ErrorKind::kNotFound, "Table ", name.ToString(), " was dropped as soon as it was registered");
  const TableTotals totals = head->Totals();
  return {{IntegerValue(head->version()), IntegerValue(totals.rows), Value::BIGINT(totals.files)}};
}

}  // namespace

void RegisterTableNaming(duckdb::ExtensionLoader& loader) {
  const LogicalType text = LogicalType::VARCHAR;
  const LogicalType number = LogicalType::BIGINT;
  RegisterCommand(loader, {.name = "lakebed_undrop", .parameters = {TableParameter()}, .run = UndropTable});
  RegisterCommand(
      loader, {"lakebed_system_register_table",
               {{"table", text, true}, {"metadata_file", text, true}, {"catalog", text}},
               {{"current_snapshot_id", number}, {"total_records_count", number}, {"total_data_files_count", number}},
               RegisterTable});
}

}  // namespace lakebed::sql

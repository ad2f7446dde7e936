#include "lakebed/sql/catalog/lake_catalog.hpp"

#include <span>
#include <utility>

#include "duckdb/catalog/catalog_search_path.hpp"
#include "duckdb/main/attached_database.hpp"
#include "duckdb/main/client_data.hpp"
#include "duckdb/parser/parsed_data/create_schema_info.hpp"
#include "duckdb/parser/parsed_data/drop_info.hpp"
#include "duckdb/planner/logical_operator.hpp"
#include "duckdb/storage/database_size.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/sql/catalog/lake_schema.hpp"
#include "lakebed/sql/catalog/lake_transaction.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed::sql {
namespace {

std::string JoinLevels(std::span<const duckdb::Identifier> levels) {
  std::string name;
  for (const duckdb::Identifier& level : levels) {
    if (!level.empty()) name += (name.empty() ? "" : ".") + level;
  }
  return name;
}

// A schema's path starts with its catalog, unless it is a bare name.
std::string SchemaNameOf(const duckdb::QualifiedName& name) {
  const std::span<const duckdb::Identifier> path(name.Path());
  return JoinLevels(path.subspan(path.size() > 1 ? 1 : 0));
}

std::string CurrentSchema(duckdb::ClientContext& context, const duckdb::Identifier& catalog) {
  const auto& current = duckdb::ClientData::Get(context).catalog_search_path->GetDefault();
  return current.GetCatalog() == catalog ? JoinLevels(current.GetSchemaPath()) : kDefaultSchema;
}

}  // namespace

LakeCatalog::LakeCatalog(duckdb::AttachedDatabase& database, std::unique_ptr<lakebed::Catalog> tables,
                         std::string address)
    : duckdb::Catalog(database), tables_(std::move(tables)), address_(std::move(address)) {}

LakeCatalog::~LakeCatalog() = default;

std::tuple<std::string, std::string, std::string> LakeCatalog::KeyOf(const TableName& name,
                                                                     const std::string& branch) const {
  using duckdb::StringUtil;
  return {StringUtil::Lower(name.schema), IsByPath() ? CanonicalPath(name.table) : StringUtil::Lower(name.table),
          branch};
}

LakeSchema& LakeCatalog::SchemaEntry(const std::string& name) {
  const std::lock_guard lock(mutex_);
  std::unique_ptr<LakeSchema>& schema = schemas_[name];
  if (!schema) {
    duckdb::CreateSchemaInfo info;
    info.SetQualifiedName({GetName(), duckdb::Identifier(name), duckdb::Identifier()});
    schema = std::make_unique<LakeSchema>(*this, info);
  }
  return *schema;
}

void LakeCatalog::CheckImmediateChange(duckdb::ClientContext& context, const char* statement) {
  if (GetAttached().IsReadOnly()) {
    throw Error(ErrorKind::kInvalidInput, "Cannot run ", statement, ": ", GetName(), " is attached READ_ONLY");
  }
  if (!context.transaction.IsAutoCommit()) {
    throw Error(ErrorKind::kUnsupported, statement,
                " takes effect at once and cannot be rolled back. Run it outside BEGIN ... COMMIT.");
  }
}

duckdb::CatalogLookupBehavior LakeCatalog::CatalogTypeLookupRule(duckdb::CatalogType type) const {
  // Otherwise every function and type name in a query would be looked for in the store.
  return type == duckdb::CatalogType::TABLE_ENTRY || type == duckdb::CatalogType::SCHEMA_ENTRY
             ? duckdb::CatalogLookupBehavior::STANDARD
             : duckdb::CatalogLookupBehavior::NEVER_LOOKUP;
}

duckdb::unique_ptr<duckdb::LogicalOperator> LakeCatalog::BindCreateIndex(
    duckdb::Binder& /*binder*/, duckdb::CreateStatement& /*statement*/, duckdb::TableCatalogEntry& /*table*/,
    duckdb::unique_ptr<duckdb::LogicalOperator> /*plan*/) {
  throw Error(ErrorKind::kUnsupported,
              "Delta and Iceberg tables have no indexes. OPTIMIZE ... ZORDER BY speeds up look-ups.");
}

duckdb::DatabaseSize LakeCatalog::GetDatabaseSize(duckdb::ClientContext& /*context*/) { return {}; }

duckdb::optional_ptr<duckdb::CatalogEntry> LakeCatalog::CreateSchema(duckdb::CatalogTransaction transaction,
                                                                     duckdb::CreateSchemaInfo& info) {
  auto levels = info.ParentSchemas();
  levels.push_back(info.SchemaName());
  const std::string name = JoinLevels(levels);
  if (tables_->HasSchema(name)) {
    if (info.on_conflict == duckdb::OnCreateConflict::IGNORE_ON_CONFLICT) return nullptr;
    throw Error(ErrorKind::kAlreadyExists, "Schema ", name, " already exists");
  }
  try {
    LakeTransaction::Get(transaction.GetContext(), *this).CreateSchema(name);
  } catch (const Error& error) {
    const bool raced = error.kind() == ErrorKind::kAlreadyExists;
    if (!raced || info.on_conflict != duckdb::OnCreateConflict::IGNORE_ON_CONFLICT) throw;
  }
  return &SchemaEntry(name);
}

void LakeCatalog::DropSchema(duckdb::ClientContext& context, duckdb::DropInfo& info) {
  const std::string name = SchemaNameOf(info.GetQualifiedName());
  if (info.if_not_found == duckdb::OnEntryNotFound::RETURN_NULL && !tables_->HasSchema(name)) return;
  CheckImmediateChange(context, "DROP SCHEMA");
  if (info.cascade) {
    for (const std::string& table : tables_->ListTables(name)) tables_->Drop({name, table}, /*purge=*/false);
  }
  tables_->DropSchema(name);
}

duckdb::optional_ptr<duckdb::SchemaCatalogEntry> LakeCatalog::LookupSchema(duckdb::CatalogTransaction /*transaction*/,
                                                                           const duckdb::EntryLookupInfo& lookup,
                                                                           duckdb::OnEntryNotFound if_not_found) {
  const std::string name = SchemaNameOf(lookup.GetQualifiedName());
  if (tables_->HasSchema(name)) return &SchemaEntry(name);
  if (if_not_found == duckdb::OnEntryNotFound::RETURN_NULL) return nullptr;
  throw Error(ErrorKind::kNotFound, "Schema ", name, " does not exist in ", GetName(), ". CREATE SCHEMA makes one.");
}

void LakeCatalog::ScanSchemas(duckdb::ClientContext& /*context*/,
                              std::function<void(duckdb::SchemaCatalogEntry&)> visit) {
  if (IsByPath()) return;
  for (const std::string& name : tables_->ListSchemas()) visit(SchemaEntry(name));
}

duckdb::CatalogEntryLookup LakeCatalog::TryLookupEntryInternal(duckdb::CatalogTransaction transaction,
                                                               const duckdb::EntryLookupInfo& lookup) {
  if (lookup.GetCatalogType() != duckdb::CatalogType::TABLE_ENTRY) return {};
  duckdb::ClientContext& context = transaction.GetContext();
  const std::span<const duckdb::Identifier> path(lookup.GetQualifiedName().Path());
  const auto levels = path.first(path.size() - 1).subspan(path.size() > 2 ? 1 : 0);
  const std::string schema_name = JoinLevels(levels);
  LakeSchema& schema = SchemaEntry(schema_name);

  // A path is never the first part of a nested schema's name.
  const bool may_be_table = !IsByPath() || levels.size() == 1;
  if (may_be_table) {
    if (auto entry = schema.LookupEntry(transaction, lookup)) return {&schema, entry, {}};
    if (tables_->HasSchema(schema_name)) return {&schema, nullptr, {}};
  }
  if (levels.empty()) return {};

  // The last level is a table, and the name one of its metadata tables or branches.
  const std::string owner_schema = JoinLevels(levels.first(levels.size() - 1));
  LakeSchema& owner = SchemaEntry(owner_schema.empty() ? CurrentSchema(context, GetName()) : owner_schema);
  if (auto entry = owner.LookupPart(context, levels.back().GetIdentifierName(), lookup.GetEntryName(), lookup)) {
    return {&owner, entry, {}};
  }
  return {};
}

}  // namespace lakebed::sql

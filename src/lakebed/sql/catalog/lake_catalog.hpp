#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <tuple>

#include "duckdb/catalog/catalog.hpp"
#include "lakebed/catalog/catalog.hpp"

namespace lakebed::sql {

class LakeSchema;

// A Lakebed catalog as DuckDB sees it. The `Plan` methods are defined with the write operators.
class LakeCatalog : public duckdb::Catalog {
 public:
  // `address` is shown to users, and is empty for the catalog of tables by path.
  LakeCatalog(duckdb::AttachedDatabase& database, std::unique_ptr<lakebed::Catalog> tables, std::string address);
  ~LakeCatalog() override;

  // Null for another kind of catalog.
  static LakeCatalog* From(duckdb::Catalog& catalog) { return dynamic_cast<LakeCatalog*>(&catalog); }

  lakebed::Catalog& tables() const { return *tables_; }
  bool IsByPath() const { return address_.empty(); }
  // Equal for every spelling of one name.
  std::tuple<std::string, std::string, std::string> KeyOf(const TableName& name, const std::string& branch) const;
  // The entry for a schema, whether or not that exists.
  LakeSchema& SchemaEntry(const std::string& name);
  // Throws for a change that takes effect at once, when the catalog is read-only or a transaction is open.
  void CheckImmediateChange(duckdb::ClientContext& context, const char* statement);

  void Initialize(bool /*load_builtin*/) override {}
  std::string GetCatalogType() override { return "lakebed"; }
  bool InMemory() override { return false; }
  std::string GetDBPath() override { return address_; }
  bool SupportsTimeTravel() const override { return true; }
  // `db.t.snapshots` has the form of a table in a nested schema.
  bool SupportsNestedSchemas() const override { return true; }
  std::optional<duckdb::Identifier> GetDefaultSchema() const override { return duckdb::Identifier(kDefaultSchema); }
  duckdb::CatalogLookupBehavior CatalogTypeLookupRule(duckdb::CatalogType type) const override;
  duckdb::DatabaseSize GetDatabaseSize(duckdb::ClientContext& context) override;
  duckdb::ErrorData SupportsCreateTable(duckdb::BoundCreateTableInfo& /*info*/) override { return {}; }

  duckdb::optional_ptr<duckdb::CatalogEntry> CreateSchema(duckdb::CatalogTransaction transaction,
                                                          duckdb::CreateSchemaInfo& info) override;
  duckdb::optional_ptr<duckdb::SchemaCatalogEntry> LookupSchema(duckdb::CatalogTransaction transaction,
                                                                const duckdb::EntryLookupInfo& lookup,
                                                                duckdb::OnEntryNotFound if_not_found) override;
  void ScanSchemas(duckdb::ClientContext& context, std::function<void(duckdb::SchemaCatalogEntry&)> visit) override;

  duckdb::unique_ptr<duckdb::LogicalOperator> BindCreateIndex(
      duckdb::Binder& binder, duckdb::CreateStatement& statement, duckdb::TableCatalogEntry& table,
      duckdb::unique_ptr<duckdb::LogicalOperator> plan) override;

  duckdb::PhysicalOperator& PlanCreateTableAs(duckdb::ClientContext& context, duckdb::PhysicalPlanGenerator& planner,
                                              duckdb::LogicalCreateTable& create,
                                              duckdb::PhysicalOperator& input) override;
  duckdb::PhysicalOperator& PlanInsert(duckdb::ClientContext& context, duckdb::PhysicalPlanGenerator& planner,
                                       duckdb::LogicalInsert& insert,
                                       duckdb::optional_ptr<duckdb::PhysicalOperator> input) override;
  using duckdb::Catalog::PlanDelete;
  duckdb::PhysicalOperator& PlanDelete(duckdb::ClientContext& context, duckdb::PhysicalPlanGenerator& planner,
                                       duckdb::LogicalDelete& deletion, duckdb::PhysicalOperator& input) override;
  using duckdb::Catalog::PlanUpdate;
  duckdb::PhysicalOperator& PlanUpdate(duckdb::ClientContext& context, duckdb::PhysicalPlanGenerator& planner,
                                       duckdb::LogicalUpdate& update, duckdb::PhysicalOperator& input) override;
  duckdb::PhysicalOperator& PlanMergeInto(duckdb::ClientContext& context, duckdb::PhysicalPlanGenerator& planner,
                                          duckdb::LogicalMergeInto& merge, duckdb::PhysicalOperator& input) override;

 private:
  duckdb::CatalogEntryLookup TryLookupEntryInternal(duckdb::CatalogTransaction transaction,
                                                    const duckdb::EntryLookupInfo& lookup) override;
  void DropSchema(duckdb::ClientContext& context, duckdb::DropInfo& info) override;

  std::unique_ptr<lakebed::Catalog> tables_;
  std::string address_;
  std::mutex mutex_;
  std::map<std::string, std::unique_ptr<LakeSchema>> schemas_;
};

}  // namespace lakebed::sql

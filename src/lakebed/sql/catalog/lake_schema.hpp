#pragma once

#include <functional>
#include <memory>
#include <string>

#include <map>
#include <mutex>
#include "duckdb/catalog/catalog_entry/schema_catalog_entry.hpp"
#include "lakebed/sql/catalog/open_table.hpp"

namespace lakebed::sql {

struct TableDefinition;

// A schema as DuckDB sees it. It holds no state: tables belong to the transaction that opened them.
class LakeSchema : public duckdb::SchemaCatalogEntry {
 public:
  using EntryPtr = duckdb::optional_ptr<duckdb::CatalogEntry>;

  LakeSchema(LakeCatalog& catalog, duckdb::CreateSchemaInfo& info);

  // A metadata table of `table`, or `branch_<name>` or `tag_<name>`. Null when there is no such table.
  EntryPtr LookupPart(duckdb::ClientContext& context, const std::string& table, const std::string& part,
                      const duckdb::EntryLookupInfo& lookup);
  // Creates or replaces the table within the transaction, and leaves the write open for rows.
  std::shared_ptr<OpenTable> BeginCreate(duckdb::ClientContext& context, const duckdb::CreateTableInfo& info,
                                         const TableDefinition& definition);

  EntryPtr LookupEntry(duckdb::CatalogTransaction transaction, const duckdb::EntryLookupInfo& lookup) override;
  duckdb::SimilarCatalogEntry GetSimilarEntry(duckdb::CatalogTransaction transaction,
                                              const duckdb::EntryLookupInfo& lookup) override;
  using duckdb::SchemaCatalogEntry::Scan;
  void Scan(duckdb::ClientContext& context, duckdb::CatalogType type,
            const std::function<void(duckdb::CatalogEntry&)>& visit) override;
  // Without a connection there is no transaction to open tables in.
  void Scan(duckdb::CatalogType /*type*/, const std::function<void(duckdb::CatalogEntry&)>& /*visit*/) override {}

  EntryPtr CreateTable(duckdb::CatalogTransaction transaction, duckdb::BoundCreateTableInfo& info) override;
  void DropEntry(duckdb::ClientContext& context, duckdb::DropInfo& info) override;
  void Alter(duckdb::CatalogTransaction transaction, duckdb::AlterInfo& info) override;

  EntryPtr CreateView(duckdb::CatalogTransaction transaction, duckdb::CreateViewInfo& info) override;
  EntryPtr CreateFunction(duckdb::CatalogTransaction transaction, duckdb::CreateFunctionInfo& info) override;
  EntryPtr CreateSequence(duckdb::CatalogTransaction transaction, duckdb::CreateSequenceInfo& info) override;
  EntryPtr CreateType(duckdb::CatalogTransaction transaction, duckdb::CreateTypeInfo& info) override;
  EntryPtr CreateIndex(duckdb::CatalogTransaction transaction, duckdb::CreateIndexInfo& info,
                       duckdb::TableCatalogEntry& table) override;

 private:
  TableName NameOf(const std::string& table) const { return {name.GetIdentifierName(), table}; }
  std::shared_ptr<OpenTable> Find(duckdb::ClientContext& context, const std::string& table,
                                  const std::string& branch = "");
  EntryPtr Keep(duckdb::ClientContext& context, duckdb::unique_ptr<duckdb::CatalogEntry> entry);
  // Entries are made anew for each listing, and SHOW ALL TABLES joins two listings by their oids.
  void KeepOidStable(const std::string& table, duckdb::CatalogEntry& entry);

  LakeCatalog& lake_;
  std::mutex oids_mutex_;
  std::map<std::string, duckdb::idx_t> oids_;
};

// What the history calls the statement.
Operation CreationOf(const duckdb::CreateTableInfo& info, bool with_query);

}  // namespace lakebed::sql

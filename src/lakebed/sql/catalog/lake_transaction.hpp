#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <tuple>
#include <vector>

#include "duckdb/catalog/catalog_entry.hpp"
#include "duckdb/transaction/transaction.hpp"
#include "duckdb/transaction/transaction_manager.hpp"
#include "lakebed/sql/catalog/open_table.hpp"

namespace lakebed::sql {

// One DuckDB transaction's use of one catalog. It opens each table once, so that every statement sees one snapshot.
class LakeTransaction : public duckdb::Transaction {
 public:
  LakeTransaction(duckdb::TransactionManager& manager, duckdb::ClientContext& context, LakeCatalog& catalog);
  ~LakeTransaction() override;

  static LakeTransaction& Get(duckdb::ClientContext& context, LakeCatalog& catalog);

  // Null when there is no such table.
  std::shared_ptr<OpenTable> Find(const TableName& name, const std::string& branch = "");
  // Null unless this transaction has the table open already.
  std::shared_ptr<OpenTable> FindOpen(const TableName& name, const std::string& branch = "");
  // The table's newest version, or null. It takes no lease and leaves the table unopened, so its files must not be
  // read.
  SnapshotPtr Peek(const TableName& name);
  // The place for a table that does not exist yet.
  std::shared_ptr<OpenTable> Place(const TableName& name, const Placement& placement);
  // The schema's tables, with those that this transaction created.
  std::vector<std::string> ListTables(const std::string& schema);
  void CreateSchema(const std::string& schema);

  // Throws unless changes to `table` could be published together with those made so far.
  void CheckCanChange(OpenTable& table);
  // Keeps an entry that DuckDB borrows, until the next query.
  duckdb::CatalogEntry& Keep(duckdb::unique_ptr<duckdb::CatalogEntry> entry);

  // Drops the changes and gives up the leases, which would be in the way of dropping or moving a table.
  void ReleaseTables();
  void Commit();
  void Rollback() noexcept;

 private:
  LakeCatalog& catalog_;
  std::recursive_mutex mutex_;
  // By schema, table and branch.
  std::map<std::tuple<std::string, std::string, std::string>, std::shared_ptr<OpenTable>> tables_;
  std::vector<std::string> created_schemas_;
  std::vector<duckdb::unique_ptr<duckdb::CatalogEntry>> entries_;
  duckdb::transaction_t entries_query_ = 0;
};

class LakeTransactionManager : public duckdb::TransactionManager {
 public:
  LakeTransactionManager(duckdb::AttachedDatabase& database, LakeCatalog& catalog);

  duckdb::Transaction& StartTransaction(duckdb::ClientContext& context) override;
  duckdb::ErrorData CommitTransaction(duckdb::ClientContext& context, duckdb::Transaction& transaction) override;
  void RollbackTransaction(duckdb::Transaction& transaction) override;
  // Every commit is durable on its own, so there is nothing to do.
  void Checkpoint(duckdb::ClientContext& /*context*/, bool /*force*/) override {}

 private:
  std::unique_ptr<LakeTransaction> Take(duckdb::Transaction& transaction);

  LakeCatalog& catalog_;
  std::mutex mutex_;
  std::map<duckdb::Transaction*, std::unique_ptr<LakeTransaction>> transactions_;
};

}  // namespace lakebed::sql

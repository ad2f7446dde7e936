#include "lakebed/sql/catalog/lake_transaction.hpp"

#include <algorithm>
#include <type_traits>
#include <utility>

#include "lakebed/model/error.hpp"
#include "lakebed/sql/catalog/lake_catalog.hpp"

namespace lakebed::sql {
namespace {

// What `open` makes of the table, which is null for one that is gone. The catalog may remember a table that has since
// been dropped, and perhaps made again in the other format.
template <typename Open>
std::invoke_result_t<Open, TablePtr> OpenLiveTable(Catalog& catalog, const TableName& name, bool takes_lease,
                                                   const Open& open) {
  for (int attempt = 0; attempt < 2; ++attempt) {
    TablePtr table = takes_lease ? catalog.FindToUse(name) : catalog.Find(name);
    if (!table) break;
    if (auto opened = open(std::move(table))) return opened;
    catalog.Forget(name);
  }
  return nullptr;
}

}  // namespace

LakeTransaction::LakeTransaction(duckdb::TransactionManager& manager, duckdb::ClientContext& context,
                                 LakeCatalog& catalog)
    : duckdb::Transaction(manager, context), catalog_(catalog) {}

// A prepared statement's last plan may keep a table alive for long after.
LakeTransaction::~LakeTransaction() { ReleaseTables(); }

LakeTransaction& LakeTransaction::Get(duckdb::ClientContext& context, LakeCatalog& catalog) {
  return duckdb::Transaction::Get(context, catalog).Cast<LakeTransaction>();
}

std::shared_ptr<OpenTable> LakeTransaction::FindOpen(const TableName& name, const std::string& branch) {
  const std::lock_guard lock(mutex_);
  const auto known = tables_.find(catalog_.KeyOf(name, branch));
  return known != tables_.end() && known->second->transaction().view() ? known->second : nullptr;
}

std::shared_ptr<OpenTable> LakeTransaction::Find(const TableName& name, const std::string& branch) {
  const std::lock_guard lock(mutex_);
  if (std::shared_ptr<OpenTable> known = FindOpen(name, branch)) return known;
  std::shared_ptr<OpenTable> table = OpenLiveTable(catalog_.tables(), name, /*takes_lease=*/true, [&](TablePtr found) {
    auto opened = std::make_shared<OpenTable>(catalog_, name, std::move(found), branch);
    return opened->transaction().base() ? opened : nullptr;
  });
  if (!table) return nullptr;
  return tables_[catalog_.KeyOf(name, branch)] = std::move(table);
}

SnapshotPtr LakeTransaction::Peek(const TableName& name) {
  return OpenLiveTable(catalog_.tables(), name, /*takes_lease=*/false,
                       [](const TablePtr& found) { return found->Latest(); });
}

std::shared_ptr<OpenTable> LakeTransaction::Place(const TableName& name, const Placement& placement) {
  const std::lock_guard lock(mutex_);
  auto table = std::make_shared<OpenTable>(catalog_, name, catalog_.tables().Place(name, placement), "");
  if (table->transaction().base()) throw Error(ErrorKind::kAlreadyExists, "Table ", name.ToString(), " already exists");
  return tables_[catalog_.KeyOf(name, "")] = table;
}

std::vector<std::string> LakeTransaction::ListTables(const std::string& schema) {
  std::vector<std::string> names = catalog_.tables().ListTables(schema);
  const std::lock_guard lock(mutex_);
  for (const auto& [key, table] : tables_) {
    const bool created = !table->transaction().base() && table->transaction().view();
    if (created && duckdb::StringUtil::CIEquals(table->name().schema, schema) &&
        std::ranges::find(names, table->name().table) == names.end()) {
      names.push_back(table->name().table);
    }
  }
  return names;
}

void LakeTransaction::CreateSchema(const std::string& schema) {
  catalog_.tables().CreateSchema(schema);
  const std::lock_guard lock(mutex_);
  created_schemas_.push_back(schema);
}

void LakeTransaction::CheckCanChange(OpenTable& table) {
  const std::lock_guard lock(mutex_);
  for (const auto& [key, other] : tables_) {
    if (other.get() == &table || !other->transaction().HasChanges()) continue;
    if (!table.transaction().CanCommitWith(other->transaction())) {
      throw Error(ErrorKind::kUnsupported, "Cannot write ", table.table().name, " in a transaction that has written ",
                  other->table().name,
                  ": here each table or branch commits on its own, so two could not change atomically. COMMIT between "
                  "them, or use a SQL or REST catalog.");
    }
  }
}

duckdb::CatalogEntry& LakeTransaction::Keep(duckdb::unique_ptr<duckdb::CatalogEntry> entry) {
  const std::lock_guard lock(mutex_);
  if (entries_query_ != active_query) entries_.clear();
  entries_query_ = active_query;
  return *entries_.emplace_back(std::move(entry));
}

void LakeTransaction::ReleaseTables() {
  for (const auto& [key, table] : tables_) table->transaction().Discard();
}

void LakeTransaction::Commit() {
  std::vector<lakebed::Transaction*> changed;
  for (const auto& [key, table] : tables_) {
    if (table->transaction().HasChanges()) changed.push_back(&table->transaction());
  }
  if (!changed.empty()) lakebed::Transaction::Commit(changed);
}

void LakeTransaction::Rollback() noexcept {
  ReleaseTables();
  for (const std::string& schema : created_schemas_) {
    try {
      catalog_.tables().DropSchema(schema);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): someone has put a table in it, so it stays.
    }
  }
}

LakeTransactionManager::LakeTransactionManager(duckdb::AttachedDatabase& database, LakeCatalog& catalog)
    : duckdb::TransactionManager(database), catalog_(catalog) {}

duckdb::Transaction& LakeTransactionManager::StartTransaction(duckdb::ClientContext& context) {
  auto transaction = std::make_unique<LakeTransaction>(*this, context, catalog_);
  LakeTransaction& result = *transaction;
  const std::lock_guard lock(mutex_);
  transactions_[&result] = std::move(transaction);
  return result;
}

std::unique_ptr<LakeTransaction> LakeTransactionManager::Take(duckdb::Transaction& transaction) {
  const std::lock_guard lock(mutex_);
  return std::move(transactions_.extract(&transaction).mapped());
}

duckdb::ErrorData LakeTransactionManager::CommitTransaction(duckdb::ClientContext& /*context*/,
                                                            duckdb::Transaction& transaction) {
  const std::unique_ptr<LakeTransaction> owned = Take(transaction);
  try {
    owned->Commit();
    return {};
  } catch (const std::exception& error) {
    // DuckDB does not roll back after a failed commit.
    owned->Rollback();
    return duckdb::ErrorData(error);
  }
}

void LakeTransactionManager::RollbackTransaction(duckdb::Transaction& transaction) { Take(transaction)->Rollback(); }

}  // namespace lakebed::sql

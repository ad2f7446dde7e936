#pragma once

#include <memory>
#include <string>
#include <vector>

#include "duckdb/main/client_context.hpp"
#include "lakebed/catalog/catalog.hpp"
#include "lakebed/table/transaction.hpp"

namespace lakebed::sql {

class LakeCatalog;

Runtime& GetRuntime(duckdb::ClientContext& context);

// A table as the connection's current transaction sees it. Every statement reaches a table through one.
class OpenTable : public std::enable_shared_from_this<OpenTable> {
 public:
  OpenTable(LakeCatalog& catalog, TableName name, TablePtr table, const std::string& branch);

  // Resolves a name of one to four parts as a query would. Throws when it is missing or no Lakebed table.
  static std::shared_ptr<OpenTable> Resolve(duckdb::ClientContext& context, const std::vector<std::string>& parts);
  // Likewise for text, as a function's argument gives it: a dotted name, delta.`path`, or a bare path. A name without
  // a catalog is looked up in `catalog`, if one is given.
  static std::shared_ptr<OpenTable> ResolveText(duckdb::ClientContext& context, const std::string& text,
                                                const std::string& catalog = "");

  LakeCatalog& catalog() const { return catalog_; }
  const TableName& name() const { return name_; }
  const Table& table() const { return transaction_.table(); }
  Format& format() const { return *table().format; }
  Transaction& transaction() { return transaction_; }

  // The snapshot that `VERSION AS OF` (a number, a branch or a tag) or `TIMESTAMP AS OF` names. A time is a timestamp,
  // a date or text, and is in the connection's zone unless it has its own. The transaction holds a lease on it.
  SnapshotPtr AtVersion(const Value& version);
  SnapshotPtr AtTime(duckdb::ClientContext& context, const Value& time);

  // Call while executing, before the statement changes the table. Refuses a table that is read-only, or that cannot
  // be committed together with those that the transaction has changed.
  Transaction& BeginWrite(duckdb::ClientContext& context);
  // Call after it. Records the operation with the connection's user and message, and outside BEGIN ... COMMIT commits.
  CommitResult EndWrite(duckdb::ClientContext& context, Operation operation);
  // Commits what was recorded, outside BEGIN ... COMMIT.
  CommitResult Commit(duckdb::ClientContext& context);

 private:
  SnapshotPtr Held(SnapshotPtr snapshot);

  LakeCatalog& catalog_;
  TableName name_;
  Transaction transaction_;
};

// The parts of a dotted name, unquoted. A bare path is one part.
std::vector<std::string> NameParts(const std::string& text);

// A time as the user gave it, in milliseconds, rounded down.
Millis ToMillis(duckdb::ClientContext& context, const Value& time);

}  // namespace lakebed::sql

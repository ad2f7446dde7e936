#pragma once

#include <memory>
#include <vector>

#include "duckdb/planner/expression.hpp"
#include "duckdb/planner/table_filter_set.hpp"
#include "lakebed/table/transaction.hpp"

namespace lakebed::sql {

// Tests that every row a query takes from a scan must pass. Their references are positions in the table's schema, and
// they point into no plan, so they can be evaluated after the statement has ended.
class ScanCondition {
 public:
  // Each adds those filters that depend on the table's columns alone. `columns` are the scan's.
  void Add(const duckdb::vector<duckdb::unique_ptr<duckdb::Expression>>& filters, duckdb::TableIndex table,
           const duckdb::vector<duckdb::ColumnIndex>& columns);
  void Add(const duckdb::TableFilterSet& filters, const duckdb::vector<duckdb::ColumnIndex>& columns,
           const Schema& schema);

  size_t size() const { return tests_.size(); }
  Predicate Bounds(const Schema& schema) const;
  // `schema` is the one that the condition was made for.
  ReadCondition ToRead(Runtime& runtime, Predicate bounds, std::shared_ptr<const Schema> schema) const;

 private:
  void AddTest(duckdb::unique_ptr<duckdb::Expression> test);
  bool MatchesAny(Runtime& runtime, const Predicate& bounds, const Schema& schema, const TableView& rows) const;

  std::vector<std::shared_ptr<const duckdb::Expression>> tests_;
};

}  // namespace lakebed::sql

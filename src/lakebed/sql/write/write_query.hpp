#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "lakebed/sql/scan/scan.hpp"
#include "lakebed/sql/write/inner_query.hpp"
#include "lakebed/table/row_difference.hpp"
#include "lakebed/table/transaction.hpp"

namespace lakebed::sql {

struct RowCounts {
  int64_t inserted = 0;
  int64_t updated = 0;
  int64_t deleted = 0;
  // Unchanged rows that were written again, because their file was.
  int64_t copied = 0;

  int64_t Total() const { return inserted + updated + deleted; }
};

// Deletes and inserts rows as DML does: by the table's write mode, under its constraints, with its change feed.
// `deleted` holds live rows of the transaction's view, and `inserted` is a query of the table's columns in order.
// Either may be empty.
RowCounts ChangeRows(InnerQuery& query, Transaction& transaction, const std::vector<FileRows>& deleted,
                     const std::string& inserted);

// Writes the live rows of `files`, as the transaction's view lists them, to new files of the current spec near the
// target size, keeping row lineage. Sorts them by `order_by`, a SQL ORDER BY list, unless it is empty. The caller adds
// the result to the transaction.
FileSet RewriteRows(InnerQuery& query, Transaction& transaction, const FileSet& files, const std::string& order_by);

// Likewise for the rows of any view with the table's current schema.
FileSet CopyRows(InnerQuery& query, Transaction& transaction, ViewPtr rows, const std::string& order_by);

}  // namespace lakebed::sql

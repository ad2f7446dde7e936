#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "lakebed/sql/catalog/inner_query.hpp"
#include "lakebed/sql/scan/scan.hpp"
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

struct CopyOptions {
  // A SQL ORDER BY list.
  std::string order_by;
  // In place of the table's.
  std::optional<int64_t> target_file_size;
  // Is told of each so many rows, on any thread.
  std::function<void(int64_t)> on_rows;
};

// Writes the rows of a view with the table's current schema to new files of the current spec near the target size,
// keeping row lineage. The caller adds the result to the transaction.
FileSet CopyRows(InnerQuery& query, Transaction& transaction, ViewPtr rows, const CopyOptions& options = {});

}  // namespace lakebed::sql

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lakebed/sql/catalog/open_table.hpp"
#include "lakebed/table/compaction.hpp"

namespace lakebed::sql {

struct RewriteRequest {
  // For the history.
  std::string operation;
  // A `target_size` of 0 is the table's.
  CompactionGoal goal;
  // SQL. Only files that may hold a row that meets it are rewritten.
  std::string condition;
  // At most one of: names of columns, and a SQL ORDER BY list.
  std::vector<std::string> z_order;
  std::string order_by;
};

struct RewriteResult {
  // Nothing if there was nothing to do, or the transaction is still open.
  std::optional<Version> version;
  int64_t removed_files = 0;
  int64_t added_files = 0;
  int64_t removed_bytes = 0;
  int64_t added_bytes = 0;
  // Deleted rows that the new files no longer hold.
  int64_t purged_rows = 0;
};

// Rewrites files without changing a row. Outside BEGIN ... COMMIT it starts over when a writer changes one of them.
RewriteResult Rewrite(duckdb::ClientContext& context, OpenTable& table, const RewriteRequest& request);

}  // namespace lakebed::sql

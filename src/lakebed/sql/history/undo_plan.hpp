#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lakebed/sql/catalog/inner_query.hpp"
#include "lakebed/sql/history/change_scan.hpp"
#include "lakebed/sql/history/undo_request.hpp"
#include "lakebed/table/row_difference.hpp"
#include "lakebed/table/transaction.hpp"

namespace lakebed::sql {

struct UndoCounts {
  int64_t inserted = 0;
  int64_t deleted = 0;
  int64_t updated = 0;
  // Left as later commits made them.
  int64_t kept = 0;
};

// What an UNDO would do to the rows. It works in temporary tables of `kind` and the shape's columns, which spill:
//
//   undone      the rows that the version inserted and deleted
//   changes     the rows that the UNDO inserts, deletes and updates
//   conflicts   the rows that stand in its way, of the kinds `conflict` and `duplicate`
//
// It reads what the version changed and what has changed since, and the rest of the table only to confirm a conflict.
class UndoPlan {
 public:
  // Without `for_showing` it may leave the tables out, where positions tell all.
  UndoPlan(duckdb::ClientContext& context, const UndoRequest& request, bool for_showing);

  // Throws, showing the rows, if the UNDO must not go ahead.
  void CheckNoConflicts() const;
  // Gives the shape's columns and `kind`: the changes in order, then the rows that stand in their way. A row that a
  // later MERGE may have made again is a `possible_duplicate`. Needs `for_showing`.
  void Show(const InnerQuery::ChunkVisitor& visit) const;
  // Adds the change, and what it depends on, to a transaction that is at the request's head.
  void ApplyTo(Transaction& transaction) const;

  const UndoCounts& counts() const { return counts_; }

 private:
  bool TakeAppendedRows(const RowDifference& difference);
  void DecideByWholeRows();
  void FindRowsToDelete(const std::vector<std::string>& written_paths);
  void RecordReads(Transaction& transaction) const;
  std::string ShowConflicts(const char* kind) const;

  const UndoRequest& request_;
  std::shared_ptr<InnerQuery> query_;
  // Behind `undone`. Null when there are no tables.
  std::shared_ptr<ChangeScan> scan_;
  std::vector<FileRows> to_delete_;
  // A later MERGE that may have made the deleted rows again, with other values.
  std::optional<Version> suspect_merge_;
  UndoCounts counts_;
};

}  // namespace lakebed::sql

#pragma once

#include <string>
#include <vector>

#include "lakebed/sql/history/row_shape.hpp"
#include "lakebed/table/aftermath.hpp"

namespace lakebed::sql {

struct UndoOptions {
  // Empty: the table's identifier fields, unless duplicates are allowed.
  std::vector<std::string> key;
  bool keep_current = false;
  bool allow_duplicates = false;
};

// An UNDO that metadata has no objection to. Only the rows can still stand in its way.
struct UndoRequest {
  // Throws with the reason when the version cannot be undone on top of `head`.
  UndoRequest(duckdb::ClientContext& context, const Table& table, SnapshotPtr head, SnapshotPtr version,
              const UndoOptions& options);

  // The start of a message that refuses it.
  std::string Refusal() const;

  const Table& table;
  SnapshotPtr head;
  // The version to take back, and the one before it, which may be null.
  SnapshotPtr after;
  SnapshotPtr before;
  Aftermath aftermath;
  // The table's columns as they are now.
  RowShape shape;
  ColumnSet key;
  bool keep_current;
  bool allow_duplicates;
};

}  // namespace lakebed::sql

#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "duckdb/common/enums/merge_action_type.hpp"
#include "duckdb/planner/expression.hpp"
#include "lakebed/sql/catalog/open_table.hpp"
#include "lakebed/sql/scan/scan.hpp"
#include "lakebed/sql/write/write_statement.hpp"

namespace lakebed::sql {

using ExpressionPtr = duckdb::unique_ptr<duckdb::Expression>;

// What to do with the input rows that meet a condition.
struct WriteAction {
  duckdb::MergeActionType type = duckdb::MergeActionType::MERGE_INSERT;
  // Null: every row.
  ExpressionPtr condition;
  // For an insert or an update, one for each of the table's columns. For an error, its message, if it has one.
  std::vector<ExpressionPtr> values;
};

// The input rows of one kind, such as a MERGE's matched ones. Each takes the first action whose condition it meets.
struct WriteBranch {
  // Null: every row.
  ExpressionPtr condition;
  std::vector<WriteAction> actions;
  // Whether two input rows for one of the table's rows are an error. Otherwise the second is ignored.
  bool refuses_repeats = false;
};

// Any INSERT, UPDATE, DELETE, MERGE or CREATE TABLE AS. Its expressions are over the input's columns.
struct WritePlan {
  enum class Kind : uint8_t { kInsert, kUpdate, kDelete, kMerge };

  Kind kind = Kind::kInsert;
  WriteStatement statement;
  // Calls `OpenTable::BeginWrite`, after creating the table if need be.
  std::function<std::shared_ptr<OpenTable>(duckdb::ClientContext&)> begin;
  // The scan of the table's own rows. Null for a new table.
  std::shared_ptr<ScanSource> target;
  std::vector<WriteBranch> branches;
  // As `ScanRowIdColumns` lists them. Empty for an insert.
  std::vector<ExpressionPtr> row_id;
  bool returning = false;

  // Calls `visit` for each expression.
  void VisitExpressions(const std::function<void(ExpressionPtr&)>& visit) {
    for (ExpressionPtr& expression : row_id) visit(expression);
    for (WriteBranch& branch : branches) {
      if (branch.condition) visit(branch.condition);
      for (WriteAction& action : branch.actions) {
        if (action.condition) visit(action.condition);
        for (ExpressionPtr& value : action.values) visit(value);
      }
    }
  }
};

}  // namespace lakebed::sql

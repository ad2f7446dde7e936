#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "duckdb/execution/expression_executor.hpp"
#include "lakebed/sql/write/table_edit.hpp"
#include "lakebed/sql/write/write_plan.hpp"

namespace lakebed::sql {

// Takes one thread's input rows of a write, and carries out the action that each calls for.
class RowRouter : public RowSink {
 public:
  // Gets the inserted or updated rows as they were written.
  using Observer = std::function<void(duckdb::DataChunk& rows, const char* action)>;

  RowRouter(duckdb::ClientContext& context, const WritePlan& plan, TableEdit& edit, Observer observer);
  ~RowRouter() override;

  void Append(duckdb::DataChunk& rows) override;
  void Flush() override;

 private:
  struct ActionState;
  struct BranchState;

  // Moves the rows that meet the condition from `rows` to `chosen`.
  static void Split(duckdb::ExpressionExecutor* condition, duckdb::DataChunk& rows, duckdb::DataChunk& chosen);
  void Act(const WriteBranch& branch, ActionState& state, duckdb::DataChunk& rows);
  // Leaves in `rows` those that name a row of the table for the first time.
  void Claim(const WriteBranch& branch, TableEdit::Fate fate, duckdb::DataChunk& rows);
  void Evaluate(ActionState& state, duckdb::DataChunk& rows);
  [[noreturn]] void RefuseRepeat(duckdb::idx_t row);

  duckdb::ClientContext& context_;
  const WritePlan& plan_;
  TableEdit& edit_;
  Observer observer_;
  std::vector<BranchState> branches_;
  duckdb::ExpressionExecutor row_id_executor_;
  duckdb::DataChunk row_ids_;
  std::unique_ptr<RowSink> inserts_;
  std::unique_ptr<RowSink> updates_;
};

// Rethrows the current exception, with the column's name if it is about a value that does not fit.
[[noreturn]] void RethrowForColumn(const std::exception& exception, const std::string& column);

}  // namespace lakebed::sql

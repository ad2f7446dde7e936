#pragma once

#include <memory>
#include <mutex>

#include "duckdb/common/types/column/column_data_collection.hpp"
#include "duckdb/execution/physical_operator.hpp"
#include "duckdb/planner/logical_operator.hpp"

namespace lakebed::sql {

// Takes all of its child's rows, where DuckDB can spill them, before it gives any.
class BufferingOperator : public duckdb::PhysicalOperator {
 public:
  BufferingOperator(duckdb::PhysicalPlan& plan, duckdb::ClientContext& context, duckdb::PhysicalOperator& child);

  bool IsSink() const override { return true; }
  duckdb::SinkResultType Sink(duckdb::ExecutionContext& context, duckdb::DataChunk& rows,
                              duckdb::OperatorSinkInput& input) const override;

  bool IsSource() const override { return true; }
  using duckdb::PhysicalOperator::GetGlobalSourceState;
  duckdb::unique_ptr<duckdb::GlobalSourceState> GetGlobalSourceState(duckdb::ClientContext& context) const override;

 protected:
  duckdb::SourceResultType GetDataInternal(duckdb::ExecutionContext& context, duckdb::DataChunk& rows,
                                           duckdb::OperatorSourceInput& input) const override;

  duckdb::ColumnDataCollection& buffer() const { return *buffer_; }

 private:
  std::unique_ptr<duckdb::ColumnDataCollection> buffer_;
};

// Makes the physical operator for a logical one, given that of its child, if it has one.
using OperatorFactory = std::function<duckdb::PhysicalOperator&(duckdb::ClientContext&, duckdb::PhysicalPlanGenerator&,
                                                                duckdb::PhysicalOperator*)>;

// A logical operator with the columns of `child`, to be put in its place after optimizing.
duckdb::unique_ptr<duckdb::LogicalOperator> WrapOperator(duckdb::unique_ptr<duckdb::LogicalOperator> child,
                                                         OperatorFactory factory);

// A statement that executes an existing physical plan.
duckdb::unique_ptr<duckdb::SQLStatement> StatementFor(duckdb::PhysicalOperator& plan);

}  // namespace lakebed::sql

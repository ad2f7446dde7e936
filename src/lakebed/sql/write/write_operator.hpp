#pragma once

#include <memory>
#include <string>

#include "duckdb/execution/physical_operator.hpp"
#include "lakebed/sql/write/write_plan.hpp"

namespace lakebed::sql {

// Applies a `WritePlan` to the table's transaction, without committing. Gives the number of changed rows, or the rows.
class WriteOperator : public duckdb::PhysicalOperator {
 public:
  WriteOperator(duckdb::PhysicalPlan& physical_plan, duckdb::vector<LogicalType> result_types, WritePlan plan);

  // Null until the plan is executed.
  const std::shared_ptr<OpenTable>& table() const { return table_; }

  std::string GetName() const override;
  void BuildPipelines(duckdb::Pipeline& current, duckdb::MetaPipeline& meta_pipeline) override;

  bool IsSink() const override { return true; }
  bool ParallelSink() const override { return true; }
  duckdb::unique_ptr<duckdb::GlobalSinkState> GetGlobalSinkState(duckdb::ClientContext& context) const override;
  duckdb::unique_ptr<duckdb::LocalSinkState> GetLocalSinkState(duckdb::ExecutionContext& context) const override;
  duckdb::SinkResultType Sink(duckdb::ExecutionContext& context, duckdb::DataChunk& rows,
                              duckdb::OperatorSinkInput& input) const override;
  duckdb::SinkCombineResultType Combine(duckdb::ExecutionContext& context,
                                        duckdb::OperatorSinkCombineInput& input) const override;
  duckdb::SinkFinalizeType Finalize(duckdb::Pipeline& pipeline, duckdb::Event& event, duckdb::ClientContext& context,
                                    duckdb::OperatorSinkFinalizeInput& input) const override;

  bool IsSource() const override { return true; }

 protected:
  duckdb::SourceResultType GetDataInternal(duckdb::ExecutionContext& context, duckdb::DataChunk& rows,
                                           duckdb::OperatorSourceInput& input) const override;

 private:
  class Execution;

  WritePlan plan_;
  std::shared_ptr<OpenTable> table_;
  // The connection that the statement was sent to. A second execution runs on an inner one.
  duckdb::ClientContext* client_ = nullptr;
};

}  // namespace lakebed::sql

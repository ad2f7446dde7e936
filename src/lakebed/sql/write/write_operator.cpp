#include "lakebed/sql/write/write_operator.hpp"

#include <mutex>
#include <utility>

#include "duckdb/parallel/pipeline.hpp"
#include "duckdb/planner/expression/bound_cast_expression.hpp"
#include "lakebed/sql/catalog/session.hpp"
#include "lakebed/sql/write/overwrite.hpp"
#include "lakebed/sql/write/row_router.hpp"

namespace lakebed::sql {
namespace {

using Kind = WritePlan::Kind;

struct WriteThread : duckdb::LocalSinkState {
  std::unique_ptr<RowRouter> router;
};

WriteMode ModeFor(Kind kind, const TableRules& rules) {
  if (kind == Kind::kUpdate) return rules.update_mode;
  return kind == Kind::kMerge ? rules.merge_mode : rules.delete_mode;
}

std::map<std::string, int64_t> MetricsFor(Kind kind, const RowCounts& counts) {
  switch (kind) {
    case Kind::kUpdate:
      return {{"numUpdatedRows", counts.updated}, {"numCopiedRows", counts.copied}};
    case Kind::kDelete:
      return {{"numDeletedRows", counts.deleted}, {"numCopiedRows", counts.copied}};
    case Kind::kMerge:
      return {{"numTargetRowsInserted", counts.inserted},
              {"numTargetRowsUpdated", counts.updated},
              {"numTargetRowsDeleted", counts.deleted},
              {"numTargetRowsCopied", counts.copied},
              {"numOutputRows", counts.inserted + counts.updated + counts.copied}};
    case Kind::kInsert:
      break;
  }
  std::map<std::string, int64_t> metrics = {{"numOutputRows", counts.inserted}};
  if (counts.deleted > 0) metrics.insert({{"numDeletedRows", counts.deleted}, {"numCopiedRows", counts.copied}});
  return metrics;
}

}  // namespace

class WriteOperator::Execution : public duckdb::GlobalSinkState {
 public:
  explicit Execution(const WriteOperator& write)
      : write_(write),
        plan_(write.plan_),
        context_(*write.client_),
        transaction_(write.table_->transaction()),
        edit_(context_, transaction_, plan_.target, ModeFor(plan_.kind, transaction_.view()->metadata().rules),
              context_.transaction.IsAutoCommit()),
        result_(context_, write.types) {
    BeginOverwrite(plan_.statement.overwrite, edit_);
  }

  std::unique_ptr<RowRouter> NewRouter() {
    RowRouter::Observer observer;
    if (plan_.returning) observer = [this](duckdb::DataChunk& rows, const char* action) { Return(rows, action); };
    return std::make_unique<RowRouter>(context_, plan_, edit_, std::move(observer));
  }

  void Finish() {
    FinishOverwrite(context_, plan_.statement.overwrite, transaction_, plan_.target, edit_);
    if (plan_.returning && (plan_.kind == Kind::kDelete || plan_.kind == Kind::kMerge)) {
      const auto deleted = edit_.Claimed(TableEdit::Fate::kDeleted);
      InnerQuery(context_).Run("FROM " + ScanSql(deleted), [&](duckdb::DataChunk& rows) { Return(rows, "DELETE"); });
    }
    const RowCounts counts = edit_.Apply();
    if (counts.Total() > 0 || plan_.statement.evolved || !plan_.target) {
      Operation operation = plan_.statement.operation;
      operation.metrics = MetricsFor(plan_.kind, counts);
      transaction_.RecordOperation(Signed(context_, std::move(operation)));
    }
    if (!plan_.returning) {
      duckdb::DataChunk count;
      count.Initialize(context_, write_.types);
      count.data[0].Append(Value::BIGINT(plan_.kind == Kind::kInsert ? counts.inserted : counts.Total()));
      result_.Append(count);
    }
    result_.InitializeScan(result_scan_);
  }

  void NextResult(duckdb::DataChunk& rows) { result_.Scan(result_scan_, rows); }

 private:
  // After the table's columns come a MERGE's action, or a DELETE's virtual columns.
  void Return(duckdb::DataChunk& rows, const char* action) {
    duckdb::DataChunk returned;
    returned.InitializeEmpty(write_.types);
    const duckdb::count_t count(rows.size());
    for (size_t column = 0; column < write_.types.size(); ++column) {
      if (column < edit_.metadata().schema.fields.size()) {
        returned.data[column].Reference(rows.data[column]);
      } else {
        returned.data[column].Reference(plan_.kind == Kind::kMerge ? Value(action) : Value(write_.types[column]),
                                        count);
      }
    }
    const std::lock_guard guard(mutex_);
    result_.Append(returned);
  }

  const WriteOperator& write_;
  const WritePlan& plan_;
  duckdb::ClientContext& context_;
  Transaction& transaction_;
  TableEdit edit_;
  std::mutex mutex_;
  duckdb::ColumnDataCollection result_;
  duckdb::ColumnDataScanState result_scan_;
};

WriteOperator::WriteOperator(duckdb::PhysicalPlan& physical_plan, duckdb::vector<LogicalType> result_types,
                             WritePlan plan)
    : duckdb::PhysicalOperator(physical_plan, duckdb::PhysicalOperatorType::EXTENSION, std::move(result_types), 1),
      plan_(std::move(plan)) {}

std::string WriteOperator::GetName() const { return "LAKEBED " + plan_.statement.operation.name; }

// This is the one moment at which the plan is sure to be executed and none of its scans has started.
void WriteOperator::BuildPipelines(duckdb::Pipeline& current, duckdb::MetaPipeline& meta_pipeline) {
  if (client_ == nullptr) client_ = &current.GetClientContext();
  table_ = plan_.begin(*client_);
  Transaction& transaction = table_->transaction();
  if (plan_.statement.evolved) transaction.SetMetadata(*plan_.statement.evolved);
  if (plan_.statement.batch) transaction.SetBatch(*plan_.statement.batch);
  if (!plan_.target) {
    // Only now are a new table's stored types known.
    const auto stored = transaction.view()->metadata().schema.Types();
    std::vector<ExpressionPtr>& values = plan_.branches.front().actions.front().values;
    for (size_t column = 0; column < values.size(); ++column) {
      values[column] = duckdb::BoundCastExpression::AddCastToType(*client_, std::move(values[column]), stored[column]);
    }
  }
  duckdb::PhysicalOperator::BuildPipelines(current, meta_pipeline);
}

duckdb::unique_ptr<duckdb::GlobalSinkState> WriteOperator::GetGlobalSinkState(
    duckdb::ClientContext& /*context*/) const {
  return duckdb::make_uniq<Execution>(*this);
}

duckdb::unique_ptr<duckdb::LocalSinkState> WriteOperator::GetLocalSinkState(
    duckdb::ExecutionContext& /*context*/) const {
  return duckdb::make_uniq<WriteThread>();
}

duckdb::SinkResultType WriteOperator::Sink(duckdb::ExecutionContext& /*context*/, duckdb::DataChunk& rows,
                                           duckdb::OperatorSinkInput& input) const {
  std::unique_ptr<RowRouter>& router = input.local_state.Cast<WriteThread>().router;
  if (!router) router = input.global_state.Cast<Execution>().NewRouter();
  router->Append(rows);
  return duckdb::SinkResultType::NEED_MORE_INPUT;
}

duckdb::SinkCombineResultType WriteOperator::Combine(duckdb::ExecutionContext& /*context*/,
                                                     duckdb::OperatorSinkCombineInput& input) const {
  if (const auto router = std::move(input.local_state.Cast<WriteThread>().router)) router->Flush();
  return duckdb::SinkCombineResultType::FINISHED;
}

duckdb::SinkFinalizeType WriteOperator::Finalize(duckdb::Pipeline& /*pipeline*/, duckdb::Event& /*event*/,
                                                 duckdb::ClientContext& /*context*/,
                                                 duckdb::OperatorSinkFinalizeInput& input) const {
  input.global_state.Cast<Execution>().Finish();
  return duckdb::SinkFinalizeType::READY;
}

duckdb::SourceResultType WriteOperator::GetDataInternal(duckdb::ExecutionContext& /*context*/, duckdb::DataChunk& rows,
                                                        duckdb::OperatorSourceInput& /*input*/) const {
  sink_state->Cast<Execution>().NextResult(rows);
  return rows.size() == 0 ? duckdb::SourceResultType::FINISHED : duckdb::SourceResultType::HAVE_MORE_OUTPUT;
}

}  // namespace lakebed::sql

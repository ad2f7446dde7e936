#include "lakebed/sql/write/autocommit.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>
#include <utility>

#include "duckdb/execution/executor.hpp"
#include "duckdb/execution/physical_plan_generator.hpp"
#include "duckdb/parallel/meta_pipeline.hpp"
#include "duckdb/planner/operator/logical_get.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/sql/catalog/inner_query.hpp"
#include "lakebed/sql/write/buffering_operator.hpp"
#include "lakebed/sql/write/write_operator.hpp"

namespace lakebed::sql {
namespace {

using duckdb::PhysicalOperator;

// Holding the turn, a statement can lose only to other machines and other engines.
constexpr Millis kRerunTimeout = Millis{30} * 60 * 1000;

// Any other source, such as an Arrow stream or a CSV file that is a pipe, may be consumed by reading it.
constexpr std::array<std::string_view, 9> kRepeatableScans = {"lakebed_scan", "lakebed_listing", "seq_scan",
                                                              "pandas_scan",  "parquet_scan",    "read_parquet",
                                                              "range",        "generate_series", "unnest"};

// Reads its child once, however often the plan is executed.
class SpoolOperator : public BufferingOperator {
 public:
  using BufferingOperator::BufferingOperator;

  std::string GetName() const override { return "LAKEBED SPOOL"; }

  void BuildPipelines(duckdb::Pipeline& current, duckdb::MetaPipeline& meta_pipeline) override {
    if (std::exchange(is_filled_, true)) {
      meta_pipeline.GetState().SetPipelineSource(current, *this);
    } else {
      BufferingOperator::BuildPipelines(current, meta_pipeline);
    }
  }

 private:
  bool is_filled_ = false;
};

const WriteOperator* FindWrite(const PhysicalOperator& plan) {
  if (const auto* write = dynamic_cast<const WriteOperator*>(&plan)) return write;
  for (const PhysicalOperator& child : plan.GetChildren()) {
    if (const WriteOperator* write = FindWrite(child)) return write;
  }
  return nullptr;
}

// Whether a plan that was bound to one can write a table that now has the other.
bool BindsAlike(const TableMetadata& before, const TableMetadata& after) {
  const auto same_rules = [](const Field& left, const Field& right) {
    return SameColumn(left, right) && left.default_expression == right.default_expression &&
           left.generation_expression == right.generation_expression &&
           left.write_default.ToString() == right.write_default.ToString();
  };
  return before.id == after.id && SameShape(before.schema, after.schema) &&
         std::ranges::equal(before.schema.fields, after.schema.fields, same_rules) &&
         before.rules.row_lineage.has_value() == after.rules.row_lineage.has_value();
}

class CommitOperator : public BufferingOperator {
 public:
  CommitOperator(duckdb::PhysicalPlan& plan, duckdb::ClientContext& context, PhysicalOperator& child, bool rerunnable)
      : BufferingOperator(plan, context, child), child_(child), rerunnable_(rerunnable) {}

  std::string GetName() const override { return "LAKEBED COMMIT"; }

  void BuildPipelines(duckdb::Pipeline& current, duckdb::MetaPipeline& meta_pipeline) override {
    BufferingOperator::BuildPipelines(current, meta_pipeline);
    pipelines_.clear();
    duckdb::vector<duckdb::shared_ptr<duckdb::Pipeline>> built;
    meta_pipeline.GetChildren().back()->GetPipelines(built, true);
    pipelines_.assign(built.begin(), built.end());
  }

  duckdb::SinkFinalizeType Finalize(duckdb::Pipeline& /*pipeline*/, duckdb::Event& /*event*/,
                                    duckdb::ClientContext& context,
                                    duckdb::OperatorSinkFinalizeInput& /*input*/) const override {
    // CREATE TABLE IF NOT EXISTS plans no write for a table that does.
    if (const WriteOperator* write = FindWrite(child_)) Commit(context, write->table());
    return duckdb::SinkFinalizeType::READY;
  }

 private:
  void Commit(duckdb::ClientContext& context, const std::shared_ptr<OpenTable>& table) const {
    Transaction& transaction = table->transaction();
    Runtime& runtime = table->table().runtime;
    const SnapshotPtr first = transaction.base();
    const Millis start = runtime.Now();
    for (int64_t reruns = 0;; ++reruns) {
      try {
        table->Commit(context);
        return;
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::kConflict || !rerunnable_) throw;
        const RetryLimits& limits = first->metadata().rules.retry;
        if (reruns >= limits.retries.value_or(INT64_MAX) ||
            runtime.Now() - start > limits.total_timeout.value_or(kRerunTimeout)) {
          throw;
        }
        transaction.Restart(/*keep_turn=*/true);
        if (!transaction.base() || !BindsAlike(first->metadata(), transaction.base()->metadata())) throw;
      }
      if (!rerun_) {
        DetachPipelines(context);
        rerun_.emplace(context);
      }
      buffer().Reset();
      rerun_->Run(StatementFor(child_), [&](duckdb::DataChunk& rows) { buffer().Append(rows); });
    }
  }

  // The progress bar reads the finished pipelines' state from the client's thread, and a new execution replaces it.
  void DetachPipelines(duckdb::ClientContext& context) const {
    for (const auto& pipeline : pipelines_) {
      if (const auto alive = pipeline.lock()) alive->ClearSource();
    }
    // This waits for a reading that is under way.
    duckdb::ProgressData ignored;
    duckdb::Executor::Get(context).GetPipelinesProgress(ignored);
  }

  PhysicalOperator& child_;
  bool rerunnable_;
  std::vector<duckdb::weak_ptr<duckdb::Pipeline>> pipelines_;
  // The operators below keep states that refer to this connection. The plan destroys them before this operator.
  mutable std::optional<InnerQuery> rerun_;
};

void SpoolInputs(duckdb::unique_ptr<duckdb::LogicalOperator>& plan) {
  for (auto& child : plan->children) SpoolInputs(child);
  if (plan->type != duckdb::LogicalOperatorType::LOGICAL_GET || !plan->children.empty()) return;
  auto& get = plan->Cast<duckdb::LogicalGet>();
  if (std::ranges::count(kRepeatableScans, get.function.GetName().GetIdentifierName()) > 0) return;
  // Filters that a join derives from the table would differ the next time.
  get.dynamic_filters = nullptr;
  plan = WrapOperator(
      std::move(plan),
      [](duckdb::ClientContext& context, duckdb::PhysicalPlanGenerator& planner,
         PhysicalOperator* child) -> PhysicalOperator& { return planner.Make<SpoolOperator>(context, *child); });
}

}  // namespace

void AddAutocommit(duckdb::unique_ptr<duckdb::LogicalOperator>& plan, bool rerunnable) {
  if (rerunnable) SpoolInputs(plan);
  plan = WrapOperator(std::move(plan),
                      [rerunnable](duckdb::ClientContext& context, duckdb::PhysicalPlanGenerator& planner,
                                   PhysicalOperator* child) -> PhysicalOperator& {
                        return planner.Make<CommitOperator>(context, *child, rerunnable);
                      });
}

}  // namespace lakebed::sql

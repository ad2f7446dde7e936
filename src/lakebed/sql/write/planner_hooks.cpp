#include "lakebed/sql/write/planner_hooks.hpp"

#include <utility>
#include <vector>

#include "duckdb/main/database.hpp"
#include "duckdb/optimizer/optimizer_extension.hpp"
#include "duckdb/planner/operator/list.hpp"
#include "duckdb/planner/planner_extension.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/sql/catalog/lake_catalog.hpp"
#include "lakebed/sql/catalog/session.hpp"
#include "lakebed/sql/spark/settings.hpp"
#include "lakebed/sql/write/assignments.hpp"
#include "lakebed/sql/write/autocommit.hpp"
#include "lakebed/sql/write/write_statement.hpp"

namespace lakebed::sql {
namespace {

using duckdb::LogicalOperator;
using duckdb::LogicalOperatorType;

duckdb::Catalog* WrittenCatalog(LogicalOperator& step) {
  switch (step.type) {
    case LogicalOperatorType::LOGICAL_INSERT:
      return &step.Cast<duckdb::LogicalInsert>().table.catalog;
    case LogicalOperatorType::LOGICAL_UPDATE:
      return &step.Cast<duckdb::LogicalUpdate>().table.catalog;
    case LogicalOperatorType::LOGICAL_DELETE:
      return &step.Cast<duckdb::LogicalDelete>().table.catalog;
    case LogicalOperatorType::LOGICAL_MERGE_INTO:
      return &step.Cast<duckdb::LogicalMergeInto>().table.catalog;
    case LogicalOperatorType::LOGICAL_CREATE_TABLE:
      return step.children.empty() ? nullptr : &step.Cast<duckdb::LogicalCreateTable>().schema.catalog;
    default:
      return nullptr;
  }
}

struct PlanWrites {
  std::vector<LogicalOperator*> to_lakebed;
  size_t total = 0;

  explicit PlanWrites(LogicalOperator& plan) { Visit(plan); }

  void Visit(LogicalOperator& step) {
    if (duckdb::Catalog* catalog = WrittenCatalog(step)) {
      ++total;
      if (LakeCatalog::From(*catalog) != nullptr) to_lakebed.push_back(&step);
    }
    for (auto& child : step.children) Visit(*child);
  }
};

void BeforeBinding(duckdb::PlannerExtensionInput& input, duckdb::SQLStatement& statement) {
  PrepareWrite(input.binder, statement);
  // Not in `PrepareWrite`, which also serves `lakebed_write`, whose mode says what it replaces.
  WriteStatement& write = CurrentWrite(input.context);
  if (write.operation.name == "WRITE" && write.overwrite.scope == Overwrite::Scope::kTable &&
      OverwritesDynamically(input.context)) {
    write.overwrite.scope = Overwrite::Scope::kWrittenPartitions;
  }
}

void AfterBinding(duckdb::PlannerExtensionInput& input, duckdb::BoundStatement& statement) {
  if (!statement.plan) return;
  const PlanWrites writes(*statement.plan);
  if (writes.to_lakebed.empty()) return;
  if (writes.total > 1) {
    throw Error(ErrorKind::kUnsupported,
                "A statement that writes a Lakebed table can hold no second write. Run them one after the other.");
  }
  CheckAssignments(input.context, *writes.to_lakebed.front());
}

// Where this does not apply, the changes are committed when DuckDB's transaction is.
void AfterOptimizing(duckdb::OptimizerExtensionInput& input, duckdb::unique_ptr<LogicalOperator>& plan) {
  if (!input.context.transaction.IsAutoCommit() || !input.context.ActiveQueryIsLastStatement() ||
      plan->type == LogicalOperatorType::LOGICAL_EXPLAIN || plan->type == LogicalOperatorType::LOGICAL_PREPARE ||
      PlanWrites(*plan).to_lakebed.empty()) {
    return;
  }
  AddAutocommit(plan, Session::Get(input.context).bind_mode().rerunnable);
}

}  // namespace

void RegisterWrites(duckdb::ExtensionLoader& loader) {
  duckdb::DBConfig& config = loader.GetDatabaseInstance().config;
  RegisterSparkSettings(config);
  duckdb::PlannerExtension planner;
  planner.pre_bind_function = BeforeBinding;
  planner.post_bind_function = AfterBinding;
  duckdb::PlannerExtension::Register(config, std::move(planner));
  duckdb::OptimizerExtension optimizer;
  optimizer.optimize_function = AfterOptimizing;
  duckdb::OptimizerExtension::Register(config, std::move(optimizer));
}

}  // namespace lakebed::sql

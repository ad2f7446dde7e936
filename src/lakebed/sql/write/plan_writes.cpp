// Turns DuckDB's bound write statements into `WritePlan`s.

#include <utility>

#include "duckdb/execution/operator/projection/physical_projection.hpp"
#include "duckdb/execution/operator/scan/physical_empty_result.hpp"
#include "duckdb/execution/physical_plan_generator.hpp"
#include "duckdb/planner/expression/list.hpp"
#include "duckdb/planner/expression_iterator.hpp"
#include "duckdb/planner/operator/list.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/sql/catalog/lake_catalog.hpp"
#include "lakebed/sql/catalog/lake_schema.hpp"
#include "lakebed/sql/catalog/lake_table.hpp"
#include "lakebed/sql/ddl/ddl.hpp"
#include "lakebed/sql/write/write_operator.hpp"

namespace lakebed::sql {
namespace {

using duckdb::BoundReferenceExpression;
using duckdb::MergeActionCondition;
using duckdb::MergeActionType;
using duckdb::PhysicalOperator;

ExpressionPtr InputColumn(const PhysicalOperator& input, size_t column) {
  return duckdb::make_uniq<BoundReferenceExpression>(input.types[column], column);
}

std::vector<ExpressionPtr> InputColumns(const PhysicalOperator& input, size_t first) {
  std::vector<ExpressionPtr> columns;
  for (size_t column = first; column < input.types.size(); ++column) columns.push_back(InputColumn(input, column));
  return columns;
}

ExpressionPtr NullTest(ExpressionPtr value) {
  auto test = duckdb::make_uniq<duckdb::BoundOperatorExpression>(duckdb::ExpressionType::OPERATOR_IS_NULL,
                                                                 LogicalType::BOOLEAN);
  test->GetChildrenMutable().push_back(std::move(value));
  return test;
}

WritePlan PlanFor(duckdb::ClientContext& context, duckdb::TableCatalogEntry& entry, WritePlan::Kind kind,
                  const char* operation, bool returning) {
  const auto* table = dynamic_cast<const LakeTable*>(&entry);
  if (table == nullptr) throw Error(ErrorKind::kInvalidInput, "Metadata table ", entry.name, " cannot be changed");
  table->CheckCurrent();
  WritePlan plan;
  plan.kind = kind;
  plan.statement = CurrentWrite(context);
  if (plan.statement.operation.name.empty()) plan.statement.operation.name = operation;
  plan.begin = [opened = table->table()](duckdb::ClientContext& client) {
    opened->BeginWrite(client);
    return opened;
  };
  plan.target = table->source();
  plan.returning = returning;
  return plan;
}

void AddOnlyAction(WritePlan& plan, MergeActionType type, std::vector<ExpressionPtr> values) {
  plan.branches.emplace_back().actions.push_back({type, nullptr, std::move(values)});
}

// The whole new row, in the table's order. Generated columns that the update does not set are NULL.
std::vector<ExpressionPtr> UpdatedRow(const duckdb::TableCatalogEntry& table,
                                      const duckdb::vector<duckdb::PhysicalIndex>& columns,
                                      duckdb::vector<ExpressionPtr>& values) {
  std::vector<ExpressionPtr> row;
  for (const LogicalType& type : table.GetTypes()) {
    row.push_back(duckdb::make_uniq<duckdb::BoundConstantExpression>(Value(type)));
  }
  for (size_t index = 0; index < columns.size(); ++index) row[columns[index].index] = std::move(values[index]);
  return row;
}

// Moves the projections on top of `input` into the plan. An expression is then computed only for the rows of its own
// action, and its error can name its column.
PhysicalOperator& AbsorbProjections(WritePlan& plan, PhysicalOperator& input) {
  if (input.type != duckdb::PhysicalOperatorType::PROJECTION) return input;
  const auto& projected = input.Cast<duckdb::PhysicalProjection>().select_list;
  const auto visit_references = [&](const std::function<void(size_t, ExpressionPtr&)>& visit) {
    plan.VisitExpressions([&](ExpressionPtr& expression) {
      duckdb::ExpressionIterator::VisitExpressionMutable<BoundReferenceExpression>(
          expression,
          [&](BoundReferenceExpression& reference, ExpressionPtr& slot) { visit(reference.Index(), slot); });
    });
  };
  std::vector<int> uses(projected.size());
  bool would_repeat_work = false;
  visit_references([&](size_t column, ExpressionPtr&) {
    const auto kind = projected[column]->GetExpressionClass();
    const bool is_free = kind == duckdb::ExpressionClass::BOUND_REF || kind == duckdb::ExpressionClass::BOUND_CONSTANT;
    would_repeat_work = would_repeat_work || (++uses[column] > 1 && !is_free);
  });
  if (would_repeat_work) return input;
  visit_references([&](size_t column, ExpressionPtr& slot) { slot = projected[column]->Copy(); });
  return AbsorbProjections(plan, input.children[0]);
}

PhysicalOperator& MakeWrite(duckdb::PhysicalPlanGenerator& planner, duckdb::vector<LogicalType> types, WritePlan plan,
                            PhysicalOperator& input) {
  PhysicalOperator& source = AbsorbProjections(plan, input);
  PhysicalOperator& write = planner.Make<WriteOperator>(std::move(types), std::move(plan));
  write.children.push_back(source);
  return write;
}

}  // namespace

PhysicalOperator& LakeCatalog::PlanCreateTableAs(duckdb::ClientContext& context, duckdb::PhysicalPlanGenerator& planner,
                                                 duckdb::LogicalCreateTable& create, PhysicalOperator& input) {
  const std::shared_ptr<duckdb::BoundCreateTableInfo> info(create.info.release());
  WritePlan plan;
  plan.statement = CurrentWrite(context);
  if (plan.statement.operation.name.empty()) plan.statement.operation = CreationOf(info->Base(), /*with_query=*/true);
  plan.begin = [info, definition = DefineTable(context, info->Base())](duckdb::ClientContext& client) {
    return info->schema.Cast<LakeSchema>().BeginCreate(client, info->Base(), definition);
  };
  AddOnlyAction(plan, MergeActionType::MERGE_INSERT, InputColumns(input, 0));
  return MakeWrite(planner, create.types, std::move(plan), input);
}

PhysicalOperator& LakeCatalog::PlanInsert(duckdb::ClientContext& context, duckdb::PhysicalPlanGenerator& planner,
                                          duckdb::LogicalInsert& insert, duckdb::optional_ptr<PhysicalOperator> input) {
  WritePlan plan = PlanFor(context, insert.table, WritePlan::Kind::kInsert, "WRITE", insert.return_chunk);
  AddOnlyAction(plan, MergeActionType::MERGE_INSERT, InputColumns(*input, 0));
  return MakeWrite(planner, insert.types, std::move(plan), *input);
}

PhysicalOperator& LakeCatalog::PlanDelete(duckdb::ClientContext& context, duckdb::PhysicalPlanGenerator& planner,
                                          duckdb::LogicalDelete& deletion, PhysicalOperator& input) {
  WritePlan plan = PlanFor(context, deletion.table, WritePlan::Kind::kDelete, "DELETE", deletion.return_chunk);
  if (plan.statement.overwrite.scope == Overwrite::Scope::kTable) {
    PhysicalOperator& no_rows = planner.Make<duckdb::PhysicalEmptyResult>(input.types, 0U);
    return MakeWrite(planner, deletion.types, std::move(plan), no_rows);
  }
  for (ExpressionPtr& expression : deletion.expressions) plan.row_id.push_back(std::move(expression));
  AddOnlyAction(plan, MergeActionType::MERGE_DELETE, {});
  return MakeWrite(planner, deletion.types, std::move(plan), input);
}

PhysicalOperator& LakeCatalog::PlanUpdate(duckdb::ClientContext& context, duckdb::PhysicalPlanGenerator& planner,
                                          duckdb::LogicalUpdate& update, PhysicalOperator& input) {
  WritePlan plan = PlanFor(context, update.table, WritePlan::Kind::kUpdate, "UPDATE", update.return_chunk);
  plan.row_id = InputColumns(input, input.types.size() - update.table.GetRowIdColumns().size());
  AddOnlyAction(plan, MergeActionType::MERGE_UPDATE, UpdatedRow(update.table, update.columns, update.expressions));
  return MakeWrite(planner, update.types, std::move(plan), input);
}

PhysicalOperator& LakeCatalog::PlanMergeInto(duckdb::ClientContext& context, duckdb::PhysicalPlanGenerator& planner,
                                             duckdb::LogicalMergeInto& merge, PhysicalOperator& input) {
  WritePlan plan = PlanFor(context, merge.table, WritePlan::Kind::kMerge, "MERGE", merge.return_chunk);
  plan.row_id = InputColumns(input, merge.row_id_start);

  // The first two take their rows even when they have no action, which leaves the matched ones.
  plan.branches.resize(3);
  WriteBranch& only_in_source = plan.branches[0];
  WriteBranch& only_in_target = plan.branches[1];
  WriteBranch& matched = plan.branches[2];
  only_in_source.condition = NullTest(InputColumn(input, merge.row_id_start));
  only_in_target.condition = merge.source_marker.IsValid()
                                 ? NullTest(InputColumn(input, merge.source_marker.GetIndex()))
                                 : duckdb::make_uniq<duckdb::BoundConstantExpression>(Value::BOOLEAN(false));
  for (auto& [when, actions] : merge.actions) {
    WriteBranch& branch = when == MergeActionCondition::WHEN_MATCHED                 ? matched
                          : when == MergeActionCondition::WHEN_NOT_MATCHED_BY_SOURCE ? only_in_target
                                                                                     : only_in_source;
    for (auto& bound : actions) {
      WriteAction& action =
          branch.actions.emplace_back(WriteAction{bound->action_type, std::move(bound->condition), {}});
      if (action.type == MergeActionType::MERGE_UPDATE) {
        action.values = UpdatedRow(merge.table, bound->columns, bound->expressions);
      } else {
        for (ExpressionPtr& value : bound->expressions) action.values.push_back(std::move(value));
      }
    }
  }
  // As in Spark: a row may be matched twice only if all that can happen to it is a delete.
  const bool only_deletes = matched.actions.size() == 1 && matched.actions[0].type == MergeActionType::MERGE_DELETE &&
                            !matched.actions[0].condition;
  matched.refuses_repeats = !only_deletes;
  return MakeWrite(planner, merge.types, std::move(plan), input);
}

}  // namespace lakebed::sql

#include "lakebed/sql/write/assignments.hpp"

#include <algorithm>
#include <string>

#include "duckdb/catalog/catalog_entry/table_catalog_entry.hpp"
#include "duckdb/execution/expression_executor.hpp"
#include "duckdb/planner/expression/bound_cast_expression.hpp"
#include "duckdb/planner/expression/list.hpp"
#include "duckdb/planner/operator/list.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/sql/write/row_router.hpp"

namespace lakebed::sql {
namespace {

using duckdb::BoundCastExpression;
using duckdb::LogicalOperator;
using duckdb::LogicalOperatorType;

// DuckDB casts structs by name, and silently leaves out the members that the target lacks.
void RefuseLostMembers(const LogicalType& source, const LogicalType& target, const std::string& name) {
  using duckdb::ListType;
  using duckdb::StructType;
  const auto is_list = [](const LogicalType& type) { return type.InternalType() == duckdb::PhysicalType::LIST; };
  if (is_list(source) && is_list(target)) {
    return RefuseLostMembers(ListType::GetChildType(source), ListType::GetChildType(target), name);
  }
  if (source.id() != LogicalTypeId::STRUCT || target.id() != LogicalTypeId::STRUCT || StructType::IsUnnamed(source)) {
    return;
  }
  const auto& members = StructType::GetChildTypes(target);
  for (const auto& member : StructType::GetChildTypes(source)) {
    const auto same = std::ranges::find_if(members, [&](const auto& other) { return other.first == member.first; });
    if (same == members.end()) {
      throw Error(ErrorKind::kSchema, "Column ", name, " has no member ", member.first,
                  ". Add it with ALTER TABLE or WITH SCHEMA EVOLUTION, or leave it out of the value.");
    }
    RefuseLostMembers(member.second, same->second, name + "." + member.first);
  }
}

class AssignmentChecker {
 public:
  AssignmentChecker(duckdb::ClientContext& context, const duckdb::ColumnDefinition& column)
      : context_(context), name_(column.Name().GetIdentifierName()) {}

  // Follows the value down through casts and projections. `input` gives the columns that it refers to.
  void Follow(ExpressionPtr& value, LogicalOperator* input) {
    if (BoundCastExpression::IsCast(*value)) {
      ExpressionPtr& child = BoundCastExpression::ChildMutable(value->Cast<duckdb::BoundFunctionExpression>());
      RefuseLostMembers(child->GetReturnType(), value->GetReturnType(), name_);
    } else if (value->GetExpressionClass() == duckdb::ExpressionClass::BOUND_COLUMN_REF && input != nullptr) {
      Follow(value->Cast<duckdb::BoundColumnRefExpression>().Binding(), *input);
    }
  }

  void Follow(const duckdb::ColumnBinding& binding, LogicalOperator& input) {
    const auto indexes = input.GetTableIndex();
    if (indexes.empty() || indexes.front() != binding.table_index) return;
    if (input.type == LogicalOperatorType::LOGICAL_PROJECTION) {
      Follow(input.expressions[binding.column_index], input.children[0].get());
    } else if (input.type == LogicalOperatorType::LOGICAL_EXPRESSION_GET) {
      for (auto& row : input.Cast<duckdb::LogicalExpressionGet>().expressions) Fold(row[binding.column_index]);
    }
  }

 private:
  // DuckDB would evaluate a VALUES list while planning, where nothing knows the column.
  void Fold(ExpressionPtr& value) {
    Follow(value, nullptr);
    if (!BoundCastExpression::IsCast(*value) || !value->IsFoldable()) return;
    try {
      value = duckdb::make_uniq<duckdb::BoundConstantExpression>(
          duckdb::ExpressionExecutor::EvaluateScalar(context_, *value));
    } catch (const std::exception& exception) {
      RethrowForColumn(exception, name_);
    }
  }

  duckdb::ClientContext& context_;
  std::string name_;
};

// `columns` is empty when `values` has one for each of the table's columns.
void CheckValuesOf(duckdb::ClientContext& context, const duckdb::TableCatalogEntry& table,
                   const duckdb::vector<duckdb::PhysicalIndex>& columns, duckdb::vector<ExpressionPtr>& values,
                   LogicalOperator& input) {
  for (size_t index = 0; index < values.size(); ++index) {
    const duckdb::PhysicalIndex column = columns.empty() ? duckdb::PhysicalIndex(index) : columns[index];
    AssignmentChecker(context, table.GetColumns().GetColumn(column)).Follow(values[index], &input);
  }
}

}  // namespace

void CheckAssignments(duckdb::ClientContext& context, LogicalOperator& write) {
  if (write.children.empty()) return;
  LogicalOperator& input = *write.children[0];
  if (write.type == LogicalOperatorType::LOGICAL_INSERT) {
    const duckdb::ColumnList& columns = write.Cast<duckdb::LogicalInsert>().table.GetColumns();
    const auto bindings = input.GetColumnBindings();
    for (size_t index = 0; index < bindings.size(); ++index) {
      AssignmentChecker(context, columns.GetColumn(duckdb::PhysicalIndex(index))).Follow(bindings[index], input);
    }
  } else if (write.type == LogicalOperatorType::LOGICAL_UPDATE) {
    auto& update = write.Cast<duckdb::LogicalUpdate>();
    CheckValuesOf(context, update.table, update.columns, update.expressions, input);
  } else if (write.type == LogicalOperatorType::LOGICAL_MERGE_INTO) {
    auto& merge = write.Cast<duckdb::LogicalMergeInto>();
    for (auto& [when, actions] : merge.actions) {
      for (auto& action : actions) CheckValuesOf(context, merge.table, action->columns, action->expressions, input);
    }
  }
}

}  // namespace lakebed::sql

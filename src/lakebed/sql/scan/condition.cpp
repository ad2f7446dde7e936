#include "lakebed/sql/scan/condition.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "duckdb/planner/expression/bound_columnref_expression.hpp"
#include "duckdb/planner/expression/bound_conjunction_expression.hpp"
#include "duckdb/planner/expression/bound_function_expression.hpp"
#include "duckdb/planner/expression/bound_reference_expression.hpp"
#include "duckdb/planner/expression_iterator.hpp"
#include "duckdb/planner/filter/expression_filter.hpp"
#include "duckdb/planner/filter/table_filter_functions.hpp"
#include "lakebed/parquet/file_scan.hpp"
#include "lakebed/sql/scan/join_keys.hpp"
#include "lakebed/sql/scan/to_predicate.hpp"

namespace lakebed::sql {
namespace {

using duckdb::BoundConjunctionExpression;
using duckdb::BoundReferenceExpression;
using duckdb::Expression;
using duckdb::ExpressionFilter;
using duckdb::ExpressionIterator;
using duckdb::ExpressionType;

// The part of a scan's filter that stays fixed and valid without the plan, unlike a limit's moving bound. May be null.
duckdb::unique_ptr<Expression> LastingPart(const Expression& filter) {
  if (ExpressionFilter::IsRootOptionalExpression(filter)) {
    const auto child = ExpressionFilter::GetOptionalFilterChild(filter);
    return child ? LastingPart(*child) : nullptr;
  }
  if (filter.GetExpressionClass() == duckdb::ExpressionClass::BOUND_CONJUNCTION) {
    auto result = duckdb::make_uniq<BoundConjunctionExpression>(filter.GetExpressionType());
    auto& parts = result->GetChildrenMutable();
    for (const auto& child : filter.Cast<BoundConjunctionExpression>().GetChildren()) {
      if (auto part = LastingPart(*child)) {
        parts.push_back(std::move(part));
      } else if (filter.GetExpressionType() == ExpressionType::CONJUNCTION_OR) {
        return nullptr;
      }
    }
    if (parts.empty()) return nullptr;
    return parts.size() == 1 ? std::move(parts[0]) : std::move(result);
  }
  if (filter.GetExpressionClass() == duckdb::ExpressionClass::BOUND_FUNCTION) {
    const auto& call = filter.Cast<duckdb::BoundFunctionExpression>();
    if (call.Function().GetName() == duckdb::PrefixRangeScalarFun::NAME) return CoverJoinKeys(call);
  }
  const bool transient = ExpressionFilter::ContainsInternalFunction(filter, duckdb::DynamicFilterScalarFun::NAME) ||
                         ExpressionFilter::ContainsInternalFunction(filter, duckdb::PrefixRangeScalarFun::NAME);
  return transient ? nullptr : filter.Copy();
}

// A row on which the test fails with an error counts, since it would have changed the statement's outcome too.
bool AnyRowPasses(duckdb::ExpressionExecutor& test, duckdb::DataChunk& rows) {
  duckdb::SelectionVector passed(rows.size());
  try {
    return test.SelectExpression(rows, passed) > 0;
  } catch (const duckdb::Exception&) {
    return true;
  }
}

}  // namespace

void ScanCondition::Add(const duckdb::vector<duckdb::unique_ptr<Expression>>& filters, duckdb::TableIndex table,
                        const duckdb::vector<duckdb::ColumnIndex>& columns) {
  for (const auto& filter : filters) {
    if (filter->HasParameter() || filter->HasSubquery() || !filter->IsConsistent()) continue;
    bool own_columns = true;
    auto test = filter->Copy();
    ExpressionIterator::VisitExpressionMutable<duckdb::BoundColumnRefExpression>(test, [&](auto& column, auto& slot) {
      const duckdb::ColumnBinding binding = column.Binding();
      own_columns = own_columns && binding.table_index == table && column.Depth() == 0 &&
                    binding.column_index < columns.size() && !columns[binding.column_index].IsVirtualColumn();
      if (!own_columns) return;
      slot = duckdb::make_uniq<BoundReferenceExpression>(column.GetReturnType(),
                                                         columns[binding.column_index].GetPrimaryIndex());
    });
    if (own_columns) AddTest(std::move(test));
  }
}

void ScanCondition::Add(const duckdb::TableFilterSet& filters, const duckdb::vector<duckdb::ColumnIndex>& columns,
                        const Schema& schema) {
  for (const auto& entry : filters) {
    const duckdb::ColumnIndex& column = columns[entry.GetIndex()];
    if (column.IsVirtualColumn()) continue;
    auto test = LastingPart(*ExpressionFilter::GetExpressionFilter(entry.Filter(), "ScanCondition").expr);
    if (!test || !test->IsConsistent()) continue;
    const size_t position = column.GetPrimaryIndex();
    ExpressionFilter::ReplaceExpressionRecursive(test,
                                                 BoundReferenceExpression(schema.fields[position].type, position));
    AddTest(std::move(test));
  }
}

void ScanCondition::AddTest(duckdb::unique_ptr<Expression> test) {
  if (std::ranges::none_of(tests_, [&](const auto& known) { return known->Equals(*test); })) {
    tests_.emplace_back(test.release());
  }
}

Predicate ScanCondition::Bounds(const Schema& schema) const {
  std::vector<Predicate> parts;
  parts.reserve(tests_.size());
  for (const auto& test : tests_) parts.push_back(ToPredicate(*test, schema));
  return Predicate::And(std::move(parts));
}

ReadCondition ScanCondition::ToRead(Runtime& runtime, Predicate bounds, std::shared_ptr<const Schema> schema) const {
  ReadCondition read{.bounds = bounds};
  if (tests_.empty()) return read;
  read.matches_any = [&runtime, condition = *this, bounds = std::move(bounds), schema = std::move(schema)](
                         const ViewPtr& rows) { return condition.MatchesAny(runtime, bounds, *schema, *rows); };
  return read;
}

bool ScanCondition::MatchesAny(Runtime& runtime, const Predicate& bounds, const Schema& schema,
                               const TableView& rows) const {
  const FileSet files = rows.Files(FileFilter(rows.metadata(), bounds));
  if (files.empty()) return false;
  const auto context = parquet::NewContext(runtime);
  parquet::ScanRequest request{*context, runtime.storage(), schema, &rows.metadata()};
  request.columns.push_back({.kind = parquet::ScanColumn::Kind::kNothing});

  BoundConjunctionExpression all(ExpressionType::CONJUNCTION_AND);
  std::map<size_t, size_t> slots;
  for (const auto& test : tests_) {
    ExpressionIterator::VisitExpressionMutable<BoundReferenceExpression>(
        all.GetChildrenMutable().emplace_back(test->Copy()), [&](BoundReferenceExpression& column, auto&) {
          const auto [slot, is_new] = slots.emplace(column.Index(), request.columns.size());
          if (is_new) request.columns.push_back({.field = duckdb::ColumnIndex(column.Index())});
          column.IndexMutable() = slot->second;
        });
  }
  duckdb::ExpressionExecutor test(*context, tests_.size() == 1 ? *all.GetChildren()[0] : all);

  return std::ranges::any_of(files, [&](const DataFile& file) {
    const auto scan = std::make_shared<parquet::FileScan>(request, file, rows.DeletedRows(file));
    parquet::FileScan::Cursor cursor;
    bool found = false;
    const auto look = [&](duckdb::DataChunk& chunk) {
      found = AnyRowPasses(test, chunk);
      return !found;
    };
    while (scan->VisitRowGroup(cursor, look)) continue;
    return found;
  });
}

}  // namespace lakebed::sql

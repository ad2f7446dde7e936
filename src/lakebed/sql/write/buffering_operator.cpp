#include "lakebed/sql/write/buffering_operator.hpp"

#include <optional>
#include <utility>

#include "duckdb/execution/physical_plan_generator.hpp"
#include "duckdb/parser/statement/logical_plan_statement.hpp"
#include "duckdb/planner/operator/logical_extension_operator.hpp"

namespace lakebed::sql {
namespace {

struct BufferCursor : duckdb::GlobalSourceState {
  std::optional<duckdb::ColumnDataScanState> scan;
};

class FactoryOperator : public duckdb::LogicalExtensionOperator {
 public:
  FactoryOperator(duckdb::vector<duckdb::LogicalType> own_types, OperatorFactory factory)
      : own_types_(std::move(own_types)), factory_(std::move(factory)) {}

  duckdb::PhysicalOperator& CreatePlan(duckdb::ClientContext& context,
                                       duckdb::PhysicalPlanGenerator& planner) override {
    return factory_(context, planner, children.empty() ? nullptr : &planner.CreatePlan(*children[0]));
  }

  duckdb::vector<duckdb::ColumnBinding> GetColumnBindings() override {
    return children.empty() ? GenerateColumnBindings(duckdb::TableIndex(0), own_types_.size())
                            : children[0]->GetColumnBindings();
  }

  bool RequireOptimizer() const override { return false; }
  bool SupportSerialization() const override { return false; }
  std::string GetName() const override { return "LAKEBED"; }

 protected:
  void ResolveTypes() override { types = children.empty() ? own_types_ : children[0]->types; }

 private:
  duckdb::vector<duckdb::LogicalType> own_types_;
  OperatorFactory factory_;
};

}  // namespace

BufferingOperator::BufferingOperator(duckdb::PhysicalPlan& plan, duckdb::ClientContext& context,
                                     duckdb::PhysicalOperator& child)
    : duckdb::PhysicalOperator(plan, duckdb::PhysicalOperatorType::EXTENSION, child.types, child.estimated_cardinality),
      buffer_(std::make_unique<duckdb::ColumnDataCollection>(context, child.types)) {
  children.push_back(child);
}

duckdb::SinkResultType BufferingOperator::Sink(duckdb::ExecutionContext& /*context*/, duckdb::DataChunk& rows,
                                               duckdb::OperatorSinkInput& /*input*/) const {
  buffer_->Append(rows);
  return duckdb::SinkResultType::NEED_MORE_INPUT;
}

duckdb::unique_ptr<duckdb::GlobalSourceState> BufferingOperator::GetGlobalSourceState(
    duckdb::ClientContext& /*context*/) const {
  return duckdb::make_uniq<BufferCursor>();
}

duckdb::SourceResultType BufferingOperator::GetDataInternal(duckdb::ExecutionContext& /*context*/,
                                                            duckdb::DataChunk& rows,
                                                            duckdb::OperatorSourceInput& input) const {
  auto& scan = input.global_state.Cast<BufferCursor>().scan;
  if (!scan) buffer_->InitializeScan(scan.emplace());
  return buffer_->Scan(*scan, rows) ? duckdb::SourceResultType::HAVE_MORE_OUTPUT : duckdb::SourceResultType::FINISHED;
}

duckdb::unique_ptr<duckdb::LogicalOperator> WrapOperator(duckdb::unique_ptr<duckdb::LogicalOperator> child,
                                                         OperatorFactory factory) {
  auto wrapper = duckdb::make_uniq<FactoryOperator>(child->types, std::move(factory));
  if (child->has_estimated_cardinality) wrapper->SetEstimatedCardinality(child->estimated_cardinality);
  wrapper->children.push_back(std::move(child));
  return wrapper;
}

duckdb::unique_ptr<duckdb::SQLStatement> StatementFor(duckdb::PhysicalOperator& plan) {
  auto root = duckdb::make_uniq<FactoryOperator>(
      plan.types,
      [&plan](duckdb::ClientContext&, duckdb::PhysicalPlanGenerator&,
              duckdb::PhysicalOperator*) -> duckdb::PhysicalOperator& { return plan; });
  root->ResolveOperatorTypes();
  return duckdb::make_uniq<duckdb::LogicalPlanStatement>(std::move(root));
}

}  // namespace lakebed::sql

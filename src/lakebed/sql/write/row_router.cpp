#include "lakebed/sql/write/row_router.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "duckdb/common/error_data.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/parquet/reader.hpp"

namespace lakebed::sql {
namespace {

using duckdb::DataChunk;
using duckdb::ExpressionExecutor;
using duckdb::MergeActionType;

// The positions in `WritePlan::row_id`.
constexpr size_t kFileNumberSlot = 0;
constexpr size_t kPositionSlot = 1;
constexpr size_t kLineageIdSlot = 2;

std::unique_ptr<ExpressionExecutor> ExecutorFor(duckdb::ClientContext& context, const ExpressionPtr& expression) {
  return expression ? std::make_unique<ExpressionExecutor>(context, *expression) : nullptr;
}

void ReferenceChunk(DataChunk& target, DataChunk& source) {
  if (target.ColumnCount() == 0) target.InitializeEmpty(source.GetTypes());
  target.Reference(source);
}

}  // namespace

struct RowRouter::ActionState {
  const WriteAction* action = nullptr;
  std::unique_ptr<ExpressionExecutor> condition;
  std::unique_ptr<ExpressionExecutor> values;
  std::unique_ptr<DataChunk> output = std::make_unique<DataChunk>();
};

struct RowRouter::BranchState {
  const WriteBranch* branch = nullptr;
  std::unique_ptr<ExpressionExecutor> condition;
  std::vector<ActionState> actions;
};

RowRouter::RowRouter(duckdb::ClientContext& context, const WritePlan& plan, TableEdit& edit, Observer observer)
    : context_(context),
      plan_(plan),
      edit_(edit),
      observer_(std::move(observer)),
      row_id_executor_(context),
      inserts_(edit.NewSink(TableEdit::Incoming::kInserted)),
      updates_(edit.NewSink(TableEdit::Incoming::kUpdated)) {
  duckdb::vector<LogicalType> id_types;
  for (const ExpressionPtr& expression : plan.row_id) {
    row_id_executor_.AddExpression(*expression);
    id_types.push_back(expression->GetReturnType());
  }
  if (!id_types.empty()) row_ids_.Initialize(context, id_types);

  for (const WriteBranch& branch : plan.branches) {
    BranchState& branch_state =
        branches_.emplace_back(BranchState{&branch, ExecutorFor(context, branch.condition), {}});
    for (const WriteAction& action : branch.actions) {
      ActionState& state = branch_state.actions.emplace_back();
      state.action = &action;
      state.condition = ExecutorFor(context, action.condition);
      state.values = std::make_unique<ExpressionExecutor>(context);
      duckdb::vector<LogicalType> types;
      for (const ExpressionPtr& value : action.values) {
        state.values->AddExpression(*value);
        types.push_back(value->GetReturnType());
      }
      if (action.type == MergeActionType::MERGE_UPDATE && edit.metadata().rules.row_lineage) {
        types.insert(types.end(), 2, LogicalType::BIGINT);
      }
      if (!types.empty()) state.output->Initialize(context, types);
    }
  }
}

RowRouter::~RowRouter() = default;

void RowRouter::Split(ExpressionExecutor* condition, DataChunk& rows, DataChunk& chosen) {
  ReferenceChunk(chosen, rows);
  const duckdb::idx_t count = rows.size();
  if (condition == nullptr) return rows.SetCardinalityUnsafe(0);
  duckdb::SelectionVector passed(count);
  duckdb::SelectionVector failed(count);
  const duckdb::idx_t found = condition->SelectExpression(rows, &passed, &failed, nullptr, count);
  if (found == count) return rows.SetCardinalityUnsafe(0);
  if (found == 0) return chosen.SetCardinalityUnsafe(0);
  chosen.Slice(passed, found);
  rows.Slice(failed, count - found);
}

void RowRouter::Append(DataChunk& rows) {
  DataChunk unrouted;
  ReferenceChunk(unrouted, rows);
  for (BranchState& branch : branches_) {
    if (unrouted.size() == 0) return;
    DataChunk waiting;
    Split(branch.condition.get(), unrouted, waiting);
    for (ActionState& action : branch.actions) {
      if (waiting.size() == 0) break;
      DataChunk chosen;
      Split(action.condition.get(), waiting, chosen);
      if (chosen.size() > 0) Act(*branch.branch, action, chosen);
    }
  }
}

void RowRouter::Flush() {
  inserts_->Flush();
  updates_->Flush();
}

void RowRouter::Act(const WriteBranch& branch, ActionState& state, DataChunk& rows) {
  DataChunk& output = *state.output;
  switch (state.action->type) {
    case MergeActionType::MERGE_INSERT:
      Evaluate(state, rows);
      inserts_->Append(output);
      if (observer_) observer_(output, "INSERT");
      break;
    case MergeActionType::MERGE_UPDATE:
      Claim(branch, TableEdit::Fate::kUpdated, rows);
      if (rows.size() == 0) break;
      Evaluate(state, rows);
      if (edit_.metadata().rules.row_lineage) {
        // The row keeps its id. With no last update of its own, it takes that of its new file.
        const size_t first = state.action->values.size();
        output.data[first].Reference(row_ids_.data[kLineageIdSlot]);
        output.data[first + 1].Reference(Value(LogicalType::BIGINT), duckdb::count_t(rows.size()));
      }
      updates_->Append(output);
      if (observer_) observer_(output, "UPDATE");
      break;
    case MergeActionType::MERGE_DELETE:
      Claim(branch, TableEdit::Fate::kDeleted, rows);
      break;
    case MergeActionType::MERGE_ERROR:
      if (state.action->values.empty()) throw Error(ErrorKind::kConstraint, "A row met the MERGE's ERROR clause");
      output.Reset();
      state.values->Execute(rows, output);
      throw Error(ErrorKind::kConstraint, "A row met the MERGE's ERROR clause: ", output.GetValue(0, 0));
    default:
      break;
  }
}

void RowRouter::Claim(const WriteBranch& branch, TableEdit::Fate fate, DataChunk& rows) {
  const duckdb::idx_t count = rows.size();
  row_ids_.Reset();
  row_id_executor_.Execute(rows, row_ids_);
  duckdb::SelectionVector fresh(count);
  const duckdb::idx_t claimed = edit_.Claim(row_ids_.data[kFileNumberSlot], row_ids_.data[kPositionSlot], count, fate,
                                            plan_.kind == WritePlan::Kind::kDelete ? nullptr : &fresh);
  if (claimed == count) return;
  if (branch.refuses_repeats) {
    duckdb::idx_t repeated = 0;
    while (repeated < claimed && fresh.get_index(repeated) == repeated) ++repeated;
    RefuseRepeat(repeated);
  }
  rows.Slice(fresh, claimed);
  row_ids_.Slice(fresh, claimed);
}

void RowRouter::Evaluate(ActionState& state, DataChunk& rows) {
  DataChunk& output = *state.output;
  output.Reset();
  state.values->SetChunk(rows);
  for (size_t column = 0; column < state.action->values.size(); ++column) {
    try {
      state.values->ExecuteExpression(column, output.data[column]);
    } catch (const std::exception& exception) {
      RethrowForColumn(exception, edit_.metadata().schema.fields[column].name);
    }
  }
  output.SetChildCardinality(rows.size());
}

void RowRouter::RefuseRepeat(duckdb::idx_t row) {
  const TableMetadata& metadata = edit_.metadata();
  Schema key = metadata.schema;
  std::erase_if(key.fields, [&](const Field& field) {
    return std::ranges::none_of(plan_.statement.key_names, [&](const std::string& name) {
      return duckdb::StringUtil::CIEquals(name, field.name);
    });
  });
  if (key.fields.empty()) key = metadata.schema;
  std::vector<size_t> columns(key.fields.size());
  std::iota(columns.begin(), columns.end(), 0);

  const DataFile file = plan_.target->File(row_ids_.GetValue(kFileNumberSlot, row).GetValue<uint64_t>());
  const auto position = row_ids_.GetValue(kPositionSlot, row).GetValue<int64_t>();
  std::string described;
  parquet::ReadDataFile(GetRuntime(context_), metadata, file, key, [&](DataChunk& chunk, int64_t first_row) {
    const auto offset = static_cast<duckdb::idx_t>(position - first_row);
    if (offset < chunk.size()) described = DescribeRow(key, columns, chunk, offset);
  });
  throw Error(ErrorKind::kConstraint, "MERGE found several source rows for the target row with ", described,
              ", so its new values are ambiguous. Keep one source row for each key, such as with QUALIFY row_number() "
              "OVER (PARTITION BY key ORDER BY time DESC) = 1.");
}

void RethrowForColumn(const std::exception& exception, const std::string& column) {
  const duckdb::ErrorData error(exception);
  if (error.Type() != duckdb::ExceptionType::CONVERSION && error.Type() != duckdb::ExceptionType::OUT_OF_RANGE) throw;
  throw duckdb::Exception({{"lakebed", "schema"}}, error.Type(),
                          Concat("Cannot write column ", column, ": ", error.RawMessage()));
}

}  // namespace lakebed::sql

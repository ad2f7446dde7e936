// `CALL lakebed_write(...)` is planned as the INSERT or CREATE TABLE that it stands for. One look at the table thus
// decides between them and serves the write, which streams, shows progress and is interrupted like any other.

#include <utility>

#include "duckdb/main/config.hpp"
#include "duckdb/parser/expression/constant_expression.hpp"
#include "duckdb/parser/expression/function_expression.hpp"
#include "duckdb/parser/parser.hpp"
#include "duckdb/parser/query_node/select_node.hpp"
#include "duckdb/parser/statement/call_statement.hpp"
#include "duckdb/parser/tableref/emptytableref.hpp"
#include "duckdb/planner/planner_extension.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/sql/ingest/ingest.hpp"
#include "lakebed/sql/ingest/target.hpp"
#include "lakebed/sql/ingest/write_request.hpp"
#include "lakebed/sql/write/write_statement.hpp"

namespace lakebed::sql {
namespace {

constexpr const char* kWriteFunction = "lakebed_write";

struct PendingWrite : duckdb::ClientContextState {
  static PendingWrite& Get(duckdb::ClientContext& context) {
    return *context.registered_state->GetOrCreate<PendingWrite>(kWriteFunction);
  }

  bool is_expected = false;
  std::optional<WriteRequest> request;
};

void ExpectWrite(duckdb::PlannerExtensionInput& input, duckdb::SQLStatement& statement) {
  PendingWrite& pending = PendingWrite::Get(input.context);
  pending.request.reset();
  pending.is_expected =
      statement.type == duckdb::StatementType::CALL_STATEMENT &&
      statement.Cast<duckdb::CallStatement>().function->Cast<duckdb::FunctionExpression>().FunctionName() ==
          kWriteFunction;
}

// Stands for a result without even a count, which it remains if there is nothing to do.
duckdb::unique_ptr<duckdb::TableRef> NoteWrite(duckdb::ClientContext& context, const Arguments& arguments) {
  PendingWrite& pending = PendingWrite::Get(context);
  if (!std::exchange(pending.is_expected, false)) {
    throw Error(ErrorKind::kInvalidInput, kWriteFunction, " is a statement of its own. Run it with CALL.");
  }
  pending.request.emplace(arguments);
  auto select = duckdb::make_uniq<duckdb::SelectNode>();
  select->select_list.push_back(duckdb::ConstantExpression::FromValue(Value::BIGINT(0)));
  select->select_list.back()->SetAlias("Count");
  select->from_table = duckdb::make_uniq<duckdb::EmptyTableRef>();
  select->where_clause = duckdb::ConstantExpression::FromValue(Value::BOOLEAN(false));
  return SubqueryOf(std::move(select));
}

void PlanWriteCall(duckdb::PlannerExtensionInput& input, duckdb::BoundStatement& bound) {
  duckdb::ClientContext& context = input.context;
  const std::optional<WriteRequest> request = std::exchange(PendingWrite::Get(context).request, std::nullopt);
  if (!request) return;
  if (const std::optional<std::string> sql = WriteSql(context, *request)) {
    duckdb::Parser parser(context, duckdb::IdentifierCaseMode::PRESERVE_CASE);
    parser.ParseQuery(*sql);
    duckdb::SQLStatement& statement = *parser.statements.at(0);
    const auto binder = duckdb::Binder::CreateBinder(context, input.binder);
    PrepareWrite(*binder, statement);
    WriteStatement& write = CurrentWrite(context);
    write.batch = request->batch;
    if (statement.type == duckdb::StatementType::CREATE_STATEMENT) {
      using Mode = WriteRequest::Mode;
      write.operation.name = "WRITE";
      write.operation.parameters["mode"] = request->mode == Mode::kError    ? "ErrorIfExists"
                                           : request->mode == Mode::kIgnore ? "Ignore"
                                           : request->mode == Mode::kAppend ? "Append"
                                                                            : "Overwrite";
      // A new table has no rows to replace, but its first ones must meet the condition too.
      if (!request->replace_where.empty()) {
        write.overwrite.predicate.reset(parser.ParseExpressionList(request->replace_where).at(0).release());
      }
    }
    bound = binder->Bind(statement);
  }
  input.binder.GetStatementProperties().return_type = duckdb::StatementReturnType::CHANGED_ROWS;
}

}  // namespace

void RegisterWriteCall(duckdb::ExtensionLoader& loader) {
  RegisterCommand(loader, {.name = kWriteFunction, .parameters = WriteRequest::Parameters(), .query = NoteWrite});
  duckdb::PlannerExtension planner;
  planner.pre_bind_function = ExpectWrite;
  planner.post_bind_function = PlanWriteCall;
  duckdb::PlannerExtension::Register(loader.GetDatabaseInstance().config, std::move(planner));
}

}  // namespace lakebed::sql

#include "lakebed/sql/ingest/ingest.hpp"

#include <utility>

#include "duckdb/main/database.hpp"
#include "duckdb/parser/statement/set_statement.hpp"
#include "duckdb/planner/binder.hpp"
#include "duckdb/planner/planner_extension.hpp"
#include "lakebed/sql/catalog/session.hpp"

namespace lakebed::sql {
namespace {

// The Python package sets these on its caller's connection, and must put them back even if it aborted the transaction.
void AllowSettingsAfterFailure(duckdb::PlannerExtensionInput& input, duckdb::SQLStatement& statement) {
  if (statement.type != duckdb::StatementType::SET_STATEMENT) return;
  const auto& name = statement.Cast<duckdb::SetStatement>().name;
  if (name == "errors_as_json" || name == kMessageSetting) {
    input.binder.GetStatementProperties().requires_valid_transaction = false;
  }
}

}  // namespace

void RegisterIngest(duckdb::ExtensionLoader& loader) {
  RegisterConvert(loader);
  RegisterExactValues(loader);
  RegisterLookups(loader);
  RegisterSharedWork(loader);
  RegisterWriteCall(loader);
  duckdb::PlannerExtension planner;
  planner.pre_bind_function = AllowSettingsAfterFailure;
  duckdb::PlannerExtension::Register(loader.GetDatabaseInstance().config, std::move(planner));
}

}  // namespace lakebed::sql

// Some statements are DuckDB's for its own tables and Lakebed's for Delta and Iceberg ones. Only the catalog can tell
// which, so they change hands while they are bound.

#include <array>

#include "duckdb/catalog/catalog.hpp"
#include "duckdb/catalog/catalog_entry/table_catalog_entry.hpp"
#include "duckdb/common/string_util.hpp"
#include "duckdb/main/config.hpp"
#include "duckdb/parser/expression/constant_expression.hpp"
#include "duckdb/parser/statement/call_statement.hpp"
#include "duckdb/parser/statement/explain_statement.hpp"
#include "duckdb/parser/tableref/basetableref.hpp"
#include "duckdb/planner/binder.hpp"
#include "duckdb/planner/operator/logical_alter.hpp"
#include "duckdb/planner/operator/logical_create_table.hpp"
#include "duckdb/planner/operator/logical_vacuum.hpp"
#include "duckdb/planner/planner_extension.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/sql/catalog/alter_table.hpp"
#include "lakebed/sql/catalog/lake_catalog.hpp"
#include "lakebed/sql/functions/command.hpp"
#include "lakebed/sql/functions/routing.hpp"
#include "lakebed/sql/functions/table_names.hpp"
#include "lakebed/sql/grammar/alteration.hpp"
#include "lakebed/sql/grammar/call.hpp"
#include "lakebed/sql/grammar/table_options.hpp"

namespace lakebed::sql {
namespace {

using duckdb::BoundStatement;
using duckdb::Identifier;
using duckdb::LogicalOperatorType;
using duckdb::OnEntryNotFound;
using duckdb::PlannerExtensionInput;

constexpr const char* kProcedurePrefix = "lakebed_system_";

bool IsLakeCatalog(duckdb::Catalog& catalog) { return LakeCatalog::From(catalog) != nullptr; }

bool HasTableFunction(duckdb::ClientContext& context, const std::string& name) {
  const duckdb::QualifiedName qualified(Identifier::SystemCatalog(), Identifier::DefaultSchema(), Identifier(name));
  const duckdb::EntryLookupInfo lookup(duckdb::CatalogType::TABLE_FUNCTION_ENTRY, qualified);
  return duckdb::Catalog::GetEntry(context, lookup, OnEntryNotFound::RETURN_NULL) != nullptr;
}

// Spark writes a procedure's options as map('key', 'value', ...), which DuckDB's function of that name does not take.
void TranslateSparkMap(duckdb::ParsedExpression& argument) {
  if (argument.GetExpressionClass() != duckdb::ExpressionClass::FUNCTION) return;
  auto& map = argument.Cast<duckdb::FunctionExpression>();
  auto& items = map.GetArgumentsMutable();
  if (map.FunctionName() != "map" || items.empty() || items.size() % 2 != 0 ||
      items[0].GetExpression().GetExpressionClass() != duckdb::ExpressionClass::CONSTANT) {
    return;
  }
  std::array<duckdb::vector<duckdb::unique_ptr<duckdb::ParsedExpression>>, 2> lists;
  for (size_t index = 0; index < items.size(); ++index) {
    lists.at(index % 2).push_back(std::move(items[index].GetExpressionMutable()));
  }
  items.clear();
  for (auto& list : lists) {
    items.emplace_back(duckdb::make_uniq_base<duckdb::ParsedExpression, duckdb::FunctionExpression>(
        Identifier("list_value"), std::move(list)));
  }
}

// `system` is also the name of DuckDB's own catalog, whose functions stay as they are.
void RouteProcedure(PlannerExtensionInput& input, duckdb::SQLStatement& statement) {
  if (statement.type == duckdb::StatementType::EXPLAIN_STATEMENT) {
    return RouteProcedure(input, *statement.Cast<duckdb::ExplainStatement>().stmt);
  }
  if (statement.type != duckdb::StatementType::CALL_STATEMENT) return;
  auto& call = statement.Cast<duckdb::CallStatement>().function->Cast<duckdb::FunctionExpression>();
  const duckdb::QualifiedName name = call.GetQualifiedName();
  if (name.Path().size() > 3 || name.Schema() != "system") return;
  if (!name.Catalog().empty() && !IsLakeCatalog(duckdb::Catalog::GetCatalog(input.context, name.Catalog()))) return;
  const std::string function = kProcedurePrefix + name.Name();
  if (!HasTableFunction(input.context, function)) {
    if (name.Catalog().empty()) return;
    throw Error(ErrorKind::kNotFound, "There is no procedure system.", name.Name().GetIdentifierName(),
                ". duckdb_functions() lists those there are, as ", kProcedurePrefix, "...");
  }
  for (auto& argument : call.GetArgumentsMutable()) TranslateSparkMap(*argument.GetExpressionMutable());
  auto catalog = duckdb::ConstantExpression::String(name.Catalog().GetIdentifierName());
  catalog->SetAlias("catalog");
  call.GetArgumentsMutable().emplace_back("catalog", std::move(catalog));
  call.SetQualifiedName(Identifier(function));
}

// DuckDB's ALTER returns nothing, and so could not pass on the format's notice.
std::optional<BoundStatement> RouteAlter(PlannerExtensionInput& input, const duckdb::AlterInfo& info) {
  if (info.type != duckdb::AlterType::ALTER_TABLE) return std::nullopt;
  const auto form = info.Cast<duckdb::AlterTableInfo>().alter_table_type;
  if (form == duckdb::AlterTableType::RENAME_TABLE) return std::nullopt;
  const duckdb::EntryLookupInfo lookup(duckdb::CatalogType::TABLE_ENTRY, info.GetQualifiedName());
  auto entry = duckdb::Catalog::GetEntry(input.context, lookup, OnEntryNotFound::RETURN_NULL);
  if (!entry) return std::nullopt;
  if (!IsLakeCatalog(entry->ParentCatalog())) {
    if (form != LakeAlterInfo::kType) return std::nullopt;
    throw Error(ErrorKind::kUnsupported, info.GetQualifiedName().ToString(),
                " is not a Delta or Iceberg table, and only those support ", info.Cast<LakeAlterInfo>().clause);
  }
  // DuckDB expands some forms of ADD COLUMN into several statements, of which only the last may return rows.
  if (!input.context.ActiveQueryIsLastStatement()) return std::nullopt;
  const std::shared_ptr<const duckdb::AlterInfo> shared(info.Copy().release());
  const auto run = [shared](duckdb::ClientContext& context, const Arguments&) {
    const auto table = OpenTable::Resolve(context, duckdb::IdentifiersToStrings(shared->GetQualifiedName().Path()));
    const std::string notice = AlterTable(context, *table, *shared);
    return notice.empty() ? ResultRows() : ResultRows{{Value(notice)}};
  };
  return PlanCommand(input.binder,
                     {.name = "lakebed_alter", .columns = {{"notice", LogicalType::VARCHAR}}, .run = run});
}

std::optional<BoundStatement> RouteVacuum(PlannerExtensionInput& input, duckdb::LogicalVacuum& vacuum) {
  if (!vacuum.HasTable() || !IsLakeCatalog(vacuum.GetTable().ParentCatalog())) return std::nullopt;
  if (vacuum.GetInfo().options.analyze) {
    // Every write keeps the statistics current.
    const auto nothing = [](duckdb::ClientContext&, const Arguments&) { return ResultRows(); };
    return PlanCommand(input.binder,
                       {.name = "lakebed_analyze", .columns = {{"Success", LogicalType::BOOLEAN}}, .run = nothing});
  }
  const auto& name = vacuum.GetInfo().ref->Cast<duckdb::BaseTableRef>().GetQualifiedName();
  const auto call = Call("lakebed_vacuum", duckdb::IdentifiersToStrings(name.Path())).Statement();
  return duckdb::Binder::CreateBinder(input.context, input.binder)->Bind(*call);
}

void RefuseForeignClauses(duckdb::LogicalCreateTable& create) {
  duckdb::Catalog& catalog = create.schema.ParentCatalog();
  if (IsLakeCatalog(catalog)) return;
  for (const auto& [key, value] : create.info->Base().options) {
    if (!key.starts_with(kOptionPrefix)) continue;
    throw Error(
        ErrorKind::kUnsupported,
        "USING, LOCATION, TBLPROPERTIES and identity columns are for Delta and Iceberg tables, and ",
        create.info->Base().temporary ? "a temporary table is neither" : "catalog " + catalog.GetName() + " holds none",
        ". Create the table in a catalog attached with TYPE lakebed");
  }
}

std::optional<BoundStatement> RoutePlan(PlannerExtensionInput& input, duckdb::LogicalOperator& plan) {
  switch (plan.type) {
    case LogicalOperatorType::LOGICAL_ALTER:
      return RouteAlter(input, *plan.Cast<duckdb::LogicalAlter>().info);
    case LogicalOperatorType::LOGICAL_VACUUM:
      return RouteVacuum(input, plan.Cast<duckdb::LogicalVacuum>());
    case LogicalOperatorType::LOGICAL_CREATE_TABLE:
      RefuseForeignClauses(plan.Cast<duckdb::LogicalCreateTable>());
      return std::nullopt;
    case LogicalOperatorType::LOGICAL_EXPLAIN:
      if (auto routed = RoutePlan(input, *plan.children.at(0))) plan.children[0] = std::move(routed->plan);
      return std::nullopt;
    default:
      return std::nullopt;
  }
}

void RouteBoundStatement(PlannerExtensionInput& input, BoundStatement& statement) {
  if (!statement.plan) return;
  if (auto routed = RoutePlan(input, *statement.plan)) {
    statement = std::move(*routed);
    input.binder.GetStatementProperties().return_type = duckdb::StatementReturnType::QUERY_RESULT;
  }
}

}  // namespace

void RegisterRouting(duckdb::ExtensionLoader& loader) {
  RegisterTableNaming(loader);
  duckdb::PlannerExtension routing;
  routing.pre_bind_function = RouteProcedure;
  routing.post_bind_function = RouteBoundStatement;
  duckdb::PlannerExtension::Register(duckdb::DBConfig::GetConfig(loader.GetDatabaseInstance()), routing);
}

}  // namespace lakebed::sql

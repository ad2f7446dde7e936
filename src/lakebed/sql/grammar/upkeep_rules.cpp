// Clean-up, compaction, checks, conversion, and dropping for good or taking it back.

#include "duckdb/parser/statement/vacuum_statement.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/model/sql_values.hpp"
#include "lakebed/sql/grammar/call.hpp"
#include "lakebed/sql/grammar/purge_marker.hpp"
#include "lakebed/sql/grammar/rules.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed::sql {
namespace {

Call& WithPredicate(Call& call, const Syntax& syntax) {
  const auto where = syntax.Find("LakeWhere");
  if (!where) return call;
  const ExpressionPtr predicate = (*where)["LakeValue"].Expression();
  if (predicate->HasParameter())
    throw Error(ErrorKind::kInvalidInput, "This WHERE takes no parameters: write the values out");
  return call.With("predicate", Value(predicate->ToString()));
}

StatementPtr VacuumWithOptions(const Syntax& syntax) {
  Call call("lakebed_vacuum", syntax.TableParts());
  if (syntax.All("LakeRetain").size() > 1) throw Error(ErrorKind::kInvalidInput, "VACUUM takes only one RETAIN");
  if (const auto retain = syntax.Find("LakeRetain")) {
    const double count = Value((*retain)["NumberLiteral"].Text()).GetValue<double>();
    call.With("retain_hours", Value::DOUBLE(retain->Has("DayKeyword") ? count * 24 : count));
  }
  return call.Flag("force", syntax.Has("FORCE")).Flag("dry_run", syntax.Has("LakeDryRun")).Statement();
}

// Any other plain VACUUM waits for the binder to tell whose table it names.
void RouteVacuumOfPath(const Syntax&, StatementPtr& statement) {
  const duckdb::VacuumInfo& info = *statement->Cast<duckdb::VacuumStatement>().info;
  if (!info.has_table || info.options.analyze || !info.columns.empty()) return;
  const auto parts = duckdb::IdentifiersToStrings(info.ref->Cast<duckdb::BaseTableRef>().GetQualifiedName().Path());
  const bool is_path = IsAbsolutePath(parts[0]) || parts[0].starts_with("./") || parts[0].starts_with("../");
  if (parts.size() == 1 && is_path) statement = Call("lakebed_vacuum", parts).Statement();
}

StatementPtr OptimizeStatement(const Syntax& syntax) {
  Call call("lakebed_optimize", syntax.TableParts());
  if (syntax.Has("ZORDER")) call.With("zorder_by", TextListValue(syntax.Texts("LakeColumnPath")));
  return WithPredicate(call, syntax).Statement();
}

StatementPtr ReorgStatement(const Syntax& syntax) {
  Call call("lakebed_reorg", syntax.TableParts());
  return WithPredicate(call, syntax).Statement();
}

StatementPtr VerifyStatement(const Syntax& syntax) { return Call("lakebed_verify", syntax.TableParts()).Statement(); }

StatementPtr GenerateStatement(const Syntax& syntax) {
  return Call("lakebed_generate_manifest", syntax.TableParts())
      .With("", Value(syntax["ColIdOrString"].Text()))
      .Statement();
}

StatementPtr ConvertStatement(const Syntax& syntax) {
  Call call("lakebed_convert_to_delta");
  call.With("", Value(syntax["TableName"].Text()));
  if (syntax.Has("PARTITIONED")) {
    std::vector<std::string> types;
    for (const Syntax& type : syntax.All("Type")) {
      types.push_back(duckdb::UnboundType::GetTypeExpression(type.As<LogicalType>())->ToString());
    }
    call.With("partition_names", TextListValue(syntax.Texts("ColId"))).With("partition_types", TextListValue(types));
  }
  return call.Flag("no_statistics", syntax.Has("STATISTICS")).Statement();
}

StatementPtr PurgeStatement(const Syntax& syntax) {
  auto statement = duckdb::make_uniq<duckdb::DropStatement>();
  duckdb::DropInfo& drop = *statement->info;
  drop.type = duckdb::CatalogType::TABLE_ENTRY;
  drop.SetQualifiedName(syntax["BaseTableName"].As<duckdb::unique_ptr<duckdb::BaseTableRef>>()->GetQualifiedName());
  if (syntax.Has("IfExists")) drop.if_not_found = duckdb::OnEntryNotFound::RETURN_NULL;
  drop.extra_drop_info = duckdb::make_uniq<PurgeMarker>();
  return statement;
}

StatementPtr UndropStatement(const Syntax& syntax) { return Call("lakebed_undrop", syntax.TableParts()).Statement(); }

}  // namespace

void AddUpkeepRules(Rules& rules) {
  rules.Amend("VacuumStatement", RouteVacuumOfPath);
  rules.RequireWhole("VacuumStatement");
  rules.Define("LakeRetain <- 'RETAIN' NumberLiteral (HourKeyword / DayKeyword)");
  rules.Statement("LakeVacuum <- 'VACUUM' 'TABLE'? BaseTableName (LakeRetain / 'FORCE' / 'FULL' / LakeDryRun)*",
                  VacuumWithOptions);

  rules.Define("LakeZOrder <- 'ZORDER' 'BY' (Parens(List(LakeColumnPath)) / List(LakeColumnPath))");
  rules.Statement("LakeOptimize <- 'OPTIMIZE' 'TABLE'? BaseTableName LakeWhere? LakeZOrder?", OptimizeStatement);
  rules.Statement("LakeReorg <- 'REORG' 'TABLE'? BaseTableName LakeWhere? 'APPLY' Parens('PURGE')", ReorgStatement);
  rules.Statement("LakeVerify <- 'VERIFY' 'TABLE'? BaseTableName", VerifyStatement);
  rules.Statement("LakeGenerate <- 'GENERATE' ColIdOrString 'FOR' 'TABLE' BaseTableName", GenerateStatement);
  rules.Statement(
      "LakeConvert <- 'CONVERT' 'TO' 'DELTA' ('PARQUET' '.')? TableName ('NO' 'STATISTICS')? "
      "('PARTITIONED' 'BY' Parens(List(ColId Type)))?",
      ConvertStatement);

  rules.RequireWhole("DropStatement");
  rules.Statement("LakePurge <- 'DROP' 'TABLE' IfExists? BaseTableName 'PURGE'", PurgeStatement);
  rules.Statement("LakeUndrop <- 'UNDROP' 'TABLE' BaseTableName", UndropStatement);
}

}  // namespace lakebed::sql

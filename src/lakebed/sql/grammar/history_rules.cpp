// Time travel, RESTORE, UNDO, branches and tags.

#include "duckdb/parser/tableref/at_clause.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/model/sql_values.hpp"
#include "lakebed/sql/grammar/call.hpp"
#include "lakebed/sql/grammar/rules.hpp"

namespace lakebed::sql {
namespace {

// A bare name stands for a branch or tag.
ExpressionPtr VersionIn(const Syntax& syntax) {
  ExpressionPtr version = syntax["LakeValue"].Expression();
  if (version->GetExpressionClass() != duckdb::ExpressionClass::COLUMN_REF) return version;
  const auto& name = version->Cast<duckdb::ColumnRefExpression>();
  if (name.IsQualified()) return version;
  return duckdb::ConstantExpression::String(name.GetColumnName().GetIdentifierName());
}

bool IsByVersion(const Syntax& as_of) { return as_of.Has("VERSION") || as_of.Has("SYSTEM_VERSION"); }

ExpressionPtr PointIn(const Syntax& as_of) {
  return IsByVersion(as_of) ? VersionIn(as_of) : as_of["LakeValue"].Expression();
}

duckdb::unique_ptr<duckdb::TableRef> TableAsOf(const Syntax& syntax) {
  auto table = syntax["BaseTableName"].As<duckdb::unique_ptr<duckdb::BaseTableRef>>();
  const Syntax as_of = syntax["LakeAsOf"];
  table->at_clause = duckdb::make_uniq<duckdb::AtClause>(IsByVersion(as_of) ? "VERSION" : "TIMESTAMP", PointIn(as_of));
  if (const auto prefix = syntax.Find("TableAliasColon")) table->alias = prefix->As<duckdb::Identifier>();
  if (const auto suffix = syntax.Find("TableAlias")) {
    if (!table->alias.empty())
      throw duckdb::ParserException("Table reference %s cannot have two aliases", table->ToString());
    auto alias = suffix->As<duckdb::TableAlias>();
    table->alias = std::move(alias.name);
    table->column_name_alias = std::move(alias.column_name_alias);
  }
  if (const auto sample = syntax.Find("SampleClause"))
    table->sample = sample->As<duckdb::unique_ptr<duckdb::SampleOptions>>();
  return table;
}

StatementPtr RestoreStatement(const Syntax& syntax) {
  const Syntax as_of = syntax["LakeAsOf"];
  return Call("lakebed_restore", syntax.TableParts())
      .With(IsByVersion(as_of) ? "version" : "timestamp", PointIn(as_of))
      .Statement();
}

StatementPtr UndoStatement(const Syntax& syntax) {
  Call call("lakebed_undo", syntax.TableParts());
  call.With("", VersionIn(syntax));
  if (syntax.Has("KEY")) call.With("key", TextListValue(syntax.Texts("ColId")));
  return call.Flag("keep_current", syntax.Has("KEEP"))
      .Flag("allow_duplicates", syntax.Has("DUPLICATES"))
      .Flag("dry_run", syntax.Has("LakeDryRun"))
      .Statement();
}

int64_t CountIn(const Syntax& syntax) {
  const std::string text = syntax["NumberLiteral"].Text();
  int64_t count = 0;
  if (!duckdb::Literal::Number(text).TryGetInt64(count) || count <= 0 || count > INT32_MAX) {
    throw Error(ErrorKind::kInvalidInput, "A retention needs a whole number from 1 to ", INT32_MAX, ", not ", text);
  }
  return count;
}

Value DurationIn(const Syntax& syntax) {
  const Syntax duration = syntax["LakeDuration"];
  const int64_t minutes = duration.Has("DayKeyword") ? 24 * 60 : duration.Has("HourKeyword") ? 60 : 1;
  return Value::BIGINT(CountIn(duration) * minutes * 60'000);
}

Call RefCall(const Syntax& syntax, const std::string& verb) {
  Call call("lakebed_edit_ref", syntax.TableParts());
  call.With("", Value(verb + (syntax.Has("BRANCH") ? "_branch" : "_tag")));
  call.With("", Value(syntax["ColIdOrString"].Text()));
  return call;
}

StatementPtr CreateRefStatement(const Syntax& syntax) {
  if (syntax.Has("TAG") && syntax.Has("LakeSnapshotRetention")) {
    throw Error(ErrorKind::kInvalidInput, "A tag keeps only its own snapshot: leave out WITH SNAPSHOT RETENTION");
  }
  if (syntax.Has("REPLACE") && syntax.Has("IfNotExists")) {
    throw Error(ErrorKind::kInvalidInput, "REPLACE and IF NOT EXISTS exclude each other: leave out one");
  }
  Call call = RefCall(syntax, "create");
  if (syntax.Has("LakeValue")) call.With("version", VersionIn(syntax));
  if (const auto retain = syntax.Find("LakeRefRetention")) call.With("max_ref_age", DurationIn(*retain));
  if (const auto retention = syntax.Find("LakeSnapshotRetention")) {
    if (const auto count = retention->Find("LakeSnapshotCount"))
      call.With("min_snapshots", Value::BIGINT(CountIn(*count)));
    if (retention->Has("LakeDuration")) call.With("max_snapshot_age", DurationIn(*retention));
  }
  return call.Flag("replace", syntax.Has("REPLACE"))
      .Flag("must_exist", !syntax.Has("CREATE"))
      .Flag("if_not_exists", syntax.Has("IfNotExists"))
      .Statement();
}

StatementPtr DropRefStatement(const Syntax& syntax) {
  return RefCall(syntax, "drop").Flag("if_exists", syntax.Has("IfExists")).Statement();
}

}  // namespace

void AddHistoryRules(Rules& rules) {
  rules.Define("LakeAsOf <- 'FOR'? ('VERSION' / 'SYSTEM_VERSION' / 'TIMESTAMP' / 'SYSTEM_TIME') 'AS' 'OF' LakeValue");
  // First, or DuckDB's rule would take VERSION for an alias.
  rules.Prepend("InnerTableRef", "LakeTableAsOf <- TableAliasColon? BaseTableName LakeAsOf TableAlias? SampleClause?",
                TableAsOf);

  rules.Statement("LakeRestore <- 'RESTORE' 'TABLE'? BaseTableName 'TO'? LakeAsOf", RestoreStatement);

  rules.Define("LakeUndoKey <- 'KEY' Parens(List(ColId)) ('ON' 'CONFLICT' 'KEEP' 'CURRENT')?");
  // Without KEY, the first applies to Iceberg's identifier fields.
  rules.Define("LakeUndoOption <- ('ON' 'CONFLICT' 'KEEP' 'CURRENT') / ('ALLOW' 'DUPLICATES')");
  rules.Statement(
      "LakeUndo <- 'UNDO' 'TABLE'? BaseTableName 'VERSION' ('AS' 'OF')? LakeValue "
      "(LakeUndoKey / LakeUndoOption)? LakeDryRun?",
      UndoStatement);

  rules.Define("LakeDuration <- NumberLiteral (DayKeyword / HourKeyword / MinuteKeyword)");
  rules.Define("LakeRefRetention <- 'RETAIN' LakeDuration");
  rules.Define("LakeSnapshotCount <- NumberLiteral 'SNAPSHOTS'");
  rules.Define(
      "LakeSnapshotRetention <- 'WITH' 'SNAPSHOT' 'RETENTION' ((LakeSnapshotCount LakeDuration?) / LakeDuration)");
  rules.Statement(
      "LakeCreateRef <- 'ALTER' 'TABLE' BaseTableName (('CREATE' ('OR' 'REPLACE')?) / 'REPLACE') ('BRANCH' / 'TAG') "
      "IfNotExists? ColIdOrString ('AS' 'OF' 'VERSION' LakeValue)? LakeRefRetention? LakeSnapshotRetention?",
      CreateRefStatement);
  rules.Statement("LakeDropRef <- 'ALTER' 'TABLE' BaseTableName 'DROP' ('BRANCH' / 'TAG') IfExists? ColIdOrString",
                  DropRefStatement);
}

}  // namespace lakebed::sql

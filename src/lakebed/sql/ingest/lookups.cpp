#include <algorithm>
#include <utility>

#include "duckdb/parser/expression/constant_expression.hpp"
#include "duckdb/parser/tableref/basetableref.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/sql/functions/command.hpp"
#include "lakebed/sql/ingest/ingest.hpp"
#include "lakebed/sql/ingest/target.hpp"

namespace lakebed::sql {
namespace {

duckdb::unique_ptr<duckdb::TableRef> ReadAnyFormat(duckdb::ClientContext& context, const Arguments& arguments) {
  auto table = duckdb::make_uniq<duckdb::BaseTableRef>();
  table->SetQualifiedName(Target::Require(context, arguments.Text("table"), arguments.Text("format")).Name());
  for (const char* unit : {"version", "timestamp"}) {
    if (!arguments.Has(unit)) continue;
    if (table->at_clause) throw Error(ErrorKind::kInvalidInput, "Give a version or a timestamp, not both");
    table->at_clause = duckdb::make_uniq<duckdb::AtClause>(duckdb::Identifier(unit),
                                                           duckdb::ConstantExpression::FromValue(arguments.Get(unit)));
  }
  return table;
}

ResultRows Locate(duckdb::ClientContext& context, const Arguments& arguments) {
  const Target target = Target::Require(context, arguments.Text("table"));
  const Format& format = target.table->format();
  const SnapshotPtr& head = target.table->transaction().base();
  return {{Value(target.Sql()), Value(std::string(format.name())), Value(format.root()),
           IntegerValue(head ? head->version() : std::nullopt)}};
}

// Without a version, every commit.
ResultRows CommitsAfter(duckdb::ClientContext& context, const Arguments& arguments) {
  const auto table = Target::Require(context, arguments.Text("table")).table;
  const SnapshotPtr& head = table->transaction().base();
  const std::optional<Version> since = arguments.Integer("version");
  ResultRows rows;
  if (!head || head->version() == since) return rows;
  bool reached = false;
  table->format().VisitHistory(*head, [&](const CommitRecord& commit) {
    rows.push_back({Value::BIGINT(commit.version), Value::BOOLEAN(commit.changes_rows)});
    reached = commit.previous == since;
    return !reached;
  });
  if (!reached) {
    throw Error(ErrorKind::kVersionNotFound, "The history of ", table->table().name, " does not go back to ",
                since ? Concat("version ", *since) : "its first version",
                ". Read the table whole, and follow it from its current version.");
  }
  std::ranges::reverse(rows);
  return rows;
}

}  // namespace

void RegisterLookups(duckdb::ExtensionLoader& loader) {
  const LogicalType text = LogicalType::VARCHAR;
  const Parameter table{"table", text, true};
  RegisterCommand(loader, {.name = "lakebed_read",
                           .parameters = {table, {"version"}, {"timestamp"}, {"format", text}},
                           .query = ReadAnyFormat});
  RegisterCommand(loader,
                  {.name = "lakebed_locate",
                   .parameters = {table},
                   .columns = {{"name", text}, {"format", text}, {"location", text}, {"version", LogicalType::BIGINT}},
                   .run = Locate});
  RegisterCommand(loader, {.name = "lakebed_commits_since",
                           .parameters = {table, {"version", LogicalType::BIGINT}},
                           .columns = {{"version", LogicalType::BIGINT}, {"changes_rows", LogicalType::BOOLEAN}},
                           .run = CommitsAfter});
}

}  // namespace lakebed::sql

#include <limits>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "duckdb/parser/parser.hpp"
#include "duckdb/parser/query_node/select_node.hpp"
#include "duckdb/parser/statement/select_statement.hpp"
#include "duckdb/parser/tableref/subqueryref.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/sql/catalog/open_table.hpp"
#include "lakebed/sql/functions/command.hpp"
#include "lakebed/sql/functions/kept_for_binding.hpp"
#include "lakebed/sql/history/commit_range.hpp"
#include "lakebed/sql/history/history.hpp"
#include "lakebed/table/lease_record.hpp"

namespace lakebed::sql {
namespace {

using duckdb::ClientContext;
using QueryRef = duckdb::unique_ptr<duckdb::TableRef>;

QueryRef AsSubquery(duckdb::unique_ptr<duckdb::QueryNode> node, const char* alias) {
  auto select = duckdb::make_uniq<duckdb::SelectStatement>();
  select->node = std::move(node);
  return duckdb::make_uniq<duckdb::SubqueryRef>(std::move(select), alias);
}

duckdb::unique_ptr<duckdb::QueryNode> ParseOwnQuery(ClientContext& context, const std::string& sql) {
  return duckdb::Parser(context, duckdb::IdentifierCaseMode::PRESERVE_CASE).ParseSelectNode(sql);
}

// A time is a timestamp, a date, or text that starts with a date. Anything else is a version, a branch or a tag.
bool IsTime(const Value& point) {
  if (point.type().id() != LogicalTypeId::VARCHAR) return point.type().IsTemporal();
  const std::string& text = duckdb::StringValue::Get(point);
  const size_t digits = text.find_first_not_of("0123456789");
  return digits == 4 && text[digits] == '-';
}

SnapshotPtr SnapshotAt(ClientContext& context, OpenTable& table, const Value& point) {
  if (point.IsNull()) return table.transaction().base();
  return IsTime(point) ? table.AtTime(context, point) : table.AtVersion(point);
}

std::shared_ptr<OpenTable> OpenCommitted(ClientContext& context, const Arguments& arguments) {
  auto table = OpenTable::ResolveText(context, arguments.Text("table"));
  if (!table->transaction().base()) {
    throw Error(ErrorKind::kVersionNotFound, "Table ", table->table().name, " has no version until it is committed");
  }
  return table;
}

// The user's view of `scan`: the columns of `snapshot`, `_change_type`, then `more`.
std::string ChangesSql(ClientContext& context, ChangeScan scan, const Snapshot& snapshot, const Arguments& arguments,
                       const std::string& more) {
  RowShape shape(snapshot.metadata().schema);
  scan.Fit(context, shape);
  const auto kept = KeptForBinding::Keep(context, std::move(scan));
  return Concat("SELECT ", shape.UserNames(), ", kind AS _change_type", more, " FROM (",
                kept->Sql(shape, shape.Resolve(arguments.Texts("key"))), ")");
}

// A select list item with one value for each commit.
template <typename ValueOf>
std::string CommitColumn(ClientContext& context, const std::vector<CommitRecord>& commits, const char* name,
                         const LogicalType& type, ValueOf value_of) {
  StepValues column{type, {}};
  for (const CommitRecord& commit : commits) column.values.push_back(value_of(commit));
  if (commits.empty()) column.values.emplace_back(type);
  return Concat(", ", StepValues::Sql(KeptForBinding::Keep(context, std::move(column)), "step"), " AS ", name);
}

std::string VersionColumns(ClientContext& context, const std::vector<CommitRecord>& commits) {
  return CommitColumn(context, commits, "_commit_version", LogicalType::BIGINT,
                      [](const CommitRecord& commit) { return Value::BIGINT(commit.version); }) +
         CommitColumn(context, commits, "_commit_timestamp", LogicalType::TIMESTAMP_TZ,
                      [](const CommitRecord& commit) { return TimeValue(commit.timestamp); });
}

// A feed pairs rows as the statement did, and a key may pair them otherwise.
FeedUse FeedUseFor(const Arguments& arguments) {
  return arguments.Texts("key").empty() ? FeedUse::kRead : FeedUse::kIgnore;
}

QueryRef TableDiff(ClientContext& context, const Arguments& arguments) {
  const auto table = OpenCommitted(context, arguments);
  const SnapshotPtr from = SnapshotAt(context, *table, arguments.Get("from_version"));
  const SnapshotPtr to = SnapshotAt(context, *table, arguments.Get("to_version"));
  ChangeScan scan(table->table());
  scan.Add(0, from.get(), *to, DifferRows(table->table(), from.get(), *to));
  const Snapshot& later = from->ordinal() > to->ordinal() ? *from : *to;
  return AsSubquery(ParseOwnQuery(context, ChangesSql(context, std::move(scan), later, arguments, "")), "table_diff");
}

// The first commit's changes lead from the version before it, if that can still be read.
void HoldVersionBefore(OpenTable& table, const CommitRecord& commit) {
  try {
    table.AtVersion(Value::BIGINT(commit.previous.value_or(commit.version)));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kVersionNotFound) throw;
    table.transaction().Hold(kEveryVersion);
  }
}

QueryRef TableChanges(ClientContext& context, const Arguments& arguments) {
  const auto table = OpenCommitted(context, arguments);
  const Snapshot& head = *table->transaction().base();
  const Value start = arguments.Get("from_version");
  const SnapshotPtr last = SnapshotAt(context, *table, arguments.Get("to_version"));
  std::vector<CommitRecord> commits;
  if (IsTime(start)) {
    if (last->version()) commits = CommitsSince(table->table(), head, ToMillis(context, start), *last->version());
  } else if (const auto first = table->AtVersion(start)->version()) {
    commits = CommitRange(table->table(), head, *first, last->version().value_or(*first));
  }
  if (!commits.empty()) HoldVersionBefore(*table, commits.front());
  ChangeScan scan(table->table());
  AddCommits(context, table->table(), commits, FeedUseFor(arguments), scan);
  const std::string sql = ChangesSql(context, std::move(scan), *last, arguments, VersionColumns(context, commits));
  return AsSubquery(ParseOwnQuery(context, sql), "table_changes");
}

QueryRef RowHistory(ClientContext& context, const Arguments& arguments) {
  const std::string condition = arguments.Text("condition");
  duckdb::vector<duckdb::unique_ptr<duckdb::ParsedExpression>> conditions;
  if (!condition.empty()) conditions = duckdb::Parser(context).ParseExpressionList(condition);
  if (conditions.size() != 1) {
    throw Error(ErrorKind::kInvalidInput, "row_history needs one condition, such as 'id = 7 AND day = ''2026-06-01'''");
  }
  const auto table = OpenCommitted(context, arguments);
  const Snapshot& head = *table->transaction().base();
  table->transaction().Hold(kEveryVersion);
  std::vector<CommitRecord> commits;
  if (head.version()) commits = CommitsSince(table->table(), head, std::numeric_limits<Millis>::min(), *head.version());
  ChangeScan scan(table->table());
  AddReadableCommits(context, table->table(), commits, FeedUseFor(arguments), scan);

  const std::string more = VersionColumns(context, commits) +
                           CommitColumn(context, commits, "_operation", LogicalType::VARCHAR,
                                        [](const CommitRecord& commit) { return TextOrNull(commit.operation.name); }) +
                           CommitColumn(context, commits, "_user", LogicalType::VARCHAR,
                                        [](const CommitRecord& commit) { return TextOrNull(commit.operation.user); }) +
                           ", step AS lakebed_step";
  auto query =
      ParseOwnQuery(context, Concat("SELECT * EXCLUDE (lakebed_step) FROM (",
                                    ChangesSql(context, std::move(scan), head, arguments, more),
                                    ") ORDER BY lakebed_step, _change_type IN ('insert', 'update_postimage')"));
  query->Cast<duckdb::SelectNode>().where_clause = std::move(conditions.front());
  return AsSubquery(std::move(query), "row_history");
}

std::string TypeText(const Field& field) { return field.type.ToString() + (field.required ? " NOT NULL" : ""); }

ResultRows SchemaDiff(ClientContext& context, const Arguments& arguments) {
  const auto table = OpenCommitted(context, arguments);
  const SnapshotPtr from = SnapshotAt(context, *table, arguments.Get("from_version"));
  const SnapshotPtr to = SnapshotAt(context, *table, arguments.Get("to_version"));
  const std::vector<Field>& old_fields = from->metadata().schema.fields;
  const std::vector<Field>& new_fields = to->metadata().schema.fields;
  ResultRows rows;
  for (const Field& field : new_fields) {
    const Field* old = CounterpartOf(field, old_fields);
    if (old == nullptr) {
      rows.push_back({Value(), Value(), field.name, TypeText(field)});
    } else if (old->name != field.name || TypeText(*old) != TypeText(field)) {
      rows.push_back({old->name, TypeText(*old), field.name, TypeText(field)});
    }
  }
  for (const Field& old : old_fields) {
    if (CounterpartOf(old, new_fields) == nullptr) rows.push_back({old.name, TypeText(old), Value(), Value()});
  }
  return rows;
}

}  // namespace

void RegisterComparisons(duckdb::ExtensionLoader& loader) {
  const LogicalType text = LogicalType::VARCHAR;
  const Parameter table{"table", text, true};
  const Parameter from{"from_version", LogicalType::ANY, true};
  const Parameter to{"to_version"};
  const Parameter key{"key", TextList()};
  const std::vector<Parameter> range = {table, from, to, key};
  RegisterCommand(loader, {.name = "table_diff", .parameters = range, .query = TableDiff});
  RegisterCommand(loader, {.name = "table_changes", .parameters = range, .query = TableChanges});
  RegisterCommand(loader,
                  {.name = "row_history", .parameters = {table, {"condition", text, true}, key}, .query = RowHistory});
  RegisterCommand(loader, {.name = "schema_diff",
                           .parameters = {table, from, to},
                           .columns = {{"old_name", text}, {"old_type", text}, {"new_name", text}, {"new_type", text}},
                           .run = SchemaDiff});
}

}  // namespace lakebed::sql

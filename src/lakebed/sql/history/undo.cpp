#include <memory>
#include <string>
#include <utility>

#include "duckdb/common/types/column/column_data_collection.hpp"
#include "duckdb/storage/buffer_manager.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/sql/catalog/open_table.hpp"
#include "lakebed/sql/functions/command.hpp"
#include "lakebed/sql/history/history.hpp"
#include "lakebed/sql/history/undo_plan.hpp"

namespace lakebed::sql {
namespace {

using duckdb::ClientContext;

// `preview` is a dry run that lists what stands in the way, after the changes, instead of failing for it.
bool OnlyShows(const Arguments& arguments) { return arguments.Flag("dry_run") || arguments.Flag("preview"); }

UndoRequest RequestOf(ClientContext& context, OpenTable& table, const Arguments& arguments) {
  // The history does not show a transaction's own changes, so nothing could be checked against them.
  if (table.transaction().HasChanges()) {
    throw Error(ErrorKind::kUnsupported, "UNDO must be its transaction's first change to table ", table.table().name,
                ". COMMIT the earlier ones first.");
  }
  UndoRequest request(context, table.table(), table.transaction().base(), table.AtVersion(arguments.Get("version")),
                      {arguments.Texts("key"), arguments.Flag("keep_current"), arguments.Flag("allow_duplicates")});
  if (request.before) table.transaction().Hold(request.before->ordinal());
  return request;
}

ResultColumns UndoColumns(ClientContext& context, const Arguments& arguments) {
  ResultColumns columns;
  if (OnlyShows(arguments)) {
    const ViewPtr view = OpenTable::Resolve(context, arguments.TableParts())->transaction().view();
    for (const Field& field : view->metadata().schema.fields) columns.push_back({field.name, field.type});
    columns.push_back({"_change_type", LogicalType::VARCHAR});
    return columns;
  }
  for (const char* name :
       {"version", "undone_version", "num_inserted_rows", "num_deleted_rows", "num_updated_rows", "num_kept_rows"}) {
    columns.push_back({name, LogicalType::BIGINT});
  }
  return columns;
}

NextRows ShowUndo(ClientContext& context, OpenTable& table, const Arguments& arguments) {
  const UndoRequest request = RequestOf(context, table, arguments);
  const UndoPlan plan(context, request, /*for_showing=*/true);
  if (!arguments.Flag("preview")) plan.CheckNoConflicts();
  duckdb::vector<LogicalType> types;
  for (const ResultColumn& column : UndoColumns(context, arguments)) types.push_back(column.type);
  // The buffer manager lets the rows spill.
  const auto rows =
      std::make_shared<duckdb::ColumnDataCollection>(duckdb::BufferManager::GetBufferManager(context), types);
  plan.Show([&](duckdb::DataChunk& chunk) { rows->Append(chunk); });
  const auto scan = std::make_shared<duckdb::ColumnDataScanState>();
  rows->InitializeScan(*scan, duckdb::ColumnDataScanProperties::DISALLOW_ZERO_COPY);
  return [rows, scan](duckdb::DataChunk& output) { rows->Scan(*scan, output); };
}

std::vector<Value> CommitUndo(ClientContext& context, OpenTable& table, const Arguments& arguments) {
  Transaction& transaction = table.BeginWrite(context);
  const UndoRequest request = RequestOf(context, table, arguments);
  const UndoPlan plan(context, request, /*for_showing=*/false);
  plan.CheckNoConflicts();
  plan.ApplyTo(transaction);

  const UndoCounts& counts = plan.counts();
  const Version undone = *request.after->version();
  Operation operation{.name = kUndoOperation,
                      .parameters = {{kVersionParameter, Concat(undone)}},
                      .metrics = {{"numOutputRows", counts.inserted + counts.deleted + counts.updated},
                                  {"numInsertedRows", counts.inserted},
                                  {"numDeletedRows", counts.deleted},
                                  {"numUpdatedRows", counts.updated},
                                  {kKeptRowsMetric, counts.kept}}};
  if (!request.key.empty()) {
    operation.parameters["key"] =
        JoinColumns(request.key, ", ", [&](size_t i) { return request.shape.fields()[i].name; });
  }
  if (request.keep_current) operation.parameters["onConflict"] = "KEEP CURRENT";
  if (request.allow_duplicates) operation.parameters["allowDuplicates"] = "true";
  const CommitResult result = table.EndWrite(context, std::move(operation));
  return {IntegerValue(result.committed ? result.version : std::nullopt),
          Value::BIGINT(undone),
          Value::BIGINT(counts.inserted),
          Value::BIGINT(counts.deleted),
          Value::BIGINT(counts.updated),
          Value::BIGINT(counts.kept)};
}

NextRows RunUndo(ClientContext& context, const Arguments& arguments) {
  const auto table = OpenTable::Resolve(context, arguments.TableParts());
  if (OnlyShows(arguments)) return ShowUndo(context, *table, arguments);
  return [row = CommitUndo(context, *table, arguments)](duckdb::DataChunk& output) mutable {
    if (!row.empty()) AppendRow(output, std::exchange(row, {}));
  };
}

}  // namespace

void RegisterUndo(duckdb::ExtensionLoader& loader) {
  const LogicalType flag = LogicalType::BOOLEAN;
  RegisterCommand(loader, {.name = "lakebed_undo",
                           .parameters = {TableParameter(),
                                          {"version", LogicalType::ANY, true},
                                          {"key", TextList()},
                                          {"keep_current", flag},
                                          {"allow_duplicates", flag},
                                          {"dry_run", flag},
                                          {"preview", flag}},
                           .columns_for = UndoColumns,
                           .stream = RunUndo});
}

}  // namespace lakebed::sql

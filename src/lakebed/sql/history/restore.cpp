#include "lakebed/sql/history/restore.hpp"

#include <array>
#include <utility>

#include "lakebed/model/error.hpp"
#include "lakebed/model/sums.hpp"
#include "lakebed/sql/functions/command.hpp"
#include "lakebed/sql/history/history.hpp"
#include "lakebed/table/aftermath.hpp"

namespace lakebed::sql {
namespace {

using duckdb::ClientContext;

struct RestoreFigure {
  const char* column;
  const char* metric;
};

constexpr std::array<RestoreFigure, 6> kRestoreFigures = {{{"table_size_after_restore", "tableSizeAfterRestore"},
                                                           {"num_of_files_after_restore", "numOfFilesAfterRestore"},
                                                           {"num_removed_files", "numRemovedFiles"},
                                                           {"num_restored_files", "numRestoredFiles"},
                                                           {"removed_files_size", "removedFilesSize"},
                                                           {"restored_files_size", "restoredFilesSize"}}};

ResultRows RunRestore(ClientContext& context, const Arguments& arguments) {
  if (arguments.Has("version") == arguments.Has("timestamp")) {
    throw Error(ErrorKind::kInvalidInput, "RESTORE needs a version or a time that is not NULL");
  }
  const auto table = OpenTable::Resolve(context, arguments.TableParts());
  const Value time = arguments.Get("timestamp");
  const SnapshotPtr target = time.IsNull() ? table->AtVersion(arguments.Get("version")) : table->AtTime(context, time);
  ResultRows rows(1);
  for (const int64_t figure : RestoreTo(context, *table, target, time).figures)
    rows[0].push_back(Value::BIGINT(figure));
  return rows;
}

}  // namespace

Restored RestoreTo(ClientContext& context, OpenTable& table, const SnapshotPtr& target, const Value& time) {
  Transaction& transaction = table.BeginWrite(context);
  transaction.Restore(target);
  const FileDifference files = table.format().Compare(transaction.base().get(), *target, FileFilter());
  const TableTotals totals = target->Totals();
  const std::vector<int64_t> figures = {
      totals.bytes,          totals.files, std::ssize(files.before), std::ssize(files.after), TotalSize(files.before),
      TotalSize(files.after)};
  Operation operation{.name = kRestoreOperation, .parameters = {{kVersionParameter, Concat(*target->version())}}};
  if (!time.IsNull()) operation.parameters["timestamp"] = time.ToString();
  for (size_t i = 0; i < figures.size(); ++i) operation.metrics[kRestoreFigures[i].metric] = figures[i];
  return {table.EndWrite(context, std::move(operation)), figures};
}

void RegisterRestore(duckdb::ExtensionLoader& loader) {
  ResultColumns columns;
  for (const RestoreFigure& figure : kRestoreFigures) columns.push_back({figure.column, LogicalType::BIGINT});
  RegisterCommand(loader, {.name = "lakebed_restore",
                           .parameters = {TableParameter(), {"version"}, {"timestamp"}},
                           .columns = std::move(columns),
                           .run = RunRestore});
}

}  // namespace lakebed::sql

#include "lakebed/sql/upkeep/rewrite.hpp"

#include <atomic>
#include <memory>
#include <utility>

#include "lakebed/model/error.hpp"
#include "lakebed/model/json.hpp"
#include "lakebed/model/row_selection.hpp"
#include "lakebed/sql/ingest/matching_files.hpp"
#include "lakebed/sql/upkeep/progress_meter.hpp"
#include "lakebed/sql/upkeep/z_order.hpp"
#include "lakebed/sql/write/write_query.hpp"

namespace lakebed::sql {
namespace {

constexpr int kRewriteAttempts = 8;
// Only after so many conflicts does it make this machine's writers wait.
constexpr int kAttemptsBesideWriters = 2;

Operation OperationOf(const RewriteRequest& request) {
  Operation operation{.name = request.operation};
  if (!request.condition.empty()) operation.parameters["predicate"] = request.condition;
  if (!request.z_order.empty()) operation.parameters["zOrderBy"] = JsonWriter().StringArray(request.z_order).text();
  if (!request.order_by.empty()) operation.parameters["sortBy"] = request.order_by;
  return operation;
}

RewriteResult RewriteOnce(duckdb::ClientContext& context, OpenTable& table, const RewriteRequest& request) {
  Transaction& transaction = table.BeginWrite(context);
  const ViewPtr view = transaction.view();
  if (!view) throw Error(ErrorKind::kNotFound, "Table ", table.table().name, " was dropped meanwhile");
  const TableMetadata& metadata = view->metadata();
  std::vector<std::string> z_columns;
  for (const std::string& name : request.z_order) z_columns.push_back(ZColumnSql(table.table(), metadata, name));
  CompactionGoal goal = request.goal;
  if (goal.target_size == 0) goal.target_size = metadata.rules.target_file_size;
  FileSet removed = ChooseFilesToRewrite(FilesMatching(context, view, request.condition), metadata, goal);
  if (removed.empty()) return {};

  RewriteResult result{.removed_files = std::ssize(removed)};
  const auto rows = std::make_shared<RowSelection>(metadata);
  int64_t stored_rows = 0;
  for (const DataFile& file : removed) {
    rows->AddFrom(file, view);
    result.removed_bytes += file.size;
    stored_rows += file.row_count.value_or(0);
  }
  InnerQuery query(context);
  ProgressMeter meter(context);
  std::atomic<int64_t> copied_rows = 0;
  const auto count = [&, show = meter.Sink()](int64_t more) {
    show(std::min(1.0, static_cast<double>(copied_rows += more) / static_cast<double>(stored_rows + 1)));
  };
  FileSet added =
      CopyRows(query, transaction, rows,
               {.order_by = z_columns.empty() ? request.order_by : ZOrderSql(query, table.table(), rows, z_columns),
                .target_file_size = goal.target_size,
                .on_rows = count});
  result.added_files = std::ssize(added);
  for (const DataFile& file : added) result.added_bytes += file.size;
  result.purged_rows = std::max<int64_t>(0, stored_rows - copied_rows);
  transaction.RewriteFiles(std::move(removed), std::move(added));
  result.version = table.EndWrite(context, OperationOf(request)).version;
  return result;
}

}  // namespace

RewriteResult Rewrite(duckdb::ClientContext& context, OpenTable& table, const RewriteRequest& request) {
  for (int attempt = 1;; ++attempt) {
    try {
      return RewriteOnce(context, table, request);
    } catch (const Error& error) {
      const bool may_repeat = error.kind() == ErrorKind::kConflict && context.transaction.IsAutoCommit();
      if (!may_repeat || attempt == kRewriteAttempts) throw;
    }
    table.transaction().Restart(/*keep_turn=*/attempt >= kAttemptsBesideWriters);
  }
}

}  // namespace lakebed::sql

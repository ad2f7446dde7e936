// Reading and writing one table from several processes. One of them, the driver, holds the transaction.

#include <algorithm>
#include <set>
#include <utility>

#include "lakebed/model/error.hpp"
#include "lakebed/model/row_selection.hpp"
#include "lakebed/sql/catalog/inner_query.hpp"
#include "lakebed/sql/catalog/session.hpp"
#include "lakebed/sql/functions/command.hpp"
#include "lakebed/sql/functions/kept_for_binding.hpp"
#include "lakebed/sql/ingest/descriptions.hpp"
#include "lakebed/sql/ingest/ingest.hpp"
#include "lakebed/sql/ingest/matching_files.hpp"
#include "lakebed/sql/ingest/target.hpp"
#include "lakebed/sql/scan/scan.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed::sql {
namespace {

// The first row has the layout in place of a file.
ResultRows PlanRead(duckdb::ClientContext& context, const Arguments& arguments) {
  const auto table = Target::Require(context, arguments.Text("table")).table;
  if (arguments.Has("version") && arguments.Has("timestamp")) {
    throw Error(ErrorKind::kInvalidInput, "Give a version or a timestamp, not both");
  }
  const ViewPtr view = arguments.Has("version")     ? table->AtVersion(arguments.Get("version"))
                       : arguments.Has("timestamp") ? table->AtTime(context, arguments.Get("timestamp"))
                                                    : table->transaction().view();
  const FileSet files = FilesMatching(context, view, arguments.Text("filter"));
  ResultRows rows(files.size() + 1);
  rows[0] = {Value::BLOB_RAW(DescribeLayout(view->metadata())), Value(), Value()};
  const auto describe = [&](size_t index) {
    const DataFile& file = files[index];
    FileToScan scanned{file, file.deletes_id.empty() ? RowSet() : view->DeletedRows(file)};
    std::optional<int64_t> live = file.row_count;
    if (live) *live -= static_cast<int64_t>(scanned.deleted.cardinality());
    rows[index + 1] = {Value::BLOB_RAW(DescribeFileToScan(std::move(scanned))), Value::BIGINT(file.size),
                       IntegerValue(live)};
  };
  Runtime& runtime = GetRuntime(context);
  runtime.ParallelFor(files.size(), describe, runtime.storage().IsRemote(table->format().root()));
  return rows;
}

std::vector<std::string> Blobs(const Value& list) {
  std::vector<std::string> blobs;
  for (const Value& blob : duckdb::ListValue::GetChildren(list)) {
    blobs.push_back(blob.IsNull() ? "" : duckdb::StringValue::Get(blob));
  }
  return blobs;
}

duckdb::unique_ptr<duckdb::TableRef> ReadPlannedFiles(duckdb::ClientContext& context, const Arguments& arguments) {
  auto rows = std::make_shared<RowSelection>(ReadLayout(duckdb::StringValue::Get(arguments.Get("layout"))));
  for (const std::string& description : Blobs(arguments.Get("files"))) {
    FileToScan scanned = ReadFileToScan(description);
    CheckExternalAccess(context, scanned.file.path);
    rows->AddAllBut(std::move(scanned.file), std::move(scanned.deleted));
  }
  const auto source = std::make_shared<ScanSource>(GetRuntime(context), "planned files", std::move(rows));
  KeptForBinding::Keep(context, source);
  return SubqueryOf(ParseSelect(context, "FROM " + ScanSql(source)));
}

ResultRows HandOver(duckdb::ClientContext& context, const Arguments& arguments) {
  Transaction& transaction = Target::Require(context, arguments.Text("table")).table->BeginWrite(context);
  const TableMetadata metadata = transaction.view()->metadata();
  for (const Field& field : metadata.schema.fields) {
    if (!field.identity) continue;
    throw Error(ErrorKind::kUnsupported, "Column ", field.name,
                " is an identity column, whose values only one process can count out. Use lakebed.write.");
  }
  auto [data_files, change_files] = transaction.HandOverFiles();
  return {{Value::BLOB_RAW(
      DescribeWrittenFiles({DescribeLayout(metadata), std::move(data_files), std::move(change_files)}))}};
}

// The files stay if the commit fails, since a description does not prove that no commit holds them.
ResultRows TakeOver(duckdb::ClientContext& context, const Arguments& arguments) {
  const auto table = Target::Require(context, arguments.Text("table")).table;
  Transaction& transaction = table->BeginWrite(context);
  const std::string layout = DescribeLayout(transaction.view()->metadata());
  Operation operation{.name = "WRITE"};
  if (!transaction.HasChanges()) operation.parameters["mode"] = "Append";
  std::set<std::string> paths;
  int64_t rows = 0;
  for (const std::string& description : Blobs(arguments.Get("descriptions"))) {
    WrittenFiles written = ReadWrittenFiles(description);
    if (written.layout != layout) {
      throw Error(ErrorKind::kConflict, "The workers wrote other columns or partitions than ", table->table().name,
                  " has, so nothing was committed. If nobody altered the table, it uses column mapping: create it and "
                  "add new columns before the write.");
    }
    for (const DataFile& file : written.data_files) {
      if (!IsInside(file.path, table->format().root()) || !paths.insert(file.path).second) {
        throw Error(ErrorKind::kInvalidInput, file.path, " is described twice, or was written for another table");
      }
      rows += file.row_count.value_or(0);
    }
    transaction.AddFiles(std::move(written.data_files));
    transaction.AddChangeFiles(std::move(written.change_files));
  }
  operation.metrics["numOutputRows"] = rows;
  table->EndWrite(context, std::move(operation));
  return {{Value::BIGINT(rows)}};
}

}  // namespace

void RegisterSharedWork(duckdb::ExtensionLoader& loader) {
  const Parameter table{"table", LogicalType::VARCHAR, true};
  const LogicalType blob = LogicalType::BLOB;
  const LogicalType count = LogicalType::BIGINT;
  RegisterCommand(loader, {.name = "lakebed_plan_read",
                           .parameters = {table, {"version"}, {"timestamp"}, {"filter", LogicalType::VARCHAR}},
                           .columns = {{"description", blob}, {"bytes", count}, {"rows", count}},
                           .run = PlanRead});
  RegisterCommand(loader, {.name = "lakebed_read_files",
                           .parameters = {{"layout", blob, true}, {"files", LogicalType::LIST(blob), true}},
                           .query = ReadPlannedFiles});
  RegisterCommand(
      loader,
      {.name = "lakebed_hand_over", .parameters = {table}, .columns = {{"description", blob}}, .run = HandOver});
  RegisterCommand(loader, {.name = "lakebed_take_over",
                           .parameters = {table, {"descriptions", LogicalType::LIST(blob), true}},
                           .columns = {{"rows", count}},
                           .run = TakeOver});
}

}  // namespace lakebed::sql

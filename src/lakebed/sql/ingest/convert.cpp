// CONVERT TO DELTA: one commit that lists a folder's Parquet files where they lie.

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "duckdb/common/sql_identifier.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/model/row_selection.hpp"
#include "lakebed/sql/catalog/inner_query.hpp"
#include "lakebed/sql/catalog/lake_catalog.hpp"
#include "lakebed/sql/catalog/lake_transaction.hpp"
#include "lakebed/sql/catalog/session.hpp"
#include "lakebed/sql/functions/command.hpp"
#include "lakebed/sql/grammar/path_names.hpp"
#include "lakebed/sql/ingest/ingest.hpp"
#include "lakebed/sql/ingest/parquet_folder.hpp"
#include "lakebed/sql/scan/scan.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed::sql {
namespace {

constexpr const char* kConvertedFormat = "delta";
// As many as Delta keeps statistics for by default.
constexpr size_t kMeasuredColumns = 32;

// The bounds in the files' footers are not used: some writers ordered text or NaN wrongly, and INT96 has none.
void MeasureFiles(duckdb::ClientContext& context, const TableMetadata& metadata, size_t data_columns, FileSet& files) {
  std::vector<const Field*> measured;
  std::string figures;
  for (const Field& field : std::span(metadata.schema.fields).first(std::min(data_columns, kMeasuredColumns))) {
    if (field.type.IsNested() || field.type.id() == LogicalTypeId::VARIANT) continue;
    measured.push_back(&field);
    const std::string column = Concat("#", &field - metadata.schema.fields.data() + 1);
    const std::string is_nan = field.type.IsFloating() ? "isnan(" + column + ")" : "false";
    const std::string number = Concat("if(", is_nan, ", NULL, ", column, ")");
    figures += Concat(", min(", number, "), max(", number, "), count(", column, "), count(*) FILTER (", is_nan, ")");
  }
  auto rows = std::make_shared<RowSelection>(metadata);
  std::unordered_map<std::string, DataFile*> by_path;
  for (DataFile& file : files) {
    rows->AddAllBut(file, {});
    by_path[file.path] = &file;
  }
  const auto source = std::make_shared<ScanSource>(GetRuntime(context), "converted files", std::move(rows));
  const auto record = [&](duckdb::DataChunk& result) {
    for (duckdb::idx_t row = 0; row < result.size(); ++row) {
      DataFile& file = *by_path.at(source->File(result.GetValue(0, row).GetValue<uint64_t>()).path);
      for (size_t index = 0; index < measured.size(); ++index) {
        const auto figure = [&](size_t place) { return result.GetValue(1 + 4 * index + place, row); };
        file.stats[measured[index]->id] = {.lower = figure(0),
                                           .upper = figure(1),
                                           .null_count = *file.row_count - figure(2).GetValue<int64_t>(),
                                           .nan_count = figure(3).GetValue<int64_t>(),
                                           .value_count = file.row_count};
      }
    }
  };
  InnerQuery(context).Run(Concat("SELECT ", kFileColumn, figures, " FROM ", ScanSql(source), " GROUP BY 1"), record);
}

// Other engines would take the files' bytes for the wider type that the table has to declare.
void CheckStoredAsIs(const std::vector<Field>& found, const std::vector<Field>& stored) {
  for (size_t index = 0; index < found.size(); ++index) {
    const Field& field = found[index];
    CheckStoredAsIs(field.children, stored[index].children);
    const bool reads_alike = field.type.id() == stored[index].type.id() ||
                             field.type.id() == LogicalTypeId::TIMESTAMP_MS ||
                             (field.type.IsIntegral() && field.type.IsUnsigned());
    if (!reads_alike) {
      throw Error(ErrorKind::kSchema, "Column ", field.name, " has type ", field.type.ToString(),
                  ", which Delta lacks. Copy the rows into a new table instead.");
    }
  }
}

ResultRows ConvertToDelta(duckdb::ClientContext& context, const Arguments& arguments) {
  const std::string root = CanonicalPath(arguments.Text("path"));
  CheckExternalAccess(context, root);
  const std::string format = FormatAt(GetRuntime(context), root);
  if (format == kConvertedFormat) return {{Value::BIGINT(0), Value::BIGINT(0)}};
  if (!format.empty()) {
    throw Error(ErrorKind::kUnsupported, root, " holds a table in the ", format,
                " format, not plain Parquet files. Copy its rows with CREATE TABLE ... USING delta AS.");
  }
  std::vector<Field> partition_columns;
  const std::vector<std::string> types = arguments.Texts("partition_types");
  for (const std::string& name : arguments.Texts("partition_names")) {
    const LogicalType type = duckdb::TransformStringToLogicalType(types.at(partition_columns.size()), context);
    partition_columns.push_back(Field::Of(name, type));
  }
  ParquetFolder folder(context, root, partition_columns);

  TableMetadata proposed;
  proposed.schema = Schema::Of(folder.columns);
  for (const Field& column : partition_columns) {
    proposed.spec.fields.push_back({.source_id = proposed.schema.Find(column.name)->id});
  }
  LakeCatalog& paths = *LakeCatalog::From(duckdb::Catalog::GetCatalog(context, duckdb::Identifier(kPathCatalog)));
  const auto table = LakeTransaction::Get(context, paths).Place({kConvertedFormat, root}, {});
  Transaction& transaction = table->BeginWrite(context);
  transaction.SetMetadata(std::move(proposed));
  const TableMetadata metadata = transaction.view()->metadata();
  CheckStoredAsIs(folder.columns, metadata.schema.fields);

  int64_t rows = 0;
  for (DataFile& file : folder.files) {
    file.spec_id = metadata.spec.id;
    rows += *file.row_count;
  }
  const bool measures = !arguments.Flag("no_statistics");
  if (measures) MeasureFiles(context, metadata, folder.columns.size() - partition_columns.size(), folder.files);
  const int64_t files = std::ssize(folder.files);
  transaction.AddFiles(std::move(folder.files));
  table->EndWrite(context, {.name = "CONVERT",
                            .parameters = {{"sourceFormat", "parquet"}, {"collectStats", measures ? "true" : "false"}},
                            .metrics = {{"numConvertedFiles", files}, {"numOutputRows", rows}}});
  return {{Value::BIGINT(files), Value::BIGINT(rows)}};
}

}  // namespace

void RegisterConvert(duckdb::ExtensionLoader& loader) {
  RegisterCommand(loader,
                  {.name = "lakebed_convert_to_delta",
                   .parameters = {{"path", LogicalType::VARCHAR, true},
                                  {"partition_names", TextList()},
                                  {"partition_types", TextList()},
                                  {"no_statistics", LogicalType::BOOLEAN}},
                   .columns = {{"converted_files", LogicalType::BIGINT}, {"converted_rows", LogicalType::BIGINT}},
                   .run = ConvertToDelta});
}

}  // namespace lakebed::sql

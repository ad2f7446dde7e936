#include "lakebed/sql/scan/scan.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "duckdb/function/partition_stats.hpp"
#include "duckdb/main/extension/extension_loader.hpp"
#include "duckdb/storage/statistics/node_statistics.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/sql/scan/bound_scan.hpp"
#include "lakebed/sql/scan/execution.hpp"

namespace lakebed::sql {
namespace {

using duckdb::ClientContext;
using duckdb::FunctionData;
using ColumnKind = parquet::ScanColumn::Kind;

constexpr const char* kScanFunction = "lakebed_scan";

duckdb::column_t VirtualId(ColumnKind kind) {
  if (kind == ColumnKind::kNothing) return duckdb::COLUMN_IDENTIFIER_EMPTY;
  return duckdb::VIRTUAL_COLUMN_START + static_cast<duckdb::column_t>(kind);
}

parquet::ScanColumn ToScanColumn(const duckdb::ColumnIndex& column) {
  if (!column.IsVirtualColumn()) return {.field = column};
  if (column.IsEmptyColumn()) return {.kind = ColumnKind::kNothing};
  return {.kind = static_cast<ColumnKind>(column.GetPrimaryIndex() - duckdb::VIRTUAL_COLUMN_START)};
}

duckdb::unique_ptr<FunctionData> BindPublishedSource(ClientContext& context, duckdb::TableFunctionBindInput& input,
                                                     duckdb::vector<LogicalType>& types,
                                                     duckdb::vector<duckdb::Identifier>& names) {
  auto source = input.inputs[0].IsNull() ? nullptr : ScanSource::Find(input.inputs[0].GetValue<uint64_t>());
  if (!source || &source->runtime().database() != context.db.get()) {
    throw Error(ErrorKind::kInvalidInput, kScanFunction, " is for Lakebed's own use. Select from the table by name.");
  }
  auto scan = duckdb::make_uniq<BoundScan>(std::move(source), nullptr);
  for (const Field& field : scan->metadata().schema.fields) {
    names.emplace_back(field.name);
    types.push_back(field.type);
  }
  return scan;
}

duckdb::unique_ptr<duckdb::GlobalTableFunctionState> StartScan(ClientContext& context,
                                                               duckdb::TableFunctionInitInput& input) {
  const auto& scan = input.bind_data->Cast<BoundScan>();
  const ViewPtr view = scan.source().view();
  ScanPlan plan{.view = view,
                .files = scan.FilesToRead(view, input),
                .request = {context, scan.source().runtime().storage(), view->metadata().schema, &view->metadata()}};
  auto& columns = plan.request.columns;
  std::ranges::transform(input.column_indexes, std::back_inserter(columns), ToScanColumn);
  plan.request.filters = input.filters.get();
  if (std::ranges::count(columns, ColumnKind::kFileNumber, &parquet::ScanColumn::kind) > 0) {
    plan.numbers = scan.source().Number(plan.files);
  }
  plan.outputs.assign(input.projection_ids.begin(), input.projection_ids.end());
  if (plan.outputs.empty()) {
    plan.outputs.resize(columns.size());
    std::iota(plan.outputs.begin(), plan.outputs.end(), 0);
  }
  return StartExecution(std::move(plan));
}

// DuckDB answers count(*) from these.
duckdb::vector<duckdb::PartitionStatistics> CountRows(ClientContext&, duckdb::GetPartitionStatsInput& input) {
  const auto rows = input.bind_data->Cast<BoundScan>().ExactRows();
  if (!rows) return {};
  duckdb::PartitionStatistics whole;
  whole.count = *rows;
  whole.count_type = duckdb::CountType::COUNT_EXACT;
  return {whole};
}

// DuckDB copies a plan, and finds equal parts of one, by serializing it. Refusing keeps each scan its own.
[[noreturn]] void RefuseSerialization() {
  throw duckdb::NotImplementedException("A table's scan cannot be serialized");
}

void SetOptimizerCallbacks(duckdb::TableFunction& function) {
  function.projection_pushdown = true;
  function.filter_pushdown = true;
  function.filter_prune = true;
  function.pushdown_expression = [](ClientContext&, const duckdb::LogicalGet&, duckdb::Expression&) { return true; };
  function.pushdown_complex_filter = [](ClientContext&, duckdb::LogicalGet& get, FunctionData* scan,
                                        duckdb::vector<duckdb::unique_ptr<duckdb::Expression>>& filters) {
    scan->Cast<BoundScan>().AddFilters(get, filters);
  };
  function.cardinality = [](ClientContext&, const FunctionData* scan) {
    return duckdb::make_uniq<duckdb::NodeStatistics>(std::max<int64_t>(0, scan->Cast<BoundScan>().EstimateRows()));
  };
  function.get_partition_stats = CountRows;
  function.verify_serialization = false;
  function.serialize = [](duckdb::Serializer&, duckdb::optional_ptr<FunctionData>, const duckdb::BoundTableFunction&) {
    RefuseSerialization();
  };
  function.deserialize = [](duckdb::Deserializer&, duckdb::BoundTableFunction&) -> duckdb::unique_ptr<FunctionData> {
    RefuseSerialization();
  };
}

duckdb::TableFunction ScanFunction(const duckdb::vector<LogicalType>& arguments) {
  duckdb::TableFunction function(kScanFunction, arguments, nullptr, BindPublishedSource, StartScan);
  SetExecutionCallbacks(function);
  SetOptimizerCallbacks(function);
  function.get_table_entry = [](duckdb::optional_ptr<const FunctionData> scan) {
    return scan->Cast<BoundScan>().entry();
  };
  function.get_virtual_columns = [](ClientContext&, duckdb::optional_ptr<FunctionData> scan) {
    return ScanVirtualColumns(scan->Cast<BoundScan>().metadata());
  };
  function.get_row_id_columns = [](ClientContext&, duckdb::optional_ptr<FunctionData> scan) {
    return ScanRowIdColumns(scan->Cast<BoundScan>().metadata());
  };
  function.to_string = [](duckdb::TableFunctionToStringInput& input) {
    duckdb::InsertionOrderPreservingMap<std::string> description;
    description["Table"] = input.bind_data->Cast<BoundScan>().source().name();
    return description;
  };
  return function;
}

}  // namespace

duckdb::TableFunction BindScan(ClientContext&, std::shared_ptr<ScanSource> source,
                               duckdb::optional_ptr<duckdb::TableCatalogEntry> entry,
                               duckdb::unique_ptr<FunctionData>& bind_data) {
  bind_data = duckdb::make_uniq<BoundScan>(std::move(source), entry);
  return ScanFunction({});
}

duckdb::virtual_column_map_t ScanVirtualColumns(const TableMetadata&) {
  duckdb::virtual_column_map_t columns;
  const auto add = [&](ColumnKind kind, const char* name) {
    columns.emplace(VirtualId(kind), duckdb::TableColumn(name, parquet::VirtualType(kind)));
  };
  add(ColumnKind::kFileNumber, kFileColumn);
  add(ColumnKind::kPosition, kPositionColumn);
  add(ColumnKind::kRowId, kRowIdColumn);
  add(ColumnKind::kLastUpdated, kLastUpdatedColumn);
  add(ColumnKind::kFilePath, kPathColumn);
  add(ColumnKind::kNothing, "");
  return columns;
}

duckdb::vector<duckdb::column_t> ScanRowIdColumns(const TableMetadata& metadata) {
  duckdb::vector<duckdb::column_t> columns{VirtualId(ColumnKind::kFileNumber), VirtualId(ColumnKind::kPosition)};
  if (metadata.rules.row_lineage) {
    columns.push_back(VirtualId(ColumnKind::kRowId));
    columns.push_back(VirtualId(ColumnKind::kLastUpdated));
  }
  return columns;
}

std::string ScanSql(const std::shared_ptr<ScanSource>& source) {
  return Concat("system.main.", kScanFunction, '(', ScanSource::Publish(source), ')');
}

void RegisterScan(duckdb::ExtensionLoader& loader) { loader.RegisterFunction(ScanFunction({LogicalType::UBIGINT})); }

}  // namespace lakebed::sql

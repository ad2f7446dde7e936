#include "lakebed/sql/scan/execution.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "duckdb/common/multi_file/multi_file_function.hpp"
#include "duckdb/planner/expression/bound_reference_expression.hpp"
#include "lakebed/model/error.hpp"

namespace lakebed::sql {
namespace {

using duckdb::ClientContext;
using duckdb::GlobalTableFunctionState;
using duckdb::idx_t;
using duckdb::LocalTableFunctionState;
using duckdb::MultiFileBindData;
using duckdb::OpenFileInfo;
using duckdb::shared_ptr;
using duckdb::unique_ptr;

// For the parts of DuckDB's interface that only its own binding calls.
[[noreturn]] void NotForTables() { throw duckdb::NotImplementedException("A table's scan is bound from its metadata"); }

class PlannedFileList : public duckdb::MultiFileList {
 public:
  explicit PlannedFileList(const FileSet& files) : files_(files) {}

  idx_t GetTotalFileCount() const override { return files_.size(); }
  duckdb::FileExpandResult GetExpandResult() const override {
    return files_.empty() ? duckdb::FileExpandResult::NO_FILES : duckdb::FileExpandResult::MULTIPLE_FILES;
  }

 protected:
  OpenFileInfo GetFile(idx_t i) const override { return i < files_.size() ? files_[i].path : OpenFileInfo(); }

 private:
  const FileSet& files_;
};

// Handing a local read to another thread costs more than the read.
bool ReadsAhead(const ScanPlan& plan) {
  return !plan.files->empty() && plan.request.storage.IsRemote(plan.files->front().path);
}

// So few bytes arrive in less time than the further round trips for the right ones would take.
bool IsWorthFetchingWhole(const ScanPlan& plan) {
  constexpr int64_t kMostBytes = 4 << 20;
  int64_t left = kMostBytes;
  return ReadsAhead(plan) && std::ranges::all_of(*plan.files, [&](const DataFile& file) {
           return file.size > 0 && (left -= file.size) >= 0;
         });
}

struct CursorState : LocalTableFunctionState {
  parquet::FileScan::Cursor cursor;
};

class PlannedFileReader : public duckdb::BaseFileReader {
 public:
  PlannedFileReader(const ScanPlan& plan, size_t index)
      : BaseFileReader((*plan.files)[index].path), reads_ahead_(ReadsAhead(plan)) {
    const DataFile& data_file = (*plan.files)[index];
    scan_ = std::make_shared<parquet::FileScan>(plan.request, data_file, plan.view->DeletedRows(data_file),
                                                plan.numbers.empty() ? 0 : plan.numbers[index]);
    for (const LogicalType& type : plan.request.Types()) {
      column_indexes.emplace_back(columns.size());
      columns.emplace_back("", type);
    }
  }

  std::string GetReaderType() const override { return "Lakebed"; }
  bool TryInitializeScan(ClientContext&, GlobalTableFunctionState&, LocalTableFunctionState& local) override {
    return scan_->Claim(local.Cast<CursorState>().cursor);
  }
  duckdb::AsyncResult ScheduleIO(ClientContext&, GlobalTableFunctionState&, LocalTableFunctionState& local) override {
    return scan_->Fetch(local.Cast<CursorState>().cursor, reads_ahead_);
  }
  duckdb::AsyncResult Scan(ClientContext&, GlobalTableFunctionState&, LocalTableFunctionState& local,
                           duckdb::DataChunk& rows) override {
    return scan_->Read(local.Cast<CursorState>().cursor, rows) ? duckdb::SourceResultType::HAVE_MORE_OUTPUT
                                                               : duckdb::SourceResultType::FINISHED;
  }

 private:
  bool reads_ahead_;
  std::shared_ptr<parquet::FileScan> scan_;
};

// A file's reader gives the table's columns already, so all that is left is to drop those that only filters need.
class OutputChooser : public duckdb::MultiFileReader {
 public:
  explicit OutputChooser(const ScanPlan& plan) : plan_(plan) {}

  duckdb::ReaderInitializeType InitializeReader(duckdb::MultiFileReaderData& file, const MultiFileBindData&,
                                                const duckdb::vector<duckdb::MultiFileColumnDefinition>&,
                                                const duckdb::vector<duckdb::ColumnIndex>&,
                                                duckdb::optional_ptr<duckdb::TableFilterSet>, ClientContext&,
                                                duckdb::MultiFileGlobalState&) override {
    for (const size_t output : plan_.outputs) {
      file.expressions.push_back(
          duckdb::make_uniq<duckdb::BoundReferenceExpression>(file.reader->columns[output].type, output));
    }
    return duckdb::ReaderInitializeType::INITIALIZED;
  }

 private:
  const ScanPlan& plan_;
};

class PlannedFormat : public duckdb::MultiFileReaderInterface {
 public:
  explicit PlannedFormat(const ScanPlan& plan) : plan_(plan) {}

  shared_ptr<duckdb::BaseFileReader> CreateReader(ClientContext&, GlobalTableFunctionState&, const OpenFileInfo&,
                                                  idx_t index, const MultiFileBindData&) override {
    return duckdb::make_shared_ptr<PlannedFileReader>(plan_, index);
  }
  unique_ptr<GlobalTableFunctionState> InitializeGlobalState(ClientContext&, MultiFileBindData&,
                                                             duckdb::MultiFileGlobalState&) override {
    return duckdb::make_uniq<GlobalTableFunctionState>();
  }
  unique_ptr<LocalTableFunctionState> InitializeLocalState(ClientContext&, GlobalTableFunctionState&) override {
    return duckdb::make_uniq<CursorState>();
  }
  bool SupportsReadAhead(const MultiFileBindData&) const override { return ReadsAhead(plan_); }
  duckdb::optional_idx MaxThreads(const MultiFileBindData&, const duckdb::MultiFileGlobalState&,
                                  duckdb::FileExpandResult) override {
    constexpr int64_t kBytesWorthAThread = 64 << 10;
    const FileSet& files = *plan_.files;
    const bool small = files.empty() || (files.size() == 1 && files[0].size < kBytesWorthAThread);
    return small ? duckdb::optional_idx(1) : duckdb::optional_idx();
  }

  using duckdb::MultiFileReaderInterface::CreateReader;
  using duckdb::MultiFileReaderInterface::MaxThreads;
  shared_ptr<duckdb::BaseFileReader> CreateReader(ClientContext&, GlobalTableFunctionState&, duckdb::BaseUnionData&,
                                                  const MultiFileBindData&) override {
    NotForTables();
  }
  unique_ptr<duckdb::BaseFileReaderOptions> InitializeOptions(
      ClientContext&, duckdb::optional_ptr<duckdb::TableFunctionInfo>) override {
    NotForTables();
  }
  bool ParseCopyOption(ClientContext&, const duckdb::Identifier&, const duckdb::vector<Value>&,
                       duckdb::BaseFileReaderOptions&, duckdb::vector<duckdb::Identifier>&,
                       duckdb::vector<LogicalType>&) override {
    NotForTables();
  }
  bool ParseOption(ClientContext&, const duckdb::Identifier&, const Value&, duckdb::MultiFileOptions&,
                   duckdb::BaseFileReaderOptions&) override {
    NotForTables();
  }
  unique_ptr<duckdb::TableFunctionData> InitializeBindData(MultiFileBindData&,
                                                           unique_ptr<duckdb::BaseFileReaderOptions>) override {
    NotForTables();
  }
  void BindReader(ClientContext&, duckdb::vector<LogicalType>&, duckdb::vector<duckdb::Identifier>&,
                  MultiFileBindData&) override {
    NotForTables();
  }

 private:
  const ScanPlan& plan_;
};

using Scheduler = duckdb::MultiFileFunction<PlannedFormat>;

struct ScanExecution : GlobalTableFunctionState {
  explicit ScanExecution(ScanPlan scan_plan) : plan(std::move(scan_plan)) {
    plan.request.fetches_whole_files = IsWorthFetchingWhole(plan);
    bind_data.file_list = duckdb::make_shared_ptr<PlannedFileList>(*plan.files);
    bind_data.multi_file_reader = duckdb::make_uniq<OutputChooser>(plan);
    bind_data.interface = duckdb::make_uniq<PlannedFormat>(plan);
    duckdb::TableFunctionInitInput input = InitInput();
    scheduler = Scheduler::MultiFileInitGlobal(plan.request.context, input);
  }

  idx_t MaxThreads() const override { return scheduler->MaxThreads(); }
  duckdb::TableFunctionInitInput InitInput() {
    return {&bind_data, duckdb::vector<duckdb::ColumnIndex>(), {}, nullptr};
  }

  ScanPlan plan;
  MultiFileBindData bind_data;
  unique_ptr<GlobalTableFunctionState> scheduler;
  std::once_flag counted;
  int64_t files_in_table = 0;
};

unique_ptr<LocalTableFunctionState> StartThread(duckdb::ExecutionContext& context, duckdb::TableFunctionInitInput&,
                                                GlobalTableFunctionState* global) {
  auto& execution = global->Cast<ScanExecution>();
  duckdb::TableFunctionInitInput input = execution.InitInput();
  return Scheduler::MultiFileInitLocal(context, input, execution.scheduler.get());
}

void ScanRows(ClientContext& context, duckdb::TableFunctionInput& input, duckdb::DataChunk& rows) {
  auto& execution = input.global_state->Cast<ScanExecution>();
  duckdb::TableFunctionInput inner(&execution.bind_data, input.local_state, execution.scheduler.get());
  inner.async_result = std::move(input.async_result);
  inner.results_execution_mode = input.results_execution_mode;
  inner.interrupt_state = input.interrupt_state;
  Scheduler::MultiFileScan(context, inner, rows);
  input.async_result = std::move(inner.async_result);
}

// Lets DuckDB keep the rows in order.
duckdb::OperatorPartitionData BatchOfRows(ClientContext&, duckdb::TableFunctionGetPartitionInput& input) {
  return duckdb::OperatorPartitionData(input.local_state->Cast<duckdb::MultiFileLocalState>().job->batch_index);
}

double ScanProgress(ClientContext&, const duckdb::FunctionData*, const GlobalTableFunctionState* global) {
  const auto& execution = global->Cast<ScanExecution>();
  const auto done = static_cast<double>(execution.scheduler->Cast<duckdb::MultiFileGlobalState>().file_index);
  return execution.plan.files->empty() ? 100 : 100 * done / static_cast<double>(execution.plan.files->size());
}

void ReportFilesRead(duckdb::TableFunctionGetMetricsInput& input) {
  auto& execution = input.global_state->Cast<ScanExecution>();
  std::call_once(execution.counted, [&] { execution.files_in_table = execution.plan.view->Totals().files; });
  const idx_t opened = execution.scheduler->Cast<duckdb::MultiFileGlobalState>().files_opened;
  input.operator_metrics.AddExtraInfo("Files Read", Concat(opened, " of ", execution.files_in_table));
  if (input.local_state) {
    input.operator_metrics.rows_scanned = input.local_state->Cast<duckdb::MultiFileLocalState>().rows_scanned;
  }
}

}  // namespace

unique_ptr<GlobalTableFunctionState> StartExecution(ScanPlan plan) {
  return duckdb::make_uniq<ScanExecution>(std::move(plan));
}

void SetExecutionCallbacks(duckdb::TableFunction& function) {
  function.init_local = StartThread;
  function.function = ScanRows;
  function.get_partition_data = BatchOfRows;
  function.table_scan_progress = ScanProgress;
  function.get_metrics = ReportFilesRead;
}

}  // namespace lakebed::sql

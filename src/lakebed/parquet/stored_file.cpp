#include "lakebed/parquet/stored_file.hpp"

#include <mutex>
#include <utility>
#include <vector>

#include "duckdb/common/error_data.hpp"
#include "duckdb/common/multi_file/multi_file_reader.hpp"
#include "duckdb/execution/execution_context.hpp"
#include "duckdb/function/partition_stats.hpp"
#include "duckdb/parallel/thread_context.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/parquet/file_kind.hpp"
#include "lakebed/parquet/file_system.hpp"
#include "lakebed/parquet/live_rows.hpp"
#include "lakebed/parquet/orc_files.hpp"

namespace lakebed::parquet {
namespace {

// DuckDB reads it.
class ParquetFile : public StoredFile {
 public:
  ParquetFile(duckdb::ClientContext& context, Storage& storage, const std::string& path, int64_t size,
              const std::string& cache_tag);

  bool AppliesFilters() const override { return true; }
  void Start(const duckdb::vector<duckdb::ColumnIndex>& columns, duckdb::TableFilterSet& filters,
             RowSet deleted) override;
  size_t RowGroups() const override { return state_->MaxThreads(); }
  bool Claim(Batch& batch) override;
  duckdb::AsyncResult Fetch(Batch& batch) override;
  void Read(Batch& batch, duckdb::DataChunk& chunk) override;

 private:
  duckdb::TableFunctionInput InputOf(Batch& batch) const { return {bind_data_.get(), batch.state.get(), state_.get()}; }

  duckdb::ClientContext& context_;
  const duckdb::TableFunctionMultiFileInfo& parquet_;
  duckdb::BoundTableFunction function_;
  duckdb::unique_ptr<duckdb::FunctionData> bind_data_;
  std::unique_ptr<LiveRows> live_rows_;
  std::vector<bool> wholly_deleted_;
  duckdb::unique_ptr<duckdb::GlobalTableFunctionState> state_;
  std::mutex mutex_;
  size_t next_group_ = 0;
};

}  // namespace

void RethrowForFile(const std::string& path) {
  using duckdb::ExceptionType;
  try {
    throw;
  } catch (const std::exception& exception) {
    const duckdb::ErrorData error(exception);
    const ExceptionType type = error.Type();
    if (type == ExceptionType::INTERRUPT || type == ExceptionType::OUT_OF_MEMORY || type == ExceptionType::PERMISSION) {
      throw;
    }
    // One of ours may have passed through a task of DuckDB's, which keeps only the name of its kind.
    const auto kind = error.ExtraInfo().find("lakebed");
    if (kind != error.ExtraInfo().end() && kind->second != "corrupt") {
      if (dynamic_cast<const Error*>(&exception) != nullptr) throw;
      throw Error(ErrorKind::kStorage, error.RawMessage());
    }
    throw Error(ErrorKind::kCorrupt, "The table's file ", path, " is missing or damaged: ", error.RawMessage());
  }
}

std::unique_ptr<StoredFile> StoredFile::Open(duckdb::ClientContext& context, Storage& storage, const std::string& path,
                                             int64_t size, const std::string& cache_tag) {
  if (IsOrcFile(storage, path)) return LoadOrcFiles().open(storage, path, size);
  return std::make_unique<ParquetFile>(context, storage, path, size, cache_tag);
}

duckdb::ColumnIndex StoredFile::PositionColumn() {
  return duckdb::ColumnIndex(duckdb::MultiFileReader::COLUMN_IDENTIFIER_FILE_ROW_NUMBER);
}

ParquetFile::ParquetFile(duckdb::ClientContext& context, Storage& storage, const std::string& path, int64_t size,
                         const std::string& cache_tag)
    : context_(context), parquet_(ReadFunction(context)), function_(parquet_.function) {
  duckdb::named_argument_map_t options;
  // Most writers leave NaN out of the bounds without saying so.
  options["can_have_nan"] = Value::BOOLEAN(true);
  options["binary_as_string"] = Value::BOOLEAN(false);
  bind_data_ = Bind(context, function_, FileToRead(storage, path, size, cache_tag).ToValue(), std::move(options));
  columns_ = parquet_.settings.get_file_columns(context, *bind_data_);
  row_count_ = static_cast<int64_t>(function_.cardinality(context, bind_data_.get())->estimated_cardinality);
}

void ParquetFile::Start(const duckdb::vector<duckdb::ColumnIndex>& columns, duckdb::TableFilterSet& filters,
                        RowSet deleted) {
  duckdb::TableFunctionFileInitInput file_input;
  if (!deleted.isEmpty()) {
    live_rows_ = std::make_unique<LiveRows>(std::move(deleted), row_count_);
    file_input.deletion_filter = live_rows_.get();
    duckdb::GetPartitionStatsInput stats_input(function_, bind_data_.get());
    for (const auto& group : function_.get_partition_stats(context_, stats_input)) {
      wholly_deleted_.push_back(!live_rows_->AnyIn(group.row_start.GetIndex(), group.count));
    }
  }
  duckdb::TableFunctionInitInput input(bind_data_.get(), columns, {}, filters.HasFilters() ? &filters : nullptr);
  input.multi_file_input = file_input;
  state_ = function_.init_global(context_, input);
}

bool ParquetFile::Claim(Batch& batch) {
  if (!batch.is_parquet) {
    duckdb::ThreadContext thread(context_);
    duckdb::ExecutionContext execution(context_, thread, nullptr);
    duckdb::TableFunctionInitInput input(bind_data_.get(), duckdb::vector<duckdb::ColumnIndex>(), {}, nullptr);
    batch = {.state = function_.init_local(execution, input, state_.get()), .is_parquet = true};
  }
  auto input = InputOf(batch);
  const std::lock_guard lock(mutex_);
  while (parquet_.settings.claim_batch(context_, input)) {
    const size_t group = next_group_++;
    if (group >= wholly_deleted_.size() || !wholly_deleted_[group]) return true;
  }
  return false;
}

duckdb::AsyncResult ParquetFile::Fetch(Batch& batch) {
  auto input = InputOf(batch);
  parquet_.settings.prepare_batch(context_, input);
  return parquet_.settings.schedule_io(context_, input);
}

void ParquetFile::Read(Batch& batch, duckdb::DataChunk& chunk) {
  auto input = InputOf(batch);
  chunk.Reset();
  function_.function(context_, input, chunk);
}

}  // namespace lakebed::parquet

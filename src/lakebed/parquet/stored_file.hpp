#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "duckdb/planner/table_filter_set.hpp"
#include "lakebed/model/row_set.hpp"
#include "lakebed/parquet/conversion.hpp"
#include "lakebed/parquet/engine.hpp"
#include "lakebed/parquet/live_rows.hpp"

namespace lakebed::parquet {

// Rethrows the exception in flight, as kCorrupt and naming the file if it may be the file's fault.
[[noreturn]] void RethrowForFile(const std::string& path);

// One open Parquet file, read by DuckDB in the columns and types that it stores. Threads share it, each with a batch.
class StoredFile {
 public:
  // One thread's row group. It may go on to other files.
  using Batch = duckdb::unique_ptr<duckdb::LocalTableFunctionState>;

  // See `FileToRead` for the size and the tag.
  StoredFile(duckdb::ClientContext& context, Storage& storage, const std::string& path, int64_t size,
             const std::string& cache_tag);

  const duckdb::vector<StoredColumn>& columns() const { return columns_; }
  int64_t row_count() const { return row_count_; }
  // Stands for the position of a row, among the columns to read.
  static duckdb::ColumnIndex PositionColumn();

  // Call once, before the methods below. The filters are keyed by position in `columns`.
  void Start(const duckdb::vector<duckdb::ColumnIndex>& columns, duckdb::TableFilterSet& filters, RowSet deleted);
  size_t RowGroups() const { return state_->MaxThreads(); }

  // Takes the next row group that has a live row. Reads nothing.
  bool Claim(Batch& batch);
  // The reads that the claimed row group starts with, to be run before `Read`.
  duckdb::AsyncResult Fetch(Batch& batch);
  // Leaves the chunk empty at the end of the row group.
  void Read(Batch& batch, duckdb::DataChunk& chunk);

 private:
  duckdb::TableFunctionInput InputOf(Batch& batch) const { return {bind_data_.get(), batch.get(), state_.get()}; }

  duckdb::ClientContext& context_;
  const duckdb::TableFunctionMultiFileInfo& parquet_;
  duckdb::BoundTableFunction function_;
  duckdb::unique_ptr<duckdb::FunctionData> bind_data_;
  duckdb::vector<StoredColumn> columns_;
  int64_t row_count_ = 0;
  std::unique_ptr<LiveRows> live_rows_;
  std::vector<bool> wholly_deleted_;
  duckdb::unique_ptr<duckdb::GlobalTableFunctionState> state_;
  std::mutex mutex_;
  size_t next_group_ = 0;
};

}  // namespace lakebed::parquet

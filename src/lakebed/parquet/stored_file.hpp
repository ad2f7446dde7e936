#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "duckdb/planner/table_filter_set.hpp"
#include "lakebed/model/row_set.hpp"
#include "lakebed/parquet/conversion.hpp"
#include "lakebed/parquet/engine.hpp"

namespace lakebed::parquet {

// Rethrows the exception in flight, as kCorrupt and naming the file if it may be the file's fault.
[[noreturn]] void RethrowForFile(const std::string& path);

// One open Parquet or ORC file, read in the columns and types that it stores. Threads share it, each with a batch.
class StoredFile {
 public:
  // One thread's row group. It may go on to other files, of either kind.
  struct Batch {
    duckdb::unique_ptr<duckdb::LocalTableFunctionState> state;
    bool is_parquet = false;
  };

  // See `FileToRead` for the size and the tag.
  static std::unique_ptr<StoredFile> Open(duckdb::ClientContext& context, Storage& storage, const std::string& path,
                                          int64_t size, const std::string& cache_tag);
  virtual ~StoredFile() = default;

  const duckdb::vector<StoredColumn>& columns() const { return columns_; }
  int64_t row_count() const { return row_count_; }
  // Stands for the position of a row, among the columns to read.
  static duckdb::ColumnIndex PositionColumn();

  // If not, `Start` must be given none.
  virtual bool AppliesFilters() const = 0;
  // Call once, before the methods below. The filters are keyed by position in `columns`.
  virtual void Start(const duckdb::vector<duckdb::ColumnIndex>& columns, duckdb::TableFilterSet& filters,
                     RowSet deleted) = 0;
  virtual size_t RowGroups() const = 0;

  // Takes the next row group that has a live row. Reads nothing.
  virtual bool Claim(Batch& batch) = 0;
  // The reads that the claimed row group starts with, to be run before `Read`.
  virtual duckdb::AsyncResult Fetch(Batch& batch) = 0;
  // Leaves the chunk empty at the end of the row group.
  virtual void Read(Batch& batch, duckdb::DataChunk& chunk) = 0;

 protected:
  duckdb::vector<StoredColumn> columns_;
  int64_t row_count_ = 0;
};

}  // namespace lakebed::parquet

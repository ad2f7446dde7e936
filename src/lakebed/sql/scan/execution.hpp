#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "duckdb/function/table_function.hpp"
#include "lakebed/model/table_view.hpp"
#include "lakebed/parquet/file_scan.hpp"

namespace lakebed::sql {

// What one execution of a scan reads.
struct ScanPlan {
  ViewPtr view;
  std::shared_ptr<const FileSet> files;
  // For each file, if the scan gives file numbers.
  std::vector<uint64_t> numbers;
  parquet::ScanRequest request;
  // The positions among the request's columns of those that the scan gives.
  std::vector<size_t> outputs;
};

// Hands the files' row groups to DuckDB's multi-file scheduler, which opens files and fetches bytes ahead of need.
duckdb::unique_ptr<duckdb::GlobalTableFunctionState> StartExecution(ScanPlan plan);

// Sets the callbacks that run on the state from `StartExecution`.
void SetExecutionCallbacks(duckdb::TableFunction& function);

}  // namespace lakebed::sql

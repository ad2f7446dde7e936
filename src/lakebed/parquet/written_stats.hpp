#pragma once

#include "duckdb/function/copy_function.hpp"
#include "lakebed/model/data_file.hpp"

namespace lakebed::parquet {

// Turns the text that DuckDB's writer reports into typed statistics of the primitive fields outside lists and maps.
FileStats TypedStats(const Schema& schema, const duckdb::CopyFunctionFileStatistics& written);

}  // namespace lakebed::parquet

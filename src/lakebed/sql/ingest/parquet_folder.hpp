#pragma once

#include <string>
#include <vector>

#include "duckdb/main/client_context.hpp"
#include "lakebed/model/data_file.hpp"

namespace lakebed::sql {

// A folder of Parquet files, laid out as Hive and Spark do.
struct ParquetFolder {
  // Reads every file's footer. `partition_columns` are those that the folders' names give, outermost first. Throws,
  // naming the file, when one does not fit the others.
  ParquetFolder(duckdb::ClientContext& context, const std::string& root, const std::vector<Field>& partition_columns);

  // Every column that any file has, then the partition columns.
  std::vector<Field> columns;
  // With size, row count and partition values.
  FileSet files;
};

}  // namespace lakebed::sql

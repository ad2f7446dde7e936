#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "duckdb/common/types/column/column_data_collection.hpp"
#include "duckdb/common/types/data_chunk.hpp"
#include "lakebed/model/data_file.hpp"
#include "lakebed/storage/runtime.hpp"

namespace duckdb {
class ClientContext;
}  // namespace duckdb

namespace lakebed::parquet {

struct WriteOptions {
  bool field_ids = true;
  // A codec name of DuckDB's Parquet writer. Empty: Lakebed chooses.
  std::string compression;
};

// Writes one Parquet file that Spark, Trino and Arrow read, with columns named by `Field::FileName` at every depth.
// The file is not durable until `Storage::Sync`, and dropping the writer early may leave a part of it behind.
class FileWriter {
 public:
  // Within a statement, pass its `context`; otherwise the writer opens a connection of its own.
  FileWriter(Runtime& runtime, std::string path, const Schema& schema, const WriteOptions& options,
             duckdb::ClientContext* context = nullptr);
  ~FileWriter();

  // Buffers rows of the schema's types into row groups. One thread at a time.
  void Append(duckdb::DataChunk& rows);
  // Encodes the rows, of the schema's types, as one row group. Several threads may call it at once.
  void WriteRowGroup(duckdb::unique_ptr<duckdb::ColumnDataCollection> rows);
  // Bytes written so far.
  int64_t size() const;
  // Sets path, size, row count and statistics. Bounds are exact or wider, and NaNs are counted or the count is unknown.
  DataFile Finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lakebed::parquet

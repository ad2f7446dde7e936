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
  // A codec name of DuckDB's Parquet writer, or of ORC. Empty: Lakebed chooses.
  std::string compression;
};

// Writes one data file. It is not durable until `Storage::Sync`, and dropping the writer early may leave a part behind.
class DataWriter {
 public:
  virtual ~DataWriter() = default;

  // Encodes the rows, of the schema's types. Several threads may call it at once.
  virtual void WriteRowGroup(duckdb::unique_ptr<duckdb::ColumnDataCollection> rows) = 0;
  // Bytes written so far.
  virtual int64_t size() const = 0;
  // Sets path, size, row count and statistics. Bounds are exact or wider, and NaNs are counted or the count is unknown.
  virtual DataFile Finish() = 0;
};

// For ORC if the path ends so, and else a `FileWriter`.
std::unique_ptr<DataWriter> NewDataWriter(Runtime& runtime, std::string path, const Schema& schema,
                                          const WriteOptions& options, duckdb::ClientContext& context);

// Writes one Parquet file that Spark, Trino and Arrow read, with columns named by `Field::FileName` at every depth.
class FileWriter : public DataWriter {
 public:
  // Within a statement, pass its `context`; otherwise the writer opens a connection of its own.
  FileWriter(Runtime& runtime, std::string path, const Schema& schema, const WriteOptions& options,
             duckdb::ClientContext* context = nullptr);
  ~FileWriter() override;

  // Buffers rows of the schema's types into row groups. One thread at a time.
  void Append(duckdb::DataChunk& rows);
  void WriteRowGroup(duckdb::unique_ptr<duckdb::ColumnDataCollection> rows) override;
  int64_t size() const override;
  DataFile Finish() override;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lakebed::parquet

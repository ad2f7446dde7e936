#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "lakebed/parquet/writer.hpp"
#include "lakebed/table/transaction.hpp"

namespace lakebed::sql {

// The files of one write: at most one open for each partition, shared by all threads and closed at the target size.
class PartitionFiles {
 public:
  // `schema` is that of the files.
  PartitionFiles(duckdb::ClientContext& context, Transaction& transaction, const TableMetadata& metadata, Schema schema,
                 bool change_feed);

  // Numbers partitions from 0 as they turn up. `key` is equal exactly when the values are.
  size_t NumberOf(std::string_view key, const std::function<std::vector<Value>()>& values);
  void WriteRowGroup(size_t partition, duckdb::unique_ptr<duckdb::ColumnDataCollection> rows);
  // Call when nobody is writing to the partition.
  void Close(size_t partition);
  // Every file, once all are closed.
  FileSet Take() { return std::move(finished_); }

 private:
  struct OpenFile {
    std::unique_ptr<parquet::DataWriter> writer;
    int writing_threads = 0;
  };
  struct Partition {
    std::vector<Value> values;
    std::mutex mutex;
    std::shared_ptr<OpenFile> file;
  };

  Partition& At(size_t number);
  void Finish(const Partition& partition, OpenFile& file);

  duckdb::ClientContext& context_;
  Transaction& transaction_;
  Schema schema_;
  parquet::WriteOptions options_;
  int32_t spec_id_;
  int64_t target_size_;
  bool change_feed_;

  std::mutex mutex_;
  std::unordered_map<std::string, size_t> numbers_;
  std::deque<Partition> partitions_;
  FileSet finished_;
};

}  // namespace lakebed::sql

#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "lakebed/sql/catalog/inner_query.hpp"
#include "lakebed/sql/write/partition_files.hpp"

namespace lakebed::sql {

// Writes rows to new files of the table's current partitioning, in memory that does not grow with the number of
// partitions: the first few are written as rows arrive, and the rest are set aside, where DuckDB can spill them, and
// written a few at a time at the end.
class RowWriter {
 public:
  // What follows the table's columns in each chunk.
  enum class Extra : uint8_t {
    kNothing,
    kLineage,     // The row id and the last update, if the table keeps row lineage.
    kChangeType,  // The files are the change feed's.
  };

  RowWriter(duckdb::ClientContext& context, Transaction& transaction, Extra extra,
            std::optional<int64_t> target_file_size = std::nullopt);

  // For one thread. Safe to call from any.
  std::unique_ptr<RowSink> NewSink();
  // Once every sink is flushed.
  FileSet Finish();

 private:
  class Sink;
  class Buffers;
  using Collection = duckdb::unique_ptr<duckdb::ColumnDataCollection>;

  void Write(size_t partition, Collection rows);
  void WriteSetAside(std::vector<Collection> piles, size_t depth);

  duckdb::ClientContext& context_;
  Runtime& runtime_;
  TableMetadata metadata_;
  // The positions in a chunk of the columns that files hold.
  duckdb::vector<duckdb::column_t> stored_columns_;
  duckdb::vector<LogicalType> stored_types_;
  std::unique_ptr<PartitionFiles> files_;
  // How many bytes one thread may buffer, and how many partitions that is enough for.
  size_t budget_ = 0;
  size_t fan_out_ = 0;

  std::mutex mutex_;
  std::map<size_t, std::vector<Collection>> set_aside_;
  // What threads had left at their end, by partition.
  std::map<size_t, std::vector<Collection>> remainders_;
};

}  // namespace lakebed::sql
